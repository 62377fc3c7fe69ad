"""OpenCode. Its events come through `plugins/opencode.js` or, from version 2, `opencode2.js`."""

import os
from typing import TYPE_CHECKING

from identity.harnesses.common import (
    directory,
    files_in_patch,
    own_tool,
    reading,
    records_at,
    session_of,
    shell_call,
    with_caller,
)
from identity.harnesses.dialogs import asking
from identity.model.agent import StateReason, Task
from identity.model.events import Event, Kind, Outcome
from identity.model.text import Json, text_at, without_empty
from identity.model.tools import NEEDS_APPROVAL, SERVER
from identity.sources.variables import Environment

if TYPE_CHECKING:
    from identity.setup.install import Install
    from identity.setup.wiring import Wiring


STATUS_FILES = None

_TOOL_PREFIX = f"{SERVER}_"

_KINDS: dict[str | None, Kind] = {
    "session.opened": "start",  # the plugin's own, since OpenCode does not announce a resume
    "session.compacted": "compact",
    "chat.message": "prompt",
    "tool.execute.before": "tool_call",
    "tool.execute.after": "tool_done",
    "shell.ended": "activity",  # the plugin's own, for a result that the model does not read
    "permission.asked": "blocked",
    "question.asked": "blocked",
    "permission.replied": "tool_done",
    "question.replied": "tool_done",
    "question.rejected": "tool_done",
    "session.idle": "turn_end",
    "session.updated": "activity",
    "session.deleted": "end",
    "session.closed": "end",  # the plugin's own
}
_WAITED_FOR = ("chat.message", "tool.execute.after")  # The plugin adds a notice to these.
_EDIT_TOOLS = ("write", "edit", "multiedit", "apply_patch", "patch")
_CANCELLED = "MessageAbortedError"
_PLACEHOLDERS = ("New session - ", "Child session - ")
# What a terminal's plugin can call in the daemon's, as OpenCode 2 declares it.
_FROM_TERMINAL = {
    "id": SERVER,
    "methods": {"left": {"input": {"type": "object"}, "output": {"type": "object"}}},
    "events": {},
}


def parse(payload: Json, env: Environment) -> Event | None:
    name = text_at(payload, "event")
    if (kind := _KINDS.get(name)) is None:
        return None
    parent_id = text_at(payload, "parent_id")
    return Event(
        # A subagent has one turn, and nothing else marks its end.
        kind="end" if parent_id and kind == "turn_end" else kind,
        session_id=session_of(payload),
        parent_id=parent_id,
        reason=_reason(name, payload),
        about=_about(name, payload),
        asking=asking(text_at(payload, "dialog", "tool"), payload.get("dialog"))
        if kind == "blocked"
        else None,
        tasks=tuple(
            Task(
                kind="shell" if task.get("kind") != "subagent" else "agent",
                id=text_at(task, "id") or "",
            )
            for task in records_at(payload, "tasks")
        ),
        is_cancelled=payload.get("error") == _CANCELLED,
        edited=_edited(payload) if name == "tool.execute.after" else (),
        shell=shell_call(
            payload.get("shell"),
            text_at(payload, "shell", "id"),
            has_ended=kind != "tool_call",
            directory=text_at(payload, "shell", "workdir"),
        ),
        cwd=text_at(payload, "cwd"),
        # At the top, `build` and `plan` are modes that the user flips between, not roles.
        role=text_at(payload, "agent") if parent_id else None,
        prompt=text_at(payload, "prompt"),
        title=_title(payload),
        reading=reading(text_at(payload, "model")),
        takes_context=True,  # The plugin keeps it for the system prompt of each later request.
        takes_notice=name in _WAITED_FOR,
        may_be_late=kind in ("tool_done", "activity") and name not in _WAITED_FOR,
        multitasks=True,
        harness_pid=pid if isinstance(pid := payload.get("pid"), int) else None,
    )


def _reason(name: str | None, payload: Json) -> StateReason | None:
    match name:
        case "permission.asked":
            return "permission"
        case "question.asked":
            return "plan" if payload.get("latest_tool") == "plan_exit" else "question"
        case "session.idle" if not payload.get("parent_id"):
            return None if payload.get("error") in (None, _CANCELLED) else "error"
        case "session.deleted":
            return "ended"
    return None


def _about(name: str | None, payload: Json) -> tuple[str, ...]:
    # Each dialog has an event for its answer, so a tool's end closes none.
    if name == "tool.execute.after":
        return ("no dialog",)
    return tuple(filter(None, [text_at(payload, "request")]))


def _edited(payload: Json) -> tuple[str, ...]:
    if path := text_at(payload, "file"):
        return (path,)
    return files_in_patch(text_at(payload, "patch") or "")


def _title(payload: Json) -> str | None:
    title = text_at(payload, "title") or ""
    if title.startswith(_PLACEHOLDERS):
        return None
    return title.removesuffix(f" (@{text_at(payload, 'agent')} subagent)") or None


def reply(payload: Json, event: Event, outcome: Outcome) -> Json | None:
    if outcome.refusal:
        return {"refusal": outcome.refusal}
    tool = own_tool(text_at(payload, "tool"), _TOOL_PREFIX)
    arguments = with_caller(tool, payload.get("args"), outcome)
    fields = {"context": outcome.context, "notice": outcome.notice, "args": arguments}
    return without_empty(fields) or None


def wiring(env: Environment, install: "Install") -> "Wiring":
    from identity.harnesses.opencode_permissions import AskUnlessDenied, denies
    from identity.harnesses.plugins import plugin, script
    from identity.setup.entries import MovableServer
    from identity.setup.wiring import OwnFile, SettingsFile, Wiring, skill

    folder = os.path.join(directory(env, "XDG_CONFIG_HOME", ".config"), "opencode")
    plain, commented = (os.path.join(folder, f"opencode.{end}") for end in ("json", "jsonc"))
    in_version_2 = ("mcp", "servers", SERVER)
    config = SettingsFile(
        commented if os.path.exists(commented) and not os.path.exists(plain) else plain,
        [
            MovableServer(
                ("mcp", SERVER), {"type": "local", "command": [install.server]}, in_version_2
            ),
            # OpenCode runs any tool unasked unless told otherwise.
            *(
                AskUnlessDenied(("permission", _TOOL_PREFIX + tool), "ask")
                for tool in NEEDS_APPROVAL
            ),
        ],
        vetoes={
            ("mcp", SERVER, "enabled"): lambda value: value is False,
            (*in_version_2, "disabled"): lambda value: value is True,
            ("permission",): lambda rules: denies(rules, f"{_TOOL_PREFIX}whoami"),
            ("permissions",): lambda rules: denies(rules, f"{_TOOL_PREFIX}whoami"),
        },
    )
    forwarder = plugin(
        "opencode",
        os.path.join(folder, "plugins"),
        install,
        "opencode2",
        SERVER=SERVER,
        FROM_TERMINAL=_FROM_TERMINAL,
        TOOL_PREFIX=_TOOL_PREFIX,
        EDIT_TOOLS=_EDIT_TOOLS,
    )
    # Version 1 loads no folder from there, and version 2 runs `tui.js` in each terminal.
    watcher = OwnFile(
        os.path.join(folder, "plugins", f"{SERVER}-terminal", "tui.js"),
        script("opencode2_terminal", SERVER=SERVER, FROM_TERMINAL=_FROM_TERMINAL),
    )
    files = (config, forwarder, watcher, skill(folder))
    return Wiring(
        "opencode",
        "OpenCode",
        folder,
        files,
        program="opencode",
        placeholders=[r"\{env:(?P<name>\w+)\}"],
    )
