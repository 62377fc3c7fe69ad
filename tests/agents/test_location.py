"""An agent keeps its project, its neighbours and its instructions together as it moves."""

import json

import pytest

from identity.agents.annotate import Annotation
from identity.agents.discover import Query
from identity.model.revisions import Edit
from tests.support import claude as cc


@pytest.fixture
def other(home):
    """Two repositories, each with instructions of its own."""
    for name in ("project", "other"):
        home.repository(home.path / name, f"https://example.com/o/{name}")
        home.run("config", "set", f"For {name}.", cwd=home.path / name)
    return home.path / "other"


def test_clearing_cwd_brings_an_agent_back_to_its_own_project(machine, other):
    machine.hook(claude := machine.start("claude"), cc.event(cc.START, "A"))
    machine.server(claude).annotate(Annotation(cwd=str(other)))
    assert machine.server(claude).whoami().current_config.system_prompt == "For other."
    machine.server(claude).annotate(Annotation(clear=("cwd",)))
    assert "For project." in cc.context(machine.hook(claude, cc.event("SessionStart.compact", "A")))
    assert machine.server(claude).whoami().identity.project == "example.com/o/project"


@pytest.mark.parametrize("origin", [None, "https://example.com/o/r"])
def test_an_agent_whose_worktree_is_removed_stays_in_its_project(home, machine, origin):
    home.repository(home.project, origin)
    home.git("worktree", "add", worktree := home.path / "worktree")
    home.run("config", "set", "One.")
    claude, neighbour = machine.start("claude"), machine.start("claude")
    machine.hook(neighbour, cc.event(cc.START, "N"))
    machine.hook(claude, cc.event(cc.START, "A"), cwd=worktree)
    home.git("worktree", "remove", worktree)
    listing = machine.server(claude, cwd=worktree).discover(Query())
    assert {each.agent.session_id for each in listing} == {"A", "N"}
    machine.server(claude, cwd=worktree).profiles().configure(Edit(append_prompt="Two."))
    assert home.json("config", "show")["system_prompt"] == "One.\nTwo."
    for name, session in (
        ("SessionStart.compact", "A"),
        ("SubagentStart", "A"),
        ("SessionStart.clear", "B"),
    ):
        told = machine.hook(claude, cc.event(name, session), cwd=worktree)
        assert "One.\nTwo." in cc.context(told), name


def test_a_shell_in_another_repository_is_shown_its_agents_own_project(home, harness, other):
    cc.start(claude := harness(), "A")
    me = json.loads(claude.shell(f"cd {other} && agent-id whoami --json"))
    assert me == claude.call("whoami")
    assert me["current_config"]["layers"][0]["project"] == me["identity"]["project"]
    assert "For project." in claude.shell(f"cd {other} && agent-id prime")
    assert "For other." in claude.shell(f"cd {other} && agent-id config show")


@pytest.mark.parametrize(("given", "meant"), [("sub/../src", "project/src"), ("~/src", "src")])
def test_command_and_tool_read_a_relative_directory_alike(home, harness, given, meant):
    cc.start(claude := harness(), "A")
    by_tool = claude.call("annotate", cwd=given)["cwd"]
    for command in ("annotate", "register"):
        record = json.loads(claude.shell(f'agent-id {command} --cwd "{given}" --json'))
        assert record["cwd"] == by_tool == str(home.path / meant)
