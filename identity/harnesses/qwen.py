"""Qwen Code."""

import os
from typing import TYPE_CHECKING

from identity.harnesses.common import (
    BARE_VARIABLE,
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
    registers_a_worker,
    scheduled_prompt,
    session_of,
    shell_call,
)
from identity.harnesses.dialogs import asking_about_call
from identity.harnesses.protocol import call_key
from identity.model.agent import StateReason, Task
from identity.model.events import Event, Kind, Outcome, PublishedState
from identity.model.text import Json, text_at
from identity.model.tools import PREAPPROVED, SERVER
from identity.sources.variables import Environment, home, path_in, variable

if TYPE_CHECKING:
    from identity.setup.install import Install
    from identity.setup.wiring import Wiring

_TOOL_PREFIX = f"mcp__{SERVER}__"

_KINDS: dict[str | None, Kind] = {
    "SessionStart": "start",
    "SubagentStart": "start",
    "UserPromptSubmit": "prompt",
    "PermissionRequest": "blocked",
    "PreToolUse": "tool_done",  # It comes after the dialog has been answered.
    "PostToolUse": "tool_done",
    "PostToolUseFailure": "tool_done",
    "PostToolBatch": "tool_done",
    "Stop": "turn_end",
    "StopFailure": "turn_end",
    "SubagentStop": "end",
    "SessionEnd": "end",
}
# A start's context would go into the system prompt, where later instructions cannot replace it.
_TAKING_CONTEXT = ("UserPromptSubmit", "PostToolUse", "PostToolBatch")
_WITH_OWN_TURN_ID = ("UserPromptSubmit", "Stop", "StopFailure")  # Others may have the next one's.
_EDIT_TOOLS = ("edit", "write_file", "notebook_edit")
_SHELL_TOOL = "run_shell_command"
_DIALOGS: dict[str | None, StateReason] = {
    "ask_user_question": "question",
    "exit_plan_mode": "plan",
}
_ENDINGS: dict[str | None, StateReason] = {"clear": "replaced", "prompt_input_exit": "ended"}
_ALWAYS_VISIBLE = ("whoami", "annotate", "discover")  # The others are behind a tool search.

_WIRED: dict[str, Json] = {
    "SessionStart": {},
    "UserPromptSubmit": {},
    "PermissionRequest": {},
    # Our tools, and those that may run for long once they are approved.
    "PreToolUse": {"matcher": f"^(mcp__.*|{_SHELL_TOOL}|agent)$"},
    "PostToolUse": {"matcher": f"^({'|'.join(_EDIT_TOOLS)}|{_SHELL_TOOL})$"},
    "PostToolUseFailure": {"matcher": f"^{_SHELL_TOOL}$"},
    "PostToolBatch": {},
    "SubagentStart": {},
    "SubagentStop": {},
    "Stop": {},
    "StopFailure": {},
    "Notification": {"matcher": "idle_prompt"},  # the only sign that the user cancelled a turn
    "SessionEnd": {},
}


class _SessionFiles:
    """Qwen Code keeps `sessions/<pid>.json` for each of its processes. They hold no state."""

    def directory(self, env: Environment) -> str:
        return os.path.join(_folder(env), "sessions")

    def read(self, directory: str, pid: int, session_id: str | None = None) -> PublishedState:
        record = read_record(f"{directory}/{pid}.json")
        address = text_at(record, "name") if record.get("ipcPath") else None
        return PublishedState(session_id=text_at(record, "sessionId"), address=address)

    def teammates_at_work(self, directory: str, pid: int) -> int | None:
        return None

    def predecessor(self, directory: str, session_id: str) -> str | None:
        return None


STATUS_FILES = _SessionFiles()


def parse(payload: Json, env: Environment) -> Event | None:
    name, agent_id = text_at(payload, "hook_event_name"), text_at(payload, "agent_id")
    kind = _kind(name, payload)
    if kind is None or (name in ("SubagentStart", "SubagentStop") and not agent_id):
        return None
    is_shell = payload.get("tool_name") == _SHELL_TOOL and kind == "tool_done"
    share = payload.get("context_usage")
    return Event(
        kind=kind,
        session_id=session_of(payload),
        agent_id=agent_id,
        reason=_reason(name, payload),
        about=about_call(payload),
        asking=asking_about_call(payload) if kind == "blocked" else None,
        tasks=_tasks(name, payload),
        is_cancelled=name == "Notification",
        edited=_edited(payload) if name == "PostToolUse" else (),
        shell=shell_call(
            payload.get("tool_input") if is_shell else None,
            text_at(payload, "tool_use_id"),
            has_ended=name != "PreToolUse",
            directory=text_at(payload, "tool_input", "directory"),
        ),
        turn_id=text_at(payload, "prompt_id") if name in _WITH_OWN_TURN_ID else None,
        cwd=text_at(payload, "cwd"),
        launch_dir=path_in(env, "QWEN_PROJECT_DIR"),
        role=text_at(payload, "agent_type"),
        prompt=text_at(payload, "submitted_prompt"),
        title=_title(kind, payload, agent_id),
        call=_own_call(payload) if name == "PreToolUse" else None,
        reading=reading(
            None if agent_id else text_at(payload, "model") or variable(env, "QWEN_CODE_MODEL"),
            text_at(payload, "permission_mode"),
            share * 100 if isinstance(share, int | float) and not agent_id else None,
        ),
        is_resumed=payload.get("source") == "resume",
        is_fork=payload.get("source") == "branch",
        takes_context=name in _TAKING_CONTEXT,
        takes_notice=name in _TAKING_CONTEXT,
        may_be_late=name in ("Notification", "StopFailure"),
    )


def _kind(name: str | None, payload: Json) -> Kind | None:
    match name:
        case "SessionStart" if payload.get("source") == "compact":
            return "compact"
        case "UserPromptSubmit" if not (payload.get("prompt") or "submitted_prompt" in payload):
            return None  # It also follows each batch of tools.
        case "Notification" if payload.get("notification_type") == "idle_prompt":
            return "turn_end"
    return _KINDS.get(name)


def _reason(name: str | None, payload: Json) -> StateReason | None:
    match name:
        case "PermissionRequest":
            return _DIALOGS.get(text_at(payload, "tool_name"), "permission")
        case "StopFailure" if not payload.get("agent_id"):
            return "error"
        case "SessionEnd":
            return _ENDINGS.get(text_at(payload, "reason"))
    return None


def _tasks(name: str | None, payload: Json) -> tuple[Task, ...] | None:
    if name == "UserPromptSubmit":
        return (scheduled_prompt(text_at(payload, "prompt")),)
    if name != "Stop":
        return None
    agents = (t for t in records_at(payload, "background_tasks") if t.get("status") == "running")
    return (
        *(Task(kind="agent", id=text_at(each, "id") or "") for each in agents),
        *(scheduled_prompt(text_at(each, "prompt")) for each in records_at(payload, "crons")),
    )


def _edited(payload: Json) -> tuple[str, ...]:
    given = payload.get("tool_input")
    path = text_at(given, "file_path") or text_at(given, "notebook_path")
    return (path,) if path and payload.get("tool_name") in _EDIT_TOOLS else ()


def _own_call(payload: Json) -> str | None:
    tool, given = own_tool(text_at(payload, "tool_name"), _TOOL_PREFIX), payload.get("tool_input")
    return None if tool is None or registers_a_worker(tool, given) else call_key(tool, given)


def _title(kind: Kind, payload: Json, agent_id: str | None) -> str | None:
    transcript = text_at(payload, "transcript_path")
    if transcript and agent_id:
        project = os.path.dirname(os.path.dirname(transcript))
        file = f"{project}/subagents/{session_of(payload)}/agent-{agent_id}.meta.json"
        return text_at(read_record(file), "description")
    if kind not in ("start", "turn_end"):
        return None
    named = latest_records(transcript, b'"custom_title"')
    titles = (text_at(each, "systemPayload", "customTitle") for each in named)
    return next(filter(None, titles), None)


def reply(payload: Json, event: Event, outcome: Outcome) -> Json | None:
    return hook_output(payload, outcome, additionalContext=outcome.text)


def wiring(env: Environment, install: "Install") -> "Wiring":
    from identity.harnesses.policies import qwen_vetoes
    from identity.setup.entries import Hooks, Items, Server
    from identity.setup.wiring import SettingsFile, Wiring, skill

    folder = _folder(env)
    command = install.hook("qwen", powershell=install.on_windows)
    handler = {"type": "command", "name": SERVER, "command": command, "timeout": HOOK_SECONDS}
    settings = SettingsFile(
        os.path.join(folder, "settings.json"),
        [
            Server(("mcpServers", SERVER), {"command": install.server, "args": []}),
            Hooks(handler | ({"shell": "powershell"} if install.on_windows else {}), _WIRED),
            Items(("permissions", "allow"), [_TOOL_PREFIX + tool for tool in PREAPPROVED]),
            Items(("tools", "visible"), [_TOOL_PREFIX + tool for tool in _ALWAYS_VISIBLE]),
        ],
    )
    return Wiring(
        "qwen",
        "Qwen Code",
        folder,
        (settings, skill(folder)),
        program="qwen",
        find_vetoes=lambda place: qwen_vetoes(settings.path, place),
        placeholders=[BRACED_VARIABLE, BARE_VARIABLE],
    )


def _folder(env: Environment) -> str:
    chosen = variable(env, "QWEN_HOME") or ""
    if chosen.startswith("~/"):  # Qwen Code expands this itself.
        return os.path.join(home(env), chosen[2:])
    return directory(env, "QWEN_HOME", ".qwen")
