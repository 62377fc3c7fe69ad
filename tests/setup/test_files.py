"""What `agent-id setup` and its removal do to other people's files."""

import json
import os
import shutil
import stat

import pytest

from identity import harnesses
from tests.setup.helpers import SETTINGS, settings

pytestmark = pytest.mark.usefixtures("install")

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
    ".copilot/mcp-config.json",
    ".copilot/settings.json",
    ".qwen/settings.json",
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
    home.run("setup", *harnesses.names(), "--yes")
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
    assert not (home.path / ".claude/skills/agent-id").exists()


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


@pytest.mark.posix("file modes")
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


@pytest.mark.posix("file modes")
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
    file.chmod(0o644)
    put(name, to_paste)
    assert "already set up" in home.out("setup", harness, "--yes")


def test_someone_elses_file_in_our_place_is_never_replaced_or_removed(home, put):
    theirs = put(".omp/agent/skills/agent-id/SKILL.md", "Mine.")
    assert "was not written by agent-id" in home.error("setup", "omp", "--yes")
    home.run("setup", "omp", "--remove", "--yes")
    assert theirs.read_text() == "Mine."


def test_the_users_own_entries_come_back_although_the_harness_rewrote_the_files(home):
    mine = {
        ".claude.json": {
            "mcpServers": {"agent-id": {"command": "agent-id-mcp", "env": {"A": "b"}}}
        },
        ".claude/settings.json": {"permissions": {"allow": ["mcp__agent-id__whoami"]}},
    }
    (home.path / ".claude").mkdir(exist_ok=True)
    for name, before in mine.items():
        (home.path / name).write_text(json.dumps(before))
    home.run("setup", "claude", "--yes")
    for path in (home.path / name for name in mine):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"later": 1}))
    home.run("setup", "claude", "--remove", "--yes")
    for name, before in mine.items():
        assert json.loads((home.path / name).read_text()) == before | {"later": 1}
