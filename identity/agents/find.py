"""Finding the one agent that an identifier means, however short it is."""

from collections.abc import Iterable
from itertools import islice

from identity.agents.names import find_exactly
from identity.agents.presence import Presence
from identity.git.project import Place
from identity.model.agent import Agent
from identity.model.errors import Refused
from identity.model.rules import SHORTEST_ID_PREFIX
from identity.model.text import one_line, quoted
from identity.store.selection import Selection
from identity.store.store import Store

_CANDIDATES_NAMED = 8


def require_agent(store: Store, presence: Presence, identifier: str) -> Agent:
    if agent := find_agent(store, presence, identifier):
        return agent
    raise Refused(
        f"no identity found for {quoted(identifier.strip())}; give a name, alias, branch, folder "
        "or session ID, as `discover` lists them"
    )


def require_latest(store: Store, presence: Presence, identifier: str) -> Agent:
    return latest(store, require_agent(store, presence, identifier))


def latest(store: Store, agent: Agent) -> Agent:
    """Return an agent or, if it has been replaced, the conversation that carries on from it."""
    seen = set()
    while agent.life.ended and agent.life.successor and agent.session_id not in seen:
        seen.add(agent.session_id)
        agent = store.agents.get_if_readable(agent.life.successor) or agent
    return agent


def find_agent(store: Store, presence: Presence, identifier: str) -> Agent | None:
    """Return an exact match, else the one that fits: running ones by name or place, then others."""
    if agent := find_exactly(store, identifier):
        return agent
    short = one_line(identifier)
    unended = _matching(store, short, ended=False)
    matches = [agent for agent in unended if presence.is_listed(agent)]
    if not matches:
        from identity.agents.discover import AgentLists, Query

        running = AgentLists(store, presence).discover(Place(), Query(limit=0))
        matches = working_in(presence, short, running)
    matches = matches or unended + _matching(store, short, ended=True)
    # A subagent's session id may begin with its parent's.
    ids = {agent.session_id for agent in matches if agent.session_id.startswith(short)}
    matches = [agent for agent in matches if agent.launch.parent not in ids]
    return the_only(presence, short, matches)


def working_in(presence: Presence, word: str, agents: Iterable[Agent]) -> list[Agent]:
    """Return those on this branch, or in a checkout with this name, without their subagents."""
    found = [
        agent
        for agent in agents
        if word == presence.branch(agent)
        or (word.rstrip("/") or None) in (agent.folder, agent.folder.partition("/")[0])
    ]
    ids = {agent.session_id for agent in found}
    return [agent for agent in found if ids.isdisjoint(agent.lineage[1:])]


def the_only(presence: Presence, short: str, matches: list[Agent]) -> Agent | None:
    """Return the one match or None, and refuse several."""
    if len(matches) > 1:
        named = [_describe(presence, agent) for agent in matches[:_CANDIDATES_NAMED]]
        more = ", and others" if len(matches) > _CANDIDATES_NAMED else ""
        raise Refused(
            f"{quoted(short)} fits several agents: {', '.join(named)}{more}; give the full name"
        )
    return next(iter(matches), None)


def _matching(store: Store, short: str, *, ended: bool) -> list[Agent]:
    slug_start = "-".join(short.lower().replace("'", "-").split())
    id_start = short if len(short) >= SHORTEST_ID_PREFIX else " "  # No id holds a space.

    def fits(agent: Agent) -> bool:
        first, family = agent.name.first.lower(), agent.name.family.lower()
        names = first, f"{first} {family}", f"{first}-{family}"
        return short.lower() in names or agent.session_id.startswith(id_start)

    selection = Selection(ended=ended, starts_with=(f"{slug_start}-", id_start))
    scan = store.agents.newest_first(selection, with_extensions=True)
    # Of the stopped there may be thousands, and a few are enough to refuse with.
    return list(islice(filter(fits, scan), 100 if ended else None))


def _describe(presence: Presence, agent: Agent) -> str:
    facts = (presence.state(agent).value, agent.launch.harness, presence.branch(agent))
    return f"{agent.name} ({', '.join(filter(None, facts))})"
