"""The label, and the status line that shows it."""

import json

import pytest

from tests.support import claude as cc
from tests.support.home import payload

SEATS = [
    {"key": "claude", "harness": "codex", "name": "Angie", "pronouns": "she/her"},
    {"harness": "gemini", "name": "Bo"},
]
SHORT_ID = {"AOS_NATIVE_SESSION": " UZ86 "}


def bundle(home, name="bundle", **changes):
    (path := home.path / name).mkdir()
    manifest = {"format": "agent-compose.bundle", "role": "platform", "identity": {"seats": SEATS}}
    (path / "manifest.json").write_text(json.dumps(manifest | changes))
    return path


def variables(path, layout):
    return {"AGENT_COMPOSE_SESSION_BUNDLE": str(path), "AGENT_COMPOSE_SESSION_LAYOUT": layout}


def project(directory, path, layout):
    (directory / ".agent-compose").mkdir(parents=True)
    projection = json.dumps({"bundle": str(path), "layout": layout})
    (directory / ".agent-compose/projection.json").write_text(projection)


def status(claude, session, *flags, **options):
    stdin = json.dumps(payload("claude/statusline.after-turn", session_id=session))
    stdin = stdin.replace("/home/user/project", claude.cwd)
    return claude.shell(" ".join(["agent-id statusline", *flags]), stdin=stdin, **options)


@pytest.mark.parametrize(
    ("layout", "label"), [("claude", "Angie [she]"), ("gemini", "Bo"), ("codex", "platform")]
)
def test_the_seat_is_the_one_for_the_layout(home, layout, label):
    assert home.out("whoami", env=variables(bundle(home), layout)) == label


def test_both_variables_beat_the_walk_and_target_ignores_them(home):
    path, inner = bundle(home), home.project / "a"
    project(home.project, path, "gemini")
    project(inner, "", "claude")
    assert home.out("whoami", cwd=inner) == "Bo"
    assert home.out("whoami", env=variables(path, "")) == "Bo"
    assert home.out("whoami", env=variables(path, "claude")) == "Angie [she]"
    assert home.out("whoami", "--target", inner, env=variables(path, "claude")) == "Bo"


def test_composed_and_target_never_fall_back_to_the_name(home):
    name, me = home.out("register", "s"), {"AGENT_ID_SESSION_ID": "s"}
    assert home.out("whoami", env=me) == name
    assert home.run("whoami", "--composed", env=me).stdout == ""
    assert home.run("whoami", "--target", ".", env=me).stdout == ""


@pytest.mark.parametrize("value", ["ui86", "uz83", "uz866", "86uz", "u\x1b86"])
def test_a_malformed_short_id_is_dropped(home, value):
    env = variables(bundle(home), "gemini") | {"AOS_NATIVE_SESSION": value}
    assert home.out("whoami", env=env) == "Bo"


def test_the_short_id_is_appended_but_never_alone_and_never_stored(home, harness):
    assert home.run("whoami", env=SHORT_ID).stdout == ""
    claude = harness(env=variables(bundle(home), "claude") | SHORT_ID)
    told = cc.start(claude, "A")
    assert "Angie [she]" in told and "platform" in told and "uz86" not in told
    assert claude.shell("agent-id whoami") == claude.call("whoami")["label"] == "Angie [she] uz86"
    assert status(claude, "A") == "Angie [she] uz86 · platform@claude · 0 neighbours"
    assert home.json("lookup", "A")["seat"] == "Angie [she]"
    stored = b"".join(path.read_bytes() for path in home.root.rglob("*") if path.is_file())
    assert b"uz86" not in stored.lower()


def test_a_broken_manifest_fails_whoami_but_only_warns_elsewhere(home, harness):
    env = variables(bundle(home, format="other"), "claude")
    assert "manifest.json" in home.error("whoami", env=env)
    claude = harness(env=env)
    cc.start(claude, "A")
    assert status(claude, "A").endswith("composition unreadable")
    assert "manifest.json" in claude.call("whoami")["warnings"][0]


def test_the_status_line_counts_neighbours_and_shows_none_of_their_text(home, harness):
    me, busy, stuck = harness(), harness(), harness()
    assert status(me, "A") == ""
    for claude, session in ((me, "A"), (busy, "B"), (stuck, "C")):
        cc.start(claude, session)
    stuck.hook(cc.event("PermissionRequest.mcp", "C"))
    home.run("annotate", "B", "--summary", "private words", "--alias", "hidden")
    name = home.out("lookup", "A")
    assert status(me, "A") == f"{name} · claude · 2 neighbours · 1 blocked"
    assert "\x1b[31m1 blocked" in status(me, "A", "--color")


def test_subagent_rows_have_their_own_names_and_no_short_id(home, harness):
    claude = harness(env=SHORT_ID)
    cc.start(claude, "A")
    claude.hook(started := cc.event("SubagentStart", "A"))
    stdin = json.dumps(payload("claude/subagent-statusline", session_id="A"))
    name = home.out("lookup", f"A.{started['agent_id']}")
    assert json.loads(claude.shell("agent-id statusline --subagent", stdin=stdin)) == {
        "id": started["agent_id"],
        "content": f"{name} · general-purpose@claude",
    }


@pytest.mark.posix("a command for sh")
def test_a_wrapped_status_line_gets_the_same_input_and_survives_a_broken_registry(home):
    home.root.mkdir(parents=True)
    (home.root / "registry.db").write_text("garbage" * 99)
    lines = home.out("statusline", "--wrap", "cat", stdin='{"session_id": "A"}').splitlines()
    assert lines == ['{"session_id": "A"}', "agent-id unavailable: run agent-id doctor"]


def test_a_broken_projection_is_named_unless_one_further_up_applies(home):
    project(inner := home.project / "a", "", "")
    (inner / ".agent-compose/projection.json").write_text('{"bundle": "x",}')
    assert "projection.json" in home.error("whoami", cwd=inner)
    project(home.project, bundle(home), "gemini")
    assert home.out("whoami", cwd=inner) == "Bo"
