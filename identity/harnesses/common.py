"""What the adapters have in common."""

import os

from identity.model.errors import Refused
from identity.model.events import Outcome
from identity.model.hints import TYPE_CHECKING
from identity.model.text import Json, text_at
from identity.model.tools import SERVER, TOOLS
from identity.sources.variables import Environment, home, variable

if TYPE_CHECKING:
    from identity.setup.wiring import Vetoes

HOOK_SECONDS = 10
"""A hook gives up by itself before this; the limit is for a machine that has stalled."""


def directory(env: Environment, name: str, default: str) -> str:
    """Return the folder that a variable names, else its default under the home folder."""
    return os.path.abspath(variable(env, name) or os.path.join(home(env), default))


def session_of(payload: Json) -> str:
    if session_id := text_at(payload, "session_id"):
        return session_id
    raise Refused("the hook's input has no session_id; check the harness's version")


def own_tool(name: str | None, prefix: str) -> str | None:
    """Return which of our tools a harness means by this name, if any."""
    return next((tool for tool in TOOLS if name == prefix + tool), None)


def with_caller(tool: str | None, arguments: object, outcome: Outcome) -> Json | None:
    """Return a tool's arguments with the true caller in them, or None if they can stay."""
    given = arguments if isinstance(arguments, dict) else {}
    if tool is None or _typed_id(given) == outcome.session_id or registers_a_worker(tool, given):
        return None
    return given | {"session_id": outcome.session_id}


def registers_a_worker(tool: str, arguments: object) -> bool:
    """An agent may name a worker that it is about to start, and then the id is not its own."""
    return tool == "register" and bool(_typed_id(arguments))


def _typed_id(arguments: object) -> str:
    return (text_at(arguments, "session_id") or "").strip()


def hook_output(payload: Json, **fields: object) -> Json | None:
    """Return the reply that Claude Code and those like it read, or None if it is empty."""
    if said := {name: value for name, value in fields.items() if value}:
        return {"hookSpecificOutput": {"hookEventName": payload["hook_event_name"], **said}}
    return None


def denied_server_veto() -> "Vetoes":
    """Return the test of the list by which Claude Code and Qwen Code forbid a server's tools."""
    bans = (f"mcp__{SERVER}", f"mcp__{SERVER}__*")
    return {
        ("permissions", "deny"): lambda rules: (
            isinstance(rules, list) and any(each in bans for each in rules)
        )
    }


def server_list_vetoes() -> "Vetoes":
    """Return the tests of the lists by which Gemini CLI and Qwen Code choose their servers."""
    return {
        ("mcp", "allowed"): lambda names: (
            isinstance(names, list) and SERVER not in (names or [SERVER])
        ),
        ("mcp", "excluded"): lambda names: isinstance(names, list) and SERVER in names,
    }
