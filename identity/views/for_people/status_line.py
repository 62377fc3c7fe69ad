"""What a status line shows. Of the neighbours, that is only counts."""

from collections.abc import Sequence

from identity.agents.discover import AgentLists, Query
from identity.agents.instruction_log import unseen
from identity.agents.me import Me
from identity.agents.presence import Presence
from identity.callers.launch import Label
from identity.edits.overlaps import own_overlaps
from identity.git.project import Place
from identity.harnesses import status_line
from identity.harnesses.protocol import agent_key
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
    blocked_elsewhere: int = 0
    """The same for other projects."""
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
    lists = AgentLists(registry.store, presence)
    others = lists.neighbours(me.place, me.caller.session_id)
    # An agent and its subagents count as one, since the user answers them in one terminal.
    found = lists.discover(Place(), Query(state="blocked", limit=0))
    blocked = {each.lineage[-1]: each for each in found}
    blocked.pop(me.agent.lineage[-1] if me.agent else "", None)
    projects = me.place.projects
    elsewhere = sum(each.location.project not in projects for each in blocked.values() if projects)
    return StatusLine(
        label=label,
        role=me.role,
        harness=_harness_of(me),
        neighbours=len(others.agents),
        has_more_neighbours=others.truncated,
        blocked=len(blocked) - elsewhere,
        blocked_elsewhere=elsewhere,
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
