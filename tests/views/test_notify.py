"""`notify_command` runs when the user is wanted, once, and at no other time."""

import json
import os
import sys
import time
from unittest import mock

import pytest

from identity.agents.annotate import Annotation
from tests.support import claude as cc
from tests.support.bell import Bell
from tests.support.home import payload, wait_for
from tests.support.portable import write_program


def set_command(home, *argv):
    home.settings(f"notify_command = {json.dumps(argv)}")


@pytest.fixture
def heard(home, machine, pass_time):
    """Lets some seconds pass, and returns who has rung since the last call, and why."""
    set_command(home, "tell")
    with mock.patch("identity.views.for_people.notify.start_detached") as start:

        def take(seconds=2.1):
            pass_time(seconds)
            machine.work()
            agents = [json.loads(call.args[1]) for call in start.call_args_list]
            start.reset_mock()
            return [f"{a['session_id']} {a.get('state_reason', a['state'])}" for a in agents]

        yield take


@pytest.fixture
def ada(talk, heard):
    (conversation := talk("A")).prompt()
    return conversation


def logged(machine, session_id):
    return [each.reason or each.state for each in machine.shell().desk.log(session_id)]


def test_it_runs_once_for_a_dialog_a_finish_and_a_failure(ada, heard):
    assert heard() == []
    ada.send("PermissionRequest.AskUserQuestion")
    assert (heard(1.5), heard(0.6)) == ([], ["A question"])
    ada.send("PermissionRequest.AskUserQuestion")
    ada.send("Notification.permission_prompt")
    assert heard() == []
    ada.send("PostToolBatch")
    ada.finish()
    assert (heard(1.5), heard(0.6)) == ([], ["A finished"])
    ada.finish()
    ada.send("Notification.idle_prompt")
    ada.shell.annotate(Annotation(summary="Done"))
    assert heard() == []
    ada.prompt()
    ada.send("StopFailure")
    ada.send("Notification.idle_prompt")
    assert heard() == ["A error"]
    ada.send("SessionEnd.other")
    assert (heard(), ada.state) == ([], ("stopped", "error"))


def test_two_who_do_the_same_later_work_ring_once(machine, ada, heard):
    ada.finish()
    machine.jobs += machine.jobs
    assert (heard(), heard(), machine.jobs) == (["A finished"], [], [])


def test_a_dev_server_keeps_only_its_own_turn_from_finishing(ada, heard):
    ada.finish("shell:dev")
    assert heard() == ["A background"]
    for _ in range(2):
        ada.prompt()
        ada.finish("shell:dev")
        assert (heard(), ada.snapshot.background.shells) == (["A finished"], 1)
    ada.clear("B")
    ada.prompt()
    ada.finish("shell:dev")
    assert heard() == ["B finished"]


def test_a_shell_that_the_user_ends_leaves_the_turn_finished_and_rings_no_more(ada, heard):
    ada.finish("shell:dev")
    ada.publish("shell")
    assert heard() == ["A background"]
    ada.publish("idle")
    assert (heard(), ada.state, ada.snapshot.background) == ([], ("idle", "finished"), None)


def test_each_dialog_rings_whether_they_come_in_turn_or_at_once(machine, ada, heard):
    for _ in range(2):  # It is even the same command.
        ada.ask("make")
        ada.publish("waiting")
        assert heard() == ["A permission"]
        ada.publish("busy")
        assert heard(4) == []
    assert logged(machine, "A") == ["new", "working", *["permission", "working"] * 2]
    ada.publish("waiting")
    ada.ask("one"), ada.ask("two")
    assert heard() == ["A permission"] * 2


def test_a_dialog_that_a_hook_answered_does_not_ring(ada, heard):
    ada.publish("busy")
    ada.ask("routine")
    assert (heard(), ada.state) == ([], ("working", None))
    ada.ask("routine")
    assert heard(0.1) == []
    ada.publish("waiting")
    ada.ask("risky")
    assert heard() == ["A permission"]


def test_a_dialog_that_only_the_status_file_shows_rings_once(ada, heard):
    ada.publish("waiting", waitingFor="input needed")
    assert heard() == ["A question"]
    ada.send("PostToolBatch")
    assert (heard(), ada.state) == ([], ("blocked", "question"))


@pytest.mark.parametrize("has_status_file", [False, True])
def test_a_stop_that_a_hook_sent_back_rings_at_the_true_end(ada, heard, has_status_file):
    ada.finish()
    ada.publish("busy") if has_status_file else ada.send("PreToolUse.Bash")
    assert (heard(8), ada.state) == ([], ("working", None))
    ada.finish()
    if has_status_file:
        ada.publish("idle")
    assert heard() == ["A finished"]


def test_a_slow_hook_that_lets_the_turn_end_only_delays_the_notification(ada, heard):
    ada.publish("busy")
    ada.finish()
    assert heard(30) == []
    ada.publish("idle")
    assert heard() == ["A finished"]


def test_a_turn_that_the_user_cancelled_is_logged_in_silence(machine, ada, heard):
    ada.publish("idle")
    assert heard() == []
    assert (logged(machine, "A"), machine.jobs) == (["new", "working", "finished"], [])


def test_subagents_ring_for_their_dialogs_and_their_parent_when_all_are_done(ada, heard):
    ada.start_subagent("x")
    ada.finish("subagent:x", "shell:dev")
    ada.publish("busy")
    assert (heard(), ada.state) == ([], ("idle", "background"))
    ada.ask("make", agent_id="x")
    ada.publish("waiting")
    assert heard() == ["A.x permission"]
    ada.publish("busy")
    assert (heard(), ada.machine.state("A.x")) == ([], "working")
    ada.send("SubagentStop", agent_id="x")
    assert heard() == []
    ada.prompt()
    ada.finish("shell:dev")
    ada.publish("shell")
    assert heard() == ["A finished"]


def test_teammates_count_only_while_they_work(ada, heard):
    ada.start_subagent("one"), ada.start_subagent("two")
    for name, left in (("one", 2), ("two", 1)):
        ada.finish("teammate:t1", "teammate:t2")
        assert (heard(), ada.snapshot.background.agents) == ([], left)
        ada.send("SubagentStop", agent_id=name)
    ada.finish("teammate:t1", "teammate:t2")
    assert (heard(), ada.snapshot.background) == (["A finished"], None)


def test_a_teammate_in_a_pane_that_starts_late_still_counts(home, put, ada, heard):
    def set_team(**member):
        members = [{"backendType": "in-process"}, {"backendType": "tmux", **member}]
        team = {"leadProcess": {"pid": ada.process.pid}, "members": members}
        put(".claude/teams/lab/config.json", json.dumps(team))

    ada.publish("busy")  # It stays so for as long as it has such a team.
    set_team(isActive=False)
    ada.finish("teammate:t1")
    set_team(isActive=True)
    assert (heard(), ada.state) == ([], ("idle", "background"))
    set_team(isActive=False)
    assert heard() == []
    ada.finish("teammate:t1")
    assert heard() == ["A finished"]


@pytest.mark.parametrize("words", ["Check the build", "what a placeholder stood for"])
def test_a_schedule_rings_when_it_is_set_and_when_it_is_over(ada, heard, words):
    def schedule():
        due = time.time_ns() / 10**6 + 60_000
        return [{"prompt": "Check the build", "next_fire_at": due}]

    ada.finish(session_crons=schedule())
    assert (heard(60), ada.snapshot.background.scheduled) == (["A finished"], 1)
    ada.prompt(prompt=words)
    ada.finish(session_crons=schedule())
    ada.prompt(prompt="<task-notification>")
    ada.finish(session_crons=schedule())
    assert (heard(57), ada.state) == ([], ("idle", "finished"))
    ada.prompt(prompt="How is it going?")
    ada.finish(session_crons=schedule())
    assert heard(60) == ["A finished"]
    ada.prompt(prompt=words)
    ada.finish()
    assert heard() == ["A finished"]


@pytest.mark.parametrize("how", ["shell", "background", "teammate", "terminal", "kept shell"])
def test_of_an_agent_that_another_started_only_dialogs_ring(machine, ada, heard, how):
    process = machine.start("claude --parent-session-id A" if how == "teammate" else "claude")
    machine.environs[process.pid] = {"CLAUDE_CODE_SESSION_ID": "A"}
    above = {
        "shell": [machine.start("bash -c claude"), ada.process],
        "background": [machine.start("systemd --user")],
        "teammate": [machine.start("tmux")],
        "terminal": [machine.start("-zsh"), machine.start("xterm"), ada.process],
        "kept shell": [machine.start("bash --norc"), ada.process],
    }[how]
    rung = []
    for name in (cc.START, cc.PROMPT, "PermissionRequest.mcp", "Stop", "SessionEnd.other"):
        machine.hook(process, cc.event(name, "B"), above=above)
        rung += heard()
    is_users = how == "terminal"
    assert rung == ["B permission"] + ["B finished"] * is_users
    assert machine.shell().lookup("B").starter_name == (None if is_users else ada.name)


def test_a_dialog_outranks_what_the_agent_says_of_itself(talk, ada, heard):
    talk("B")
    ada.shell.annotate(Annotation(waiting_on="B"))
    ada.ask("make")
    assert (heard(), ada.state) == (["A permission"], ("blocked", "permission"))
    ada.send("PostToolBatch")
    assert ada.state == ("waiting", None)


def test_in_codex_a_dialog_closes_only_with_its_own_call(machine, heard):
    codex, rung = machine.start("codex"), []

    def send(name, command):
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        machine.hook(
            codex, payload("codex/hook.Stop", hook_event_name=name, session_id="C", **call)
        )
        rung.extend(heard())
        return machine.state("C")

    assert [send("PermissionRequest", each) for each in ("one", "two")] == ["blocked"] * 2
    assert [send("PostToolUse", each) for each in ("other", "one")] == ["blocked"] * 2
    assert send("PostToolUse", "two") == "working"
    assert (send("Interrupt", ""), rung) == ("idle", ["C permission"] * 2)


def test_an_agent_that_says_it_is_blocked_is_news_once(ada, heard):
    rung = []
    for _ in range(2):
        ada.shell.annotate(Annotation(state="blocked"))
        rung += heard()
    ada.finish()
    assert rung + heard() == ["A blocked"]
    ada.prompt()
    ada.shell.annotate(Annotation(state="blocked"))
    assert (heard(), heard(600)) == (["A blocked"], [])
    ada.finish()
    assert (heard(), heard()) == (["A finished"], [])


def test_a_dialog_that_follows_another_at_once_rings(ada, heard):
    for _ in range(2):  # No look falls between the answer and the next dialog.
        ada.publish("waiting")
        ada.ask("make")
        assert (heard(), heard(4)) == (["A permission"], [])
    ada.publish("waiting", waitingFor="input needed")
    assert (heard(), heard(4)) == (["A question"], [])
    ada.ask("deploy")
    assert heard() == ["A permission"]


def test_each_of_gemini_clis_dialogs_rings(machine, heard):
    gemini = machine.start("gemini")
    for moment in "12":
        asked = {"hook_event_name": "Notification", "notification_type": "ToolPermission"}
        machine.hook(gemini, asked | {"session_id": "G", "timestamp": moment})
        assert heard() == ["G permission"]


def test_an_agent_that_is_killed_after_it_was_sent_back_has_not_finished(ada, heard):
    ada.publish("busy")
    assert heard() == []
    ada.finish()
    assert heard(8) == []
    ada.kill()
    assert (heard(), ada.state) == ([], ("stopped", "interrupted"))


def test_a_run_that_finishes_and_exits_at_once_rings(machine, talk, ada, heard):
    ada.finish()
    ada.send("SessionEnd.other")
    assert (heard(0), heard()) == (["A finished"], [])
    (killed := talk("B")).prompt()
    killed.finish()
    killed.kill()
    assert heard(0) == ["B finished"]
    (script := machine.shell(session_id="C")).register()
    for state in ("idle", "stopped"):
        script.annotate(Annotation(state=state))
    assert heard(0) == ["C idle"]


@pytest.mark.processes
@pytest.mark.parametrize("server", ["none", "running", "ending"])
def test_it_rings_once_with_the_terminals_variables_whoever_starts_it(home, harness, server):
    bell = Bell(home)
    cc.start(claude := harness(env={"DISPLAY": ":7"}), "A")
    if server != "none":
        claude.serve(env={"DISPLAY": ""})
    claude.call("annotate", state="blocked")
    wait_for(lambda: bell.reasons)
    for name in (cc.PROMPT, "PermissionRequest.mcp"):
        claude.hook(cc.event(name, "A"))
    wait_for(lambda: bell.reasons[1:])
    claude.hook(cc.event("Stop", "A"))
    if server == "ending":
        claude.serve(env={"DISPLAY": ""})
    wait_for(lambda: bell.reasons[2:])
    assert bell.reasons == ["blocked", "permission", "finished"]
    assert {each["display"] for each in bell.records} == {":7"}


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
    [("no-such-program", "No such"), ("fail", "status 1")],
)
def test_doctor_shows_a_command_that_fails(home, harness, program, fault):
    write_program(home.path / "bin/fail", "sys.exit(1)")
    home.env["PATH"] += f"{os.pathsep}{home.path / 'bin'}"
    set_command(home, program)
    cc.start(claude := harness(), "A")
    claude.hook(cc.event("PermissionRequest.mcp", "A"))
    assert cc.state(home, "A") == "blocked"
    wait_for((home.root / "problems.log").exists)
    assert fault in home.run("doctor", check=False).stdout


@pytest.mark.parametrize("value", ['"notify-send done"', "[1]", '[""]'])
def test_a_command_that_is_no_argument_list_is_named(home, value):
    home.settings(f"notify_command = {value}")
    assert "notify_command" in home.run("discover").stderr
