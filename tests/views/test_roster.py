"""What `watch`, the panel and the status line share: order, counts and overlaps."""

import time
from unittest import mock

from identity.agents.annotate import Annotation
from identity.agents.discover import COUNTED_UP_TO, Query
from identity.harnesses.status_line import StatusLineInput
from identity.views.for_agents.roster_text import markdown, panel_data
from identity.views.for_people.overview import INTERRUPTED_STAY
from tests.support import seeding


def order(machine, **filters):
    rows = machine.shell().overview(Query(**filters)).roster.rows
    return [snapshot.agent.session_id for snapshot, _ in rows]


def status(agent):
    return agent.shell.status_line(StatusLineInput(session_id=agent.id), target=None)


def test_the_longest_blocked_is_first_and_only_a_change_of_state_moves_a_row(machine, talk):
    agents = {name: talk(name) for name in ("late", "early", "lost", "older", "newer", "idle")}
    for name in ("late", "early", "lost", "older", "newer"):
        agents[name].prompt()
    agents["early"].send("PermissionRequest.mcp")
    agents["late"].send("PermissionRequest.mcp")
    agents["lost"].kill()
    expected = ["early", "late", "lost", "newer", "older", "idle"]
    assert order(machine) == expected
    for name in ("late", "older"):
        agents[name].shell.annotate(Annotation(summary="News"))
    assert order(machine) == expected


def test_an_interrupted_agent_stays_for_a_while_and_obeys_the_filters(machine, talk):
    (lost := talk("lost")).prompt()
    lost.kill()
    talk("closed").kill()
    assert order(machine) == order(machine, harness="claude") == ["lost"]
    assert order(machine, harness="codex") == order(machine, state="working") == []
    later = time.time_ns() + INTERRUPTED_STAY
    with mock.patch("time.time_ns", return_value=later):
        assert order(machine) == []


def test_one_that_needs_the_user_is_shown_however_many_have_been_active_since(machine, talk):
    (asking := talk("asking")).prompt()
    asking.send("PermissionRequest.mcp")
    now = time.time_ns()
    seeding.seed(machine.home, (seeding.agent(n, updated_at=now + n) for n in range(COUNTED_UP_TO)))
    everyone = Query(scope="all", limit=COUNTED_UP_TO)
    for roster in (machine.shell().overview(everyone).roster, machine.shell().roster(everyone)):
        assert roster.truncated and roster.blocked_families == {"asking"}


def test_two_subagents_dialogs_are_one_terminal(machine, talk):
    parent, other = talk("parent"), talk("other")
    parent.prompt()
    for child in "xy":
        parent.start_subagent(child)
        parent.send("PermissionRequest.mcp", agent_id=child)
    roster = machine.shell().roster(Query())
    data = panel_data(roster)
    assert sum("needs_user" in row for row in data["agents"]) >= 2
    assert data["terminals_blocked"] == 1 and "4 agents, 1 blocked" in markdown(roster)
    assert "**blocked**: permission" in markdown(roster)
    assert (status(other).blocked, status(parent).blocked) == (1, 0)


def test_an_overlap_shows_for_both_agents_and_counts_once(home, machine, talk):
    home.repository(home.project)
    ada, bo, bystander = talk("A"), talk("B"), talk("C")
    for agent in (ada, bo):
        agent.prompt()
        agent.edit("pay_v2.py")
    roster = machine.shell().roster(Query())
    data = panel_data(roster)
    rows = {row["session_id"]: row for row in data["agents"]}
    assert data["shared_files"] == 1 and "overlap" not in rows["C"]
    assert rows["A"]["overlaps"] == [{"file": "pay_v2.py", "agent": bo.name, "same_checkout": True}]
    short = ada.name.partition(" of ")[0]
    assert rows["B"]["overlap"] == f"{short} also edited pay_v2.py, in the same checkout"
    assert rf"{ada.name} also edited pay\_v2.py" in markdown(roster)
    assert [status(each).shared_files for each in (ada, bo, bystander)] == [1, 1, 0]
