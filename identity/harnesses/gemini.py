"""Gemini CLI. Nothing tells its subagents apart, so they act as their parent."""

import os
from typing import TYPE_CHECKING

from identity.harnesses.common import (
    BARE_VARIABLE,
    BRACED_VARIABLE,
    HOOK_SECONDS,
    directory,
    hook_output,
    latest_records,
    own_tool,
    reading,
    session_of,
    shell_call,
    with_caller,
)
from identity.harnesses.dialogs import asking, asking_about_call
from identity.model.agent import StateReason
from identity.model.events import Asking, Event, Kind, Outcome
from identity.model.text import Json, text_at
from identity.model.tools import PREAPPROVED, SERVER
from identity.sources.variables import Environment, path_in

if TYPE_CHECKING:
    from identity.setup.install import Install
    from identity.setup.wiring import Wiring

STATUS_FILES = None

_TOOL_PREFIX = f"mcp_{SERVER}_"

_KINDS: dict[str | None, Kind] = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "BeforeTool": "tool_call",
    "AfterTool": "tool_done",
    "AfterAgent": "turn_end",
    "SessionEnd": "end",
}
_EDIT_TOOLS = ("write_file", "replace")
_SHELL_TOOL = "run_shell_command"
_QUESTION_TOOL = "ask_user"  # Only its call has the question, and not its notification.
_DIALOGS: dict[str | None, StateReason] = {"ask_user": "question", "exit_plan_mode": "plan"}

_WIRED: dict[str, Json] = {
    "SessionStart": {},
    "BeforeAgent": {},
    "BeforeTool": {"matcher": f"^{_TOOL_PREFIX}|^({_SHELL_TOOL}|{_QUESTION_TOOL})$"},
    "Notification": {},
    "AfterTool": {},
    # The automatic one fires before every request, whether or not anything is compressed.
    "PreCompress": {"matcher": "manual"},
    "AfterAgent": {},
    "SessionEnd": {},
}


def parse(payload: Json, env: Environment) -> Event | None:
    if (kind := _kind(payload)) is None:
        return None
    edited = _edited(payload) if kind == "tool_done" else ()
    is_topic = kind == "tool_done" and payload.get("tool_name") == "update_topic"
    return Event(
        kind=kind,
        session_id=session_of(payload),
        reason=_reason(kind, payload),
        about=(f"dialog-{payload.get('timestamp')}",) if "notification_type" in payload else (),
        asking=_asking(payload) if kind == "blocked" else None,
        edited=edited,
        shell=shell_call(
            payload.get("tool_input") if payload.get("tool_name") == _SHELL_TOOL else None,
            None,
            has_ended=kind == "tool_done",
            directory=text_at(payload, "tool_input", "dir_path"),
        ),
        cwd=text_at(payload, "cwd"),
        launch_dir=path_in(env, "GEMINI_PROJECT_DIR"),
        prompt=_own_words(payload) if kind == "prompt" else None,
        title=text_at(payload, "tool_input", "title") if is_topic else None,
        is_resumed=payload.get("source") == "resume",
        # After /clear, a start hook's context is dropped.
        takes_context=kind in ("prompt", "tool_done"),
        takes_notice=kind in ("prompt", "tool_done"),
        may_be_a_subagents=kind == "tool_done",
        ends_a_subagent=kind == "tool_done" and payload.get("tool_name") == "invoke_agent",
        reading=reading(_model(payload) if kind in ("tool_call", "turn_end") else None),
    )


def _kind(payload: Json) -> Kind | None:
    name = text_at(payload, "hook_event_name")
    if name == "Notification" and payload.get("notification_type") == "ToolPermission":
        return "blocked"
    if name == "BeforeTool" and payload.get("tool_name") == _QUESTION_TOOL:
        return "blocked"
    if name == "PreCompress" and payload.get("trigger") == "manual":
        return "compact"
    return _KINDS.get(name)


def _reason(kind: Kind, payload: Json) -> StateReason | None:
    if kind == "blocked":
        dialog = text_at(payload, "details", "type") or text_at(payload, "tool_name")
        return _DIALOGS.get(dialog, "permission")
    if kind == "turn_end":
        return "error" if _has_failed(payload) else None
    return "replaced" if kind == "end" and payload.get("reason") == "clear" else None


def _asking(payload: Json) -> Asking | None:
    if (details := payload.get("details")) is None:
        return asking_about_call(payload)
    kind = text_at(details, "type")
    return None if kind in _DIALOGS else asking(text_at(details, "toolName") or kind, details)


def _has_failed(payload: Json) -> bool:
    """The hook is the same after a failure. Only the transcript tells."""
    types = (each.get("type") for each in latest_records(text_at(payload, "transcript_path")))
    return next((each for each in types if each in ("user", "gemini", "error")), None) == "error"


def _model(payload: Json) -> str | None:
    replies = latest_records(text_at(payload, "transcript_path"), b'"model"')
    return next(filter(None, (text_at(each, "model") for each in replies)), None)


def _edited(payload: Json) -> tuple[str, ...]:
    """Only an edit that succeeded is displayed with its file's path."""
    path = text_at(payload, "tool_response", "returnDisplay", "filePath")
    return (path,) if path and payload.get("tool_name") in _EDIT_TOOLS else ()


def _own_words(payload: Json) -> str | None:
    """Return the prompt without what other hooks have put before it."""
    return (text_at(payload, "prompt") or "").rpartition("</hook_context>")[2].strip() or None


def reply(payload: Json, event: Event, outcome: Outcome) -> Json | None:
    if outcome.refusal:
        return {"decision": "deny", "reason": outcome.refusal}
    if payload["hook_event_name"] == "BeforeTool":
        tool = own_tool(text_at(payload, "tool_name"), _TOOL_PREFIX)
        arguments = with_caller(tool, payload.get("tool_input"), outcome)
        return hook_output(payload, outcome, tool_input=arguments)
    return hook_output(payload, outcome, additionalContext=outcome.text)


def wiring(env: Environment, install: "Install") -> "Wiring":
    from identity.harnesses.policies import gemini_vetoes
    from identity.setup.entries import Hooks, Server
    from identity.setup.wiring import MARK, OwnFile, SettingsFile, Wiring, skill

    folder = os.path.join(directory(env, "GEMINI_CLI_HOME", ""), ".gemini")
    handler = {
        "type": "command",
        "name": SERVER,
        "command": install.hook("gemini", powershell=install.on_windows),
        "timeout": HOOK_SECONDS * 1000,
    }
    server = Server(("mcpServers", SERVER), {"command": install.server, "args": []})
    settings = SettingsFile(os.path.join(folder, "settings.json"), [server, Hooks(handler, _WIRED)])
    # A rule for each tool, since the server's `"trust": true` would cover `configure` too.
    rules = "".join(
        f'\n[[rule]]\nmcpName = "{SERVER}"\ntoolName = "{tool}"\ndecision = "allow"\npriority = 1\n'
        for tool in PREAPPROVED
    )
    policy = OwnFile(os.path.join(folder, "policies", f"{SERVER}.toml"), f"# {MARK}\n{rules}")
    return Wiring(
        "gemini",
        "Gemini CLI",
        folder,
        (settings, policy, skill(folder)),
        program="gemini",
        find_vetoes=lambda place: gemini_vetoes(settings.path, place),
        placeholders=[BRACED_VARIABLE, BARE_VARIABLE],
    )
