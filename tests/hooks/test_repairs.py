"""Several hooks in a row meet a registry that cannot be used."""

import time
from unittest import mock

import pytest

from identity.agents.annotate import Annotation
from identity.agents.discover import Query
from identity.model.errors import Unavailable
from identity.store.registry import Registry
from identity.store.store import Store
from identity.turns.state import LEASE_RENEWAL
from tests.support import claude as cc
from tests.support import disk


def unwritable():
    return mock.patch.object(Store, "writing", side_effect=Unavailable("out of order"))


@pytest.fixture
def claude(machine):
    machine.hook(process := machine.start("claude"), cc.event(cc.START, "A"))
    machine.hook(process, cc.event(cc.PROMPT, "A", prompt_id="one"))
    return process


def test_a_late_hook_never_tells_the_next_conversation_the_last_ones_name(machine, claude):
    machine.hook(claude, cc.event("SessionEnd.clear", "A"))
    machine.hook(claude, cc.event("SessionStart.clear", "B"))
    with unwritable():
        assert machine.hook(claude, cc.event("PostToolBatch", "A")) is None


def test_a_late_tool_result_does_not_displace_a_turns_end_that_is_still_to_be_stored(
    machine, claude
):
    with unwritable():
        for name in ("Stop", "PostToolBatch"):
            machine.hook(claude, cc.event(name, "A", prompt_id="one"))
    machine.work()
    assert machine.state("A") == "idle"


@pytest.mark.parametrize("lease_renewal", [LEASE_RENEWAL, 0])
@pytest.mark.parametrize(
    ("delayed", "next_one", "state"),
    [
        ("PermissionRequest.mcp", "PostToolBatch", "working"),
        ("Stop", "UserPromptSubmit", "working"),
        ("Stop", "PostToolBatch", "idle"),
    ],
)
def test_events_that_changed_nothing_still_come_after_one_that_they_overtook(
    machine, claude, monkeypatch, delayed, next_one, state, lease_renewal
):
    monkeypatch.setattr("identity.hooks.record.LEASE_RENEWAL", lease_renewal)
    began_at = time.perf_counter_ns()
    machine.hook(claude, cc.event(next_one, "A", prompt_id="one"))
    machine.hook(claude, {"hook_event_name": "PreToolUse", "session_id": "A", "prompt_id": "one"})
    with mock.patch("time.perf_counter_ns", return_value=began_at):
        machine.hook(claude, cc.event(delayed, "A", prompt_id="one"))
    assert machine.state("A") == state


def test_an_agent_that_has_ended_leaves_no_note_of_its_events(home, machine, claude):
    machine.hook(claude, cc.event("PostToolBatch", "A", prompt_id="one"))
    assert list(home.root.glob("notes/*/no-ops/*"))
    for name in ("SessionEnd.clear", "PostToolBatch"):
        machine.hook(claude, cc.event(name, "A", prompt_id="one"))
    assert not list(home.root.glob("notes/*/no-ops/*"))


def test_a_turn_with_a_lost_prompt_and_no_tools_ends_what_the_agent_said_before(machine, claude):
    machine.shell(claude).annotate(Annotation(state="blocked"))
    machine.hook(claude, cc.event("Stop", "A", prompt_id="one"))
    assert machine.state("A") == "blocked"
    machine.hook(claude, cc.event("Stop", "A", prompt_id="two"))
    assert machine.state("A") == "idle"


def test_a_compaction_during_a_fault_in_the_settings_is_made_up_for(home, machine, claude):
    home.settings("database_url = 1")
    machine.registry.close()
    machine.registry = Registry(home.env, probe=machine)
    assert machine.hook(claude, cc.event("SessionStart.compact", "A")) is None
    home.settings("")
    assert "You are" in cc.context(machine.hook(claude, cc.event(cc.PROMPT, "A")))


@pytest.mark.parametrize("is_death_recorded", [False, True])
def test_what_a_harness_left_behind_at_its_exit_is_stored_later(
    home, machine, talk, is_death_recorded
):
    home.repository(home.project)
    (ada := talk("A")).prompt()
    with unwritable():
        ada.edit("pay.py")
        ada.finish()
        ada.send("SessionEnd.other")
    ada.kill()
    machine.jobs.clear()  # Whoever was to store them has gone too.
    if is_death_recorded:
        assert list(machine.shell().discover(Query())) == []
    talk("B")
    machine.work()
    assert (ada.state, ada.snapshot.files) == (("stopped", "ended"), ("pay.py",))
    assert not (home.root / "backlog").exists()


def test_a_whole_run_that_was_never_stored_keeps_its_own_role(home, machine, talk):
    with unwritable():
        (ada := talk("A", env={"AGENT_ID_ROLE": "reviewer"})).prompt(prompt="My secret")
        ada.finish()
    ada.kill()
    assert not any("secret" in each.read_text() for each in home.root.glob("backlog/*/*"))
    machine.shell().finish_abandoned_work()
    assert (ada.state, ada.snapshot.agent.launch.role) == (("stopped", "ended"), "reviewer")


def test_old_events_do_not_change_a_conversation_that_has_been_resumed(machine, talk):
    (ada := talk("A")).prompt()
    with unwritable():
        ada.finish()
        ada.send("SessionEnd.other")
    ada.kill()
    (again := talk("A")).prompt()
    machine.work()
    assert again.state == ("working", None)


def test_a_long_backlog_is_stored_in_parts_with_the_newest_state_first(home, machine, talk):
    home.repository(home.project)
    (ada := talk("A")).prompt()
    with unwritable():
        for number in range(20):
            ada.start_subagent(f"x{number}")
            ada.send("SubagentStop", agent_id=f"x{number}")
            ada.ask(f"make {number}")
            ada.send("PostToolBatch")
            ada.edit(f"{number}.py")
        ada.ask("deploy")
    ada.send("CwdChanged", new_cwd=str(home.project))
    assert ada.state == ("blocked", "permission")
    assert machine.shell().session_id_of("A.x0") and not machine.shell().session_id_of("A.x19")
    machine.work()
    assert (ada.state, len(ada.snapshot.files)) == (("blocked", "permission"), 20)
    assert len(ada.snapshot.agent.life.dialogs) == 1
    assert {machine.state(f"A.x{number}") for number in range(20)} == {"stopped"}


def test_a_long_backlog_hands_on_edits_and_tasks_as_if_it_had_been_stored_at_once(
    home, machine, talk
):
    home.repository(home.project)
    (ada := talk("A")).prompt()
    with unwritable():
        ada.finish("shell:dev")
        ada.prompt()
        for name in "xyz":
            ada.start_subagent(name)
            ada.edit(f"{name}.py", agent_id=name)
            ada.ask("make", agent_id=name)
        ada.finish("shell:dev")
        ada.clear("B")
        ada.prompt()
        ada.edit("b.py")
    (damaged := next(home.root.glob("backlog/*")) / "of-A.rubbish").write_text("{")
    ada.finish("shell:dev")
    machine.work()
    assert sorted(ada.snapshot.files) == ["b.py", "x.py", "y.py", "z.py"]
    assert [each.agent.session_id for each in machine.shell().discover(Query())] == ["B"]
    assert (ada.state, damaged.exists()) == (("idle", "finished"), False)


@pytest.mark.processes
def test_a_command_finds_what_a_run_left_behind(home, harness):
    cc.start(claude := harness(), "A")
    claude.hook(cc.event(cc.PROMPT, "A"))
    with disk.locked(home, "EXCLUSIVE"):
        for name in ("Stop", "SessionEnd.other"):
            claude.hook(cc.event(name, "A"))
        claude.kill()
    assert home.run("wait", "A").returncode == 0
