"""Listing agents: the store narrows by index, and presence decides what is true of the rest."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from identity import signals
from identity.model import rules
from identity.model.clock import HOUR
from identity.model.errors import Refused, Unavailable
from identity.model.frozen import Frozen, replace
from identity.model.records import Agent
from identity.presence import LISTED_FOR, Presence
from identity.standpoint import Standpoint
from identity.store.selection import Selection

SCOPES = ("repo", "directory", "all")
DEFAULT_LIMIT = 20
COUNTED_UP_TO = 500

_FIRST_FETCH = 64
_REAPING_SHARE = 0.15  # of the time that this caller would wait for the database


class Query(Frozen):
    scope: str | None = None
    """By default `repo` where there is a project, else `all`."""
    state: str | None = None
    text: str | None = None
    realm: str | None = None
    recent_hours: float | None = None
    include_stopped: bool = False
    limit: int = DEFAULT_LIMIT
    """0 for no limit."""
    only_in_herdr: bool = False


class Listing(Frozen):
    scope: str
    agents: list[Agent]
    truncated: bool


def discover(presence: Presence, standpoint: Standpoint, query: Query) -> Listing:
    if query.limit < 0:
        raise Refused("limit is negative; give a count, or 0 for all")
    default = "repo" if not query.scope and standpoint.place.projects else "all"
    scope = rules.choice(query.scope or default, "scope", SCOPES)
    state = query.state and rules.choice(query.state, "state", rules.STATES)
    selection = _selection(presence, standpoint, query, scope)
    if state and state not in ("stopped", "unknown") and not presence.herdr_locations:
        # Without Herdr, only its own signal can put an agent elsewhere in such a state.
        selection = replace(selection, signalled=(presence.registry.processes.me.domain, state))
    agents = newest(
        presence,
        selection,
        query.limit + 1 if 0 < query.limit < 2**31 else None,
        wanted=lambda agent: not state or presence.state(agent).value == state,
        include_stopped=state == "stopped"
        or (query.include_stopped and state in (None, "unknown")),
    )
    shown = agents[: query.limit or None]
    return Listing(scope=scope, agents=shown, truncated=len(agents) > len(shown))


def neighbours(presence: Presence, standpoint: Standpoint) -> Listing:
    """The others that the caller's own `discover` lists, for counting."""
    listing = discover(presence, standpoint, Query(limit=COUNTED_UP_TO))
    me = standpoint.caller.session_id
    return replace(listing, agents=[agent for agent in listing.agents if agent.session_id != me])


def sharing_checkout(presence: Presence, standpoint: Standpoint, limit: int) -> list[Agent]:
    """Others at work on the same files, apart from the caller's own parent and subagents."""
    me, checkout = standpoint.agent, standpoint.place.checkout
    if me is None or checkout is None:
        return []
    team = me.parent or me.session_id

    def is_rival(agent: Agent) -> bool:
        if {agent.session_id, agent.parent} & {team, me.session_id}:
            return False
        # A name that was only reserved, with no process and no signal, is not at work.
        return presence.registry.is_local(agent) and bool(agent.processes or agent.said)

    return newest(presence, Selection(checkout=checkout), limit, wanted=is_rival)


def waiting_for(presence: Presence, agent: Agent) -> list[Agent]:
    return newest(presence, Selection(waiting_on=agent.session_id), None)


def newest(
    presence: Presence,
    selection: Selection,
    limit: int | None,
    *,
    wanted: Callable[[Agent], bool] = lambda _: True,
    include_stopped: bool = False,
) -> list[Agent]:
    """The newest agents that pass every filter; the limit comes last."""
    if include_stopped:
        either = [
            *_scan(presence, selection, limit, wanted),
            *_scan(presence, replace(selection, ended=True), limit, wanted),
        ]
        unique = {agent.session_id: agent for agent in either}  # One may end between the scans.
        return sorted(unique.values(), key=lambda agent: -agent.updated_at)[:limit]
    reachable = presence.registry.processes.me.domain, presence.now - LISTED_FOR
    selection = replace(selection, reachable=reachable)
    return _scan(presence, selection, limit, lambda agent: presence.listed(agent) and wanted(agent))


def _scan(
    presence: Presence, selection: Selection, limit: int | None, wanted: Callable[[Agent], bool]
) -> list[Agent]:
    # Refetching from the top, unlike paging, cannot miss an agent that writes meanwhile.
    fetch = limit and (limit + 2 if limit < 10 else max(limit, _FIRST_FETCH))
    while True:
        fetched = presence.registry.store.select(selection, fetch)
        found = list(filter(wanted, fetched))
        if not (limit and fetch) or len(found) >= limit or len(fetched) < fetch:
            _reap(presence, [agent for agent in fetched if presence.stopped(agent) != agent.ended])
            return found[:limit]
        fetch *= 8


def _reap(presence: Presence, dead: list[Agent]) -> None:
    """File the silently dead among the ended, so later listings skip them. No answer changes."""
    if not dead:
        return
    from identity.store.batches import next_batch

    store, queue = presence.registry.store, deque(dead)
    deadline = time.monotonic() + presence.registry.patience * _REAPING_SHARE
    with suppress(Unavailable):  # Readers need no write access, and wait for no writer.
        while queue and time.monotonic() < deadline:
            with store.writing(wait=False):
                for suspect in next_batch(queue):
                    agent = store.get(suspect.session_id)
                    if agent and not agent.ended and (signal := presence.stopped(agent)):
                        store.save(signals.stop(agent, signal), agent)


def _selection(presence: Presence, standpoint: Standpoint, query: Query, scope: str) -> Selection:
    if scope == "repo" and not standpoint.place.projects:
        raise Refused("there is no project in this directory; use the scope all")
    since = None
    if query.recent_hours is not None:
        if not query.recent_hours >= 0:
            raise Refused("the number of recent hours must be non-negative")
        since = presence.now - int(min(query.recent_hours * HOUR, presence.now))
    in_herdr = presence.herdr_locations if query.only_in_herdr else None
    return Selection(
        session_ids=None if in_herdr is None else tuple(in_herdr),
        projects=standpoint.place.projects if scope == "repo" else None,
        directory=(standpoint.place.directory or "") if scope == "directory" else None,
        realm=query.realm and rules.name_part(query.realm, "realm"),
        text=query.text and rules.line(query.text, "query", rules.SUMMARY_LIMIT),
        updated_since=since,
    )
