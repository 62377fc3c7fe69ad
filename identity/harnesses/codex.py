"""Codex. Its tool calls name their own thread, so no hook needs to rewrite them."""

from __future__ import annotations

import os
import sys

from identity.harnesses import SERVER
from identity.harnesses.common import (
    HOOK_SECONDS,
    UNPROMPTED_TOOLS,
    directory,
    hook_output,
    session_of,
)
from identity.model.events import Event, Kind, Outcome
from identity.model.text import Json, text_at
from identity.settings import Environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from identity.setup.install import Install
    from identity.setup.wiring import Wiring

_KINDS: dict[str | None, Kind] = {
    "SessionStart": "start",
    "SubagentStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "activity",
    "PermissionRequest": "blocked",
    "PostToolUse": "tool_done",
    "Stop": "turn_end",
    "Interrupt": "turn_end",
    "SubagentStop": "end",
    "SessionEnd": "end",
}
_AT_EXIT = {"timeout": 3}  # the most that Codex allows while it is stopping
_WIRED: dict[str, Json] = {
    "SessionStart": {},
    "UserPromptSubmit": {},
    "PermissionRequest": {},
    "PostToolUse": {"async": True},
    "SubagentStart": {},
    "SubagentStop": {},
    "Stop": {},
    "Interrupt": _AT_EXIT,
    "SessionEnd": _AT_EXIT,
}

# Codex gives hooks and the shell every variable, but a server only those it is told to. Without
# these the server could use another registry than the hooks.
_FORWARDED = """
    AGENT_ID_HOME AGENT_ID_SESSION_ID AGENT_ID_ROLE AGENT_ID_DATABASE_URL AGENT_ID_SELF_EDIT
    AGENT_ID_AUTO_SUMMARY AGENT_REALM XDG_DATA_HOME XDG_CONFIG_HOME XDG_CACHE_HOME
    AGENT_COMPOSE_SESSION_BUNDLE AGENT_COMPOSE_SESSION_LAYOUT AOS_NATIVE_SESSION
    HERDR_ENV HERDR_SOCKET_PATH HERDR_BIN_PATH
    PGHOST PGHOSTADDR PGPORT PGDATABASE PGUSER PGPASSWORD PGPASSFILE PGSERVICE PGSERVICEFILE
    PGOPTIONS PGSSLMODE PGSSLCERT PGSSLKEY PGSSLROOTCERT PGCHANNELBINDING PGCONNECT_TIMEOUT
"""


def parse(payload: Json, env: Environment) -> Event | None:
    name = text_at(payload, "hook_event_name")
    thread = text_at(payload, "agent_id")  # `session_id` stays the root's inside a subagent
    kind = _KINDS.get(name)
    if kind is None or (name in ("SubagentStart", "SubagentStop") and not thread):
        return None
    return Event(
        kind="compact" if kind == "start" and payload.get("source") == "compact" else kind,
        session_id=thread or session_of(payload),
        parent_id=session_of(payload) if thread else None,
        cwd=text_at(payload, "cwd"),
        role=text_at(payload, "agent_type"),
        prompt=text_at(payload, "prompt"),
        takes_context=kind in ("start", "prompt"),
    )


def reply(payload: Json, event: Event, outcome: Outcome) -> Json | None:
    return hook_output(payload, additionalContext=outcome.context)


def wiring(env: Environment, install: Install) -> Wiring:
    from identity.setup.entries import Default, Hooks, Items, Server
    from identity.setup.wiring import SettingsFile, Wiring, skill

    folder = directory(env, "CODEX_HOME", ".codex")
    table = ("mcp_servers", SERVER)
    approvals = dict.fromkeys(UNPROMPTED_TOOLS, "approve") | {"configure": "prompt"}
    config = SettingsFile(
        os.path.join(folder, "config.toml"),
        [
            # Never `required = true`: a broken server would then keep Codex from starting.
            Server(table, {"command": install.server, "args": []}),
            Items((*table, "env_vars"), _FORWARDED.split()),
            *(
                Default((*table, "tools", tool, "approval_mode"), mode)
                for tool, mode in approvals.items()
            ),
        ],
        vetoes={(*table, "enabled"): lambda value: value is False},
    )
    command = install.hook("codex", powershell=sys.platform == "win32")
    handler = {"type": "command", "command": command, "timeout": HOOK_SECONDS}
    hooks = SettingsFile(os.path.join(folder, "hooks.json"), [Hooks(handler, _WIRED)])
    return Wiring(
        "codex",
        "Codex",
        folder,
        (config, hooks, skill(folder)),
        program="codex",
        next_step="Start it and trust the hooks when it asks, or under /hooks. Until then it skips "
        "them: the tools work, but agents are not told their names.",
    )
