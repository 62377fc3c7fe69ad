"""Hooks, the status line and `whoami`, answered by the session's own server."""

import json
import os
import select
import shutil
import signal
import socket
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import agent_id_client as client
from mcp_server.listener import parse_command
from tests.support import claude as cc
from tests.support import disk
from tests.support.home import CLI, Home, copy_the_product, wait_for
from tests.support.wire import raw_server, tool_call

pytestmark = pytest.mark.posix("Unix sockets")

TRACED = {"PYTHONPROFILEIMPORTTIME": "1"}
STATUS = json.dumps({"session_id": "A"})


def socket_of(harness):
    return Path(client.socket_path(f"{client.DIRECTORY_PREFIX}{os.getuid()}", harness.process.pid))


def serve(harness, env=None):
    harness.serve(env)
    harness.call("prime")
    return harness


def run(harness, *argv, stdin="", env=None):
    """Return the command's status and output, and whether the server did the work."""
    status, out, imports = harness.run("agent-id", *argv, stdin=stdin, env=TRACED | (env or {}))
    return status, out, "identity.request" not in imports


def test_the_server_gives_the_answers_that_the_command_would(home, harness):
    home.run("config", "set", "Be brief. 字")
    cc.start(claude := harness(), "A")
    commands = [
        (["hook", "claude"], json.dumps(cc.event("SessionStart.compact", "A"))),
        (
            ["hook", "claude"],
            json.dumps(cc.event("PreToolUse.mcp", "A", tool_name="mcp__agent-id__whoami")),
        ),
        (["hook", "claude"], "{ not JSON"),
        (["statusline", "--color"], STATUS),
        (["whoami"], ""),
        (["whoami", "--json", "--target", "."], ""),
    ]
    alone = [run(claude, *argv, stdin=stdin) for argv, stdin in commands]
    serve(claude)
    served = [run(claude, *argv, stdin=stdin) for argv, stdin in commands]
    assert [(*each[:2], False) for each in served] == alone and all(each[2] for each in served)
    assert claude.shell("cd /; AGENT_ID_SESSION_ID=nobody agent-id whoami") == ""

    script = "agent-id statusline --wrap 'echo $PPID'"
    status, own_line, ours = claude.shell(f"echo $$; exec {script}", stdin=STATUS).splitlines()
    assert own_line == status and ours.startswith(home.out("lookup", "A"))

    for argv, env in (
        (["whoami", "--help"], {}),
        (["whoami", "--nonsense"], {}),
        (["whoami"], {"AGENT_ID_SESSION_ID": "../not valid"}),
        (["whoami"], {"AGENT_ID_HOME": str(home.path / "another")}),
        (["statusline"], {"HERDR_ENV": "1", "HERDR_SOCKET_PATH": "x", "HERDR_BIN_PATH": "true"}),
    ):
        assert run(claude, *argv, env=env)[2] is False, (argv, env)


def test_the_socket_is_private_and_goes_with_its_server_however_long_the_home(tmp_path, harness):
    home = Home(tmp_path / ("long" * 40))
    claude = serve(harness(home=home))
    path = socket_of(claude)
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path.parent, path)] == [0o700, 0o600]
    assert not psutil.Process(claude.server_pid).net_connections("inet")
    assert run(claude, "whoami")[2]
    os.kill(claude.server_pid, signal.SIGTERM)
    wait_for(lambda: not path.exists())
    assert [each for each in home.path.rglob("*") if each.is_socket()] == []


def test_a_folder_that_others_can_enter_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(client, "DIRECTORY_PREFIX", f"{tmp_path}/sockets-")
    (folder := tmp_path / f"sockets-{os.getuid()}").mkdir(0o700)
    assert client.private_directory() == str(folder)
    folder.chmod(0o750)
    assert client.private_directory() is None
    folder.chmod(0o700)
    folder.symlink_to(folder.rename(tmp_path / "elsewhere"))
    assert client.private_directory() is None


def test_a_stopped_or_killed_server_is_done_without_and_its_socket_is_cleared_away(home, harness):
    claude = serve(harness())
    os.kill(claude.server_pid, signal.SIGSTOP)
    assert "You are" in cc.start(claude, "A")
    claude.hook(cc.event(cc.PROMPT, "A"))
    os.kill(claude.server_pid, signal.SIGCONT)
    assert claude.call("whoami")["identity"]["state"] == "working"
    os.kill(claude.server_pid, signal.SIGKILL)
    assert run(claude, "whoami") == (0, home.out("lookup", "A") + "\n", False)
    serve(harness())
    assert not socket_of(claude).exists()


def test_of_two_servers_the_one_that_stays_answers(harness):
    claude = serve(harness())
    os.kill(serve(claude).server_pid, signal.SIGKILL)
    wait_for(lambda: run(claude, "whoami")[2])


def test_hooks_are_answered_before_the_sdk_has_loaded(harness, stalled_sdk):
    (claude := harness()).serve(stalled_sdk)
    wait_for(socket_of(claude).exists)
    _, told, was_served = run(claude, "hook", "claude", stdin=json.dumps(cc.event(cc.START, "A")))
    assert "You are" in told and was_served


def test_a_slow_tool_call_holds_up_no_command(home):
    name = home.out("register", "A")
    env = {"AGENT_ID_SESSION_ID": "A"}
    with raw_server(home, env) as server, disk.locked(home):
        server.open()
        server.send(tool_call("annotate", summary="Waits for the lock"))
        assert server.ask({"jsonrpc": "2.0", "id": 2, "method": "ping"})["id"] == 2
        done = home.run("whoami", env=env | TRACED)
        assert done.stdout == name + "\n" and "identity.request" not in done.stderr
        assert not select.select([server.process.stdout], [], [], 0)[0]


def test_after_an_upgrade_or_removal_tools_work_and_commands_do_their_own_work(home):
    copy = home.path / "installed"
    entry = copy_the_product(copy)

    def is_served(*command):
        options = {"env": home.env | TRACED, "capture_output": True, "text": True, "cwd": copy}
        return "identity.request" not in subprocess.run([*command, "whoami"], **options).stderr

    copied = (sys.executable, "-c", "from agent_id_entry import command; command()")
    with raw_server(home, command=(sys.executable, entry)) as server:
        server.open()
        server.call("lookup", identifier="nobody")
        assert is_served(*copied) and not is_served(CLI)
        (copy / "agent_id_client.py").touch()
        assert not is_served(*copied)
        shutil.rmtree(copy)
        for tool in ("register", "annotate", "whoami", "discover", "prime", "configure"):
            assert not server.call(tool, summary="Still here", append_prompt="Fine.").get("isError")


def test_rubbish_on_the_socket_harms_nothing(harness):
    claude = serve(harness())
    for rubbish in (b"", b"GET / HTTP/1.1\r\n", b"99999999999\n", client.frame(b"\0" * 9)):
        with socket.socket(socket.AF_UNIX) as stranger:
            stranger.connect(str(socket_of(claude)))
            stranger.sendall(rubbish)
    assert run(claude, "whoami")[2]


@given(
    st.lists(
        st.sampled_from([b"0", b"1", b"2", b"-1", b"9" * 30, b"", b"a=b"]) | st.binary(max_size=3)
    )
)
def test_any_message_is_a_request_or_is_refused(fields):
    with suppress(ValueError):
        assert parse_command(b"\0".join(fields)).argv


def test_a_relative_data_folder_is_the_commands_own(home, harness):
    relative, claude = {"AGENT_ID_HOME": "data"}, harness()
    claude.serve(relative)
    claude.call("whoami")
    (elsewhere := home.project / "sub").mkdir()
    event = json.dumps(cc.event(cc.START, "A"))
    claude.shell("cd sub && AGENT_ID_HOME=data agent-id hook claude", stdin=event)
    assert home.out("lookup", "A", env=relative, cwd=elsewhere)
