"""A database that is far away, where each round trip counts."""

import pytest

from identity.agents.annotate import Annotation
from identity.model.errors import Unavailable
from tests.support import claude as cc
from tests.support import seeding
from tests.support.home import wait_for

pytestmark = pytest.mark.postgres

RULE = "Answer in rhyming couplets."


@pytest.fixture
def claude(laptop, harness, proxy):
    laptop.run("config", "set", "--scope", "user", RULE)
    return harness(home=laptop)


def serve(claude):
    claude.serve()
    claude.call("whoami")


def test_an_event_takes_one_transaction_and_a_handful_of_round_trips(laptop, claude, proxy):
    laptop.repository(laptop.project)
    serve(claude)
    for name, most in (
        (cc.START, 9),
        (cc.PROMPT, 6),
        ("SubagentStart", 8),
        ("Stop.background-task", 2),
        (cc.PROMPT, 3),
        ("PostToolUse.Edit", 5),
    ):
        proxy.messages.clear()
        claude.hook(cc.event(name, "A"))
        assert 0 < len(proxy.messages) <= most, name
        transactions = sum(b"pg_advisory_xact_lock_shared" in each for each in proxy.messages)
        assert transactions == (2 if name == cc.START else 1)  # A new repository is remembered.


@pytest.mark.parametrize("has_server", [True, False])
def test_subagents_that_start_together_are_all_instructed_and_listed(
    laptop, claude, proxy, has_server
):
    if has_server:
        serve(claude)
    cc.start(claude, "A")
    proxy.latency = 0.03
    replies = claude.hooks_at_once(cc.event("SubagentStart", "A", agent_id=each) for each in "wxyz")
    assert [RULE in cc.context(reply) for reply in replies] == [True] * 4
    assert cc.running(laptop) == {"A", "A.w", "A.x", "A.y", "A.z"}


def test_far_away_an_agent_is_named_and_instructed_by_its_first_prompt(laptop, claude, proxy):
    proxy.latency = 0.15
    claude.serve()
    replies = [claude.hook(cc.event(name, "A")) for name in (cc.START, cc.PROMPT)]
    (told,) = (cc.context(reply) for reply in replies if reply)
    (store,) = (
        each for each in laptop.json("doctor", check=False)["checks"] if each["name"] == "store"
    )
    assert int(store["detail"].rpartition("a round trip takes ")[2].split()[0]) >= 150
    assert store["status"] == "warning"
    proxy.latency = 0
    assert RULE in told and laptop.out("lookup", "A") in told
    wait_for(lambda: cc.state(laptop, "A") == "working")


def test_a_change_to_one_agent_waits_for_no_other(laptop, connect):
    slow, other = connect(laptop), connect(laptop, lock_timeout=1)
    for session_id in "ab":
        seeding.request(slow, session_id).register()
    with slow.store.writing():
        slow.store.agents.get_to_change("a")
        seeding.request(other, "b").annotate(Annotation(summary="Not kept waiting", alias="bee"))
        seeding.request(other, "c").register()
        with pytest.raises(Unavailable, match="holds its lock"):
            seeding.request(other, "a").annotate(Annotation(summary="Kept waiting"))
