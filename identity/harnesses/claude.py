"""Claude Code."""

import os
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

from identity.harnesses.common import (
    BRACED_VARIABLE,
    HOOK_SECONDS,
    MOST_BYTES,
    denied_server_veto,
    directory,
    hook_output,
    own_tool,
    parse_record,
    read_record,
    session_of,
    with_caller,
)
from identity.harnesses.programs import CLAUDE
from identity.model.agent import State, StateReason
from identity.model.clock import LATEST
from identity.model.events import Event, Kind, Outcome, PublishedState
from identity.model.text import Json, text_at
from identity.model.tools import PREAPPROVED, SERVER
from identity.sources.files import read_start
from identity.sources.variables import Environment, path_in, variable

if TYPE_CHECKING:
    from identity.setup.install import Install
    from identity.setup.wiring import Wiring

_TOOL_PREFIX = f"mcp__{SERVER}__"

_DEFAULT_AGENT = "claude"  # what the agents view starts when the user has chosen none

# VS Code and Copilot CLI send the first with every event, and Cursor the second.
_FOREIGN_KEYS = ("timestamp", "cursor_version")

_KINDS: dict[str | None, Kind] = {
    "SessionStart": "start",
    "SubagentStart": "start",
    "UserPromptSubmit": "prompt",
    "PreCompact": "compact",
    "PreToolUse": "tool_call",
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
_TAKING_CONTEXT = ("SessionStart", "SubagentStart", "UserPromptSubmit", "PreToolUse", "PostToolUse")
# Claude Code waits for these, and gives their reply to the agent that they are about.
_TAKING_NOTICE = ("UserPromptSubmit", "PreToolUse", "PostToolUse")

_EDIT_TOOLS = ("Edit", "MultiEdit", "NotebookEdit", "Write")
_DIALOGS: dict[str | None, StateReason] = {"AskUserQuestion": "question", "ExitPlanMode": "plan"}
_ENDINGS: dict[str | None, StateReason] = {
    "clear": "replaced",
    "resume": "replaced",
    "logout": "ended",
    "prompt_input_exit": "ended",
}

_STATES: dict[str | None, State] = {
    "busy": "working",
    "idle": "idle",
    "shell": "idle",  # with a command running in the background
    "waiting": "blocked",
}
# By `waitingFor`, else by `status`. A "permission prompt" may be for a plan: only a hook can tell.
_REASONS: dict[str | None, StateReason] = {"input needed": "question", "shell": "background"}
_OPEN_MENU = "dialog open"  # such as /model, which says nothing about the agent
_TITLE_SOURCES = ("user", "auto", "hook")  # Any other name is made up from the folder's.

_WIRED: dict[str, Json] = {
    "SessionStart": {},
    "UserPromptSubmit": {},
    # Our tools are told who calls them. The others bring a subagent what its start hook could not.
    "PreToolUse": {"matcher": f"{_TOOL_PREFIX}.*|Bash|Read|Edit|Write"},
    "PermissionRequest": {},
    "PostToolUse": {"matcher": "|".join(_EDIT_TOOLS)},
    "PostToolBatch": {"async": True},
    "PreCompact": {},  # in case the SessionStart that follows it is lost
    "SubagentStart": {},
    "SubagentStop": {},
    "Stop": {},
    "StopFailure": {},
    "SessionEnd": {},
}


class _SessionFiles:
    """Claude Code keeps `sessions/<pid>.json` for each of its processes."""

    def directory(self, env: Environment) -> str:
        return os.path.join(_folder(env), "sessions")

    def read(self, directory: str, pid: int, session_id: str | None = None) -> PublishedState:
        return _status_in(read_start(f"{directory}/{pid}.json", MOST_BYTES))

    def predecessor(self, directory: str, session_id: str) -> str | None:
        with suppress(OSError):
            for name in os.listdir(directory):
                record = read_record(f"{directory}/{name}") if name.endswith(".json") else {}
                if (job := text_at(record, "parkedJobId")) and session_id.startswith(job):
                    return text_at(record, "sessionId")
        return None


@lru_cache(maxsize=64)  # A server reads the same few files again and again.
def _status_in(data: bytes) -> PublishedState:
    record = parse_record(data)
    milliseconds = record.get("statusUpdatedAt")
    since = milliseconds * 10**6 if isinstance(milliseconds, int) else 0
    status, waiting_for = text_at(record, "status"), text_at(record, "waitingFor")
    name = text_at(record, "name")
    return PublishedState(
        session_id=text_at(record, "sessionId"),
        state=None if waiting_for == _OPEN_MENU else _STATES.get(status),
        reason=_REASONS.get(waiting_for or status),
        since=since if 0 < since <= LATEST else None,
        title=name if record.get("nameSource") in _TITLE_SOURCES else None,
        address=name,
        # Started ahead of need, or its conversation went on in the background under a new id.
        is_vacant=record.get("spare") is True or bool(record.get("parkedJobId")),
    )


STATUS_FILES = _SessionFiles()


def parse(payload: Json, env: Environment) -> Event | None:
    if _is_foreign(payload, env):
        return None
    name = text_at(payload, "hook_event_name")
    agent_id = text_at(payload, "agent_id")
    kind = _kind(name, payload)
    # Without its id, a subagent's start or stop would be taken for its parent's.
    if kind is None or (name in ("SubagentStart", "SubagentStop") and not agent_id):
        return None
    role = text_at(payload, "agent_type")
    digits = variable(env, "CLAUDE_PID") or ""
    pid = int(digits) if digits.isdecimal() else None
    edited = _edited(payload) if name == "PostToolUse" else ()
    return Event(
        kind=kind,
        session_id=session_of(payload),
        agent_id=agent_id,
        reason=_reason(name, payload),
        edited=edited,
        turn_id=text_at(payload, "prompt_id"),
        cwd=text_at(payload, "new_cwd") or text_at(payload, "cwd"),
        launch_dir=path_in(env, "CLAUDE_PROJECT_DIR"),
        role=None if role == _DEFAULT_AGENT else role,
        prompt=text_at(payload, "prompt"),
        title=_description(payload, agent_id) if agent_id else _title(payload, env, pid),
        # A background hook's context goes to the main conversation, even from a subagent.
        takes_context=name in _TAKING_CONTEXT or (name == "PostToolBatch" and not agent_id),
        takes_notice=name in _TAKING_NOTICE,
        may_be_late=kind == "tool_done" and not edited,
        subagents_done=name == "Stop" and not agent_id and payload.get("background_tasks") == [],
        harness_pid=pid,
    )


def _is_foreign(payload: Json, env: Environment) -> bool:
    """Return whether another program is running the hooks in Claude Code's settings.

    Their variables prove nothing, since either may have been started from the other's shell.
    """
    if not any(key in payload for key in _FOREIGN_KEYS):
        return False
    # Should Claude Code come to send such a key, its own variable will still name the session.
    own = CLAUDE.session_in(env)
    return own is None or own != payload.get("session_id")


def _kind(name: str | None, payload: Json) -> Kind | None:
    if name == "Notification":
        return _NOTIFICATIONS.get(text_at(payload, "notification_type"))
    if name == "SessionStart" and payload.get("source") == "compact":
        return "compact"
    return _KINDS.get(name)


def _reason(name: str | None, payload: Json) -> StateReason | None:
    match name:
        case "PermissionRequest":
            return _DIALOGS.get(text_at(payload, "tool_name"), "permission")
        case "Notification" if payload.get("notification_type") == "elicitation_dialog":
            return "question"
        case "Stop" if payload.get("background_tasks"):
            return "background"
        case "StopFailure" if not payload.get("agent_id"):  # A subagent's goes to its parent.
            return "error"
        case "SessionEnd":
            return _ENDINGS.get(text_at(payload, "reason"))
    return None


def _edited(payload: Json) -> tuple[str, ...]:
    if payload.get("tool_name") not in _EDIT_TOOLS or text_at(payload, "tool_response", "error"):
        return ()
    given = payload.get("tool_input")
    path = text_at(given, "file_path") or text_at(given, "notebook_path")
    return (path,) if path else ()


def _title(payload: Json, env: Environment, pid: int | None) -> str | None:
    """A generated title is only in the status file, which goes with its process."""
    if (title := text_at(payload, "session_title")) or pid is None:
        return title
    status = STATUS_FILES.read(STATUS_FILES.directory(env), pid)
    return status.title if status.session_id == payload.get("session_id") else None


def _description(payload: Json, agent_id: str) -> str | None:
    """Return what a subagent's parent called its task. The file appears just after its start."""
    if (transcript := text_at(payload, "transcript_path")) is None:
        return None
    folder = transcript.removesuffix(".jsonl")
    return text_at(read_record(f"{folder}/subagents/agent-{agent_id}.meta.json"), "description")


def reply(payload: Json, event: Event, outcome: Outcome) -> Json | None:
    if payload["hook_event_name"] == "PreToolUse":
        tool = own_tool(text_at(payload, "tool_name"), _TOOL_PREFIX)
        # With no permissionDecision beside it, the user's own rules still decide.
        arguments = with_caller(tool, payload.get("tool_input"), outcome)
        return hook_output(payload, outcome, updatedInput=arguments, additionalContext=outcome.text)
    return hook_output(payload, outcome, additionalContext=outcome.text)


def wiring(env: Environment, install: "Install") -> "Wiring":
    from identity.setup.entries import Hooks, Items, Server, StatusLine
    from identity.setup.wiring import SettingsFile, Wiring, skill

    folder = _folder(env)
    state = os.path.join(directory(env, "CLAUDE_CONFIG_DIR", ""), ".claude.json")
    server = Server(
        ("mcpServers", SERVER), {"type": "stdio", "command": install.server, "args": []}
    )
    call: Json = {"command": install.hook("claude")}
    if install.on_windows:  # Its shell may be Git Bash or PowerShell, and this form needs neither.
        call = {"command": install.cli, "args": ["hook", "claude"]}
    handler = {"type": "command", **call, "timeout": HOOK_SECONDS}
    hooks = Hooks(handler, _WIRED)
    approvals = Items(("permissions", "allow"), [_TOOL_PREFIX + tool for tool in PREAPPROVED])
    settings = SettingsFile(
        os.path.join(folder, "settings.json"),
        [hooks, StatusLine(("statusLine",), install), approvals],
        vetoes={**denied_server_veto(), ("disableAllHooks",): lambda value: value is True},
    )
    files = (SettingsFile(state, [server]), settings, skill(folder))
    return Wiring(
        "claude", "Claude Code", folder, files, program="claude", placeholders=[BRACED_VARIABLE]
    )


def _folder(env: Environment) -> str:
    return directory(env, "CLAUDE_CONFIG_DIR", ".claude")
