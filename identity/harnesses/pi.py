"""pi, whose events arrive through `plugins/pi.js`."""

import os
from typing import TYPE_CHECKING

from identity.harnesses.common import directory, own_tool, with_caller
from identity.harnesses.pi_family import parse_event
from identity.model.events import Event, Outcome
from identity.model.text import Json, text_at, without_empty
from identity.model.tools import SERVER
from identity.sources.variables import Environment, home

if TYPE_CHECKING:
    from identity.setup.install import Install
    from identity.setup.wiring import Wiring

STATUS_FILES = None

_TOOL_PREFIX = f"mcp__{SERVER.replace('-', '_')}__"


def parse(payload: Json, env: Environment) -> Event | None:
    return parse_event(payload, ("before_agent_start", "tool_result"))


def reply(payload: Json, event: Event, outcome: Outcome) -> Json | None:
    tool = own_tool(text_at(payload, "tool"), _TOOL_PREFIX)
    given = with_caller(tool, payload.get("input"), outcome)
    return (
        without_empty({"refusal": outcome.refusal, "context": outcome.text, "input": given}) or None
    )


def wiring(env: Environment, install: "Install") -> "Wiring":
    from identity.harnesses.plugins import plugin
    from identity.setup.entries import Default, Server
    from identity.setup.wiring import SettingsFile, Wiring, skill

    folder, table = directory(env, "PI_CODING_AGENT_DIR", ".pi/agent"), ("mcpServers", SERVER)
    servers = SettingsFile(
        os.path.join(folder, "mcp.json"),
        [
            Server(table, {"command": install.server, "args": []}),
            Default((*table, "exposure"), "direct"),  # Otherwise the model is not shown the tools.
        ],
        vetoes={
            (*table, "enabled"): lambda value: value is False,
            (*table, "exposure"): lambda value: value == "hidden",
        },
    )
    # OMP obeys the same variable, so the file has its own name, and the folder proves nothing.
    extension = plugin(
        "pi",
        os.path.join(folder, "extensions"),
        install,
        "pi_family",
        name=f"{SERVER}-pi",
        TOOL_PREFIX=_TOOL_PREFIX,
    )
    files = (servers, extension, skill(folder))
    return Wiring("pi", "pi", os.path.join(home(env), ".pi"), files, program="pi")
