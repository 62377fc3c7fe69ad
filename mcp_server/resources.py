"""The resources. Reading one changes nothing, and describes the connection's top-level session."""

from collections.abc import Callable
from urllib.parse import unquote

from mcp import types

from identity import discovery, introspection, views
from identity.model.errors import Refused
from identity.model.text import Json, one_line, quoted, safe_json
from identity.presence import Presence
from identity.texts import passage
from mcp_server import arguments, tools
from mcp_server.request import Request

SCHEME = "agent-id://"
AGENT_TEMPLATE = SCHEME + "agents/{identifier}"

_AGENTS = SCHEME + "agents/"
_COMPLETIONS = 100


def _registration(request: Request) -> Json:
    agent = request.standpoint().agent
    return {"registered": True, **views.permanent_view(agent)} if agent else _unregistered(request)


def _annotations(request: Request) -> Json:
    agent = request.standpoint().agent
    return (
        views.annotations_view(Presence(request.registry), agent)
        if agent
        else _unregistered(request)
    )


def _unregistered(request: Request) -> Json:
    return {"registered": False, "next_step": introspection.next_step(request.caller())}


_READERS: dict[str, Callable[[Request], Json | str]] = {
    "whoami": lambda request: tools.whoami(request, arguments.Arguments()),
    "register": _registration,
    "annotate": _annotations,
    "discover": lambda request: tools.discover(request, arguments.Discover()),
    "prime": lambda request: tools.prime(request, arguments.Prime()),
}


def definitions() -> list[types.Resource]:
    return [
        types.Resource(
            uri=SCHEME + name,
            name=name,
            description=passage("catalogue", f"resource.{name}"),
            mime_type=_mime_type(SCHEME + name),
        )
        for name in _READERS
    ]


def templates() -> list[types.ResourceTemplate]:
    template = types.ResourceTemplate(
        uri_template=AGENT_TEMPLATE,
        name="agent",
        description=passage("catalogue", "resource.agent"),
        mime_type=_mime_type(AGENT_TEMPLATE),
    )
    return [template]


def check_uri(uri: str) -> None:
    if not uri.startswith(_AGENTS) and uri not in (SCHEME + name for name in _READERS):
        known = ", ".join([*(SCHEME + name for name in _READERS), AGENT_TEMPLATE])
        raise Refused(f"there is no resource {quoted(uri)}; use one of: {known}")


def read(request: Request, uri: str) -> types.TextResourceContents:
    check_uri(uri)
    if uri.startswith(_AGENTS):
        identifier = unquote(uri.removeprefix(_AGENTS))
        content: Json | str = tools.lookup(request, arguments.Lookup(identifier=identifier))
    else:
        content = _READERS[uri.removeprefix(SCHEME)](request)
    text = content if isinstance(content, str) else safe_json(content)
    return types.TextResourceContents(uri=uri, text=text, mime_type=_mime_type(uri))


def complete(request: Request, typed: str) -> types.Completion:
    """The slugs and aliases of running agents that contain what was typed."""
    query = discovery.Query(scope="all", text=one_line(typed)[:200], limit=_COMPLETIONS)
    presence = Presence(request.registry, ask_herdr=False)
    listing = discovery.discover(presence, request.standpoint(), query)
    wanted = "-".join(typed.casefold().replace(" of ", " ").split())
    handles = (handle for agent in listing.agents for handle in (agent.alias, agent.slug) if handle)
    values = [handle for handle in handles if wanted in handle.casefold()]
    values.sort(key=lambda handle: not handle.casefold().startswith(wanted))
    has_more = listing.truncated or len(values) > _COMPLETIONS
    return types.Completion(values=values[:_COMPLETIONS], has_more=has_more)


def _mime_type(uri: str) -> str:
    return "text/markdown" if uri == SCHEME + "prime" else "application/json"
