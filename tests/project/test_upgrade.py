"""Each earlier release, really installed, before and beside this one."""

import json
import os
import shutil
import subprocess

import pytest

from tests.support import claude as cc
from tests.support import limits
from tests.support.home import BIN, REPOSITORY
from tests.support.postgres import database, postgres  # noqa: F401

pytestmark = pytest.mark.install

RELEASES = ("f73f232", "98ac7ca")


@pytest.fixture(scope="module", params=RELEASES)
def old_commands(tmp_path_factory, request):
    directory = tmp_path_factory.mktemp(request.param)
    archive = directory / "source.tar"
    subprocess.run(
        ["git", "archive", "--prefix=source/", "-o", archive, request.param],
        cwd=REPOSITORY,
        check=True,
    )
    subprocess.run(["tar", "-xf", archive], cwd=directory, check=True)
    uv = [BIN / "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", BIN / "python", directory / "venv"], check=True)
    target = ["--compile-bytecode", "--python", directory / "venv/bin/python"]
    subprocess.run([*uv, "pip", "install", *target, f"{directory}/source[postgres]"], check=True)
    return directory / "venv/bin"


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, home):
    if request.param == "postgres":
        server, name = map(request.getfixturevalue, ("postgres", "database"))
        home.settings(f'database_url = "{server.url(name)}"')


@pytest.fixture
def old(harness, old_commands):
    """Starts a stand-in whose hooks, shell and server are the earlier release's."""
    return lambda name="claude": harness(
        name, env={"PATH": f"{old_commands}{os.pathsep}{os.defpath}"}
    )


def everything(shell):
    commands = ("discover --all", "config history --all", "config show --role qa")
    return [json.loads(shell.shell(f"agent-id {command} --json")) for command in commands]


def as_far_as(new, old):
    """Return the new reply without the keys that this release has added."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: as_far_as(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list):
        return [as_far_as(*pair) for pair in zip(new, old, strict=True)]
    return new


def test_what_it_stored_and_exported_opens_whole(home, harness, old, store, tmp_path):
    home.repository(home.project, "https://example.com/o/r")
    claude, omp, user = old(), old("omp"), old("user")
    cc.start(claude, "ended")
    cc.clear(claude, "ended", "A")
    claude.hook(cc.event("SubagentStart", "A", agent_id="x"))
    omp.hook(
        {"event": "agent_start", "session_id": "O", "session_file": "/o.jsonl", "cwd": omp.cwd}
    )
    large = json.dumps("字" * 3000)
    claude.shell(
        f"agent-id annotate --summary 修复 --alias Lead --waiting-on O --extension 'ci={large}'"
    )
    user.shell("agent-id config set --scope user One. && agent-id config set --role qa Two.")
    claude.shell("AGENT_ID_SELF_EDIT=review agent-id config set --append Three.")
    user.shell(f"agent-id export {tmp_path}/backup")
    then = everything(user)
    assert as_far_as(everything(harness("user")), then) == then
    home.run("register", "new")
    now = everything(harness("user"))
    assert as_far_as([now[0][1:], *now[1:]], then) == then
    assert "has format 2" in user.run("agent-id", "discover")[2]

    fresh = harness(
        "user", env={"AGENT_ID_HOME": str(tmp_path / "fresh"), "XDG_CONFIG_HOME": str(tmp_path)}
    )
    fresh.shell(f"agent-id import {tmp_path}/backup")
    for imported, exported in zip(everything(fresh)[0], then[0], strict=True):
        exported.pop("machine", None)
        assert as_far_as(imported, exported) == exported


def test_its_running_server_refuses_and_damages_nothing(home, harness, old, store):
    claude = old()
    claude.serve()
    cc.start(claude, "A")
    assert claude.call("annotate", summary="Old", extensions={"big": "x" * 9000})["state"] == "idle"
    claude.env["PATH"] = home.env["PATH"]  # The upgrade: hooks and commands are now the new ones.

    claude.hook(cc.event(cc.PROMPT, "A"))
    claude.shell("agent-id annotate --alias lead --extension new=1")
    home.run("config", "set", "--scope", "user", "--role", "reviewer", "For reviewers.")
    before = everything(harness("user"))
    assert before[0][0]["extensions"].keys() == {"big", "new", "claude"}
    for tool, arguments in {
        "whoami": {},
        "discover": {},
        "register": {},
        "annotate": {"summary": "Still old", "state": "waiting"},
        "configure": {"scope": "user", "append_prompt": "And more."},
    }.items():
        assert "damaged" not in claude.refusal(tool, **arguments)
    assert everything(harness("user")) == before

    assert "You are" in cc.clear(claude, "A", "B")
    claude.serve()  # The user reconnects it.
    assert claude.call("whoami")["label"] == home.out("lookup", "lead")
    assert not (home.root / "problems.log").exists()


def test_a_read_only_sandbox_reads_its_registry(home, harness, old):
    name = old("user").shell("agent-id register s")
    (home.root / "registry.db").chmod(0o400)
    assert name in harness(prefix=limits.obeying_permissions()).shell("agent-id discover")


def test_its_settings_work_and_are_updated_in_place(
    home, harness, old, old_commands, tmp_path, put
):
    def files():
        ours = (home.root, home.path / ".cache")
        paths = (path for path in home.path.rglob("*") if path.is_file())
        return {path: path.read_text() for path in paths if not any(map(path.is_relative_to, ours))}

    def hook_commands():
        hooks = json.loads(settings.read_text())["hooks"]
        return {
            event: [h["command"] for g in groups for h in g["hooks"]]
            for event, groups in hooks.items()
        }

    (installed := tmp_path / "bin").mkdir()
    for command in ("agent-id", "agent-id-mcp"):
        shutil.copy(old_commands / command, installed)
    settings = put(
        ".claude/settings.json", '{"hooks": {"Stop": [{"hooks": [{"command": "date"}]}]}}'
    )
    untouched, user = files(), harness("user")
    everything = "claude codex gemini opencode omp cursor vscode zed claude-desktop"
    user.shell(f"{installed}/agent-id setup {everything} --yes")
    written = hook_commands()
    for command in ("agent-id", "agent-id-mcp"):  # The upgrade, at the same path.
        shutil.copy(BIN / command, installed)

    claude, (start,) = harness(), written["SessionStart"]
    assert "You are" in claude.shell(start, stdin=json.dumps(cc.event(cc.START, "A")))

    user.shell(f"{installed}/agent-id setup --yes")
    added = ("PreCompact", "PostToolUse", "PostToolUseFailure", "PostModelSwitch")
    assert hook_commands() == written | {event: [start] for event in added}
    report = json.loads(user.run(f"{installed}/agent-id", "doctor", "--json")[1])
    assert report["ok"], report
    assert user.shell(f"{installed}/agent-id setup").count("already set up") == len(
        everything.split()
    )
    user.shell(f"{installed}/agent-id setup --remove --yes")
    assert {path: text for path, text in files().items() if path.name != "realm"} == untouched
