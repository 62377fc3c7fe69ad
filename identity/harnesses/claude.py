"""Claude Code."""

from __future__ import annotations

import os

from identity.harnesses import SERVER
from identity.harnesses.common import (
    HOOK_SECONDS,
    UNPROMPTED_TOOLS,
    directory,
    hook_output,
    own_tool,
    session_of,
    with_caller,
)
from identity.model.events import Event, Kind, Outcome
from identity.model.text import Json, text_at
from identity.settings import Environment, variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from identity.setup.install import Install
    from identity.setup.wiring import Wiring

_TOOL_PREFIX = f"mcp__{SERVER}__"

_DEFAULT_AGENT = "claude"  # what the agents view starts when the user has chosen none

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

_WIRED: dict[str, Json] = {
    "SessionStart": {},
    "UserPromptSubmit": {},
    "PreToolUse": {"matcher": f"{_TOOL_PREFIX}.*"},
    "PermissionRequest": {},
    "PostToolBatch": {"async": True},
    "SubagentStart": {},
    "SubagentStop": {},
    "Stop": {},
    "StopFailure": {},
    "SessionEnd": {},
}


def parse(payload: Json, env: Environment) -> Event | None:
    name = text_at(payload, "hook_event_name")
    agent_id = text_at(payload, "agent_id")
    kind = _kind(name, payload)
    # Without its id, a subagent's start or stop would be taken for its parent's.
    if kind is None or (name in ("SubagentStart", "SubagentStop") and not agent_id):
        return None
    role = text_at(payload, "agent_type")
    pid = variable(env, "CLAUDE_PID") or ""
    return Event(
        kind=kind,
        session_id=session_of(payload),
        agent_id=agent_id,
        cwd=text_at(payload, "new_cwd") or text_at(payload, "cwd"),
        launch_dir=variable(env, "CLAUDE_PROJECT_DIR"),
        role=None if role == _DEFAULT_AGENT else role,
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


def wiring(env: Environment, install: Install) -> Wiring:
    from identity.setup.entries import Hooks, Items, Server, StatusLine
    from identity.setup.wiring import SettingsFile, Wiring, skill

    folder = directory(env, "CLAUDE_CONFIG_DIR", ".claude")
    state = os.path.join(directory(env, "CLAUDE_CONFIG_DIR", ""), ".claude.json")
    server = Server(
        ("mcpServers", SERVER), {"type": "stdio", "command": install.server, "args": []}
    )
    handler = {"type": "command", "command": install.hook("claude"), "timeout": HOOK_SECONDS}
    approvals = Items(("permissions", "allow"), [_TOOL_PREFIX + tool for tool in UNPROMPTED_TOOLS])
    settings = SettingsFile(
        os.path.join(folder, "settings.json"),
        [Hooks(handler, _WIRED), StatusLine(install), approvals],
        vetoes={("disableAllHooks",): lambda value: value is True},
    )
    files = (SettingsFile(state, [server]), settings, skill(folder))
    return Wiring("claude", "Claude Code", folder, files, program="claude")
