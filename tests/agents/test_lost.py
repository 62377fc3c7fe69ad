"""Which agents `resume` offers when it is given no name."""

import pytest

from tests.support import claude as cc
from tests.support.both_stores import *  # noqa: F403
from tests.support.conversation import Conversation
from tests.support.home import wait_for
from tests.support.terminal import on_terminal


def lost(machine):
    return [each.agent.session_id for each in machine.shell().desk.lost()]


def at_rest(talk, session_id, **options):
    (agent := talk(session_id, **options)).prompt()
    agent.finish()
    return agent


def test_all_that_were_killed_together_are_offered_but_none_that_the_user_closed(machine, talk):
    closed, cleared = at_rest(talk, "closed"), at_rest(talk, "old")
    agents = [at_rest(talk, "A"), talk("B"), talk("C"), cleared]
    agents[2].prompt()
    agents[2].start_subagent("helper")
    cleared.clear("D")
    closed.send("SessionEnd.prompt_input_exit")
    for each in agents[:2]:
        each.send("SessionEnd.other")
    for each in (closed, *agents):
        each.kill()
    assert sorted(lost(machine)) == list("ABCD")
    talk("A").send("SessionEnd.prompt_input_exit")  # It is resumed, and then closed.
    talk("B")
    assert sorted(lost(machine)) == ["C", "D"]


def test_headless_runs_that_end_together_are_no_loss(machine, talk, monkeypatch):
    start = machine.start
    monkeypatch.setattr(machine, "start", lambda command: start(f"{command} -p task"))
    for session_id in "AB":
        at_rest(talk, session_id).send("SessionEnd.other")
    assert lost(machine) == []


@pytest.mark.parametrize(("hangs_up", "expected"), [(True, ["A", "B"]), (False, [])])
def test_an_exit_from_a_terminal_that_has_gone_was_not_the_users(machine, talk, hangs_up, expected):
    machine.in_terminals = set(range(100))
    agents = [at_rest(talk, "A"), at_rest(talk, "B")]
    machine.in_terminals = set() if hangs_up else machine.in_terminals
    for each in agents:
        each.send("SessionEnd.prompt_input_exit")
    assert lost(machine) == expected


class TestOverTime:
    @pytest.fixture
    def connect(self):
        """Only SQLite's clock can be moved."""

    def test_a_lone_idle_agent_counts_only_after_a_reboot(
        self, machine, talk, pass_time, monkeypatch
    ):
        at_rest(talk, "early").send("SessionEnd.other")
        pass_time(3600)
        at_rest(talk, "late").send("SessionEnd.other")
        assert lost(machine) == []
        monkeypatch.setattr("identity.agents.lost.booted_at", lambda: 2**62)
        assert lost(machine) == ["late"]

    def test_deaths_that_are_noticed_days_later_belong_to_the_same_loss(
        self, machine, talk, pass_time
    ):
        for session_id in ("long", "ago"):
            at_rest(talk, session_id).send("SessionEnd.other")
        pass_time(2 * 86400)
        *silent, loud = (at_rest(talk, session_id) for session_id in "ABC")
        pass_time(600)
        loud.send("SessionEnd.other")
        for each in silent:
            each.kill()
        pass_time(3 * 86400)
        assert lost(machine) == list("ABC")
        pass_time(600)
        (crashed := talk("D")).prompt()
        crashed.kill()
        assert lost(machine) == list("ABCD")
        pass_time(600)
        for session_id in "EF":
            at_rest(talk, session_id).send("SessionEnd.other")
        assert lost(machine) == list("ABCDEF")


def test_one_is_resumed_by_its_branch(home, machine):
    home.repository(home.project)
    (agent := Conversation(machine, "A")).prompt()
    agent.kill()
    assert machine.shell().desk.details("main").snapshot.agent.session_id == "A"
    Conversation(machine, "B")
    assert machine.shell().desk.plan_resumption("main").agent.session_id == "A"


def test_resume_all_opens_a_window_for_each_or_prints_the_commands(
    home, tmux, harness, fake_claude
):
    for session_id in "AB":
        cc.start(claude := harness(), session_id)
        claude.kill()
    assert "2 agents can be brought back" in on_terminal(home, "discover")
    assert "resume --all" in on_terminal(home, "resume")
    assert [line.split("\t")[1] for line in home.out("resume").splitlines()] == ["A", "B"]
    printed = home.out("resume", "--all").splitlines()
    assert [line.partition("--resume ")[2][0] for line in printed] == ["A", "B"]
    home.run("resume", "--all", env={"TMUX": f"{tmux.socket},1,0"})
    wait_for(lambda: fake_claude() == ["A", "B"])
    again = home.run("resume", "--all", env={"TMUX": f"{tmux.socket},1,0"}, check=False)
    assert again.stderr.count("has a window already") == 2
    assert len(tmux("list-windows").splitlines()) == 3
