"""What a harness process leaves behind when it lets go of a conversation, or dies."""

from identity.agents.discover import Query
from tests.support import claude as cc
from tests.support.home import payload


def running(machine):
    return {each.agent.session_id for each in machine.shell().discover(Query())}


def test_the_end_of_a_daemons_thread_stops_its_subagents_and_no_others(machine):
    daemon = machine.start("codex app-server")
    for thread in ("one", "two"):
        start = payload(
            "codex/hook.SubagentStart.subagent", session_id=thread, agent_id=f"of-{thread}"
        )
        machine.hook(daemon, start)
    machine.hook(daemon, payload("codex/hook.SessionEnd.other", session_id="one"))
    assert running(machine) == {"two", "of-two"}


def test_a_new_harness_sweeps_away_the_files_of_dead_ones(home, machine):
    dead, alive, new = (machine.start("claude") for _ in range(3))
    for process in (dead, alive):
        machine.hook(process, cc.event(cc.START, f"s{process.pid}"))
    machine.kill(dead)
    machine.hook(new, cc.event(cc.START, "new"))
    for folder in ("bindings", "notes"):
        pids = sorted(int(path.name.split("_")[-2]) for path in (home.root / folder).iterdir())
        assert pids == [alive.pid, new.pid]


def test_a_subagents_event_without_its_parent_does_not_take_the_process_over(machine):
    codex = machine.start("codex")
    machine.hook(codex, payload("codex/hook.SessionStart.startup", session_id="lead"))
    start = payload("codex/hook.SubagentStart.subagent", session_id="lead", agent_id="child")
    machine.hook(codex, start)
    machine.hook(codex, payload("codex/hook.UserPromptSubmit", session_id="child"))
    assert running(machine) == {"lead", "child"}
    assert machine.shell(codex).current().agent.session_id == "lead"
