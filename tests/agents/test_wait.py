"""Waiting for another agent."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest import mock

import pytest

from identity.agents.annotate import Annotation
from identity.agents.wait import Wait
from identity.model.errors import Refused
from identity.request import Request
from identity.store.registry import Registry
from tests.support import claude as cc
from tests.support.both_stores import *  # noqa: F403
from tests.support.home import CLI, wait_for
from tests.support.wire import raw_server, tool_call


@pytest.fixture(autouse=True)
def _nothing_has_to_hold(monkeypatch):
    monkeypatch.setattr("identity.agents.wait.HOLD", 0)


@pytest.fixture
def begin(machine):
    """Has one conversation wait in a thread. Returns the future once it shows as waiting."""
    is_over = threading.Event()

    def wait(waiter, request):
        with closing(Registry(machine.home.env, probe=machine, lock_timeout=60)) as registry:
            (ending,) = Request(registry, machine.sender(waiter.process)).wait(request)
            return ending.outcome, ending.snapshot.agent.session_id

    def start(waiter, identifier, **options):
        request = Wait(identifiers=(identifier,), is_cancelled=is_over.is_set, **options)
        future = threads.submit(wait, waiter, request)
        wait_for(lambda: future.done() or waiter.state[0] == "waiting")
        return future

    with ThreadPoolExecutor() as threads:
        yield start
        is_over.set()


@pytest.fixture
def pair(talk):
    """Two agents, each in a turn."""
    both = talk("waiter"), talk("worker")
    for each in both:
        each.prompt()
    return both


def outcome_now(machine, identifier, **options):
    return (
        machine.shell()
        .wait(Wait(identifiers=(identifier,), timeout_seconds=0, **options))[0]
        .outcome
    )


@pytest.mark.parametrize(
    ("step", "outcome"),
    [
        ("Stop", "finished"),
        ("PermissionRequest.mcp", "blocked"),
        ("StopFailure", "blocked"),
        ("SessionEnd.other", "stopped"),
    ],
)
def test_a_write_ends_the_wait_with_no_polling(pair, begin, step, outcome):
    waiter, worker = pair
    with mock.patch("identity.agents.wait.RECHECK_SECONDS", 45):
        waiting = begin(waiter, "worker")
        assert waiter.snapshot.awaited_name == worker.name
        assert worker.shell.whoami().waited_on_by == (waiter.name,)
        worker.send(step)
        assert waiting.result(30) == (outcome, "worker")
    assert (waiter.state, waiter.snapshot.awaited_name) == (("working", None), None)


def test_a_death_ends_the_wait(pair, begin):
    waiting = begin(pair[0], "worker")
    pair[1].kill()
    assert waiting.result(30) == ("stopped", "worker")


def test_only_a_finished_turn_counts_as_finished(machine, talk):
    worker = talk("worker")
    assert outcome_now(machine, "worker") == "timeout"
    worker.prompt()
    worker.send("Stop.background-task")
    assert outcome_now(machine, "worker") == "timeout"
    worker.prompt()
    worker.finish()
    assert outcome_now(machine, "worker") == "finished"
    assert outcome_now(machine, "worker", next_turn=True) == "timeout"


def test_the_next_turn_is_caught_even_if_another_follows_at_once(pair, begin):
    waiter, worker = pair
    worker.finish()
    waiting = begin(waiter, "worker", next_turn=True)
    worker.prompt()
    worker.finish()
    worker.prompt()
    assert waiting.result(30) == ("finished", "worker")


def test_a_wait_follows_the_agent_through_a_clear(pair, begin):
    waiter, worker = pair
    worker.shell.annotate(Annotation(alias="reviewer"))
    waiting = begin(waiter, "reviewer")
    worker.clear("successor")
    assert waiter.snapshot.awaited_name == worker.name
    assert f"waiting for you to finish: {waiter.name}" in worker.prompt()
    worker.finish()
    assert waiting.result(30) == ("finished", "successor")


def test_a_subagent_that_ends_has_finished(machine, pair, begin):
    waiter, worker = pair
    worker.start_subagent("x")
    waiting = begin(waiter, "worker.x")
    worker.send("SubagentStop", agent_id="x")
    assert waiting.result(30) == ("finished", "worker.x")


def test_an_agent_may_wait_for_several_at_once(talk, pair, begin):
    (waiter, worker), other = pair, talk("other")
    begin(waiter, "worker")
    second = begin(waiter, "other")
    wait_for(lambda: waiter.snapshot.awaited_name == other.name)
    for each in (worker, other):
        assert each.shell.whoami().waited_on_by == (waiter.name,)
        assert waiter.name in each.prompt()
        with pytest.raises(Refused, match="waits for you"):
            each.shell.wait(Wait(identifiers=("waiter",), timeout_seconds=30))
    other.kill()
    assert second.result(30) == ("stopped", "other")
    assert (waiter.state[0], waiter.snapshot.awaited_name) == ("waiting", worker.name)


def test_the_end_of_an_old_dev_server_is_no_next_turn(pair, begin):
    waiter, worker = pair
    worker.finish("shell:dev")
    worker.prompt()
    worker.finish("shell:dev")
    worker.publish("shell")
    waiting = begin(waiter, "worker", next_turn=True, timeout_seconds=1)
    worker.publish("idle")
    assert waiting.result(30) == ("timeout", "worker")


def test_a_subagents_dialog_blocks_its_parent(pair, begin):
    waiter, worker = pair
    worker.start_subagent("x")
    waiting = begin(waiter, "worker")
    worker.ask("make", agent_id="x")
    assert waiting.result(30) == ("blocked", "worker")


@pytest.mark.parametrize(
    ("steps", "outcome", "reason"),
    [
        ([cc.PROMPT, "Stop", "SessionEnd.other"], "finished", "ended"),
        ([cc.PROMPT, "Stop"], "finished", "ended"),
        ([cc.PROMPT, "StopFailure", "SessionEnd.other"], "stopped", "error"),
        ([cc.PROMPT, "SessionEnd.other", "StopFailure"], "stopped", "error"),
        ([cc.PROMPT, "Stop", cc.PROMPT], "stopped", "interrupted"),
        ([cc.PROMPT, "Stop.background-task"], "stopped", "interrupted"),
        (["SessionEnd.other"], "stopped", "ended"),
    ],
)
def test_a_wait_that_begins_after_the_exit_tells_how_it_went(machine, talk, steps, outcome, reason):
    worker = talk("worker")
    for step in steps:
        worker.send(step)
    worker.kill()
    assert (outcome_now(machine, "worker"), worker.state) == (outcome, ("stopped", reason))
    assert outcome_now(machine, "worker", next_turn=True) == "stopped"


@pytest.mark.parametrize(
    "taken_back", [("Stop", "PreToolUse.Bash"), ("PermissionRequest.mcp", "PostToolBatch")]
)
def test_a_state_that_a_hook_takes_back_ends_no_wait(pair, begin, monkeypatch, taken_back):
    monkeypatch.setattr("identity.agents.wait.HOLD", 10**12)
    waiter, worker = pair
    worker.send(taken_back[0])
    waiting = begin(waiter, "worker")
    worker.send(taken_back[1])
    worker.kill()
    assert waiting.result(30) == ("stopped", "worker")


def test_waiting_for_oneself_or_in_a_circle_is_refused(talk, pair, begin):
    (first, second), third = pair, talk("third")
    begin(first, "worker")
    begin(second, "third")
    with pytest.raises(Refused, match=f"{first.name} waits for {second.name} waits for you"):
        third.shell.wait(Wait(identifiers=("waiter",), timeout_seconds=30))
    with pytest.raises(Refused, match="is you"):
        third.shell.wait(Wait(identifiers=("third",)))
    assert third.state == ("idle", "new")


def test_what_the_waiter_had_said_of_itself_comes_back_after_a_time_out(pair):
    waiter, _ = pair
    waiter.shell.annotate(Annotation(state="blocked"))
    assert (
        waiter.shell.wait(Wait(identifiers=("worker",), timeout_seconds=0.01))[0].outcome
        == "timeout"
    )
    assert waiter.state[0] == "blocked"


def test_the_commands_exit_status_says_what_happened(home, harness):
    cc.start(claude := harness(), "A")
    for step, status in (
        ("Stop", 0),
        (cc.PROMPT, 124),
        ("StopFailure", 3),
        ("SessionEnd.other", 3),
    ):
        claude.hook(cc.event(step, "A"))
        assert home.run("wait", "A", "--timeout", "0.01", check=False).returncode == status
    assert home.run("wait", "A", "--timeout", "10m", check=False).returncode == 3
    assert "0 or more" in home.error("wait", "A", "--timeout", "nan")
    assert "no identity found" in home.error("wait", "nobody")


@pytest.mark.posix("signals")
@pytest.mark.parametrize("end", [subprocess.Popen.terminate, subprocess.Popen.kill])
def test_a_wait_ends_with_its_process(home, end):
    home.run("register", "A")
    home.run("register", "B")
    env = home.env | {"AGENT_ID_SESSION_ID": "A"}
    with subprocess.Popen([CLI, "wait", "B"], env=env, cwd=home.project) as waiter:
        wait_for(lambda: cc.state(home, "A") == "waiting")
        end(waiter)
    assert cc.state(home, "A") != "waiting"
    assert (
        home.run(
            "wait", "A", "--timeout=0.01", env={"AGENT_ID_SESSION_ID": "B"}, check=False
        ).returncode
        == 124
    )


def test_the_tool_holds_up_no_other_call_and_can_be_cancelled(home, connect):
    home.run("register", "worker")
    waiting = tool_call("wait", identifier="worker", timeout_seconds=600)
    with raw_server(home) as server:
        server.open()
        me = server.call("register")["structuredContent"]["session_id"]

        def my_state():
            return server.call("lookup", identifier=me)["structuredContent"]["state"]

        server.send(waiting | {"id": "first"})
        wait_for(lambda: my_state() == "waiting")
        cancel = {"method": "notifications/cancelled", "params": {"requestId": "first"}}
        server.send({"jsonrpc": "2.0", **cancel})
        wait_for(lambda: my_state() != "waiting")

        server.send(waiting | {"id": "second"})
        home.run("annotate", "worker", "--state", "idle")
        reply = server.receive()
    assert (reply["id"], reply["result"]["structuredContent"]["outcome"]) == ("second", "finished")
