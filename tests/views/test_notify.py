"""`notify_command` runs once when an agent comes to need the user, and once when it finishes."""

import json
import os
import sys
from unittest import mock

import pytest

from identity.agents.annotate import Annotation
from tests.support import claude as cc
from tests.support.both_stores import *  # noqa: F403
from tests.support.home import wait_for
from tests.support.portable import write_program


def set_command(home, *argv):
    home.settings(f"notify_command = {json.dumps(argv)}")


@pytest.fixture
def heard(home):
    """Returns what the command has been given since the last call."""
    set_command(home, "tell")
    with mock.patch("identity.views.for_people.notify.start_detached") as start:

        def take():
            agents = [json.loads(call.args[1]) for call in start.call_args_list]
            start.reset_mock()
            return [
                (each["session_id"], each["state"], each.get("state_reason")) for each in agents
            ]

        yield take


def test_it_runs_once_for_a_dialog_and_once_at_the_finish(talk, heard):
    (ada := talk("A")).prompt()
    assert heard() == []
    ada.send("PermissionRequest.AskUserQuestion")
    ada.send("Notification.permission_prompt")
    assert heard() == [("A", "blocked", "question")]
    ada.send("PostToolBatch")
    ada.finish()
    ada.send("Notification.idle_prompt")
    ada.shell.annotate(Annotation(summary="Done"))
    assert heard() == [("A", "idle", "finished")]
    ada.prompt()
    ada.send("StopFailure")
    ada.send("Notification.idle_prompt")
    assert heard() == [("A", "blocked", "error")]


def test_a_turn_whose_tasks_run_on_is_no_finish(talk, heard):
    (ada := talk("A")).prompt()
    ada.send("Stop.background-task")
    assert heard() == []


def test_of_a_subagent_only_a_dialog_is_news(talk, heard):
    (ada := talk("A")).prompt()
    ada.start_subagent("x")
    ada.send("PermissionRequest.mcp", agent_id="x")
    ada.send("SubagentStop", agent_id="x")
    assert heard() == [("A.x", "blocked", "permission")]


def test_an_agent_that_says_it_is_blocked_is_news_once(talk, heard):
    (ada := talk("A")).prompt()
    for _ in range(2):
        ada.shell.annotate(Annotation(state="blocked"))
    ada.finish()
    assert heard() == [("A", "blocked", None)]


@pytest.mark.parametrize("is_served", [False, True])
@pytest.mark.posix("a named pipe")
def test_a_command_that_never_ends_holds_up_no_hook_and_gets_text_as_text(home, harness, is_served):
    os.mkfifo(pipe := home.path / "pipe")  # The command stops at it until the test reads.
    set_command(home, sys.executable, "-c", f"open({str(pipe)!r}, 'w').write(input())")
    cc.start(claude := harness(), "A")
    if is_served:
        claude.serve()
    claude.call("annotate", summary=(summary := "$(touch owned); `touch owned` \"'"))
    claude.hook(cc.event("PermissionRequest.mcp", "A"))
    assert json.loads(pipe.read_text())["summary"] == summary
    assert not list(home.path.rglob("owned"))


@pytest.mark.parametrize(
    ("program", "fault"),
    [
        ("no-such-program", "No such"),
        pytest.param("fail", "status 1", marks=pytest.mark.posix("Unix sockets")),
    ],
)
def test_doctor_shows_a_command_that_fails(home, harness, program, fault):
    write_program(home.path / "bin/fail", "sys.exit(1)")
    home.env["PATH"] += f"{os.pathsep}{home.path / 'bin'}"
    set_command(home, program)
    cc.start(claude := harness(), "A")
    claude.serve()
    claude.call("whoami")
    claude.hook(cc.event("PermissionRequest.mcp", "A"))
    assert cc.state(home, "A") == "blocked"
    wait_for((home.root / "problems.log").exists)
    assert fault in home.run("doctor", check=False).stdout


@pytest.mark.parametrize("value", ['"notify-send done"', "[1]", '[""]'])
def test_a_command_that_is_no_argument_list_is_named(home, value):
    home.settings(f"notify_command = {value}")
    assert "notify_command" in home.run("discover").stderr
