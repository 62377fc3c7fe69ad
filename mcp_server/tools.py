"""The tools: what each one declares, and the call to the core behind it."""

import json
import shlex
import time
from dataclasses import dataclass

from mcp import types

from identity.agents.discover import Query
from identity.api import Tools
from identity.harnesses import ALWAYS_LOADED, program_named
from identity.model import rules
from identity.model.errors import AgentIdError, Refused, Unwritable
from identity.model.frozen import Frozen
from identity.model.text import Json, as_unicode, compact_json, printable, quoted, safe_json
from identity.model.tools import NEEDS_APPROVAL
from identity.request import Request
from identity.sources.texts import passage
from identity.views.for_agents.roster_text import markdown, panel_data
from identity.views.roster import Roster
from mcp_server import arguments, panel

_IGNORED_NAMED = 20


@dataclass(frozen=True)
class Tool:
    name: str
    arguments: type[arguments.Arguments]
    title: str
    read_only: bool = True
    always_load: bool = False
    """Whether a harness should keep it in view, and not behind a tool search."""
    takes_long: bool = False
    """Whether it runs beside other calls, so that it holds up none of them."""

    def definition(self, *, with_panel: bool = False) -> types.Tool:
        name, is_destructive = self.name, self.name in NEEDS_APPROVAL
        meta: Json = dict(ALWAYS_LOADED) if self.always_load else {}
        if with_panel:
            meta |= panel.TOOL_META if self is PANEL_TOOL else panel.NOT_FOR_THE_PAGE
        return types.Tool(
            name=name,
            title=self.title,
            description=passage("tools", name),
            input_schema=self.arguments.input_schema(name),
            annotations=types.ToolAnnotations(
                read_only_hint=self.read_only,
                destructive_hint=is_destructive,
                idempotent_hint=not is_destructive,
                open_world_hint=False,
            ),
            _meta=meta or None,
        )


TOOLS = {
    tool.name: tool
    for tool in (
        Tool("whoami", arguments.WhoAmI, "Who am I", always_load=True),
        Tool("register", arguments.Register, "Get a name", read_only=False),
        Tool(
            "annotate", arguments.Annotate, "Say what I am doing", read_only=False, always_load=True
        ),
        Tool("discover", arguments.Discover, "List nearby agents", always_load=True),
        Tool("lookup", arguments.Lookup, "Look up an agent"),
        Tool("wait", arguments.Wait, "Wait for an agent", takes_long=True),
        Tool("prime", arguments.Prime, "Read the guide"),
        Tool("configure", arguments.Configure, "Change my instructions", read_only=False),
    )
}
PANEL_TOOL = Tool("show_agents", arguments.ShowAgents, "Show agents")
_WITH_PANEL = TOOLS | {PANEL_TOOL.name: PANEL_TOOL}


def definitions(*, with_panel: bool) -> list[types.Tool]:
    offered = _WITH_PANEL if with_panel else TOOLS
    return [tool.definition(with_panel=with_panel) for tool in offered.values()]


def require(name: str, *, with_panel: bool) -> Tool:
    offered = _WITH_PANEL if with_panel else TOOLS
    if name not in offered:
        raise Refused(f"there is no tool {quoted(name)}; use one of: {', '.join(offered)}")
    return offered[name]


def takes_long(name: str) -> bool:
    return name in TOOLS and TOOLS[name].takes_long


def call(
    request: Request, name: str, raw: Json, *, with_panel: bool = False
) -> types.CallToolResult:
    tool = require(name, with_panel=with_panel)
    ignored = sorted(raw.keys() - tool.arguments.model_fields.keys())
    ignored = [argument[:64] for argument in ignored[:_IGNORED_NAMED]]
    footnote = f"\n\nUnknown arguments were ignored: {compact_json(ignored)}" if ignored else ""
    try:
        given = tool.arguments.read(raw)
        result = _run(request.for_call(name, raw, given.session_id), name, given)
    except Unwritable as error:
        return failure(f"{error}. {_way_out_of_a_sandbox(request)}{footnote}")
    except AgentIdError as error:
        return failure(f"{error}{footnote}")
    if isinstance(result, str):
        return types.CallToolResult(content=[_text(result + footnote)])
    remarks = {"ignored": ignored} if ignored else {}
    meta = None
    if isinstance(result, Roster):
        meta = {panel.FOR_THE_PAGE: {"asking": result.asking, "listed_at": time.time() * 1000}}
        reply, text = safe_json(panel_data(result) | remarks), markdown(result) + footnote
    else:
        reply = text = safe_json(result.to_dict() | remarks)
    return types.CallToolResult(
        content=[_text(text)], structured_content=json.loads(reply), _meta=meta
    )


def _run(request: Request, name: str, given: arguments.Arguments) -> Frozen | str:
    """Note the call as a sign of life, and call the method of `Tools` that has the tool's name."""
    if isinstance(given, arguments.ShowAgents):
        if given.session_id is None:  # The page names its chat, and its polling is not that chat's.
            request.note_call()
        scope = given.scope and rules.choice(given.scope, "scope", arguments.PANEL_SCOPES)
        return request.roster(Query(scope=scope))
    try:
        request.note_call()
    except AgentIdError:
        if name != "prime":  # The guide needs no registry.
            raise
    result: Frozen | str = getattr(Tools(lambda _: request), name)(**vars(given))
    return result


def _way_out_of_a_sandbox(request: Request) -> str:
    program = program_named(request.sender.client and request.sender.client.name)
    folder = request.registry.root
    if program and program.sandbox_flag:
        command = shlex.join((program.name, program.sandbox_flag, folder))
        return passage("replies", "sandbox-flag", command=command)
    return passage("replies", "sandbox", folder=folder)


def failure(message: str) -> types.CallToolResult:
    return types.CallToolResult(content=[_text(printable(message))], is_error=True)


def _text(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=as_unicode(text))
