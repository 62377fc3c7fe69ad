"""The resources. Reading one changes nothing, and describes the connection's top-level session."""

from collections.abc import Callable
from functools import partial
from urllib.parse import parse_qsl, unquote

from mcp import types

from identity.agents.discover import Query
from identity.agents.me import Unregistered
from identity.agents.snapshot import Snapshot
from identity.model import rules
from identity.model.agent import LIST_SCOPES, STATES
from identity.model.errors import Refused
from identity.model.text import Json, as_unicode, one_line, quoted, safe_json
from identity.request import Request
from identity.sources.texts import passage
from identity.views.for_agents.replies import agent_info, discovery, rust_record
from identity.views.for_agents.roster_text import markdown
from mcp_server import panel

SCHEME = "agent-id://"

_Reader = Callable[[Request], Json | str]

_FILTERS: dict[str, tuple[str, ...]] = {"scope": LIST_SCOPES, "state": STATES, "query": ()}
_AGENTS = SCHEME + "agents/"
_COMPLETIONS = 100
_PERMANENT = ("session_id", "name", "slug", "first_name", "family_name", "realm", "created_at")
_ANNOTATED = (
    *("summary", "state", "state_since", "cwd", "alias"),
    *("waiting_on", "waiting_on_state", "extensions"),
)


class Missing(Refused):
    """The URI names no resource."""


def _own_record(request: Request, describe: Callable[[Snapshot], Json]) -> Json:
    try:
        return describe(request.current())
    except Unregistered as error:
        return {"registered": False, "next_step": error.next_step}


def _registration(snapshot: Snapshot) -> Json:
    record = rust_record(snapshot)
    return {"registered": True} | {key: record[key] for key in _PERMANENT}


def _annotations(snapshot: Snapshot) -> Json:
    info = agent_info(snapshot, with_extensions=True).to_dict()
    return {key: info[key] for key in _ANNOTATED if key in info}


def _discover(request: Request, filters: Query) -> Json:
    return discovery(request.discover(filters)).to_dict()


def _neighbors(request: Request, filters: Query) -> str:
    return markdown(request.roster(filters))


def _agent(request: Request, identifier: str) -> Json:
    try:
        return agent_info(request.lookup(identifier), with_extensions=True).to_dict()
    except Refused as error:
        raise Missing(str(error)) from None


_LISTS: dict[str, Callable[[Request, Query], Json | str]] = {
    "discover": _discover,
    "neighbors": _neighbors,
}
_READERS: dict[str, _Reader] = {
    "whoami": lambda request: request.whoami().to_dict(),
    "register": lambda request: _own_record(request, _registration),
    "annotate": lambda request: _own_record(request, _annotations),
    "discover": lambda request: _discover(request, Query()),
    "neighbors": lambda request: _neighbors(request, Query()),
    "prime": lambda request: request.prime(),
}
_TEMPLATES = {"agent": _AGENTS + "{identifier}"} | {
    name: f"{SCHEME}{name}{{?{','.join(_FILTERS)}}}" for name in _LISTS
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
    return [
        types.ResourceTemplate(
            uri_template=template,
            name=f"{name}-filtered" if name in _LISTS else name,
            description=passage("catalogue", f"template.{name}"),
            mime_type=_mime_type(SCHEME + name),
        )
        for name, template in _TEMPLATES.items()
    ]


def reader(uri: str) -> _Reader:
    """Return the function that reads a resource. Refuse a URI that could never be read."""
    if uri == panel.URI:
        return lambda _: panel.page()
    if uri.startswith(_AGENTS) and uri != _AGENTS:
        return partial(_agent, identifier=unquote(uri.removeprefix(_AGENTS)))
    name, has_filters, filters = uri.removeprefix(SCHEME).partition("?")
    if not uri.startswith(SCHEME) or name not in (_LISTS if has_filters else _READERS):
        known = ", ".join([*(SCHEME + name for name in _READERS), *_TEMPLATES.values()])
        raise Missing(f"there is no resource {quoted(uri)}; use one of: {known}")
    if not has_filters:
        return _READERS[name]
    query = _parse_filters(filters)
    return lambda request: _LISTS[name](request, query)


def read(request: Request, uri: str) -> types.TextResourceContents:
    content = reader(uri)(request)
    return types.TextResourceContents(
        uri=uri,
        text=as_unicode(content) if isinstance(content, str) else safe_json(content),
        mime_type=_mime_type(uri),
        _meta=panel.PAGE_META if uri == panel.URI else None,
    )


def complete(request: Request, template: str, argument: str, typed: str) -> types.Completion:
    """Return values for an argument of a template, given what has been typed of it."""
    if template == _TEMPLATES["agent"]:
        return _complete_identifier(request, typed)
    choices = _FILTERS.get(argument, ()) if template in _TEMPLATES.values() else ()
    return types.Completion(values=[each for each in choices if each.startswith(typed.lower())])


def _complete_identifier(request: Request, typed: str) -> types.Completion:
    """Return the slugs and aliases of running agents that contain what was typed."""
    listing = request.discover(Query(scope="all", text=one_line(typed)[:200], limit=_COMPLETIONS))
    agents = [snapshot.agent for snapshot in listing]
    wanted = "-".join(typed.casefold().replace(" of ", " ").split())
    handles = (handle for agent in agents for handle in (agent.alias, agent.name.slug) if handle)
    values = [handle for handle in handles if wanted in handle.casefold()]
    values.sort(key=lambda handle: not handle.casefold().startswith(wanted))
    has_more = listing.truncated or len(values) > _COMPLETIONS
    return types.Completion(values=values[:_COMPLETIONS], has_more=has_more)


def _parse_filters(text: str) -> Query:
    """Return the query in a URI. A client leaves empty what its user did not fill in."""
    given: dict[str, str] = {}
    for name, value in parse_qsl(text):
        if name not in _FILTERS:
            raise Refused(f"there is no filter {quoted(name)}; use one of: {', '.join(_FILTERS)}")
        if name in given:
            raise Refused(f"the filter {name} is given twice; give it once")
        if choices := _FILTERS[name]:
            given[name] = rules.choice(value, name, choices)
        elif value.strip():
            given[name] = rules.line(value, name, rules.SUMMARY_LIMIT)
    return Query(scope=given.get("scope"), state=given.get("state"), text=given.get("query"))


def _mime_type(uri: str) -> str:
    if uri == panel.URI:
        return panel.MIME_TYPE
    is_prose = uri.partition("?")[0] in (SCHEME + "prime", SCHEME + "neighbors")
    return "text/markdown" if is_prose else "application/json"
