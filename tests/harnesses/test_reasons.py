"""Why an agent is blocked, idle or stopped, as each harness tells it."""

import json

import pytest

from identity import harnesses
from identity.harnesses import claude
from tests.support.home import payload

FAILED = "codex/hook.PostModelRequest.failed"
BUSY = "We\N{RIGHT SINGLE QUOTATION MARK}re currently experiencing high demand"


def meaning(harness, message):
    event = harnesses.adapter(harness).parse(message, {})
    return event and " ".join(filter(None, (event.kind, event.reason)))


@pytest.mark.parametrize(
    ("name", "changes", "expected"),
    [
        ("claude/hook.PermissionRequest.mcp", {}, "blocked permission"),
        ("claude/hook.PermissionRequest.AskUserQuestion", {}, "blocked question"),
        ("claude/hook.PermissionRequest.ExitPlanMode", {}, "blocked plan"),
        ("claude/hook.Notification.permission_prompt", {}, "blocked"),  # any of those three
        ("claude/hook.Stop", {}, "turn_end"),
        ("claude/hook.StopFailure", {}, "turn_end error"),
        ("claude/hook.StopFailure", {"agent_id": "a"}, "turn_end"),
        ("claude/hook.SessionEnd.clear", {}, "end replaced"),
        ("claude/hook.SessionEnd.resume", {}, "end replaced"),
        ("claude/hook.SessionEnd.prompt_input_exit", {}, "end ended"),
        ("claude/hook.SessionEnd.other", {}, "end"),  # also when the terminal hangs up
        ("codex/hook.PermissionRequest", {}, "blocked permission"),
        ("codex/hook.PreToolUse.request_user_input", {}, "blocked question"),
        ("codex/hook.PreToolUse.apply_patch", {}, "tool_call"),
        ("codex/hook.Stop", {"hook_event_name": "Interrupt"}, "turn_end"),
        ("codex/hook.PostModelRequest", {"attempt_number": 6}, None),
        (FAILED, {}, "turn_end error"),
        (FAILED, {"error": "exceeded retry limit, last status: 429"}, "turn_end error"),
        (FAILED, {"error": BUSY, "attempt_number": 5}, None),
        (FAILED, {"error": BUSY, "attempt_number": 6}, "turn_end error"),
        (FAILED, {"agent_id": "a"}, "end"),
        ("gemini/hook.Notification.ToolPermission", {}, "blocked permission"),
        ("gemini/hook.Notification.ask_user", {}, "blocked question"),
        (
            "gemini/hook.Notification.ask_user",
            {"details": {"type": "exit_plan_mode"}},
            "blocked plan",
        ),
        ("gemini/hook.SessionEnd.clear", {}, "end replaced"),
        ("gemini/hook.SessionEnd.exit", {}, "end"),
    ],
)
def test_a_hook_says_why(name, changes, expected):
    assert meaning(name.partition("/")[0], payload(name, **changes)) == expected


@pytest.mark.parametrize(
    ("harness", "event", "details", "expected"),
    [
        ("opencode", "permission.asked", {}, "blocked permission"),
        ("opencode", "question.asked", {"latest_tool": "question"}, "blocked question"),
        ("opencode", "question.asked", {"latest_tool": "plan_exit"}, "blocked plan"),
        ("opencode", "session.idle", {}, "turn_end"),
        ("opencode", "session.idle", {"error": "APIError"}, "turn_end error"),
        ("opencode", "session.idle", {"error": "MessageAbortedError"}, "turn_end"),
        ("opencode", "session.idle", {"error": "APIError", "parent_id": "p"}, "end"),
        ("omp", "tool_approval_requested", {}, "blocked permission"),
        ("omp", "question", {}, "blocked question"),
        ("omp", "plan", {}, "blocked plan"),
        ("omp", "agent_end", {"stop_reason": "error"}, "turn_end error"),
        ("omp", "agent_end", {"stop_reason": "aborted"}, "turn_end"),
        ("omp", "agent_end", {"stop_reason": "error", "parent_id": "p"}, "turn_end"),
    ],
)
def test_a_plugin_says_why(harness, event, details, expected):
    assert meaning(harness, {"event": event, "session_id": "s", **details}) == expected


@pytest.mark.parametrize(
    ("name", "changes", "expected"),
    [
        ("", {}, ("working", None)),
        ("", {"status": "shell"}, ("idle", "background")),
        (".question", {}, ("blocked", "question")),
        (".plan", {}, ("blocked", None)),
        (".plan", {"waitingFor": "dialog open"}, (None, None)),
    ],
)
def test_claudes_status_file_says_why(tmp_path, name, changes, expected):
    record = payload(f"claude/native.sessions-pid-file{name}", **changes)
    (tmp_path / "7.json").write_text(json.dumps(record))
    status = claude.STATUS_FILES.read(str(tmp_path), 7)
    assert (status.state, status.reason) == expected


@pytest.mark.parametrize(
    ("types", "expected"),
    [
        (["user", "error", None, "info"], "turn_end error"),
        (["user", "error", "user", "gemini"], "turn_end"),
        (["error", "user", "info"], "turn_end"),  # The user cancelled the turn.
        ([], "turn_end"),
    ],
)
def test_geminis_transcript_says_whether_the_turn_failed(put, types, expected):
    lines = ["x" * 100_000, *(json.dumps({"type": each}) for each in types), '{"cut sh']
    transcript = str(put("chat.jsonl", "\n".join(lines)))
    message = payload("gemini/hook.AfterAgent", transcript_path=transcript)
    assert meaning("gemini", message) == expected


@pytest.mark.parametrize(
    ("harness", "sent", "kinds"),
    [
        (
            "omp",
            {"event": "agent_end", "jobs": [{"type": "bash"}, {"type": "task"}]},
            "shell agent",
        ),
        (
            "opencode",
            {"event": "session.idle", "tasks": [{"kind": "shell"}, {"kind": "subagent"}]},
            "shell agent",
        ),
        (
            "qwen",
            {
                "hook_event_name": "Stop",
                "background_tasks": [{"status": "running"}, {"status": "completed"}],
                "crons": [{"prompt": "Check the build"}],
            },
            "agent scheduled",
        ),
        (
            "claude",
            {"hook_event_name": "Stop", "background_tasks": [{"type": "monitor"}, "rubbish"]},
            "shell",
        ),
    ],
)
def test_a_turns_end_lists_what_runs_on(harness, sent, kinds):
    event = harnesses.adapter(harness).parse({"session_id": "s", **sent}, {})
    assert [task.kind for task in event.tasks] == kinds.split()
