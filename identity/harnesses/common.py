"""What the harnesses have in common."""

from __future__ import annotations

import os

from identity.model.errors import Refused
from identity.model.events import Outcome
from identity.model.text import Json, text_at
from identity.settings import Environment, home, variable

UNPROMPTED_TOOLS = ("whoami", "register", "annotate", "discover", "lookup", "prime")
"""All but `configure`: what an agent saves for its future self, the user should see first."""

TOOLS = (*UNPROMPTED_TOOLS, "configure")

HOOK_SECONDS = 10
"""A hook gives up by itself long before this; the limit is for a machine that has stalled."""


def directory(env: Environment, name: str, default: str) -> str:
    """The folder that a variable names, else its default under the home folder."""
    return os.path.abspath(variable(env, name) or os.path.join(home(env), default))


def session_of(payload: Json) -> str:
    if session_id := text_at(payload, "session_id"):
        return session_id
    raise Refused("the hook's input has no session_id; check the harness's version")


def own_tool(name: str | None, prefix: str) -> str | None:
    """Which of our tools a harness means by this name, if any."""
    return next((tool for tool in TOOLS if name == prefix + tool), None)


def with_caller(tool: str | None, arguments: object, outcome: Outcome) -> Json | None:
    """The arguments of one of our tools with the true caller in them. None if they can stay."""
    given = arguments if isinstance(arguments, dict) else {}
    typed = (text_at(given, "session_id") or "").strip()
    # An agent may register a worker that it is about to start.
    if tool is None or typed == outcome.session_id or (tool == "register" and typed):
        return None
    return given | {"session_id": outcome.session_id}


def hook_output(payload: Json, **fields: object) -> Json | None:
    """The reply that Claude Code, Codex and Gemini CLI all read, or None with nothing to say."""
    if said := {name: value for name, value in fields.items() if value}:
        return {"hookSpecificOutput": {"hookEventName": payload["hook_event_name"], **said}}
    return None
