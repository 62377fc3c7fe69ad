"""All that `show`, and the details page of `watch`, say of one agent."""

from identity.agents.log import read_turns
from identity.agents.presence import Presence
from identity.agents.snapshot import Snapshot, take_snapshot
from identity.edits.overlaps import own_overlaps
from identity.edits.owners import edits_of
from identity.model.agent import Agent
from identity.model.clock import stamp
from identity.model.edits import EditStatus
from identity.model.frozen import Frozen
from identity.model.log import StateChange
from identity.model.results import OverlapInfo
from identity.model.text import Json, without_empty
from identity.profiles.layers import agent_layer, head_of
from identity.store.registry import Registry
from identity.store.store import Store
from identity.views.for_agents.replies import agent_info
from identity.views.for_people.turns import turn_json

_TURNS, _EVENTS = 5, 10


class Details(Frozen):
    snapshot: Snapshot
    asking: str | None
    instructions: str | None
    """Those for this agent alone."""
    files: dict[str, EditStatus]
    overlaps: list[OverlapInfo]
    turns: list[StateChange]
    """The last few, newest first. So are the next two."""
    guarded: list[StateChange]
    events: list[StateChange]

    @property
    def way_there(self) -> str | None:
        """The command that leads to the agent, if one may."""
        agent, launch = self.snapshot.agent, self.snapshot.agent.launch
        if self.snapshot.state.value != "stopped" or self.snapshot.successor_name:
            return launch.terminal and f"agent-id go {agent.name.slug}"
        can_return = agent.has_hooks and not launch.parent
        return f"agent-id resume {agent.name.slug}" if can_return else None

    def to_json(self) -> Json:
        guard = [{"at": stamp(e.at), **e.guard.to_dict()} for e in self.guarded if e.guard]
        about = {"asking": self.asking, "instructions": self.instructions, "reach": self.way_there}
        return agent_info(self.snapshot, with_extensions=True).to_dict() | {
            **without_empty(about),
            "edits": [{"file": path, "status": status} for path, status in self.files.items()],
            "overlaps": [each.to_dict() for each in self.overlaps],
            "turns": list(map(turn_json, self.turns)),
            "guard": guard,
        }


def read_details(
    registry: Registry, presence: Presence, agent: Agent, *, is_for_a_person: bool
) -> Details:
    store, session_id = registry.store, agent.session_id
    lines, own_layer = list(store.log.after(0, session_id)), head_of(store, agent_layer(session_id))
    return Details(
        snapshot=take_snapshot(store, presence, agent),
        asking=_asking_in_its_terminal(store, presence, agent) if is_for_a_person else None,
        instructions=own_layer and own_layer.system_prompt,
        files=edits_of(registry, agent),
        overlaps=own_overlaps(registry, presence, agent),
        turns=read_turns(store, presence, session_id, 0)[::-1][:_TURNS],
        guarded=[each for each in lines if each.guard][::-1][:_EVENTS],
        events=[each for each in lines if not each.guard][::-1][:_EVENTS],
    )


def _asking_in_its_terminal(store: Store, presence: Presence, agent: Agent) -> str | None:
    """Return what the agent asks or else, with its name, what one of its subagents does."""
    process = next(reversed(agent.life.real_processes), None)
    others = store.agents.involved([], None, process).values()
    asked = (
        f"{each.name.first}, its subagent: {presence.asking(each) or presence.state(each).reason}"
        for each in others
        if agent.session_id in each.lineage[1:] and presence.state(each).value == "blocked"
    )
    return presence.asking(agent) or next(asked, None)
