"""Qwen Code, whose hooks see who calls a tool but cannot change the call."""

import json
import os

import pytest

from identity.harnesses import qwen
from identity.harnesses.programs import QWEN
from identity.hooks import pipeline
from identity.model.errors import Refused
from tests.support.home import payload

CLIENT = QWEN.client
IDLE = "Notification.idle_prompt"


def hook(name, **changes):
    return payload(f"qwen/hook.{name}", **{"session_id": "top"} | changes)


@pytest.fixture
def process(machine):
    started = machine.start("qwen")
    machine.hook(started, hook("UserPromptSubmit", prompt_id="turn"))
    return started


def announce(machine, process, agent_id, tool="whoami", **arguments):
    call = {"tool_name": f"mcp__agent-id__{tool}", "tool_input": arguments, "agent_id": agent_id}
    assert machine.hook(process, hook("PreToolUse.mcp.subagent", **call)) is None


def caller(machine, process, tool="whoami", **arguments):
    session = machine.server(process, name=CLIENT)
    return session.for_call(tool, arguments, arguments.get("session_id"))._me.caller.session_id


def standing(machine):
    state = machine.shell().lookup("top").state
    return state.value, state.reason


@pytest.mark.parametrize(
    ("name", "changes", "expected"),
    [
        ("SessionStart.clear", {}, "start"),
        ("SessionStart.clear", {"source": "compact"}, "compact"),
        ("UserPromptSubmit", {}, "prompt"),
        ("UserPromptSubmit.after-tool", {}, None),
        ("PreToolUse.mcp.subagent", {"hook_event_name": "PermissionRequest"}, "blocked permission"),
        (
            IDLE,
            {"hook_event_name": "PermissionRequest", "tool_name": "exit_plan_mode"},
            "blocked plan",
        ),
        ("Stop", {"background_tasks": [{"status": "completed"}]}, "turn_end"),
        ("Notification.auth_success", {}, None),
        ("SubagentStop", {"agent_id": ""}, None),
        ("SessionEnd.clear", {}, "end replaced"),
    ],
)
def test_each_payload_has_its_meaning(name, changes, expected):
    event = qwen.parse(hook(name, **changes), {})
    assert (event and " ".join(filter(None, (event.kind, event.reason)))) == expected


def test_a_batch_lists_refused_edits_too_so_only_the_tools_own_hook_counts():
    assert qwen.parse(hook("PostToolUse.edit"), {}).edited == ("/home/user/project/note.txt",)
    assert qwen.parse(hook("PostToolBatch.edit"), {}).edited == ()


def test_calls_that_cross_each_find_their_own_caller(machine, process):
    announce(machine, process, "a", "annotate", summary="One", alias="x")
    announce(machine, process, "b", "annotate", summary="Two", session_id="typed")
    announce(machine, process, None)
    assert caller(machine, process, "annotate", summary="Two", session_id="typed") == "top.b"
    assert caller(machine, process) == "top"
    assert caller(machine, process, "annotate", alias="x", summary="One") == "top.a"
    assert caller(machine, process, "annotate", alias="x", summary="One") == "top"


def test_two_like_calls_at_once_are_both_refused_and_work_when_repeated(machine, process):
    for agent_id in "ab":
        announce(machine, process, agent_id)
    for _ in "ab":
        with pytest.raises(Refused, match="call again"):
            caller(machine, process)
    announce(machine, process, "b")
    assert caller(machine, process) == "top.b"


def test_a_call_that_was_never_made_is_forgotten(home, machine, process):
    announce(machine, process, "a")
    (file,) = home.root.glob("notes/*/calls/*")
    os.utime(file, (0, 0))
    announce(machine, process, "b")
    assert caller(machine, process) == "top.b"


def test_a_worker_can_be_registered_and_spoken_for(machine, process):
    announce(machine, process, None, "register", session_id="worker")
    assert caller(machine, process, "register", session_id="worker") == "worker"
    machine.server(process, name=CLIENT, session_id="worker").register()
    announce(machine, process, None, "annotate", session_id="worker")
    assert caller(machine, process, "annotate", session_id="worker") == "worker"


def test_being_idle_ends_a_cancelled_turn_and_changes_no_other_reason(machine, process):
    machine.hook(process, hook(IDLE))
    assert standing(machine) == ("idle", "finished")
    for sent, expected in [
        (hook("Stop", background_tasks=[{"status": "running"}]), ("idle", "background")),
        (hook("Stop", hook_event_name="StopFailure"), ("blocked", "error")),
        (hook("SessionStart.clear"), ("idle", "new")),
    ]:
        machine.hook(process, sent)
        machine.hook(process, hook(IDLE))
        assert standing(machine) == expected


@pytest.mark.parametrize(("turn", "reason"), [("turn", "error"), ("earlier", "finished")])
def test_a_failure_counts_though_the_idle_hook_overtook_it(
    machine, process, monkeypatch, turn, reason
):
    began_at = pipeline.time.perf_counter_ns()
    machine.hook(process, hook(IDLE))
    monkeypatch.setattr(pipeline.time, "perf_counter_ns", lambda: began_at)
    machine.hook(process, hook("Stop", hook_event_name="StopFailure", prompt_id=turn))
    assert standing(machine)[1] == reason


def test_titles_come_from_its_transcript_and_a_subagents_own_file(put):
    named = [{"subtype": "custom_title", "systemPayload": {"customTitle": each}} for each in "AB"]
    transcript = put("p/chats/top.jsonl", "\n".join(map(json.dumps, [*named, {"text": "later"}])))
    put("p/subagents/top/agent-a.meta.json", '{"description": "Find the leak"}')
    titles = [
        qwen.parse(hook("Stop", transcript_path=str(transcript), agent_id=agent_id), {}).title
        for agent_id in (None, "a", "b")
    ]
    assert titles == ["B", "Find the leak", None]
