"""Every parser in the core gives the right value or refuses, and never crashes."""

import json
import subprocess
import unicodedata
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from identity.agents.private_text import without_private_text
from identity.git.project import locate
from identity.git.remotes import normalise_remote
from identity.harnesses.common import files_in_patch
from identity.model import clock, rules
from identity.model.errors import Refused
from identity.model.events import Event
from identity.model.text import merge_patch, one_line, pretty_json
from identity.rust_format.record import from_record, to_record
from identity.sources import files
from mcp_server.tools import TOOLS
from tests.support.home import REPOSITORY

ANY_TEXT = st.text(st.characters(exclude_categories=()))
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
JSON = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8
)
RECORD = json.loads((REPOSITORY / "tests/fixtures/rust/by-session/s-1.json").read_text())


def spliced(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=12).map("".join)


@given(st.integers(0, clock.LATEST))
def test_a_moment_survives_its_timestamp(moment):
    assert clock.parse_moment(clock.stamp(moment), "it") == moment


@given(
    spliced("2026-08-01", "0000-13-32", "T", " ", "10:00", ":61", ".5", "Z", "+99:00", "-02", "٣")
)
def test_any_text_is_a_moment_or_is_refused(text):
    with suppress(Refused):
        assert isinstance(clock.parse_moment(text, "it"), int)


@pytest.mark.parametrize("rule", [rules.session_id, rules.summary, rules.alias, rules.owner])
@given(text=ANY_TEXT | spliced("a", "Z", "0", ".", "-", "_", " ", "\x1b", "\u202e"))
def test_a_rule_gives_a_clean_value_that_it_accepts_again(rule, text):
    with suppress(Refused):
        clean = rule(text)
        assert clean.encode() and not any(unicodedata.category(char) == "Cc" for char in clean)
        try:
            assert rule(clean) == clean
        except Refused as error:
            pytest.fail(str(error))


@given(JSON)
def test_printed_json_is_lossless_and_holds_no_control_characters(value):
    printed = pretty_json(value)
    assert json.loads(printed) == value
    assert not any(unicodedata.category(char) == "Cc" for char in printed.replace("\n", ""))


@given(
    st.text(st.characters(exclude_characters="\r\ufeff\x00", codec="utf-8")),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_encodings_and_line_ends_read_alike(text, encoding):
    assert files.decode(text.replace("\n", "\r\n").encode(encoding), "it") == text


@given(st.sampled_from(sorted(RECORD)), JSON)
def test_a_record_with_any_field_changed_is_refused_or_round_trips(field, value):
    try:
        agent = from_record(RECORD | {field: value})
    except Refused:
        return
    assert from_record(to_record(agent)) == agent


@given(st.dictionaries(st.text(max_size=1), JSON), st.dictionaries(st.text(max_size=1), JSON))
def test_a_merge_patch_is_idempotent_and_keeps_what_it_does_not_name(target, patch):
    merged = merge_patch(target, patch)
    assert merge_patch(merged, patch) == merged
    assert all(merged[key] == target[key] for key in target.keys() - patch.keys())
    assert all((key in merged) is (value is not None) for key, value in patch.items())


@given(st.sampled_from(sorted(TOOLS)), st.data())
def test_any_arguments_are_read_or_refused(tool, data):
    model = TOOLS[tool].arguments
    raw = data.draw(
        st.dictionaries(st.sampled_from(sorted(model.model_fields)), JSON | JSON.map(json.dumps))
    )
    with suppress(Refused):
        assert isinstance(model.read(raw), model)


@given(
    st.sampled_from(
        ["https://{}@example.com/o/r.git", "ssh://{}@example.com:22/o/r/", "{}@example.com:o/r"]
    ),
    spliced("user", ":", "token", "@", "/", "%40").filter(lambda secret: "://" not in secret),
)
def test_no_credentials_survive_in_a_project_name(form, credentials):
    assert normalise_remote(form.format(credentials)) == "example.com/o/r"


@given(
    spliced("ssh://", "https://", "git@", "dev.azure.com", "[::1]", ":", "/", "v3", "_git", "%0")
)
def test_any_remote_address_is_a_clean_project_name_or_none(url):
    if name := normalise_remote(url):
        assert name == name.lower() and rules.directory(name) == name


@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_categories=("C", "Z")), min_size=1)),
    st.lists(spliced("*** Add File: x", "*** End Patch", "\r", "\u2028"), max_size=3),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_patch_gives_the_files_in_its_headers_whatever_their_content(paths, content, line_end):
    body = [f"+{line}" for each in content for line in each.split("\n")]
    lines = [line for path in paths for line in (f"*** Update File: {path}", *body)]
    assert files_in_patch(line_end.join(lines)) == tuple(dict.fromkeys(paths))


@given(spliced("1", "90", ".", "-", "e9", "s", "m", "h", "d", " ", "٣", "²"))
def test_any_text_is_an_age_or_is_refused(text):
    with suppress(Refused):
        assert 0 <= clock.parse_span(text, "it") <= clock.LATEST


@pytest.mark.parametrize(
    "config",
    [
        '[remote "origin"]\n\turl = https://example.com/o/r # note\n',
        '\ufeff[Remote "origin"]\r\n  URL="https://example.com/o/r"\r\n',
        '[remote "up"]\nurl = https://x.example/y\n[remote "origin"] url = https://example.com/o/r\n',
        '[remote "origin"]\n; url = https://x.example/y\npushurl = https://x.example/y\nurl=https://example.com/o/r',
    ],
)
def test_the_origin_is_read_as_git_reads_it(home, config):
    home.repository(home.project)
    (home.project / ".git/config").write_bytes(config.encode())
    argv = ["git", "config", "remote.origin.url"]
    url = subprocess.check_output(argv, cwd=home.project, env=home.env, text=True).strip()
    project = locate(str(home.project), None, str(home.path)).project
    assert project == normalise_remote(url) == "example.com/o/r"


@pytest.mark.parametrize(
    "prompt",
    [
        "ok, go ahead please!",
        "/clear",
        "deploy with AKIA" + "IOSFODNN7EXAMPLE",
        "my password is hunter two",
        "run mysql -uroot -pS3cretPw",
        "export DB_PASS hunter2",
        "export API_KEY=abc then run it",
        "clone https://me:pw@example.com/r",
        "curl -H 'Authorization: Bearer abc'",
        "x " * 36 + "use ghp_" + "a" * 36,
    ],
)
def test_noise_and_secrets_make_no_summary(prompt):
    assert from_prompt(prompt) is None


@pytest.mark.parametrize(
    "prompt",
    [
        "Fix the token refresh in src/auth/session.py",
        "修复日期解析器的错误",
        "Fix PROJ-1234-add-login-page",
        "The foreign key is missing",
    ],
)
def test_an_ordinary_request_makes_a_summary(prompt):
    assert from_prompt(f" {prompt}\n") == prompt


@given(ANY_TEXT)
def test_a_summary_from_any_prompt_is_a_valid_one(prompt):
    if summary := from_prompt(prompt):
        assert rules.summary(summary) == summary
        assert one_line(prompt).startswith(summary.removesuffix("…"))


def from_prompt(prompt):
    return without_private_text(
        Event(kind="prompt", session_id="s", prompt=prompt), "prompt"
    ).summary
