"""Events recorded from real harnesses, with any one of them lost, repeated or late."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from identity import harnesses
from identity.model.agent import Agent, Life, Name
from identity.model.clock import DAY, SECOND
from identity.model.frozen import replace
from identity.turns.facts import follow_turn
from identity.turns.freshness import freshness
from identity.turns.state import current_state
from tests.support.home import REPOSITORY

AGENT = Agent(
    session_id="A", name=Name(first="A", family="B", realm="C"), created_at=0, updated_at=0
)


def recorded(name):
    """Return the first conversation's own events, each with the moment at which its hook began."""
    lines = (REPOSITORY / f"tests/fixtures/days/{name}.jsonl").read_text().splitlines()
    adapter = harnesses.adapter(name.partition("-")[0])
    payloads = list(map(json.loads, lines))
    parsed = (
        (DAY + int(p["second"] * SECOND) + n, adapter.parse(p, {})) for n, p in enumerate(payloads)
    )
    own = payloads[0]["session_id"]
    return [(at, e) for at, e in parsed if e and e.subject_id == own and e.kind != "end"]


DAYS = {name: recorded(name) for name in ("claude", "claude-team", "codex")}


def states_after(arrivals):
    """Return the state after each event, by the moment at which the event began."""
    life, newest, states = Life(), 0, {}
    for at, event in arrivals:
        now = max(at, newest)
        if freshness(life, event, was_overtaken=at < newest, has_left=False) == "fresh":
            life = follow_turn(life, event, now, is_subagent=False)
        state = current_state(replace(AGENT, life=life), now, [True], None, None)
        newest, states[at] = now, (state.value, state.reason, len(life.tasks))
    return states


def test_a_day_without_faults_gives_these_states_at_its_turns_ends():
    states = states_after(day := DAYS["claude"])
    reasons = [states[at][1] for at, event in day if event.kind == "turn_end"]
    # It starts a dev server, and much later a subagent that outlasts the turn.
    assert reasons == ["background", *["finished"] * 6, "background", "finished"]
    assert {states[at][:2] for at, e in day if e.kind == "blocked"} == {("blocked", "permission")}


@settings(max_examples=settings().max_examples * 6)
@given(
    name=st.sampled_from(sorted(DAYS)),
    fault=st.sampled_from(["lost", "repeated", "late"]),
    position=st.integers(0, 99),
    distance=st.integers(0, 5),
)
def test_after_any_one_fault_the_state_is_right_by_the_next_turns_end(
    name, fault, position, distance
):
    day = DAYS[name]
    faulty = position % len(day)
    arrivals = list(day)
    event = day[faulty] if fault == "repeated" else arrivals.pop(faulty)
    if fault != "lost":
        arrivals.insert(faulty + distance + 1, event)
    right, found = states_after(day), states_after(arrivals)
    later = day[faulty + (0 if fault == "lost" else distance + 1) + 1 :]
    ends = [at for at, each in later if each.kind == "turn_end"]
    assert [found[at] for at in ends] == [right[at] for at in ends]
