"""The log of changes of state."""

import json
import subprocess
from unittest import mock

import pytest

from identity.agents.annotate import Annotation
from identity.agents.discover import Query
from identity.model.clock import DAY
from identity.model.errors import Unavailable
from identity.model.rules import LOG_CHANGES_PER_AGENT
from identity.store.log import LogTable
from identity.store.store import Store
from tests.support import claude as cc
from tests.support.both_stores import *  # noqa: F403
from tests.support.home import CLI


def changes(machine, name=None, **options):
    return [(each.state, each.reason) for each in machine.shell().desk.log(name, **options)]


def test_each_change_is_logged_once_with_its_reason(machine, talk):
    ada = talk("A")
    ada.prompt()
    ada.send("PostToolBatch")
    ada.send("PermissionRequest.AskUserQuestion")
    ada.send("PostToolBatch")
    ada.shell.annotate(Annotation(summary="No change of state"))
    ada.finish()
    ada.clear("B")
    assert changes(machine, "A") == [
        ("idle", "new"),
        ("working", None),
        ("blocked", "question"),
        ("working", None),
        ("idle", "finished"),
        ("stopped", "replaced"),
    ]
    assert changes(machine) == [*changes(machine, "A"), ("idle", "new")]


def test_after_a_reboot_those_who_were_in_mid_turn_show_as_interrupted(machine, talk):
    talk("busy").prompt()
    talk("resting")
    machine.boot = "another boot"
    machine.registry.close()
    machine.registry = type(machine.registry)(machine.home.env, probe=machine)
    listed = machine.shell().discover(Query(include_stopped=True))
    reasons = {each.agent.session_id: each.state.reason for each in listed}
    assert reasons == {"busy": "interrupted", "resting": "ended"}
    for _ in range(2):
        assert changes(machine, "busy")[2:] == [("stopped", "interrupted")]


def test_a_death_is_logged_even_if_the_agent_is_back_before_anybody_looks(machine, talk):
    (ada := talk("A")).prompt()
    ada.kill()
    talk("A")
    assert changes(machine)[2:] == [("stopped", "interrupted"), ("idle", "new")]


def test_a_reader_that_cannot_write_still_sees_a_death(machine, talk):
    talk("A").kill()
    with mock.patch.object(Store, "writing", side_effect=Unavailable("read-only")):
        assert changes(machine)[-1] == ("stopped", "ended")


def test_a_change_and_its_entry_are_stored_together_or_not_at_all(machine, talk):
    ada = talk("A")
    with mock.patch.object(LogTable, "add", side_effect=Unavailable("disk full")):
        ada.prompt()
    assert ada.state == ("idle", "new") and changes(machine) == [("idle", "new")]


def test_only_the_newest_changes_of_an_agent_are_kept(machine, talk):
    ada, _ = talk("A"), talk("B")
    with mock.patch("identity.store.log.LOG_CHANGES_PER_AGENT", 6):  # Each turn has a line too.
        for _ in range(5):
            ada.prompt()
            ada.finish()
    assert changes(machine, "A") == [("working", None), ("idle", "finished")] * 2
    assert changes(machine, "B") == [("idle", "new")] and LOG_CHANGES_PER_AGENT > 4


def test_old_changes_are_left_out_and_then_deleted(machine, talk):
    store = machine.registry.store
    for session_id, days in (("ancient", 31), ("old", 2)):
        with mock.patch.object(Store, "now", return_value=store.now() - days * DAY):
            talk(session_id)
    assert [each.session_id for each in machine.shell().desk.log()] == ["old"]
    talk("new")
    assert [each.session_id for each in machine.shell().desk.log(span=DAY)] == ["new"]
    assert [each.session_id for each in store.log.after(0)] == ["old", "new"]


def test_the_command_follows_changes_and_deaths_as_json_lines(home, harness, connect):
    cc.start(claude := harness(), "A")
    argv = [CLI, "log", "--follow", "--json"]
    with subprocess.Popen(argv, env=home.env, stdout=subprocess.PIPE) as follower:
        try:
            first = json.loads(follower.stdout.readline())
            claude.hook(cc.event(cc.PROMPT, "A"))
            second = json.loads(follower.stdout.readline())
            claude.kill()
            third = json.loads(follower.stdout.readline())
        finally:
            follower.kill()
    assert list(first) == ["at", "session_id", "name", "state", "state_reason"]
    assert [(each["state"], each["state_reason"]) for each in (first, second, third)] == [
        ("idle", "new"),
        ("working", None),
        ("stopped", "interrupted"),
    ]


@pytest.mark.parametrize("since", ["soon", "-2h", "2", "1e999d"])
def test_a_bad_age_is_refused_with_an_example(home, since):
    assert "2h" in home.error("log", f"--since={since}")
