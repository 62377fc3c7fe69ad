"""The command itself: the diff, the question and its errors."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.setup.helpers import SETTINGS, settings
from tests.support.home import CLI
from tests.support.portable import needs_posix

pytestmark = pytest.mark.usefixtures("install")


def test_a_dry_run_shows_the_diff_and_writes_nothing(home, install, put, snapshot):
    put(SETTINGS, json.dumps({"statusLine": {"command": "echo \x1b[2J\x9b\u202e"}}))
    before = snapshot(own_data=True)
    shown = home.out("setup", "claude", "--dry-run")
    assert f"+ mcpServers.agent-id.command = {json.dumps(install.server)}" in shown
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


@pytest.mark.processes("the server")
def test_a_broken_registry_or_server_does_not_stop_setup(home, install, put):
    home.run("setup", "cursor", "--yes", env={"AGENT_ID_HOME": str(put("a file", ""))})
    assert settings(home, ".cursor/mcp.json")["mcpServers"]["agent-id"]["command"] == install.server
    assert Path(f"{install.server}.called").read_text() == "--warm\n"


def answer(home, reply, meanwhile=lambda: None):
    """Run `setup cursor` on a terminal, and act while its question is open."""
    needs_posix("a pseudo-terminal")
    ours, theirs = os.openpty()
    pipes = {"stdin": theirs, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([CLI, "setup", "cursor"], env=home.env, **pipes) as process:
        shown = b""
        while b"[y/N]" not in shown:
            shown += (chunk := process.stdout.read1())
            assert chunk, shown
        assert b"This adds agent-id to Cursor." in shown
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
