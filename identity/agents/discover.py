"""Listing agents. The database narrows by index, and presence decides what is true of the rest."""

from collections.abc import Iterator
from itertools import islice

from identity.agents.presence import Presence
from identity.git.project import Place
from identity.git.refs import is_submodule
from identity.model import rules
from identity.model.agent import LIST_SCOPES, STATES, Agent, ListScope, Signal, State
from identity.model.clock import HOUR
from identity.model.errors import Refused
from identity.model.frozen import Frozen, replace
from identity.store.selection import PathInProject, Selection, searchable
from identity.store.store import Store
from identity.turns.state import LISTED_FOR

DEFAULT_LIMIT = 20
COUNTED_UP_TO = 500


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


class Neighbours(Frozen):
    agents: list[Agent]
    scope: ListScope
    truncated: bool


def choose_scope(place: Place, query: Query) -> ListScope:
    scope = rules.choice(query.scope or ("repo" if place.projects else "all"), "scope", LIST_SCOPES)
    if scope == "repo" and not place.projects:
        raise Refused("there is no project in this directory; use the scope all")
    return scope


class AgentLists:
    """The lists of agents, as one `Presence` sees them."""

    def __init__(self, store: Store, presence: Presence) -> None:
        self._store, self._presence = store, presence

    def discover(self, place: Place, query: Query) -> Iterator[Agent]:
        """Yield the agents that pass every filter, newest first, and one more than the limit."""
        if query.limit < 0:
            raise Refused("limit is negative; give a count, or 0 for all")
        presence, selection = self._presence, _select(self._presence, place, query)
        wanted = rules.choice(query.state, "state", STATES) if query.state else None
        if wanted and wanted not in ("stopped", "unknown") and not presence.herdr_panes:
            # Without Herdr, only its own signal can put an agent elsewhere in such a state.
            selection = replace(selection, signal=wanted)
        count = query.limit + 1 if 0 < query.limit < 2**31 else None
        if wanted == "stopped" or (query.include_stopped and wanted in (None, "unknown")):
            selection = replace(selection, ended=False if wanted == "unknown" else None)
            agents = self._read(selection, count, query.with_extensions)
        else:
            agents = self._running(selection, count, query.with_extensions)
        if query.only_in_herdr and presence.herdr_panes:
            agents = filter(presence.is_in_herdr, agents)
        return islice(
            (each for each in agents if _passes(presence, selection, wanted, each)), count
        )

    def neighbours(self, place: Place, me: str | None) -> Neighbours:
        """Return the others that the caller's own `discover` lists, for counting."""
        query = Query(limit=COUNTED_UP_TO)
        found = list(self.discover(place, query))
        return Neighbours(
            agents=[agent for agent in found[:COUNTED_UP_TO] if agent.session_id != me],
            scope=choose_scope(place, query),
            truncated=len(found) > COUNTED_UP_TO,
        )

    def in_checkout(self, place: Place, me: Agent, count: int) -> list[Agent]:
        """Return others at work on the same files, apart from the agent's parent and subagents."""
        if place.checkout is None:
            return []
        family = {me.session_id, me.launch.parent or me.session_id}
        others = (
            agent
            for agent in self._running(Selection(checkout=place.checkout), count + 1)
            if not family & {agent.session_id, agent.launch.parent}
            # A name that was only reserved is not at work, nor is an agent that has had no prompt.
            if (agent.life.real_processes or agent.life.own_signal)
            if agent.life.phase != "new" and self._presence.is_local(agent)
        )
        return list(islice(others, count))

    def waiters(self, agent: Agent) -> list[Agent]:
        found = self._running(Selection(waiting_on=agent.session_id))
        return [each for each in found if agent.session_id in self._presence.awaited(each)]

    def dead(self) -> dict[Agent, Signal]:
        """Return the agents whose processes have died, while their records say otherwise."""
        states = ((each, self._presence.state(each)) for each in self._read(Selection()))
        return {agent: state for agent, state in states if state.source == "process"}

    def _running(
        self, selection: Selection, count: int | None = None, with_extensions: bool = False
    ) -> Iterator[Agent]:
        selection = replace(selection, seen_since=self._presence.now - LISTED_FOR)
        return filter(self._presence.is_listed, self._read(selection, count, with_extensions))

    def _read(
        self, selection: Selection, count: int | None = None, with_extensions: bool = False
    ) -> Iterator[Agent]:
        """Yield the candidates. It reads more than `count` at first, since filters drop some."""
        expected = min(count or COUNTED_UP_TO, COUNTED_UP_TO) * 3 // 2 + 2
        selection = replace(selection, pid_space=self._presence.pid_space)
        return self._store.agents.newest_first(
            selection, expected=expected, with_extensions=with_extensions
        )


def _passes(presence: Presence, selection: Selection, state: State | None, agent: Agent) -> bool:
    """Apply the filters that the database cannot: state, branch and title need no write."""
    if selection.harness not in (None, agent.launch.harness):
        return False
    if state not in (None, presence.state(agent).value):
        return False
    if selection.text is None:
        return True
    words = searchable(agent, presence.summary(agent), presence.branch(agent))
    return selection.text.casefold() in words


def _select(presence: Presence, place: Place, query: Query) -> Selection:
    scope, since = choose_scope(place, query), None
    if query.recent_hours is not None:
        if not query.recent_hours >= 0:
            raise Refused("the number of recent hours must be non-negative")
        since = presence.now - int(min(query.recent_hours * HOUR, presence.now))
    # Any MCP client can be a harness, so an unknown name is no mistake.
    harness = query.harness and rules.line(query.harness, "harness", rules.OWNER_LIMIT).lower()
    return Selection(
        session_ids=query.session_ids,
        projects=place.projects if scope == "repo" and not query.edited else None,
        submodule=place.checkout if place.checkout and is_submodule(place.checkout) else None,
        directory=(place.directory or "") if scope == "directory" else None,
        realm=query.realm and rules.name_part(query.realm, "realm"),
        text=rules.line(query.text, "query", rules.SUMMARY_LIMIT) if query.text else None,
        harness=harness or None,
        edited=query.edited,
        updated_since=since,
    )
