"""`agent-id setup` on other people's files."""

import json
import os
import pty
import shutil
import stat
import subprocess
import tomllib
from pathlib import Path

import pytest

from identity.harnesses import NAMES
from identity.setup.install import Install
from tests.support.home import CLI, payload

SETTINGS = ".claude/settings.json"
LIVED_IN = """\
// My settings
{
\t"theme": "dark", /* for now */
\t"apiKey": "sk-secret",
\t"hooks": {
\t\t"Stop": [{"hooks": [{"type": "command", "command": "notify"}]},],
\t\t"SessionEnd": [],
\t},
\t"permissions": {"allow": ["Bash(ls:*)"]},
\t"mcpServers": {},
\t"token": "sk-secret" // no comma
}"""
JSON_FILES = (
    SETTINGS,
    ".claude.json",
    ".codex/hooks.json",
    ".gemini/settings.json",
    ".config/opencode/opencode.jsonc",
    ".omp/agent/mcp.json",
    ".cursor/mcp.json",
    ".config/Code/User/mcp.json",
    ".config/zed/settings.json",
    ".config/Claude/claude_desktop_config.json",
)
FORMS = {
    "comments": (LIVED_IN, '# Mine\nkey = "sk-secret"  # too\n\n[mcp_servers.a]\ncommand = "a"'),
    "windows": ("\ufeff" + LIVED_IN.replace("\n", "\r\n"), '\ufeffkey = "sk-secret"\r\n'),
    "one line": ('{"key":"sk-secret","hooks":{}}', 'mcp_servers = {a = {key = "sk-secret"}}\n'),
    "empty": ("", ""),
    "blank": ("\n// nothing yet", "\n# nothing yet"),
}


@pytest.fixture(autouse=True)
def install(tmp_path, monkeypatch):
    """The real command beside a failing server, which spares each test three server starts."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setattr("tests.support.home.CLI", shutil.copy(CLI, folder))
    (server := folder / "agent-id-mcp").write_text('#!/bin/sh\necho "$@" > "$0.called"; exit 1')
    server.chmod(0o755)
    return Install(str(folder / "agent-id"), str(server))


def run(home, *argv, stdin="", env=None):
    options = {"env": home.env | (env or {}), "cwd": home.project, "text": True}
    return subprocess.run(argv, input=stdin, capture_output=True, **options)


def settings(home, name=SETTINGS):
    return json.loads((home.path / name).read_text())


def commands(home, event, name=SETTINGS):
    return [h["command"] for group in settings(home, name)["hooks"][event] for h in group["hooks"]]


@pytest.mark.parametrize("form", FORMS)
def test_removal_gives_back_the_original_bytes(home, put, snapshot, form):
    files = [put(name, FORMS[form][0]) for name in JSON_FILES]
    files.append(put(".codex/config.toml", FORMS[form][1]))
    before = snapshot()
    shown = home.out("setup", "--yes")
    assert all(b"agent-id" in file.read_bytes() for file in files)
    if form == "windows":
        assert all(f.read_bytes().count(b"\n") == f.read_bytes().count(b"\r\n") for f in files)
    shown += home.out("setup", "--remove", "--yes")
    assert snapshot() == before
    assert "sk-secret" not in shown


def test_removal_takes_away_the_files_and_folders_that_setup_made(home, snapshot):
    (home.path / ".config").mkdir()
    before = snapshot()
    home.run("setup", *NAMES, "--yes")
    home.run("setup", "--remove", "--yes")
    assert snapshot() == before


def test_removal_keeps_what_the_user_has_added_since(home, put):
    home.run("setup", "claude", "--yes")
    edited = settings(home)
    edited["hooks"]["Stop"][0]["hooks"].append({"command": "notify"})
    edited["permissions"]["allow"].append("Read")
    put(SETTINGS, json.dumps(edited))
    home.run("setup", "claude", "--remove", "--yes")
    assert settings(home) == {
        "hooks": {"Stop": [{"hooks": [{"command": "notify"}]}]},
        "permissions": {"allow": ["Read"]},
    }


def test_removal_needs_no_receipt(home, put):
    original = '{\n    "theme": "dark"\n}\n'
    file = put(SETTINGS, original)
    home.run("setup", "claude", "--yes")
    shutil.rmtree(home.root)
    home.run("setup", "claude", "--remove", "--yes")
    assert file.read_text() == original
    assert not (home.path / ".claude/skills/agent-id/SKILL.md").exists()


def test_a_server_added_by_hand_keeps_its_variables_and_they_are_never_shown(home, install, put):
    server = {"command": "uvx", "args": ["agent-id-mcp"], "env": {"PGPASSWORD": "hunter2"}}
    put(".claude.json", json.dumps({"mcpServers": {"agent-id": server}}))
    shown = home.out("setup", "claude", "--yes")
    wired = settings(home, ".claude.json")["mcpServers"]["agent-id"]
    assert wired == server | {"type": "stdio", "command": install.server, "args": []}
    home.run("setup", "claude", "--remove", "--yes")
    assert settings(home, ".claude.json") == {"mcpServers": {"agent-id": server}}
    shown += home.out("setup", "claude", "--remove", "--dry-run")
    assert "mcpServers.agent-id.env" in shown
    assert "hunter2" not in shown


def test_links_mode_and_owner_survive(home, put):
    real = put("dotfiles/claude.json", "{}\n")
    real.chmod(0o640)
    if os.getuid() == 0:
        os.chown(real, 1234, 5678)
    before = real.stat()
    (home.path / "hop").symlink_to("dotfiles/claude.json")
    link = home.path / SETTINGS
    link.parent.mkdir()
    link.symlink_to("../hop")
    os.link(put(".claude.json", '{"a": 1}'), twin := home.path / "twin")
    for flags, wired in (((), True), (("--remove",), False)):
        home.run("setup", "claude", "--yes", *flags)
        assert (os.readlink(link), os.readlink(home.path / "hop")) == (
            "../hop",
            "dotfiles/claude.json",
        )
        after = real.stat()
        assert (after.st_mode, after.st_uid, after.st_gid) == (
            before.st_mode,
            before.st_uid,
            before.st_gid,
        )
        assert ("agent-id" in real.read_text()) == ("agent-id" in twin.read_text()) == wired


def test_a_new_file_is_private(home):
    home.run("setup", "cursor", "--yes")
    assert stat.S_IMODE((home.path / ".cursor/mcp.json").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("harness", "name", "content", "mode", "cause"),
    [
        ("claude", SETTINGS, '{\n"a": 1\n"b": 2}', 0o644, "line 3"),
        ("claude", SETTINGS, '{"hooks": ["x"]}', 0o644, "under hooks"),
        ("claude", SETTINGS, "{}".encode("utf-16"), 0o644, "not UTF-8"),
        ("claude", SETTINGS, "{}", 0o444, "read-only"),
        ("codex", ".codex/config.toml", "model = ", 0o644, "not valid TOML"),
    ],
)
def test_a_file_that_cannot_be_edited_is_left_with_advice(
    home, put, harness, name, content, mode, cause
):
    file = put(name, content)
    file.chmod(mode)
    before = file.read_bytes()
    done = home.run("setup", harness, "--yes", check=False)
    assert (done.returncode, file.read_bytes()) == (1, before)
    assert "not finished" in done.stdout
    error, _, to_paste = done.stderr.partition("\n")
    assert str(file) in error
    assert cause in error
    file.unlink()
    put(name, to_paste)
    assert "already set up" in home.out("setup", harness, "--yes")


def test_someone_elses_file_in_our_place_is_never_replaced_or_removed(home, put):
    theirs = put(".omp/agent/skills/agent-id/SKILL.md", "Mine.")
    assert "was not written by agent-id" in home.error("setup", "omp", "--yes")
    home.run("setup", "omp", "--remove", "--yes")
    assert theirs.read_text() == "Mine."


def test_a_second_run_changes_nothing(home, snapshot):
    home.run("setup", *NAMES, "--yes")
    before = snapshot()
    assert home.out("setup").count("already set up") == len(NAMES)
    assert snapshot() == before


def test_a_new_install_path_leaves_one_working_entry(home, install, put, snapshot, other_install):
    put(SETTINGS, '{"hooks": {"Stop": [{"hooks": [{"command": "date; agent-id hook claude"}]}]}}')
    put(".codex/config.toml", "")
    (home.path / ".config").mkdir()
    before = snapshot()
    home.run("setup", *NAMES, "--yes")
    assert run(home, other_install, "setup", "--yes").returncode == 0
    assert not any(
        os.path.dirname(install.cli).encode() in (data or b"") for data in snapshot().values()
    )
    assert commands(home, "Stop")[:-1] == ["date; agent-id hook claude"]
    (command,) = commands(home, "SessionStart")
    start = payload("claude/hook.SessionStart.startup")
    reply = run(home, "sh", "-c", command, stdin=json.dumps(start)).stdout
    assert home.out("lookup", start["session_id"]) in reply
    home.run("setup", "--remove", "--yes")
    assert snapshot() == before


@pytest.mark.parametrize(
    ("harness", "name"),
    [("claude", SETTINGS), ("codex", ".codex/hooks.json"), ("gemini", ".gemini/settings.json")],
)
def test_a_hook_cannot_block_once_the_package_is_gone(home, other_install, harness, name):
    run(home, other_install, "setup", harness, "--yes")
    (command,) = commands(home, "SessionStart", name)
    for breakage in (lambda: other_install.write_text("#!/bin/sh\nexit 2"), other_install.unlink):
        breakage()
        done = run(home, "sh", "-c", command)
        assert (done.returncode, done.stdout) == (0, "")


def test_the_users_status_line_keeps_working_and_comes_back(home, put, other_install):
    line = {
        "type": "command",
        "command": """echo "it's $(grep -c session_id) $HOME" """,
        "padding": 1,
    }
    put(SETTINGS, json.dumps({"statusLine": line}))
    home.run("setup", "claude", "--yes")
    put(SETTINGS, json.dumps(settings(home) | {"theme": "dark"}))
    run(home, other_install, "setup", "claude", "--yes")
    status = payload("claude/statusline.initial")
    name = home.out("register", status["session_id"])
    shown = run(home, "sh", "-c", settings(home)["statusLine"]["command"], stdin=json.dumps(status))
    assert shown.stdout.startswith(f"it's 1 {home.path}")
    assert shown.stdout.count(name) == 1
    put(SETTINGS, json.dumps(settings(home)))
    home.run("setup", "claude", "--remove", "--yes")
    assert settings(home) == {"statusLine": line, "theme": "dark"}


@pytest.mark.parametrize(
    ("harness", "variable", "expected"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", {".claude.json", "settings.json", "skills"}),
        ("codex", "CODEX_HOME", {"config.toml", "hooks.json", "skills"}),
        ("gemini", "GEMINI_CLI_HOME", {".gemini"}),
        ("opencode", "XDG_CONFIG_HOME", {"opencode"}),
        ("omp", "PI_CODING_AGENT_DIR", {"mcp.json", "extensions", "skills"}),
    ],
)
def test_a_harnesss_own_folder_variable_is_honoured(
    home, snapshot, tmp_path, harness, variable, expected
):
    before, folder = snapshot(), tmp_path / "else where"
    home.run("setup", harness, "--yes", env={variable: str(folder)})
    assert set(os.listdir(folder)) - {"agent-id"} == expected
    assert snapshot() == before


def test_codex_gets_names_of_variables_and_no_trust(home):
    shown = home.out("setup", "codex", "--yes", env={"PGPASSWORD": "hunter2"})
    text = (home.path / ".codex/config.toml").read_text()
    config = tomllib.loads(text)
    server = config["mcp_servers"]["agent-id"]
    assert {"XDG_DATA_HOME", "AGENT_ID_HOME", "PGPASSWORD"} <= set(server["env_vars"])
    assert server["tools"]["configure"] == {"approval_mode": "prompt"}
    assert "hunter2" not in text
    assert "required" not in server
    assert "hooks" not in config
    assert "/hooks" in shown


def test_opencodes_blanket_permission_is_the_users_to_keep(home, put):
    name = ".config/opencode/opencode.json"
    put(name, '{"permission": "allow"}')
    home.run("setup", "opencode", "--yes")
    assert settings(home, name)["permission"] == "allow"


def test_a_dry_run_shows_the_diff_and_writes_nothing(home, install, put, snapshot):
    put(SETTINGS, json.dumps({"statusLine": {"command": "echo \x1b[2J\x9b\u202e"}}))
    before = snapshot(own_data=True)
    shown = home.out("setup", "claude", "--dry-run")
    assert f'+ mcpServers.agent-id.command = "{install.server}"' in shown
    assert "- statusLine.command" in shown
    assert shown.replace("\n", "").isprintable()
    assert snapshot(own_data=True) == before


def test_without_a_terminal_it_asks_for_yes(home, snapshot):
    before = snapshot(own_data=True)
    assert "--yes" in home.error("setup", "claude", stdin="y\n")
    assert snapshot(own_data=True) == before


def test_an_unknown_or_missing_harness_gets_the_list(home):
    assert "claude-desktop" in home.error("setup", "emacs")
    assert "claude-desktop" in home.error("setup", env={"PATH": str(home.project)})


def test_a_broken_registry_or_server_does_not_stop_setup(home, install, put):
    home.run("setup", "cursor", "--yes", env={"AGENT_ID_HOME": str(put("a file", ""))})
    assert settings(home, ".cursor/mcp.json")["mcpServers"]["agent-id"]["command"] == install.server
    assert Path(f"{install.server}.called").read_text() == "--warm\n"


def answer(home, reply, meanwhile=lambda: None):
    """Run `setup cursor` on a terminal, and act while its question is open."""
    ours, theirs = pty.openpty()
    pipes = {"stdin": theirs, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([CLI, "setup", "cursor"], env=home.env, **pipes) as process:
        shown = b""
        while b"[y/N]" not in shown:
            shown += (chunk := process.stdout.read1())
            assert chunk, shown
        meanwhile()
        os.write(ours, reply)
        rest = process.stdout.read().decode()
    os.close(ours)
    os.close(theirs)
    return process.returncode, rest


@pytest.mark.parametrize("reply", [b"\n", b"no\n", b"\x04"])
def test_anything_but_yes_writes_nothing(home, reply):
    assert answer(home, reply)[0] == 1
    assert not (home.path / ".cursor").exists()


def test_an_edit_made_while_the_question_is_open_is_kept(home, put):
    file = put(".cursor/mcp.json", '{"a": 1}')
    assert answer(home, b"y\n", lambda: file.write_text('{"a": 2}'))[0] == 0
    assert "agent-id" in file.read_text()
    home.run("setup", "cursor", "--remove", "--yes")
    assert file.read_text() == '{"a": 2}'


def test_a_change_that_was_not_shown_is_not_made(home, put):
    file, theirs = put(".cursor/mcp.json", "{}"), '{"mcpServers": {"agent-id": {"command": "x"}}}'
    code, said = answer(home, b"y\n", lambda: file.write_text(theirs))
    assert (code, file.read_text()) == (1, theirs)
    assert "changed after the diff was shown" in said
