"""What a status line shows. Of the neighbours, that is only counts."""

from collections.abc import Sequence

from identity.agents.discover import find_neighbours
from identity.agents.family import count_terminals
from identity.agents.me import Me
from identity.agents.presence import Presence
from identity.briefing.overlaps import own_overlaps
from identity.callers.label import Label
from identity.harnesses import status_line
from identity.harnesses.protocol import agent_key
from identity.model.frozen import Frozen, replace
from identity.model.text import one_line


class StatusLine(Frozen):
    """Without a label's text there is no identity, and the counts are not taken."""

    label: Label
    role: str | None = None
    harness: str | None = None
    neighbours: int = 0
    has_more_neighbours: bool = False
    blocked: int = 0
    """How many other terminals need the user."""
    shared_files: int = 0
    proposals: int = 0


class SubagentLine(Frozen):
    agent_id: str
    label: Label
    role: str | None
    harness: str | None


def read_status(presence: Presence, me: Me, target: str | None) -> StatusLine:
    label = me.label(target=target)
    if label.text is None:
        return StatusLine(label=label)
    others = find_neighbours(presence, me.place, me.caller.session_id)
    blocked = [agent for agent in others.agents if presence.state(agent).value == "blocked"]
    own = [me.agent] if me.agent else []  # Its subagents' dialogs are in this very terminal.
    return StatusLine(
        label=label,
        role=me.role,
        harness=_harness_of(me),
        neighbours=len(others.agents),
        has_more_neighbours=others.truncated,
        blocked=count_terminals(own + blocked, own + others.agents) - len(own),
        shared_files=len({each.file for each in own_overlaps(presence, me.agent)}),
        proposals=len(me.registry.store.revisions.history(me.audience, "pending")),
    )


def read_subagents(parent: Me, agent_ids: Sequence[str]) -> list[SubagentLine]:
    lines = []
    for agent_id in agent_ids:
        key = agent_key(status_line.HARNESS, one_line(agent_id))
        found = parent.registry.store.agents.find("agent_key", key)
        child = Me(parent.registry, replace(parent.caller, session_id=found and found.session_id))
        label = replace(child.label(), short_id=None)  # It would be the same on every row.
        lines.append(
            SubagentLine(
                agent_id=agent_id, label=label, role=child.role, harness=_harness_of(child)
            )
        )
    return [line for line in lines if line.label.text]


def _harness_of(me: Me) -> str | None:
    return (me.agent and me.agent.launch.harness) or me.caller.harness
