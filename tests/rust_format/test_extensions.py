"""The copies of an agent's state in `extensions` never get in the way of a user's own values."""

import pytest

from identity.agents.annotate import Annotation
from identity.views.for_agents.replies import agent_info, rust_record
from tests.support import claude as cc


def data(snapshot):
    return {owner: each["data"] for owner, each in rust_record(snapshot)["extensions"].items()}


def test_a_wait_stands_when_its_owners_value_is_replaced(machine):
    machine.shell(session_id="other").register()
    machine.hook(claude := machine.start("claude"), cc.event(cc.START, "A"))
    machine.server(claude).annotate(Annotation(waiting_on="other"))
    after = machine.server(claude).annotate(Annotation(extensions={"omp": {"x": 1}}))
    assert (after.state.value, after.agent.life.waiting_on) == ("waiting", "other")
    assert data(after)["omp"] == {"x": 1, "state": rust_record(after)["state"]}
    cleared = machine.server(claude).annotate(Annotation(clear=("waiting_on",)))
    assert (cleared.state.value, cleared.awaited_name) == ("idle", None)


@pytest.mark.parametrize(
    "mine", [["mine"], "mine", {"state": "mine"}, {"state": {"value": "working"}}]
)
def test_a_value_under_the_harnesss_name_survives_its_hooks(machine, mine):
    machine.hook(claude := machine.start("claude"), cc.event(cc.START, "A"))
    machine.server(claude).annotate(Annotation(extensions={"claude": mine}))
    machine.hook(claude, cc.event(cc.PROMPT, "A"))
    found = machine.shell().lookup("A")
    assert found.state.value == "working"
    assert data(found) == agent_info(found, with_extensions=True).extensions == {"claude": mine}


def test_clearing_the_state_leaves_its_owner_empty_as_the_rust_command_does(home):
    home.run("register", "s")
    home.run("annotate", "s", "--state", "working")
    home.run("annotate", "s", "--clear-state")
    assert home.json("lookup", "s")["extensions"]["omp"]["data"] == {}
