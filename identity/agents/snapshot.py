"""An agent's record together with what is true of it now. Replies about agents are made of it."""

from collections.abc import Iterator

from identity.agents.presence import Presence
from identity.model.agent import Agent, ListScope, Signal, State, Summary
from identity.model.frozen import Frozen
from identity.model.results import Background, EditInfo
from identity.model.text import Json
from identity.store.store import Store


class Snapshot(Frozen):
    agent: Agent
    taken_at: int
    state: Signal
    summary: Summary | None
    address: str | None
    branch: str | None
    panes: list[Json]
    """Where Herdr shows it."""
    is_caller: bool
    """Set in listings only."""
    parent_name: str | None
    starter_name: str | None
    background: Background | None
    awaited_name: str | None
    awaited_state: State | None
    successor_name: str | None
    files: tuple[str, ...]
    is_unseen: bool
    """It has finished a turn, and the user has not been to it since."""
    edit: EditInfo | None = None
    """Set in a listing of those who have edited a file."""

    @property
    def has_yet_to_hear(self) -> bool:
        """Whether it runs on instructions or a role that have been changed since."""
        return bool(self.agent.unheard) and self.state.value != "stopped"


class Listing:
    """Agents, newest first. They are read as they are taken, so it can be gone through once."""

    def __init__(self, scope: ListScope, snapshots: Iterator[Snapshot], limit: int) -> None:
        self.scope = scope
        self.truncated = False
        """Whether the limit left some out. This is known once all have been taken."""
        self._snapshots, self._limit = snapshots, limit

    def __iter__(self) -> Iterator[Snapshot]:
        for number, snapshot in enumerate(self._snapshots, 1):
            if 0 < self._limit < number:
                self.truncated = True
            else:
                yield snapshot


def take_snapshot(
    store: Store, presence: Presence, agent: Agent, *, is_caller: bool = False
) -> Snapshot:
    def name_of(session_id: str | None) -> str | None:
        other = store.agents.get_if_readable(session_id)
        return str(other.name) if other else session_id

    awaited_name = next(iter(presence.awaited(agent)), None)
    awaited_state: State | None = "stopped" if awaited_name else None
    if awaited := store.agents.get_if_readable(awaited_name):
        awaited_name, awaited_state = str(awaited.name), presence.state(awaited).value
    state = presence.state(agent)
    successor = (
        store.agents.get_if_readable(agent.life.successor) if state.reason == "replaced" else None
    )
    return Snapshot(
        agent=presence.shown(agent),
        taken_at=presence.now,
        state=state,
        summary=presence.summary(agent),
        address=presence.address(agent),
        branch=presence.branch(agent),
        panes=presence.panes(agent),
        is_caller=is_caller,
        parent_name=name_of(agent.launch.parent),
        starter_name=name_of(agent.launch.started_by),
        background=None if state.value == "stopped" else _background(presence, agent),
        awaited_name=awaited_name,
        awaited_state=awaited_state,
        successor_name=successor and str(successor.name),
        files=agent.files,
        is_unseen=presence.unseen_since(agent) is not None,
    )


def _background(presence: Presence, agent: Agent) -> Background | None:
    if not agent.life.tasks:
        return None
    life = presence.facts(agent)
    shells, scheduled = life.count_tasks("shell"), life.count_tasks("scheduled")
    counts = Background(shells=shells, agents=life.agents_at_work, scheduled=scheduled)
    return counts if shells or counts.agents or scheduled else None
