"""OMP, whose events arrive through `plugins/omp.js`."""

import os
from typing import TYPE_CHECKING

from identity.harnesses.common import (
    BRACED_VARIABLE,
    directory,
    own_tool,
    with_caller,
    with_session_id,
)
from identity.harnesses.pi_family import parse_event
from identity.model.errors import Refused
from identity.model.events import Event, Outcome
from identity.model.rules import AUTO_SUMMARY_LIMIT
from identity.model.text import Json, compact_json, parse_json, text_at, without_empty
from identity.model.tools import SERVER
from identity.sources.variables import SESSION_ID, Environment, home, variable

if TYPE_CHECKING:
    from identity.setup.install import Install
    from identity.setup.wiring import Wiring

STATUS_FILES = None

_TOOL_PREFIX = f"mcp__{SERVER.replace('-', '_')}_"


def parse(payload: Json, env: Environment) -> Event | None:
    return parse_event(
        payload, ("before_agent_start", "tool_call", "tool_result", "session_compact")
    )


def reply(payload: Json, event: Event, outcome: Outcome) -> Json | None:
    fields = {
        "refusal": outcome.refusal,
        "context": outcome.text,
        "input": _tool_input(payload, outcome) if event.kind == "tool_call" else None,
        "wants_summary": (event.kind == "turn_end" and outcome.wants_summary) or None,
        "summary": event.summary,
    }
    return without_empty(fields) or None


def _tool_input(payload: Json, outcome: Outcome) -> Json | None:
    tool, given = text_at(payload, "tool"), payload.get("input")
    if tool == "bash" and isinstance(given, dict):
        return _shell_input(given, outcome)
    if tool == "write" and isinstance(given, dict):
        return _device_input(given, outcome)
    return with_caller(own_tool(tool, _TOOL_PREFIX), given, outcome)


def _shell_input(given: Json, outcome: Outcome) -> Json | None:
    """Return a shell call that names its session. From 18.2.7 on, OMP refuses an `env` argument."""
    if isinstance(env := given.get("env"), dict) and SESSION_ID in env:
        return None
    return with_session_id(given, outcome.session_id)


def _device_input(given: Json, outcome: Outcome) -> Json | None:
    """Return the `write` that starts an MCP call, with its caller in it.

    A change at any later step would need a second approval.
    """
    tool = own_tool(text_at(given, "path"), f"xd://{_TOOL_PREFIX}")
    try:
        typed = parse_json(text_at(given, "content") or "", "content")
    except Refused:  # A request for help, or a mistake that OMP will explain.
        return None
    arguments = with_caller(tool, typed, outcome) if isinstance(typed, dict) else None
    return arguments and given | {"content": compact_json(arguments)}


def wiring(env: Environment, install: "Install") -> "Wiring":
    from identity.harnesses.plugins import plugin
    from identity.setup.entries import Server
    from identity.setup.wiring import SettingsFile, Wiring, skill
    from identity.sources import texts

    root = variable(env, "PI_CONFIG_DIR") or ".omp"
    folder = _agent_directory(env, root)
    server = Server(("mcpServers", SERVER), {"command": install.server, "args": []})
    extension = plugin(
        "omp",
        os.path.join(folder, "extensions"),
        install,
        "pi_family",
        TOOL_PREFIX=_TOOL_PREFIX,
        SUMMARY_PROMPT=texts.document("summariser").format(limit=AUTO_SUMMARY_LIMIT),
    )
    files = (SettingsFile(os.path.join(folder, "mcp.json"), [server]), extension, skill(folder))
    own = os.path.join(home(env), root)  # `folder` may be pi's.
    return Wiring("omp", "OMP", own, files, program="omp", placeholders=[BRACED_VARIABLE])


def _agent_directory(env: Environment, root: str) -> str:
    profile = variable(env, "OMP_PROFILE" if "OMP_PROFILE" in env else "PI_PROFILE")
    if profile and profile != "default":
        return os.path.join(home(env), root, "profiles", profile, "agent")
    return directory(env, "PI_CODING_AGENT_DIR", os.path.join(root, "agent"))
