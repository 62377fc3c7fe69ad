"""GitHub Copilot CLI."""

import os
from typing import TYPE_CHECKING

from identity.harnesses.common import (
    HOOK_SECONDS,
    directory,
    files_in_patch,
    own_tool,
    reading,
    shell_call,
    with_caller,
    with_session_id,
)
from identity.harnesses.copilot_sessions import SessionFolders
from identity.model.agent import StateReason
from identity.model.errors import Refused
from identity.model.events import Asking, Event, Kind, Outcome
from identity.model.text import Json, text_at, without_empty
from identity.model.tools import SERVER
from identity.sources.variables import Environment, variable

if TYPE_CHECKING:
    from identity.setup.install import Install
    from identity.setup.wiring import Wiring

STATUS_FILES = SessionFolders()

_EVENT = "HOOK_EVENT"  # Most payloads do not name their event, so each hook gets this variable.

_TOOL_PREFIX = f"{SERVER}-"

_KINDS: dict[str | None, Kind] = {
    "sessionStart": "start",
    "subagentStart": "start",
    "userPromptSubmitted": "prompt",
    "preToolUse": "tool_call",
    "notification": "blocked",
    "postToolUse": "tool_done",
    "postToolUseFailure": "tool_done",
    "preCompact": "compact",
    "agentStop": "turn_end",
    "subagentStop": "end",
    "sessionEnd": "end",
}
_DIALOGS: dict[str | None, StateReason] = {
    "permission_prompt": "permission",
    "elicitation_dialog": "question",
}
_PLAN_TOOL = "exit_plan_mode"  # Its dialog has no notification.
_QUESTION_TOOL = "ask_user"  # Only its call has the question, and not its notification.
_SHELL_TOOLS = ("bash", "powershell")
_MATCHERS = {
    "preToolUse": f"{_TOOL_PREFIX}.*|{'|'.join(_SHELL_TOOLS)}|{_PLAN_TOOL}|{_QUESTION_TOOL}",
    "notification": "|".join(filter(None, _DIALOGS)),
}
_TAKING_NOTICE = ("userPromptSubmitted", "preToolUse", "postToolUse")


def parse(payload: Json, env: Environment) -> Event | None:
    if _is_foreign(payload):
        return None
    if (name := variable(env, _EVENT)) is None:
        raise Refused(f"the hook was run without {_EVENT}; run `agent-id setup copilot` again")
    kind, reason = _kind_and_reason(name, payload)
    if kind is None:
        return None
    # Some of a subagent's events have its parent's `sessionId`.
    agent_id, parent_id = text_at(payload, "agentId"), text_at(payload, "parentAgentId")
    if name in ("subagentStart", "subagentStop") and not (agent_id and parent_id):
        return None
    if not (session_id := (parent_id and agent_id) or text_at(payload, "sessionId")):
        raise Refused("the hook's input has no sessionId; check the harness's version")
    return Event(
        kind=kind,
        session_id=session_id,
        parent_id=parent_id,
        reason=reason,
        about=(f"dialog-{payload.get('timestamp')}",) if name == "notification" else (),
        asking=_asking(payload) if kind == "blocked" else None,
        tasks=None,
        edited=_edited(payload) if name == "postToolUse" else (),
        shell=shell_call(
            payload.get("toolArgs") if payload.get("toolName") in _SHELL_TOOLS else None,
            None,
            has_ended=kind == "tool_done",
        ),
        cwd=text_at(payload, "cwd"),
        role=text_at(payload, "agentType"),
        prompt=None if parent_id else text_at(payload, "prompt"),
        title=_title(kind, payload, env),
        reading=reading(_model(kind, payload, env)),
        may_follow_its_prompt="initialPrompt" in payload,
        is_resumed=payload.get("source") == "resume",
        # A prompt follows each start at once.
        takes_context=name in _TAKING_NOTICE,
        takes_notice=name in _TAKING_NOTICE,
        may_be_late=name == "notification",
        multitasks=True,
    )


def _is_foreign(payload: Json) -> bool:
    """VS Code runs hooks in Copilot's format too, with the time as text. Its chats need none."""
    return isinstance(payload.get("timestamp"), str)


def _kind_and_reason(name: str | None, payload: Json) -> tuple[Kind | None, StateReason | None]:
    match name:
        case "notification":
            reason = _DIALOGS.get(text_at(payload, "notification_type"))
            return "blocked" if reason else None, reason
        case "preToolUse" if payload.get("toolName") == _PLAN_TOOL:
            return "blocked", "plan"
        case "preToolUse" if payload.get("toolName") == _QUESTION_TOOL:
            return "blocked", "question"
        case "sessionEnd" if payload.get("reason") == "error":
            return "end", "error"
        case "agentStop" if payload.get("parentAgentId"):  # `subagentStop` follows.
            return None, None
    return _KINDS.get(name), None


def _asking(payload: Json) -> Asking:
    places = (("message",), ("toolArgs", "message"), ("toolArgs", "question"))
    return Asking(words=next(filter(None, (text_at(payload, *each) for each in places)), None))


def _edited(payload: Json) -> tuple[str, ...]:
    if text_at(payload, "toolResult", "resultType") != "success":
        return ()
    if payload.get("toolName") == "apply_patch":
        return files_in_patch(text_at(payload, "toolArgs") or "")
    path = text_at(payload, "toolArgs", "path")
    return (path,) if path and payload.get("toolName") in ("create", "edit") else ()


def _model(kind: Kind, payload: Json, env: Environment) -> str | None:
    if kind not in ("tool_call", "turn_end"):
        return None
    parent_id = text_at(payload, "parentAgentId")
    session_id = parent_id or text_at(payload, "sessionId") or ""
    agent_id = parent_id and text_at(payload, "agentId")
    return STATUS_FILES.model(STATUS_FILES.directory(env), session_id, agent_id)


def _title(kind: Kind, payload: Json, env: Environment) -> str | None:
    folder, agent_id = STATUS_FILES.directory(env), text_at(payload, "agentId")
    if parent_id := text_at(payload, "parentAgentId"):
        return STATUS_FILES.description(folder, parent_id, agent_id)
    is_ending = kind == "turn_end"
    return STATUS_FILES.title(folder, text_at(payload, "sessionId") or "") if is_ending else None


def reply(payload: Json, event: Event, outcome: Outcome) -> Json | None:
    if outcome.refusal:
        return {"permissionDecision": "deny", "permissionDecisionReason": outcome.refusal}
    arguments = _arguments(payload, event, outcome) if event.kind == "tool_call" else None
    return without_empty({"modifiedArgs": arguments, "additionalContext": outcome.text}) or None


def _arguments(payload: Json, event: Event, outcome: Outcome) -> Json | None:
    tool, given = text_at(payload, "toolName"), payload.get("toolArgs")
    if tool == "bash" and event.parent_id and isinstance(given, dict):
        # The id in a subagent's shell is neither its own nor its parent's.
        return with_session_id(given, outcome.session_id)
    return with_caller(own_tool(tool, _TOOL_PREFIX), given, outcome)


def wiring(env: Environment, install: "Install") -> "Wiring":
    from identity.setup.entries import Hooks, Server
    from identity.setup.wiring import SettingsFile, Wiring, skill

    folder = directory(env, "COPILOT_HOME", ".copilot")
    server = Server(("mcpServers", SERVER), {"command": install.server, "args": []})
    command = install.hook("copilot", powershell=install.on_windows)
    handler = {"type": "command", "command": command, "timeout": HOOK_SECONDS}
    events = {
        name: without_empty({"matcher": _MATCHERS.get(name), "env": {_EVENT: name}})
        for name in filter(None, _KINDS)
    }
    # Not in the folder `hooks`, which VS Code reads as well.
    settings = SettingsFile(
        os.path.join(folder, "settings.json"),
        [Hooks(handler, events)],
        vetoes={
            ("disableAllHooks",): lambda value: value is True,
            ("disabledMcpServers",): lambda names: isinstance(names, list) and SERVER in names,
        },
    )
    servers = SettingsFile(os.path.join(folder, "mcp-config.json"), [server])
    files = (servers, settings, skill(folder))
    return Wiring("copilot", "Copilot CLI", folder, files, program="copilot")
