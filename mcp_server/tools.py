"""The tools: what each one declares, and the core function behind it."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mcp import types

from identity import annotations, configuring, discovery, enrolment, introspection, views
from identity.model.errors import AgentIdError, Refused
from identity.model.revisions import Edit
from identity.model.text import Json, compact_json, printable, quoted, safe_json
from identity.presence import Presence
from identity.standpoint import Standpoint
from identity.texts import passage
from mcp_server import arguments
from mcp_server.request import Request

_IGNORED_NAMED = 20


def whoami(request: Request, given: arguments.Arguments) -> Json:
    return introspection.whoami(Presence(request.registry), request.standpoint(given.session_id))


def register(request: Request, given: arguments.Register) -> Json:
    registry = request.registry
    caller = request.connection.registrant(request.client, request.meta, given.session_id)
    cwd = _absolute(given.cwd, Standpoint(registry, caller))
    agent = enrolment.register(registry, caller, family=given.family, realm=given.realm, cwd=cwd)
    return views.agent_view(Presence(registry), agent)


def annotate(request: Request, given: arguments.Annotate) -> Json:
    standpoint = request.standpoint(given.session_id)
    annotation = annotations.Annotation(
        summary=given.summary,
        state=given.state,
        cwd=_absolute(given.cwd, standpoint),
        alias=given.alias,
        waiting_on=given.waiting_on,
        extensions=given.extensions or {},
        clear=tuple(given.clear),
    )
    agent = annotations.annotate(request.registry, standpoint.caller, annotation)
    return views.agent_view(Presence(request.registry), agent)


def discover(request: Request, given: arguments.Discover) -> Json:
    presence, standpoint = Presence(request.registry), request.standpoint(given.session_id)
    query = discovery.Query(
        scope=given.scope,
        state=given.state,
        text=given.query,
        realm=given.realm,
        recent_hours=given.recent_hours or None,  # Models fill in 0 for "no filter".
        include_stopped=given.include_stopped,
        limit=given.limit,
    )
    listing = discovery.discover(presence, standpoint, query)
    return views.listing_view(presence, listing, standpoint.caller.session_id)


def lookup(request: Request, given: arguments.Lookup) -> Json:
    registry = request.registry
    return views.detailed_view(Presence(registry), registry.lookup(given.identifier))


def prime(request: Request, given: arguments.Prime) -> str:
    return introspection.prime(
        request.registry, lambda: request.caller(given.session_id), prelude=given.prelude
    )


def configure(request: Request, given: arguments.Configure) -> Json:
    standpoint = request.standpoint(given.session_id)
    edit = Edit(
        system_prompt=given.system_prompt,
        append_prompt=given.append_prompt,
        extra_config=given.extra_config,
        clear=tuple(given.clear),
    )
    saved = configuring.configure(
        standpoint, edit, scope=given.scope, expected=given.expected_revision, reason=given.reason
    )
    return introspection.configured(standpoint, saved.revision, standpoint.audience)


def _absolute(cwd: str | None, standpoint: Standpoint) -> str | None:
    """A model's relative path starts from where it works, and no shell has expanded it."""
    if cwd is None or os.path.isabs(cwd := cwd.strip()):
        return cwd
    return os.path.normpath(os.path.join(standpoint.place.directory or "", os.path.expanduser(cwd)))


@dataclass(frozen=True)
class Tool:
    handler: Callable[[Request, Any], Json | str]
    arguments: type[arguments.Arguments]
    title: str
    read_only: bool = True
    destructive: bool = False
    always_load: bool = False
    """Claude Code hides the others behind a tool search."""

    def definition(self) -> types.Tool:
        name = self.handler.__name__
        return types.Tool(
            name=name,
            title=self.title,
            description=passage("tools", name),
            input_schema=self.arguments.input_schema(name),
            annotations=types.ToolAnnotations(
                read_only_hint=self.read_only,
                destructive_hint=self.destructive,
                idempotent_hint=not self.destructive,
                open_world_hint=False,
            ),
            _meta={"anthropic/alwaysLoad": True} if self.always_load else None,
        )


TOOLS = {
    tool.handler.__name__: tool
    for tool in (
        Tool(whoami, arguments.Arguments, "Who am I", always_load=True),
        Tool(register, arguments.Register, "Get a name", read_only=False),
        Tool(
            annotate, arguments.Annotate, "Say what I am doing", read_only=False, always_load=True
        ),
        Tool(discover, arguments.Discover, "List nearby agents", always_load=True),
        Tool(lookup, arguments.Lookup, "Look up an agent"),
        Tool(prime, arguments.Prime, "Read the guide"),
        Tool(configure, arguments.Configure, "Change my instructions", False, destructive=True),
    )
}


def call(request: Request, name: str, raw: Json) -> types.CallToolResult:
    tool = TOOLS.get(name)
    ignored = sorted(raw.keys() - tool.arguments.model_fields.keys()) if tool else []
    ignored = [argument[:64] for argument in ignored[:_IGNORED_NAMED]]
    footnote = f"\n\nUnknown arguments were ignored: {compact_json(ignored)}" if ignored else ""
    try:
        if tool is None:
            raise Refused(f"there is no tool {quoted(name)}; use one of: {', '.join(TOOLS)}")
        result = tool.handler(request, tool.arguments.read(raw))
    except AgentIdError as error:
        return types.CallToolResult(content=[_text(printable(f"{error}{footnote}"))], is_error=True)
    if isinstance(result, str):
        return types.CallToolResult(content=[_text(result + footnote)])
    if ignored:
        result["ignored"] = ignored
    return types.CallToolResult(content=[_text(safe_json(result))], structured_content=result)


def _text(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=text)
