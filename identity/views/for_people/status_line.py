"""What a status line shows. Of the neighbours, that is only counts."""

from collections.abc import Iterable, Sequence

from identity.agents.discover import AgentLists
from identity.agents.instruction_log import unseen
from identity.agents.me import Me
from identity.agents.presence import Presence
from identity.callers.launch import Label
from identity.edits.overlaps import own_overlaps
from identity.harnesses import status_line
from identity.harnesses.protocol import agent_key
from identity.model.agent import Agent
from identity.model.frozen import Frozen, replace
from identity.model.text import one_line
from identity.sources.settings import load_settings
from identity.store.registry import Registry


class StatusLine(Frozen):
    """The parts of the line. For a caller with no identity, only `label` is filled in."""

    label: Label
    role: str | None = None
    harness: str | None = None
    neighbours: int = 0
    has_more_neighbours: bool = False
    blocked: int = 0
    """How many other terminals need the user."""
    shared_files: int = 0
    proposals: int = 0
    unseen: tuple[int, ...] = ()
    """The revisions that agents have saved for every project since the user last looked."""
    has_faulty_settings: bool = False


class SubagentLine(Frozen):
    agent_id: str
    label: Label
    role: str | None
    harness: str | None


def read_status(registry: Registry, presence: Presence, me: Me, target: str | None) -> StatusLine:
    label = me.label(target=target)
    if label.text is None:
        return StatusLine(label=label)
    others = AgentLists(registry.store, presence).neighbours(me.place, me.caller.session_id)
    blocked = [agent for agent in others.agents if presence.state(agent).value == "blocked"]
    own = [me.agent] if me.agent else []  # Its subagents' dialogs are in this very terminal.
    return StatusLine(
        label=label,
        role=me.role,
        harness=_harness_of(me),
        neighbours=len(others.agents),
        has_more_neighbours=others.truncated,
        blocked=_count_terminals(own + blocked, own + others.agents) - len(own),
        shared_files=len(
            {
                each.file
                for each in own_overlaps(registry, presence, me.agent)
                if each.conflict is not False
            }
        ),
        proposals=len(registry.store.revisions.history(me.audience, "pending")),
        unseen=tuple(each.number for each in unseen(registry.store)),
        has_faulty_settings=bool(load_settings(me.caller.sender.env).faults),
    )


def read_subagents(registry: Registry, parent: Me, agent_ids: Sequence[str]) -> list[SubagentLine]:
    lines = []
    for agent_id in agent_ids:
        key = agent_key(status_line.HARNESS, one_line(agent_id))
        found = registry.store.agents.find("agent_key", key)
        child = Me(registry, replace(parent.caller, session_id=found and found.session_id))
        label = replace(child.label(), short_id=None)  # It would be the same on every row.
        lines.append(
            SubagentLine(
                agent_id=agent_id, label=label, role=child.role, harness=_harness_of(child)
            )
        )
    return [line for line in lines if line.label.text]


def _harness_of(me: Me) -> str | None:
    return (me.agent and me.agent.launch.harness) or me.caller.harness


def _count_terminals(agents: Iterable[Agent], everyone: Iterable[Agent]) -> int:
    """Count an agent and its subagents as one, since the user answers them all in one place."""
    parents = {each.session_id: each.launch.parent for each in everyone}

    def top(session_id: str) -> str:
        seen = {session_id}
        while (parent := parents.get(session_id)) and parent not in seen:
            seen.add(session_id := parent)
        return session_id

    return len({top(agent.session_id) for agent in agents})
