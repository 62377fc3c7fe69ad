"""Set-ups that are not ours. What cannot run here has its code path forced."""

import json
import os
import plistlib
import subprocess
import sys
from types import SimpleNamespace
from unicodedata import normalize
from unittest import mock

import pytest

import agent_id_client
from identity.agents.annotate import Annotation
from identity.agents.discover import Query
from identity.git import project
from identity.harnesses import editors
from identity.health.panes import check_go
from identity.model.errors import Unwritable
from identity.setup.install import Install
from mcp_server import tools
from tests.support import claude as cc
from tests.support.edits import overlaps
from tests.support.portable import write_program

CODE_TAB = "local-agent-mode-agent-id"


def doctor(home, name, **options):
    checks = json.loads(home.run("doctor", "--json", check=False, **options).stdout)["checks"]
    return next(each for each in checks if each["name"] == name)


def test_a_session_in_claude_desktop_stops_although_the_apps_server_lives(machine, talk):
    ada, app = talk("A"), machine.start("Claude.app")
    machine.server(app, name=CODE_TAB, session_id="A").annotate(Annotation(summary="Busy"))
    ada.kill()
    assert ada.state[0] == "stopped"


@pytest.mark.anyio
async def test_sessions_without_hooks_on_that_server_get_a_name_each(home):
    async with home.client(name=CODE_TAB) as client:

        async def call(tool, **arguments):
            return (await client.call_tool(tool, arguments)).structured_content

        one, other = await call("register"), await call("register")
        assert one["name"] != other["name"]
        assert "pass the session_id" in (await call("whoami"))["next_step"]
        assert (await call("annotate", session_id=one["session_id"], summary="x"))["name"] == one[
            "name"
        ]


@pytest.mark.posix("a Mac's system calls")
def test_on_a_mac_both_forms_of_an_accent_are_one_project(home):
    stored = normalize("NFD", str(home.path / "Développement"))
    answer = mock.patch("fcntl.fcntl", return_value=os.fsencode(stored) + b"\0")
    with (
        mock.patch("sys.platform", "darwin"),
        mock.patch.multiple(os, O_EVTONLY=0, open=mock.DEFAULT, close=mock.DEFAULT, create=True),
        mock.patch.multiple("fcntl", F_GETPATH=50, create=True),
        answer,
    ):
        spellings = (stored, normalize("NFC", stored))
        one, other = (project.locate(each, each, str(home.path)) for each in spellings)
    assert one == other and stored in one.projects


def test_on_a_mac_a_hook_finds_its_harness_without_psutil():
    def proc_pidinfo(pid, flavor, argument, info, size):
        assert (flavor, size) == (13, 64)
        info[0], info[1] = pid, 41

    with (
        mock.patch("sys.platform", "darwin"),
        mock.patch("ctypes.CDLL", return_value=SimpleNamespace(proc_pidinfo=proc_pidinfo)),
        mock.patch.dict(sys.modules, psutil=None),
    ):
        assert agent_id_client._parent_of(42) == 41


@pytest.mark.parametrize(
    ("client", "remedy"),
    [("gemini-cli-mcp-client", "`gemini --include-directories "), ("other", "let that write to ")],
)
def test_a_sandboxed_server_gives_a_remedy_that_can_work(home, machine, client, remedy):
    request = machine.server(machine.start("node"), name=client)
    with mock.patch("identity.store.store.Store.writing", side_effect=Unwritable("read-only")):
        (text,) = tools.call(request, "register", {}).content
    assert remedy in text.text and str(home.root) in text.text and "MCP tool" not in text.text


@pytest.mark.posix("sudo")
@pytest.mark.parametrize("command", [["setup", "claude", "--yes"], ["doctor"]])
def test_under_sudo_with_the_users_home_nothing_is_written(home, command):
    if os.getuid() == 0:
        os.chown(home.path, 1234, 1234)
    with mock.patch("os.geteuid", return_value=0):
        error = home.error(*command, env={"SUDO_UID": str(home.path.stat().st_uid)})
    assert "without sudo" in error and os.listdir(home.path) == ["project"]


def test_a_data_folder_that_sudo_made_is_named(home):
    home.run("register", "A")
    with mock.patch("os.access", lambda path, *_, **__: str(home.root) not in str(path)):
        assert "sudo chown -R" in doctor(home, "data folder")["remedy"]


def test_a_file_of_the_users_in_the_data_folder_is_no_fault(home):
    home.run("register", "A")
    (home.root / "old.db").touch()
    with mock.patch("os.access", lambda path, *_, **__: not str(path).endswith("old.db")):
        assert "cannot write" not in home.run("doctor", check=False).stdout


@pytest.mark.parametrize("pointer", ["{}/.jj/repo", "../../project/.jj/repo"])
def test_a_workspace_of_jujutsu_is_in_its_repositorys_project(home, machine, talk, put, pointer):
    home.repository(home.project, "git@example.com:team/shop.git")
    put("project/.jj/repo/store/git_target", "../../../.git")
    put("second/.jj/repo", pointer.format(home.project))
    home.run("config", "set", "Use cents.")
    ada, bob = talk("A"), talk("B", cwd=home.path / "second")
    assert "Use cents." in bob.start_context and len(list(bob.shell.discover(Query()))) == 2
    ada.edit("pay.py")
    bob.edit("pay.py")
    assert overlaps(ada) == [("pay.py", bob.name, False)]
    assert "but not here" in doctor(home, "guard", cwd=home.path / "second")["detail"]


def test_our_entry_is_recognised_among_opencodes_newer_settings(home):
    home.run("setup", "opencode", "--yes")
    settings = json.loads((file := home.path / ".config/opencode/opencode.json").read_text())
    file.write_text(json.dumps(settings | {"mcp": {"servers": settings["mcp"]}}))
    assert doctor(home, "opencode")["status"] == "ok"
    assert "already set up" in home.out("setup", "opencode", "--yes")
    home.run("setup", "opencode", "--remove", "--yes")
    assert not file.exists() or "agent-id" not in file.read_text()


@pytest.mark.posix("the system's folders")
@pytest.mark.parametrize(
    ("name", "file", "setting"),
    [
        ("claude", "etc/claude-code/managed-settings.json", {"allowManagedHooksOnly": True}),
        ("claude", "etc/claude-code/managed-settings.d/10.json", {"allowedMcpServers": []}),
        ("claude", "etc/claude-code/managed-mcp.json", {"mcpServers": {}}),
        ("claude", "profiles/com.anthropic.claudecode.plist", {"disableAllHooks": True}),
        ("claude", "project/.claude/settings.local.json", {"disableAllHooks": True}),
        ("codex", "etc/codex/requirements.toml", "allow_managed_hooks_only = true"),
        ("gemini", "etc/gemini-cli/settings.json", {"hooksConfig": {"enabled": False}}),
    ],
)
def test_a_policy_that_switches_hooks_off_is_named(home, put, monkeypatch, name, file, setting):
    monkeypatch.setattr("identity.harnesses.policies._LINUX_SETTINGS", str(home.path / "etc"))
    monkeypatch.setattr("identity.harnesses.policies._MAC_PROFILES", str(home.path / "profiles"))
    write = {"json": json.dumps, "plist": plistlib.dumps, "toml": str}[file.rpartition(".")[2]]
    path = put(file, write(setting))
    assert f" in {path}" in home.out("setup", name, "--yes")
    found, key = doctor(home, name), setting.split()[0] if name == "codex" else next(iter(setting))
    assert found["status"] == "broken" and key in found["detail"] and str(path) in found["detail"]


US, OTHER = {"serverName": "agent-id"}, {"serverName": "agent-id-docs"}


@pytest.mark.parametrize(
    ("name", "project", "own", "is_off"),
    [
        ("claude", {"disableAllHooks": False}, {"disableAllHooks": True}, False),
        (
            "claude",
            {"permissions": {"deny": []}},
            {"permissions": {"deny": ["mcp__agent-id"]}},
            True,
        ),
        ("claude", {"allowedMcpServers": [OTHER]}, {}, True),
        ("claude", {"allowedMcpServers": [OTHER]}, {"allowedMcpServers": [US]}, False),
        ("claude", {"allowedMcpServers": [US, {"serverCommand": ["other"]}]}, {}, True),
        ("gemini", {"mcp": {"allowed": ["agent-id"]}}, {"mcp": {"allowed": ["other"]}}, True),
        ("qwen", {"mcp": {"allowed": ["other"]}}, {"mcp": {"allowed": ["agent-*"]}}, False),
        ("qwen", {"mcp": {"excluded": []}}, {"mcp": {"excluded": ["agent-id"]}}, True),
    ],
)
def test_settings_are_merged_as_the_harness_merges_them(home, put, name, project, own, is_off):
    put(f"project/.{name}/settings.json", json.dumps(project))
    put(f".{name}/settings.json", json.dumps(own))
    assert ("switched off" in home.out("setup", name, "--yes")) == is_off


@pytest.mark.parametrize("trust", ["trusted", "untrusted"])
def test_codex_ignores_the_settings_of_an_untrusted_project(home, put, trust):
    put("project/.codex/config.toml", "features.hooks = false")
    put(".codex/config.toml", f"[projects.'{home.project}']\ntrust_level = '{trust}'")
    assert ("switched off" in home.out("setup", "codex", "--yes")) == (trust == "trusted")


def test_pi_and_omp_in_one_folder_are_set_up_and_removed_apart(home):
    folder = home.path / "shared"
    home.env["PI_CODING_AGENT_DIR"] = str(folder)
    home.run("setup", "pi", "--yes")
    assert doctor(home, "pi")["status"] == "ok"
    assert "omp" not in home.run("doctor", "--all", check=False).stdout.split()
    home.run("setup", "omp", "--yes")
    home.run("setup", "omp", "--remove", "--yes")
    assert doctor(home, "pi")["status"] == "ok"
    assert os.listdir(folder / "extensions") == ["agent-id-pi.js"]
    home.run("setup", "pi", "--remove", "--yes")
    assert not [each for each in folder.rglob("*") if each.is_file()]


def test_claude_desktops_packaged_build_for_windows_has_its_own_folder(home):
    (package := home.path / "Local/Packages/Claude_pzs8sxrjxfjjc").mkdir(parents=True)
    env = home.env | {"LOCALAPPDATA": str(home.path / "Local")}
    (file,) = editors.wirings(env, Install("agent-id", "agent-id-mcp"), "win32")[-1].files
    assert file.path == str(package / "LocalCache/Roaming/Claude/claude_desktop_config.json")


def test_the_draft_of_a_setup_that_was_killed_is_cleared_up(home, put):
    home.run("setup", "claude", "--yes")
    with subprocess.Popen([sys.executable, "-c", ""]) as killed:
        pass
    draft, in_use = (
        put(f".claude/.agent-id-draft-{pid}-abcd1234", "{") for pid in (killed.pid, os.getpid())
    )
    theirs = [put(name, "kept") for name in (".agent-id-settings", ".agent-id-20260101-settings")]
    home.run("setup", "claude", "--yes")
    assert not draft.exists() and all(each.exists() for each in (in_use, *theirs))


def test_when_all_is_well_doctor_is_short(home, harness, put):
    for folder in (".codex", ".gemini", ".qwen", ".omp/agent", ".pi"):
        put(f"{folder}/unrelated", "")
    home.run("setup", "claude", "--yes")
    cc.start(harness(), "A")
    assert home.out("doctor").splitlines() == [
        "All is well. Set up: claude.",
        "Also here, but not set up: codex, gemini, omp, qwen, pi.",
    ]
    assert "claude hooks" in home.out("doctor", "--all")


@pytest.mark.parametrize(
    ("env", "zellij", "cause"),
    [
        ({}, None, "in no known pane"),
        ({"ZELLIJ_PANE_ID": "3"}, None, "put it on your PATH"),
        ({"ZELLIJ_PANE_ID": "3"}, "print('zellij 0.43.1')", "needs zellij 0.44.1"),
        ({"ZELLIJ_PANE_ID": "3"}, "print('zellij 0.45.0')", "can show 1 running agent"),
    ],
)
def test_doctor_says_why_go_cannot_work(home, machine, talk, env, zellij, cause):
    machine.in_terminals = set(range(100))
    talk("A", env=env)
    if zellij:
        write_program(home.path / "bin/zellij", zellij)
    check = check_go(machine.registry, machine.sender(env={"PATH": str(home.path / "bin")}))
    assert cause in check.detail and (check.status == "ok") == cause.startswith("can show")
