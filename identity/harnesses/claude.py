"""Claude Code."""

from __future__ import annotations

from identity.harnesses import SERVER
from identity.harnesses.common import hook_output, own_tool, session_of, with_caller
from identity.model.events import Event, Kind, Outcome
from identity.model.text import Json, text_at
from identity.settings import Environment, variable

_TOOL_PREFIX = f"mcp__{SERVER}__"

_KINDS: dict[str | None, Kind] = {
    "SessionStart": "start",
    "SubagentStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "activity",
    "CwdChanged": "activity",
    "PermissionRequest": "blocked",
    "PostToolBatch": "tool_done",
    "PostToolUse": "tool_done",
    "PostToolUseFailure": "tool_done",
    "Stop": "turn_end",
    "StopFailure": "turn_end",
    "SubagentStop": "end",
    "SessionEnd": "end",
}
_NOTIFICATIONS: dict[str | None, Kind] = {
    "permission_prompt": "blocked",
    "elicitation_dialog": "blocked",
    "idle_prompt": "turn_end",
}


def parse(payload: Json, env: Environment) -> Event | None:
    name = text_at(payload, "hook_event_name")
    agent_id = text_at(payload, "agent_id")
    kind = _kind(name, payload)
    # Without its id, a subagent's start or stop would be taken for its parent's.
    if kind is None or (name in ("SubagentStart", "SubagentStop") and not agent_id):
        return None
    pid = variable(env, "CLAUDE_PID") or ""
    return Event(
        kind=kind,
        session_id=session_of(payload),
        agent_id=agent_id,
        cwd=text_at(payload, "new_cwd") or text_at(payload, "cwd"),
        launch_dir=variable(env, "CLAUDE_PROJECT_DIR"),
        role=text_at(payload, "agent_type"),
        prompt=text_at(payload, "prompt"),
        takes_context=kind in ("start", "compact", "prompt"),
        subagents_done=name == "Stop" and not agent_id and payload.get("background_tasks") == [],
        harness_pid=int(pid) if pid.isdecimal() else None,
    )


def _kind(name: str | None, payload: Json) -> Kind | None:
    if name == "Notification":
        return _NOTIFICATIONS.get(text_at(payload, "notification_type"))
    if name == "SessionStart" and payload.get("source") == "compact":
        return "compact"
    return _KINDS.get(name)


def reply(payload: Json, event: Event, outcome: Outcome) -> Json | None:
    if payload["hook_event_name"] == "PreToolUse":
        tool = own_tool(text_at(payload, "tool_name"), _TOOL_PREFIX)
        # With no permissionDecision beside it, the user's own rules still decide.
        arguments = with_caller(tool, payload.get("tool_input"), outcome)
        return hook_output(payload, updatedInput=arguments)
    return hook_output(payload, additionalContext=outcome.context)
