"""Which agents share a terminal or a line of descent."""

from collections.abc import Iterable

from identity.agents.presence import Presence
from identity.model.agent import Agent


def count_terminals(agents: Iterable[Agent], everyone: Iterable[Agent]) -> int:
    """Count an agent and its subagents as one, since the user answers them all in one place."""
    parents = {each.session_id: each.launch.parent for each in everyone}

    def top(session_id: str) -> str:
        seen = {session_id}
        while (parent := parents.get(session_id)) and parent not in seen:
            seen.add(session_id := parent)
        return session_id

    return len({top(agent.session_id) for agent in agents})


def are_in_one_line(presence: Presence, one: Agent, other: Agent) -> bool:
    """Return whether either descends from the other, or took its place. Siblings do not."""
    return one.session_id in _above(presence, other) or other.session_id in _above(presence, one)


def _above(presence: Presence, agent: Agent) -> set[str]:
    """Return its ancestors and successors. A subagent runs on through its parent's `/clear`."""
    found: set[str] = set()
    current: Agent | None = agent
    while current and (step := current.launch.parent or current.life.successor):
        if step in found:
            break
        found.add(step)
        current = presence.get_if_readable(step)
    return found
