"""Codex. Its tool calls name their own thread, so no hook needs to rewrite them."""

import os
import re
import sqlite3
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from identity.harnesses.common import (
    HOOK_SECONDS,
    about_call,
    directory,
    files_in_patch,
    hook_output,
    reading,
    session_of,
    shell_call,
)
from identity.harnesses.dialogs import asking_about_call
from identity.model.agent import StateReason
from identity.model.events import Event, Kind, Outcome
from identity.model.text import Json, one_line, text_at
from identity.model.tools import NEEDS_APPROVAL, PREAPPROVED, SERVER
from identity.sources import variables
from identity.sources.files import MEBIBYTE, read_start
from identity.sources.variables import Environment

if TYPE_CHECKING:
    from identity.setup.install import Install
    from identity.setup.wiring import Wiring

_KINDS: dict[str | None, Kind] = {
    "SessionStart": "start",
    "SubagentStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "tool_call",
    "PermissionRequest": "blocked",
    "PostToolUse": "tool_done",
    "Stop": "turn_end",
    "Interrupt": "turn_end",
    "SubagentStop": "end",
    "SessionEnd": "end",
}
_EDIT_TOOL = "apply_patch"
_SHELL_TOOL = "Bash"
_QUESTION_TOOL = "request_user_input"

# Codex does not say whether it will try a failed request again. By default it tries six times,
# except when the request was invalid or a rate or usage limit has been reached.
_LAST_ATTEMPT = 6
_NEVER_RETRIED = ("invalid_request_error", "exceeded retry limit", "hit your usage limit")

_AT_EXIT = {"timeout": 3}  # the most that Codex allows while it is stopping
_WIRED: dict[str, Json] = {
    "SessionStart": {},
    "UserPromptSubmit": {},
    "PreToolUse": {"matcher": f"{_QUESTION_TOOL}|{_SHELL_TOOL}"},
    "PermissionRequest": {},
    "PostToolUse": {},
    "PreModelRequest": {},  # the only sign that a call was denied, or that a Stop was sent back
    "PostModelRequest": {},  # A turn that fails has no Stop, and `codex exec` then exits at once.
    "SubagentStart": {},
    "SubagentStop": {},
    "Stop": {},
    "Interrupt": _AT_EXIT,
    "SessionEnd": _AT_EXIT,
}


_DATABASE = "state_5.sqlite"
_QUERY = "SELECT name, substr(first_user_message, 1, 1000) FROM threads WHERE id = ?"
_URI_ESCAPES = str.maketrans({"%": "%25", "?": "%3f", "#": "%23"})

STATUS_FILES = None


def parse(payload: Json, env: Environment) -> Event | None:
    name = text_at(payload, "hook_event_name")
    thread = text_at(payload, "agent_id")  # `session_id` stays the root's inside a subagent
    kind, reason = _kind_and_reason(name, payload)
    if kind is None or (name in ("SubagentStart", "SubagentStop") and not thread):
        return None
    edited = _edited(payload) if name == "PostToolUse" else ()
    has_time = name in ("Stop", "PermissionRequest")  # Reading a title would hold up the others.
    is_shell = payload.get("tool_name") == _SHELL_TOOL and name in ("PreToolUse", "PostToolUse")
    shell = shell_call(
        payload.get("tool_input")
        if is_shell and not payload.get("tool_target_is_remote")
        else None,
        text_at(payload, "tool_use_id"),
        has_ended=name == "PostToolUse",
        directory=text_at(payload, "cwd"),
    )
    is_fork = payload.get("source") == "fork"
    return Event(
        kind=kind,
        session_id=thread or session_of(payload),
        parent_id=session_of(payload) if thread else None,
        reason=reason,
        about=about_call(payload),
        asking=asking_about_call(payload) if kind == "blocked" else None,
        tasks=None if kind == "turn_end" else (),
        is_cancelled=name == "Interrupt",
        edited=edited,
        shell=shell,
        turn_id=text_at(payload, "turn_id"),
        # For a command, and after `cd d && apply_patch`, `cwd` is the call's and not the agent's.
        cwd=text_at(payload, "workspace_cwd") or (None if is_shell else text_at(payload, "cwd")),
        role=text_at(payload, "agent_type"),
        prompt=text_at(payload, "prompt"),
        title=_title(payload, env) if has_time and not thread else None,
        takes_context=kind in ("start", "compact", "prompt") or name == "PostToolUse",
        takes_notice=kind == "prompt" or name == "PostToolUse",
        may_be_late=name == "PostToolUse" and not edited,
        reading=reading(text_at(payload, "model"), text_at(payload, "permission_mode")),
        is_resumed=payload.get("source") == "resume",
        is_fork=is_fork,
        forked_from=_forked_from(payload) if is_fork else None,
    )


def _kind_and_reason(name: str | None, payload: Json) -> tuple[Kind | None, StateReason | None]:
    match name:
        case "SessionStart" | "SubagentStart" if payload.get("source") == "compact":
            return "compact", None
        case "PreToolUse" if payload.get("tool_name") == _QUESTION_TOOL:
            return "blocked", "question"
        case "PreToolUse" if payload.get("tool_name") == _SHELL_TOOL:
            return "tool_call", None
        case "PermissionRequest":
            return "blocked", "permission"
        case "PreModelRequest" if payload.get("kind") == "sampling":
            return "tool_done", None
        case "PostModelRequest" if _has_failed_for_good(payload):
            # A subagent's failure goes to its parent, not to the user.
            return ("end", None) if text_at(payload, "agent_id") else ("turn_end", "error")
    return _KINDS.get(name), None


def _has_failed_for_good(request: Json) -> bool:
    if request.get("status") != "failed" or request.get("kind") != "sampling":
        return False
    error = text_at(request, "error") or ""
    is_last = request.get("attempt_number") == _LAST_ATTEMPT
    return is_last or any(words in error for words in _NEVER_RETRIED)


def _edited(payload: Json) -> tuple[str, ...]:
    if payload.get("tool_name") != _EDIT_TOOL or payload.get("tool_target_is_remote"):
        return ()
    result = text_at(payload, "tool_response") or ""
    if result.startswith("Exit code: ") and not result.startswith("Exit code: 0"):
        return ()
    paths = files_in_patch(text_at(payload, "tool_input", "command") or "")
    return tuple(os.path.join(text_at(payload, "cwd") or "", path) for path in paths)


def reply(payload: Json, event: Event, outcome: Outcome) -> Json | None:
    return hook_output(payload, outcome, additionalContext=outcome.text)


def wiring(env: Environment, install: "Install") -> "Wiring":
    from identity.harnesses.codex_hook_files import with_hooks
    from identity.harnesses.policies import codex_vetoes
    from identity.setup.entries import Default, Hooks, Items, Server
    from identity.setup.wiring import SettingsFile, Wiring, skill

    folder = directory(env, "CODEX_HOME", ".codex")
    table = ("mcp_servers", SERVER)
    approvals = dict.fromkeys(PREAPPROVED, "approve") | dict.fromkeys(NEEDS_APPROVAL, "prompt")
    config = SettingsFile(
        os.path.join(folder, "config.toml"),
        [
            # Never `required = true`: a broken server would then keep Codex from starting.
            Server(table, {"command": install.server, "args": []}),
            # Hooks get every variable, but a server only these. Without them, the two could use
            # different registries.
            Items((*table, "env_vars"), variables.ALL),
            *(
                Default((*table, "tools", tool, "approval_mode"), mode)
                for tool, mode in approvals.items()
            ),
        ],
    )
    command = install.hook("codex", powershell=install.on_windows)
    handler = {"type": "command", "command": command, "timeout": HOOK_SECONDS}
    entry = Hooks(handler, _WIRED)
    files, former = with_hooks(config, entry)
    return Wiring(
        "codex",
        "Codex",
        folder,
        (*files, skill(folder)),
        former=former,
        program="codex",
        find_vetoes=lambda place: codex_vetoes(config.path, place),
        next_step="Start it and trust the hooks when it asks, or under /hooks. Until then it skips "
        "them: the tools work, but agents are not told their names.",
    )


def has_own_hooks(env: Environment) -> bool:
    folder = directory(env, "CODEX_HOME", ".codex")
    files = (os.path.join(folder, name) for name in ("hooks.json", "config.toml"))
    return any(b" hook codex" in read_start(each, MEBIBYTE) for each in files)


def _forked_from(payload: Json) -> str | None:
    """Return the thread that a fork is a copy of. The first line of its log says."""
    start = read_start(text_at(payload, "transcript_path") or "").decode(errors="replace")
    found = re.search(r'"forked_from_id":\s*"([\w-]+)"', start)
    return found[1] if found else None


def _title(payload: Json, env: Environment) -> str | None:
    """Return a thread's name, which Codex keeps in its own database and gives to no hook."""
    database = os.path.join(directory(env, "CODEX_HOME", ".codex"), _DATABASE)
    match _read_thread(database, session_of(payload)):
        case (str(name), str(prompt)):
            # If no model comes up with a title, Codex takes the start of the first prompt.
            is_copy = one_line(prompt).startswith(one_line(name).removesuffix("…"))
            return None if is_copy else name
    return None


def _read_thread(path: str, thread: str) -> object:
    uri = f"file:{path.translate(_URI_ESCAPES)}?mode=ro"
    with (
        suppress(sqlite3.Error, ValueError),
        closing(sqlite3.connect(uri, uri=True, timeout=0)) as database,
    ):
        return database.execute(_QUERY, (thread,)).fetchone()
    return None
