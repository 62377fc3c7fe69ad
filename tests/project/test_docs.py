"""The manual is current: its reference is generated, its links lead somewhere, its examples run."""

import json
import re
import subprocess
import sys

import pytest

from identity.cli import parser
from identity.sources.settings import load_settings
from scripts import reference, release
from tests.support import claude as cc
from tests.support.home import REPOSITORY
from tests.support.portable import needs_posix

PAGES = [
    REPOSITORY / "README.md",
    REPOSITORY / "AGENTS.md",
    REPOSITORY / "CHANGELOG.md",
    *sorted(REPOSITORY.glob("docs/*.md")),
]
# These never end, ask a question, or are run by the tests of their own feature.
NOT_RUN = re.compile(r"agent-id (completion|watch|setup|doctor|demo|go|resume|wait)\b|--follow")


def run_script(home, lines):
    needs_posix("examples for sh")
    script = "\n".join(line for line in lines if "agent-id " in line and not NOT_RUN.search(line))
    options = {"env": home.env, "cwd": home.project, "stdin": subprocess.DEVNULL}
    done = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, **options)
    assert script and done.returncode == 0, done.stderr


@pytest.mark.posix("its samples show POSIX paths")
def test_the_reference_is_current():
    for path, text in reference.pages().items():
        assert path.read_text(encoding="utf-8") == text, "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8", "replace"), re.MULTILINE)
        anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
        assert not anchor or anchor in anchors, (target, anchor)


def test_the_readme_lists_every_page():
    readme = (REPOSITORY / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES[3:] if f"(docs/{page.name})" not in readme] == []


def test_every_sample_of_settings_is_accepted(home):
    samples = [
        re.findall(r"```toml\n(.*?)```", each.read_text("utf-8"), re.DOTALL) for each in PAGES
    ]
    ours = [text for page in samples for text in page if not text.startswith("[")]
    for text in ours:
        home.settings(text)
        assert load_settings(home.env).faults == ()
    assert len(ours) >= 4


def test_the_python_examples_run(home):
    text = (REPOSITORY / "docs/python-api.md").read_text("utf-8")
    script = "".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    options = {"env": home.env, "cwd": home.project, "text": True}
    printed = subprocess.check_output([sys.executable, "-c", script], **options)
    assert f"{home.out('lookup', 'nightly-build')} working Running the slow tests" in printed
    assert "no identity found" in printed


def test_the_contributors_guide_names_only_files_that_exist():
    named = re.findall(r"`([\w/]+(?:\.py|/))`", (REPOSITORY / "AGENTS.md").read_text("utf-8"))
    roots = [REPOSITORY, REPOSITORY / "identity", REPOSITORY / "mcp_server"]
    assert named and [each for each in named if not any((r / each).exists() for r in roots)] == []


def test_the_examples_in_help_run(home):
    home.run("import", REPOSITORY / "tests/fixtures/rust")
    (home.project / "instructions.md").write_text("Be kind.")
    (home.project / "event.json").write_text(json.dumps(cc.event(cc.START, "A")))
    first = ("register", "export")
    for name in (*first, *(name for name in parser.COMMANDS if name not in first)):
        if not NOT_RUN.search(f"agent-id {name}"):
            run_script(home, parser.command_parser(name).examples)


def test_the_examples_of_each_config_action_run(home):
    home.env["EDITOR"] = "true"
    home.settings('self_edit = "review"')
    home.run("register", "A")
    for text, env in (("1", {}), ("2", {}), *((each, {"CLAUDECODE": "1"}) for each in "34")):
        home.run("config", "set", "--append", text, env=env)
    for action in reference.actions_of(parser.command_parser("config")).values():
        run_script(home, action.examples)


@pytest.mark.parametrize("command", [[], ["discover"], ["config", "undo"]])
def test_help_shows_an_example_before_the_rules(home, command):
    lead, examples, usage = home.out(*command, "--help").split("\n\n")[:3]
    assert lead.endswith(".") and usage.startswith("usage: agent-id")
    assert examples.startswith(f"examples:\n  agent-id {' '.join(command)}")


def test_the_guide_lists_every_flag_of_the_rust_commands(home):
    guide = home.out("prime")
    for name in reference.RUST_COMMANDS:
        line = next(line for line in guide.splitlines() if line.startswith(f"- `agent-id {name} "))
        flags = set(re.findall(r"^  (--[\w-]+)", home.out(name, "--help"), re.MULTILINE))
        assert flags and flags == set(re.findall(r"--[\w-]+", line))


def test_a_release_needs_a_clean_tree_and_its_tag(home):
    home.repository(home.project)
    assert "git tag v1.2.3" in release.obstacle(home.project, "1.2.3")
    home.git("tag", "v1.2.3")
    assert release.obstacle(home.project, "1.2.3") is None
    (home.project / "stray").touch()
    assert "not clean" in release.obstacle(home.project, "1.2.3")
