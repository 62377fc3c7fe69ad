"""Hook events and writes in any order, repeated, late or missing, against a simple model."""

import tempfile
import time
from contextlib import nullcontext, suppress
from unittest import mock

from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from identity.agents.annotate import Annotation
from identity.agents.discover import Query
from identity.callers.resolve import resolve
from identity.model.errors import Refused, Unavailable, Unreachable
from identity.model.revisions import Edit
from identity.store.store import Store
from identity.turns.state import LEASE_RENEWAL
from tests.support import claude as cc
from tests.support.home import Home
from tests.support.machine import Machine

HARNESSES = st.sampled_from([0, 1])
SESSIONS = st.sampled_from("ABC")
SIGNALLED = {"UserPromptSubmit": "working", "PermissionRequest": "blocked", "Stop": "idle"}
NAMES = st.sampled_from(["SessionStart", "PreCompact", "CwdChanged", *SIGNALLED])


def event(name, session, **fields):
    return {"hook_event_name": name, "session_id": session, **fields}


class Sessions(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.machine = Machine(Home(self.scratch.name))
        self.machine.registry.store.database.check()
        self.machine.registry.store.database.query("PRAGMA synchronous = OFF")
        self.processes = [self.machine.start("claude") for _ in range(2)]
        self.bound = {}  # harness -> the conversation it last reported
        self.left = {}  # harness -> the one before that
        self.running = set()  # (harness, session id)
        self.names, self.summaries, self.subagents = {}, {}, {}

    def teardown(self):
        self.machine.registry.close()
        problems = self.machine.home.root / "problems.log"
        assert not problems.exists(), problems.read_text()
        self.scratch.cleanup()

    def send(self, harness, name, session, **fields):
        self.machine.hook(self.processes[harness], event(name, session, **fields))

    @rule(harness=HARNESSES, session=SESSIONS, name=NAMES)
    def conversation_event(self, harness, session, name):
        self.send(harness, name, session)
        self.running -= {(harness, each) for each in "ABC"}
        self.running.add((harness, session))
        if self.bound.get(harness, session) != session:
            self.left[harness] = self.bound[harness]
        self.bound[harness] = session
        assert name not in SIGNALLED or self.machine.state(session) == SIGNALLED[name]

    @rule(harness=HARNESSES, session=SESSIONS)
    def conversation_ends(self, harness, session):
        self.send(harness, "SessionEnd", session)
        self.running.discard((harness, session))

    @rule(harness=HARNESSES, in_the_one_left=st.booleans())
    def a_tool_ends_at_any_time(self, harness, in_the_one_left):
        """It revives no conversation that has ended or been left, as the invariants check."""
        session = (self.left if in_the_one_left else self.bound).get(harness)
        elsewhere = (1 - harness, session) in self.running
        if session not in self.names or (elsewhere and (harness, session) not in self.running):
            return
        before = self.machine.state(session)
        self.send(harness, "PostToolBatch", session)
        unchanged = before in ("idle", "stopped") or in_the_one_left
        assert self.machine.state(session) == (before if unchanged else "working")

    @rule(harness=HARNESSES, session=SESSIONS, successor=st.none() | SESSIONS)
    def a_tool_outlasts_its_conversation(self, harness, session, successor):
        self.conversation_event(harness, session, "UserPromptSubmit")
        self.the_list_is_true_and_names_are_permanent()
        if successor:
            self.conversation_event(harness, successor, "SessionStart")
        else:
            self.conversation_ends(harness, session)
        self.a_tool_ends_at_any_time(harness, in_the_one_left=bool(successor))

    @precondition(lambda self: self.running)
    @rule(data=st.data(), agent_id=st.sampled_from("xy"), name=NAMES | st.just("SubagentStop"))
    def subagent_event(self, data, agent_id, name):
        harness = data.draw(st.sampled_from(sorted({each for each, _ in self.running})))
        if (harness, parent := self.bound[harness]) not in self.running:
            return
        self.send(harness, name, parent, agent_id=agent_id)
        if name == "SubagentStop":
            self.running.discard((harness, self.subagents.get(agent_id)))
        else:
            self.running.add((harness, self.subagents.setdefault(agent_id, f"{parent}.{agent_id}")))

    @rule(harness=HARNESSES)
    def harness_is_killed_and_another_starts(self, harness):
        self.machine.kill(self.processes[harness])
        self.processes[harness] = self.machine.start("claude")
        self.bound.pop(harness, None)
        self.left.pop(harness, None)
        self.running = {pair for pair in self.running if pair[0] != harness}

    @precondition(lambda self: self.running)
    @rule(data=st.data(), summary=st.sampled_from(["one", "two", "x" * 241]))
    def agent_annotates(self, data, summary):
        _, session = data.draw(st.sampled_from(sorted(self.running)))
        with suppress(Refused):
            self.machine.shell(session_id=session).annotate(Annotation(summary=summary))
        if len(summary) <= 240:
            self.summaries[session] = summary

    @rule()
    def user_prunes(self):
        list(self.machine.shell().prune(2**62, dry_run=False, progress=lambda *_: None))
        live = {session for _, session in self.running}
        self.names = {session: name for session, name in self.names.items() if session in live}
        self.summaries = {key: text for key, text in self.summaries.items() if key in live}
        self.subagents = {key: each for key, each in self.subagents.items() if each in live}

    @invariant()
    def the_list_is_true_and_names_are_permanent(self):
        for include_stopped in (False, True):
            query = Query(scope="all", limit=0, include_stopped=include_stopped)
            agents = [each.agent for each in self.machine.shell().discover(query)]
            expected = {session for _, session in self.running}
            expected |= set(self.names) if include_stopped else set()
            assert sorted(agent.session_id for agent in agents) == sorted(expected)
        for agent in agents:
            assert self.names.setdefault(agent.session_id, agent.name) == agent.name
            assert (agent.summary and agent.summary.text) == self.summaries.get(agent.session_id)

    @invariant()
    def each_server_knows_its_own_conversation(self):
        for harness, process in enumerate(self.processes):
            server = self.machine.server(process)
            assert resolve(server.registry, server.sender).session_id == self.bound.get(harness)


TestSessions = Sessions.TestCase
TestSessions.settings = settings(max_examples=settings().max_examples // 3, stateful_step_count=30)

RULE = "Answer in rhyming couplets."
STEPS = ("tool", "dialog", "subagent", "compaction")
FAULTS = ("dropped", "repeated", "delayed", "unwritten", "unread", "reply lost")


def conversation(turns):
    """Yield each event as Claude Code sends it, and the state that its agent is then in."""
    session = "S0"
    yield event("SessionStart", session), "idle"
    for number, (steps, then_clear) in enumerate(turns):
        turn = {"prompt_id": f"turn-{number}"}
        yield event("UserPromptSubmit", session, **turn), "working"
        for index, step in enumerate(steps):
            if step == "dialog":
                yield event("PreToolUse", session, **turn), "working"
                yield event("PermissionRequest", session, **turn), "blocked"
            elif step == "compaction":
                yield event("PreCompact", session, **turn), "working"
                yield event("SessionStart", session, source="compact", **turn), "working"
            elif step == "subagent":
                child = {"agent_id": f"{number}-{index}", **turn}
                yield event("SubagentStart", session, **child), "working"
                yield event("PreToolUse", session, **child), "working"
                yield event("PostToolBatch", session, **child), "working"
                yield event("SubagentStop", session, **child), "stopped"
            yield event("PostToolBatch", session, **turn), "working"
        yield event("Stop", session, background_tasks=[], **turn), "idle"
        if then_clear:
            yield event("SessionEnd", session), "stopped"
            session = f"S{number + 1}"
            yield event("SessionStart", session, source="clear"), "idle"


@given(
    turns=st.lists(
        st.tuples(st.lists(st.sampled_from(STEPS), max_size=3), st.booleans()), max_size=2
    ),
    fault=st.sampled_from(FAULTS),
    position=st.integers(0, 50),
    overtakers=st.integers(1, 3),
    lease_renewal=st.sampled_from([LEASE_RENEWAL, 0]),
)
@example([], "unwritten", 0, 1, LEASE_RENEWAL)
@example([(["dialog", "dialog"], False)], "delayed", 3, 2, LEASE_RENEWAL)
@example([(["dialog", "compaction"], False)], "dropped", 4, 1, LEASE_RENEWAL)
def test_after_any_one_fault_the_next_events_repair_the_record_and_bring_what_is_owed(
    turns, fault, position, overtakers, lease_renewal
):
    events = list(conversation([*turns, (["tool"], False), (["tool"], False)]))
    faulty = position % (len(events) - 3)  # The last turn is sound.
    with (
        tempfile.TemporaryDirectory() as scratch,
        mock.patch("identity.hooks.record.LEASE_RENEWAL", lease_renewal),
    ):
        machine = Machine(Home(scratch))
        try:
            play(machine, events, faulty, fault, overtakers)
        finally:
            machine.registry.close()


def play(machine, events, faulty, fault, overtakers):
    machine.shell().profiles("user").configure(Edit(system_prompt=RULE))
    machine.registry.store.database.query("PRAGMA synchronous = OFF")
    claude, told = machine.start("claude"), {}

    def send(payload, began_at=None, **options):
        clock = (
            mock.patch("time.perf_counter_ns", return_value=began_at) if began_at else nullcontext()
        )
        with clock:
            reply = machine.hook(claude, payload, **options)
        told[subject(payload)] = told.get(subject(payload), "") + (
            cc.context(reply) if reply else ""
        )

    held_back, may_be_wrong = None, False
    for index, (payload, state) in enumerate(events):
        if payload.get("source") == "compact" or payload["hook_event_name"] == "PreCompact":
            told[subject(payload)] = ""  # The harness has replaced its context.
        if index != faulty:
            send(payload)
        elif fault == "repeated":
            send(payload), send(payload)
        elif fault == "delayed":
            held_back = payload, time.perf_counter_ns()
        elif fault == "reply lost":
            send(payload, is_taken=False)
        elif fault in ("unwritten", "unread"):
            failure = (Unreachable if fault == "unread" else Unavailable)("out of order")
            with mock.patch.object(Store, "writing", side_effect=failure):
                send(payload)
        may_be_wrong = index == faulty or (may_be_wrong and says_nothing_of_state(payload))
        if index == faulty or (held_back and index < faulty + overtakers):
            continue
        if held_back:
            send(*held_back)
            held_back = None
        check(machine, payload, told)
        assert may_be_wrong or machine.state(subject(payload)) == state


def says_nothing_of_state(payload):
    name = payload["hook_event_name"]
    return name in ("PreCompact", "PreToolUse") or payload.get("source") == "compact"


def subject(payload):
    return ".".join(filter(None, (payload["session_id"], payload.get("agent_id"))))


def check(machine, payload, told):
    name, who = payload["hook_event_name"], subject(payload)
    around_tools = "PreToolUse" if "agent_id" in payload else "PostToolBatch"
    if name in ("UserPromptSubmit", "SubagentStart", "SessionStart", around_tools):
        assert RULE in told[who]
        assert str(machine.shell().lookup(who).agent.name) in told[who]
    if name == "Stop":
        assert [each.agent.session_id for each in machine.shell().discover(Query())] == [who]
