"""Claude Code."""

import os
import re
from typing import TYPE_CHECKING

from identity.harnesses.claude_sessions import SessionFiles, config_folder, moment
from identity.harnesses.common import (
    BRACED_VARIABLE,
    HOOK_SECONDS,
    about_call,
    directory,
    hook_output,
    latest_records,
    own_tool,
    read_record,
    reading,
    records_at,
    scheduled_prompt,
    session_of,
    shell_call,
    with_caller,
)
from identity.harnesses.dialogs import asking_about_call
from identity.harnesses.programs import CLAUDE
from identity.model.agent import StateReason, Task, TaskKind
from identity.model.events import Event, Kind, Outcome, ShellCall
from identity.model.text import Json, text_at
from identity.model.tools import PREAPPROVED, SERVER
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
    "PostModelSwitch": "activity",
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
_AFTER_A_TOOL = ("PostToolUse", "PostToolUseFailure")
# Claude Code waits for these, and gives their reply to the agent that they are about.
_TAKING_NOTICE = ("UserPromptSubmit", "PreToolUse", *_AFTER_A_TOOL, "PostToolBatch")
_TAKING_CONTEXT = ("SessionStart", "SubagentStart", *_TAKING_NOTICE)

_EDIT_TOOLS = ("Edit", "MultiEdit", "NotebookEdit", "Write")
_SHELL_TOOLS = ("Bash", "PowerShell")
_DIALOGS: dict[str | None, StateReason] = {"AskUserQuestion": "question", "ExitPlanMode": "plan"}
_ENDINGS: dict[str | None, StateReason] = {
    "clear": "replaced",
    "resume": "replaced",
    "logout": "ended",
    "prompt_input_exit": "ended",
}

# Any other kind of task, such as a monitor, is counted with the shells.
_TASKS: dict[str | None, TaskKind] = {
    "subagent": "agent",
    "workflow": "agent",
    "teammate": "teammate",
}
_IN_THE_BACKGROUND = r"(?:running in background with|moved to the background \()\s?ID: (\w+)"

_WIRED: dict[str, Json] = {
    "SessionStart": {},
    "UserPromptSubmit": {},
    # Our tools are told who calls them. The others bring a subagent what its start hook could not.
    "PreToolUse": {"matcher": f"{_TOOL_PREFIX}.*|Bash|PowerShell|Read|Edit|Write"},
    "PermissionRequest": {},
    "PostToolUse": {"matcher": "|".join((*_EDIT_TOOLS, *_SHELL_TOOLS))},
    "PostToolUseFailure": {"matcher": "|".join(_SHELL_TOOLS)},
    "PostToolBatch": {},
    "PostModelSwitch": {},
    "PreCompact": {},  # in case the SessionStart that follows it is lost
    "SubagentStart": {},
    "SubagentStop": {},
    "Stop": {},
    "StopFailure": {},
    "SessionEnd": {},
}


STATUS_FILES = SessionFiles()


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
    subagent = _about_subagent(payload, agent_id) if agent_id else {}
    title, titled_at = (None, None) if agent_id else _title(payload, env, pid)
    tasks = _tasks(name, payload, env, pid)
    has_agents = any(task.kind in ("agent", "teammate") for task in tasks or ())
    return Event(
        kind=kind,
        session_id=session_of(payload),
        agent_id=agent_id,
        reason=_reason(name, payload),
        about=about_call(payload) if name != "PreToolUse" else (),
        asking=asking_about_call(payload) if kind == "blocked" else None,
        is_forced=name == "SessionEnd" and payload.get("reason") == "other",
        tasks=tasks,
        is_cancelled=name == "Notification" and kind == "turn_end",
        is_report=(text_at(payload, "prompt") or "").startswith("<task-notification>"),
        started_by=session_of(payload) if subagent.get("teamName") else None,
        edited=edited,
        shell=_shell_call(name, payload),
        turn_id=text_at(payload, "prompt_id"),
        cwd=text_at(payload, "new_cwd") or text_at(payload, "cwd"),
        launch_dir=path_in(env, "CLAUDE_PROJECT_DIR"),
        role=None if role == _DEFAULT_AGENT else role,
        prompt=text_at(payload, "prompt"),
        title=title or text_at(subagent, "description"),
        titled_at=titled_at,
        reading=reading(
            text_at(payload, "to_model") or text_at(payload, "model"),
            text_at(payload, "permission_mode"),
        ),
        is_resumed=payload.get("source") == "resume",
        is_fork=payload.get("source") == "fork",
        takes_context=name in _TAKING_CONTEXT,
        takes_notice=name in _TAKING_NOTICE,
        may_be_late=(kind == "tool_done" and not edited) or name in ("Notification", "StopFailure"),
        subagents_done=name == "Stop"
        and "background_tasks" in payload
        and not (agent_id or has_agents),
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
        case "StopFailure" if not payload.get("agent_id"):  # A subagent's goes to its parent.
            return "error"
        case "SessionEnd":
            ending = _ENDINGS.get(text_at(payload, "reason"))
            return ending or ("error" if _has_failed(payload) else None)
    return None


def _has_failed(payload: Json) -> bool:
    """Return whether the last message is an error. `claude -p` exits without saying so."""
    records = latest_records(text_at(payload, "transcript_path"))
    last = next((each for each in records if each.get("type") in ("user", "assistant")), {})
    return last.get("isApiErrorMessage") is True


def _edited(payload: Json) -> tuple[str, ...]:
    if payload.get("tool_name") not in _EDIT_TOOLS or text_at(payload, "tool_response", "error"):
        return ()
    given = payload.get("tool_input")
    path = text_at(given, "file_path") or text_at(given, "notebook_path")
    return (path,) if path else ()


def _shell_call(name: str | None, payload: Json) -> ShellCall | None:
    if payload.get("tool_name") not in _SHELL_TOOLS or name not in ("PreToolUse", *_AFTER_A_TOOL):
        return None
    return shell_call(
        payload.get("tool_input"),
        text_at(payload, "tool_use_id"),
        has_ended=name != "PreToolUse",
        milliseconds=payload.get("duration_ms"),
    )


def _tasks(
    name: str | None, payload: Json, env: Environment, pid: int | None
) -> tuple[Task, ...] | None:
    match name:
        case "UserPromptSubmit":
            return (scheduled_prompt(text_at(payload, "prompt")),)
        case "PostToolBatch" if not payload.get("agent_id"):
            shells = (c for c in records_at(payload, "tool_calls") if c.get("tool_name") == "Bash")
            results = "\n".join((text_at(each, "tool_response") or "")[:300] for each in shells)
            ids = re.findall(_IN_THE_BACKGROUND, results) if "background" in results else []
            return tuple(Task(kind="shell", id=each) for each in ids)
        case "Stop" if not payload.get("agent_id"):
            return _running_on(payload, env, pid)
        case "StopFailure" | "Notification":
            return None
    return ()


def _running_on(payload: Json, env: Environment, pid: int | None) -> tuple[Task, ...]:
    tasks = [
        Task(kind=_TASKS.get(text_at(each, "type"), "shell"), id=text_at(each, "id") or "")
        for each in records_at(payload, "background_tasks")
    ]
    if pid and any(task.kind == "teammate" for task in tasks):  # Idle ones are listed too.
        at_work = STATUS_FILES.teammates_at_work(STATUS_FILES.directory(env), pid)
        tasks += [Task(kind="agent")] * (at_work or 0)
    schedules = (
        scheduled_prompt(text_at(each, "prompt"), moment(each.get("next_fire_at")))
        for each in records_at(payload, "session_crons")
    )
    return (*tasks, *schedules)


def _title(payload: Json, env: Environment, pid: int | None) -> tuple[str | None, int | None]:
    """Return the conversation's title, and when it got that if it may be an earlier one's.

    A generated title is only in the status file, which goes with its process.
    """
    if payload.get("source") == "clear":
        return None, None
    if (title := text_at(payload, "session_title")) or pid is None:
        return title, None
    status = STATUS_FILES.read(STATUS_FILES.directory(env), pid)
    is_own = status.session_id == payload.get("session_id")
    return (status.title, status.titled_at) if is_own else (None, None)


def _about_subagent(payload: Json, agent_id: str) -> Json:
    """Return what Claude Code notes about a subagent. The file appears just after its start."""
    folder = (text_at(payload, "transcript_path") or "").removesuffix(".jsonl")
    return read_record(f"{folder}/subagents/agent-{agent_id}.meta.json") if folder else {}


def reply(payload: Json, event: Event, outcome: Outcome) -> Json | None:
    if payload["hook_event_name"] == "PreToolUse":
        tool = own_tool(text_at(payload, "tool_name"), _TOOL_PREFIX)
        # With no permissionDecision beside it, the user's own rules still decide.
        arguments = with_caller(tool, payload.get("tool_input"), outcome)
        return hook_output(payload, outcome, updatedInput=arguments, additionalContext=outcome.text)
    return hook_output(payload, outcome, additionalContext=outcome.text)


def wiring(env: Environment, install: "Install") -> "Wiring":
    from identity.harnesses.policies import claude_vetoes
    from identity.setup.entries import Hooks, Items, Server, StatusLine
    from identity.setup.wiring import SettingsFile, Wiring, skill

    folder = config_folder(env)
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
    )
    files = (SettingsFile(state, [server]), settings, skill(folder))
    return Wiring(
        "claude",
        "Claude Code",
        folder,
        files,
        program="claude",
        find_vetoes=lambda place: claude_vetoes(settings.path, install.server, place),
        placeholders=[BRACED_VARIABLE],
    )
