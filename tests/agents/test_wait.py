"""Waiting for another agent."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest import mock

import pytest

from identity.agents.annotate import Annotation
from identity.agents.wait import Wait, _Waiter
from identity.model.errors import Refused
from identity.request import Request
from identity.store.registry import Registry
from tests.support import claude as cc
from tests.support.both_stores import *  # noqa: F403
from tests.support.home import CLI, wait_for
from tests.support.wire import raw_server, tool_call


@pytest.fixture
def begin(machine):
    """Has one conversation wait in a thread. Returns the future once it shows as waiting."""
    is_over = threading.Event()

    def wait(waiter, request):
        with closing(Registry(machine.home.env, probe=machine, lock_timeout=60)) as registry:
            ending = Request(registry, machine.sender(waiter.process)).wait(request)
            return ending.outcome, ending.snapshot.agent.session_id

    def start(waiter, identifier, **options):
        request = Wait(identifier=identifier, is_cancelled=is_over.is_set, **options)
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
    return machine.shell().wait(Wait(identifier=identifier, timeout_seconds=0, **options)).outcome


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


def test_when_one_of_two_waits_ends_the_agent_still_shows_as_waiting(talk, pair, begin):
    (waiter, worker), other = pair, talk("other")
    looked, keep_showing = threading.Event(), _Waiter.keep_showing

    def note_look(self, target):
        keep_showing(self, target)
        if self._is_displaced:
            looked.set()

    with mock.patch.object(_Waiter, "keep_showing", note_look):
        begin(waiter, "worker")
        second = begin(waiter, "other")
        assert looked.wait(30)
    other.kill()
    second.result(30)
    wait_for(lambda: waiter.snapshot.awaited_name == worker.name)


def test_waiting_for_oneself_or_in_a_circle_is_refused(talk, pair, begin):
    (first, second), third = pair, talk("third")
    begin(first, "worker")
    begin(second, "third")
    with pytest.raises(Refused, match=f"{first.name} waits for {second.name} waits for you"):
        third.shell.wait(Wait(identifier="waiter", timeout_seconds=30))
    with pytest.raises(Refused, match="is you"):
        third.shell.wait(Wait(identifier="third"))
    assert third.state == ("idle", "new")


def test_what_the_waiter_had_said_of_itself_comes_back_after_a_time_out(pair):
    waiter, _ = pair
    waiter.shell.annotate(Annotation(state="blocked"))
    assert waiter.shell.wait(Wait(identifier="worker", timeout_seconds=0.01)).outcome == "timeout"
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
def test_a_command_that_is_terminated_no_longer_shows_as_waiting(home):
    home.run("register", "A")
    home.run("register", "B")
    env = home.env | {"AGENT_ID_SESSION_ID": "A"}
    with subprocess.Popen([CLI, "wait", "B"], env=env, cwd=home.project) as waiter:
        wait_for(lambda: cc.state(home, "A") == "waiting")
        waiter.terminate()
    assert cc.state(home, "A") != "waiting"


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
