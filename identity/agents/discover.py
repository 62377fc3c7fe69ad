"""Listing agents. The database narrows by index, and presence decides what is true of the rest."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import islice, zip_longest

from identity.agents.deaths import file_deaths, note_deaths
from identity.agents.location import is_local
from identity.agents.presence import LISTED_FOR, Presence
from identity.model import rules
from identity.model.agent import LIST_SCOPES, STATES, Agent, ListScope
from identity.model.clock import HOUR
from identity.model.errors import Refused
from identity.model.frozen import Frozen, replace
from identity.sources.git import Place
from identity.store.selection import PathInProject, Selection, searchable

DEFAULT_LIMIT = 20
COUNTED_UP_TO = 500

_BATCH = 25
_AGENTS_IN_A_SPAN = 200
_MOST_SPANS = 2000


class Span(Frozen):
    """The agents that were last updated in a stretch of time."""

    since: int | None = None
    before: int | None = None


class Query(Frozen):
    """The filters as the caller gave them, not yet checked."""

    scope: str | None = None
    """By default `repo` where there is a project, else `all`."""
    state: str | None = None
    text: str | None = None
    realm: str | None = None
    harness: str | None = None
    file: str | None = None
    """A file or folder that they have edited."""
    edited: PathInProject | None = None
    """The same, once its project has been found."""
    session_ids: tuple[str, ...] | None = None
    recent_hours: float | None = None
    include_stopped: bool = False
    limit: int = DEFAULT_LIMIT
    """0 for no limit."""
    only_in_herdr: bool = False
    with_extensions: bool = False
    span: Span = Span()
    """For a list that several processes work out between them."""


class Neighbours(Frozen):
    agents: list[Agent]
    scope: ListScope
    truncated: bool


def choose_scope(place: Place, query: Query) -> ListScope:
    scope = rules.choice(query.scope or ("repo" if place.projects else "all"), "scope", LIST_SCOPES)
    if scope == "repo" and not place.projects:
        raise Refused("there is no project in this directory; use the scope all")
    return scope


def discover(presence: Presence, place: Place, query: Query) -> Iterator[Agent]:
    """Yield the agents that pass every filter, newest first, and one more than the limit."""
    if query.limit < 0:
        raise Refused("limit is negative; give a count, or 0 for all")
    wanted = rules.choice(query.state, "state", STATES) if query.state else None
    selection = _select(presence, place, query)
    if wanted and wanted not in ("stopped", "unknown") and not presence.herdr_panes:
        # Without Herdr, only its own signal can put an agent elsewhere in such a state.
        selection = replace(selection, signal=wanted)
    count = query.limit + 1 if 0 < query.limit < 2**31 else None

    def passes(agent: Agent) -> bool:
        return _passes(presence, selection, agent) and (
            wanted is None or presence.state(agent).value == wanted
        )

    if wanted != "stopped" and not (query.include_stopped and wanted in (None, "unknown")):
        found = _scan_listed(presence, selection, count, passes, whole=query.with_extensions)
    elif wanted == "unknown":  # One that has ended is never in this state.
        found = _scan_running(presence, selection, count, passes, whole=query.with_extensions)
    else:
        found = _scan_all(presence, selection, count, passes, whole=query.with_extensions)
    return _take(found, count)


def cut_into_spans(presence: Presence, place: Place, query: Query) -> list[Span]:
    """Return spans, newest first, that each hold a few hundred of the query's candidates."""
    selection, table = _select(presence, place, query), presence.registry.store.agents
    times = table.sample_update_times(selection, _AGENTS_IN_A_SPAN)
    if query.include_stopped or query.state == "stopped":
        times |= table.sample_update_times(replace(selection, ended=True), _AGENTS_IN_A_SPAN)
    stride = len(times) // _MOST_SPANS + 1
    ends = [newest + 1 for newest in sorted(times, reverse=True)[::stride]]
    return [Span(before=end, since=start) for end, start in zip_longest(ends, ends[1:])]


def find_neighbours(presence: Presence, place: Place, me: str | None) -> Neighbours:
    """Return the others that the caller's own `discover` lists, for counting."""
    query = Query(limit=COUNTED_UP_TO)
    found = list(discover(presence, place, query))
    return Neighbours(
        agents=[agent for agent in found[:COUNTED_UP_TO] if agent.session_id != me],
        scope=choose_scope(place, query),
        truncated=len(found) > COUNTED_UP_TO,
    )


def find_in_checkout(presence: Presence, place: Place, me: Agent, count: int) -> list[Agent]:
    """Return others at work on the same files, apart from the agent's parent and subagents."""
    if place.checkout is None:
        return []
    family_line = {me.session_id, me.launch.parent or me.session_id}

    def is_at_work_here(agent: Agent) -> bool:
        if family_line & {agent.session_id, agent.launch.parent}:
            return False
        # A name that was only reserved, with no process and no signal, is not at work.
        is_at_work = bool(agent.life.real_processes or agent.life.own_signal)
        return is_at_work and is_local(presence.registry, agent)

    selection = Selection(checkout=place.checkout)
    # The agent itself is among those that are read.
    return list(_take(_scan_listed(presence, selection, count + 1, is_at_work_here), count))


def find_waiters(presence: Presence, agent: Agent) -> list[Agent]:
    return list(_scan_listed(presence, Selection(waiting_on=agent.session_id), None, bool))


def notice_deaths(presence: Presence) -> list[Agent]:
    """Return the agents that have died without a word, and file them if the registry allows."""

    def has_died(agent: Agent) -> bool:
        return presence.state(agent).source == "process"

    return list(_scan_running(presence, Selection(), None, has_died, whole=False))


_Wanted = Callable[[Agent], bool]
_Scan = Generator[Agent, None, None]


def _passes(presence: Presence, selection: Selection, agent: Agent) -> bool:
    """Finish the filters that the database cannot: a branch or a title changes with no write."""
    if selection.harness not in (None, agent.launch.harness):
        return False
    if selection.text is None:
        return True
    words = searchable(agent, presence.summary(agent), presence.branch(agent))
    return selection.text.casefold() in words


def _take(scan: _Scan, count: int | None) -> Iterator[Agent]:
    with closing(scan):
        yield from islice(scan, count)


def _scan_listed(
    presence: Presence,
    selection: Selection,
    count: int | None,
    wanted: _Wanted,
    whole: bool = False,
) -> _Scan:
    selection = replace(selection, seen_since=presence.now - LISTED_FOR)
    return _scan_running(
        presence, selection, count, lambda each: presence.is_listed(each) and wanted(each), whole
    )


def _scan_all(
    presence: Presence, selection: Selection, count: int | None, wanted: _Wanted, whole: bool
) -> _Scan:
    import heapq

    table, seen = presence.registry.store.agents, set()
    ended = table.scan(replace(selection, ended=True), expected=_first_page(count), whole=whole)
    with closing(
        _scan_running(presence, selection, count, wanted, whole, files_dead=False)
    ) as rest:
        ended = (agent for agent in ended if _passes(presence, selection, agent))
        for agent in heapq.merge(rest, ended, key=lambda each: -each.updated_at):
            if agent.session_id not in seen:  # One may have ended between the two queries.
                if not agent.life.ended:
                    seen.add(agent.session_id)
                yield agent


def _scan_running(
    presence: Presence,
    selection: Selection,
    count: int | None,
    wanted: _Wanted,
    whole: bool,
    files_dead: bool = True,
) -> _Scan:
    """Yield the wanted agents among those not known to have ended."""
    table, page = presence.registry.store.agents, _first_page(count)
    selection = replace(selection, pid_space=presence.registry.processes.pid_space)
    given: set[str] = set()

    scan = table.scan(selection, expected=page, whole=whole, with_movers=True)
    try:
        # Decoding a batch and then probing it is much quicker than switching at each agent.
        while batch := list(islice(scan, min(count or _BATCH, _BATCH))):
            died = [each.session_id for each in batch if presence.state(each).source == "process"]
            if files_dead:
                note_deaths(presence, died)
            for agent in batch:
                if agent.session_id not in given and wanted(agent):
                    given.add(agent.session_id)
                    yield agent
            if count is None:  # A list of thousands is quicker if it stays in the CPU's cache.
                presence.forget_agents()
    finally:
        if selection.updated_before is None:  # A worker files once, after all of its spans.
            file_deaths(presence)


def _first_page(count: int | None) -> int:
    """Return how many to read at first, allowing for some that a filter turns down."""
    return COUNTED_UP_TO if count is None else min(count + 2 + count // 2, COUNTED_UP_TO)


def _select(presence: Presence, place: Place, query: Query) -> Selection:
    scope, since = choose_scope(place, query), query.span.since
    if query.recent_hours is not None:
        if not query.recent_hours >= 0:
            raise Refused("the number of recent hours must be non-negative")
        since = max(since or 0, presence.now - int(min(query.recent_hours * HOUR, presence.now)))
    in_herdr = presence.herdr_panes if query.only_in_herdr else None
    return Selection(
        session_ids=query.session_ids if in_herdr is None else tuple(in_herdr),
        projects=place.projects if scope == "repo" and not query.edited else None,
        directory=(place.directory or "") if scope == "directory" else None,
        realm=query.realm and rules.name_part(query.realm, "realm"),
        text=rules.line(query.text, "query", rules.SUMMARY_LIMIT) if query.text else None,
        harness=_harness(query.harness) if query.harness else None,
        edited=query.edited,
        updated_since=since,
        updated_before=query.span.before,
    )


def _harness(name: str) -> str:
    """Any MCP client can be a harness, so an unknown name is no mistake."""
    return rules.line(name, "harness", rules.OWNER_LIMIT).lower()
