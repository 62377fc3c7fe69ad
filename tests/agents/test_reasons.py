"""Why an agent is in its state, and who takes its place."""

import time

import pytest

from identity.agents.annotate import Annotation
from tests.support import claude as cc


@pytest.mark.parametrize(
    ("steps", "state"),
    [
        ([], ("working", None)),
        (["PermissionRequest.mcp"], ("blocked", "permission")),
        (["PermissionRequest.AskUserQuestion"], ("blocked", "question")),
        (["PermissionRequest.ExitPlanMode", "Notification.permission_prompt"], ("blocked", "plan")),
        (["StopFailure", "Notification.idle_prompt"], ("blocked", "error")),
        (["Stop"], ("idle", "finished")),
        (["Stop.background-task"], ("idle", "background")),
        (["Stop", "SessionEnd.other"], ("stopped", "ended")),
        (["SessionEnd.prompt_input_exit"], ("stopped", "ended")),
        (["SessionEnd.other"], ("stopped", "interrupted")),
    ],
)
def test_the_reason_follows_the_hooks(talk, steps, state):
    ada = talk("A")
    assert ada.state == ("idle", "new")
    ada.prompt()
    for step in steps:
        ada.send(step)
    assert ada.state == state


def test_a_failed_turn_still_needs_the_user_though_the_harness_calls_it_idle(home, harness):
    cc.start(claude := harness(), "A")
    claude.hook(cc.event(cc.PROMPT, "A"))
    claude.hook(cc.event("StopFailure", "A"))
    cc.publish(home, claude, "A", status="idle")
    (agent,) = claude.call("discover", state="blocked")["agents"]
    assert agent["state_reason"] == "error"


def test_a_successor_takes_the_alias_and_the_waiters_but_not_the_summary(machine, talk):
    reviewer, waiter = talk("A"), talk("W")
    reviewer.shell.annotate(Annotation(alias="reviewer", summary="Reading the basket"))
    waiter.shell.annotate(Annotation(waiting_on="reviewer"))
    reviewer.clear("B")
    found, earlier = map(machine.shell().lookup, ("reviewer", "A"))
    assert (found.agent.session_id, found.agent.summary) == ("B", None)
    assert (earlier.state.reason, earlier.successor_name) == ("replaced", reviewer.name)
    assert waiter.snapshot.awaited_name == reviewer.name


def test_looking_up_a_stopped_agent_says_so_on_standard_error(home, harness):
    cc.start(claude := harness(), "A")
    name = home.out("lookup", "A")
    cc.clear(claude, "A", "B")
    done = home.run("lookup", "A")
    assert done.stdout == f"{name}\n"
    assert f"has stopped; {home.out('lookup', 'B')} took its place" in done.stderr
    assert home.run("lookup", "B").stderr == ""


def test_the_address_is_read_afresh_and_goes_with_the_agent(home, harness):
    cc.start(claude := harness(), "A")
    for name in ("shop-0f", "renamed"):
        cc.publish(home, claude, "A", name=name)
        assert home.json("lookup", "A")["address"] == name
    claude.kill()
    assert "address" not in home.json("lookup", "A")


def test_the_harnesss_title_stands_in_until_the_agent_gives_a_summary(home, talk):
    (ada := talk("A")).prompt(session_title="Fix the basket")
    assert ada.snapshot.summary.text == "Fix the basket"
    ada.shell.annotate(Annotation(summary="Mine"))
    ada.prompt(session_title="Renamed")
    assert ada.snapshot.summary.text == "Mine"
    ada.shell.annotate(Annotation(clear=("summary",)))
    assert ada.snapshot.summary.text == "Renamed"
    home.settings('auto_summary = "off"')
    (bob := talk("B")).prompt(session_title="Private")
    assert bob.snapshot.summary is None


def test_after_a_clear_the_last_conversations_title_is_not_the_task(talk, pass_time):
    def set_title(text, named_at):
        ada.publish("idle", name=text, nameSource="auto", nameSince=named_at / 10**6)

    ada, earlier = talk("A"), time.time_ns()
    set_title("Fix the basket", earlier)
    assert ada.snapshot.summary.text == "Fix the basket"
    pass_time(1)
    ada.clear("B")
    set_title("Fix the basket", earlier)
    assert ada.snapshot.summary is None
    ada.prompt(session_title=None)
    assert ada.snapshot.summary is None
    pass_time(1)
    set_title("Add refunds", time.time_ns())
    assert ada.snapshot.summary.text == "Add refunds"


def test_a_summary_that_comes_after_the_end_does_not_bring_the_agent_back(machine):
    omp = machine.start("omp")
    for event in ("before_agent_start", "agent_end", "session_shutdown", "summary"):
        summary = "Mending nets" if event == "summary" else None
        machine.hook(omp, {"event": event, "session_id": "A", "summary": summary})
    found = machine.shell().lookup("A")
    assert (found.state.value, found.summary.text) == ("stopped", "Mending nets")
