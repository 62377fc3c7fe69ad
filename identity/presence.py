"""What is true of an agent now. Derived at each read, and never stored as truth."""

from functools import cached_property

from identity.model.clock import HOUR, SECOND
from identity.model.errors import Refused
from identity.model.records import Agent, Process, Signal
from identity.model.text import Json
from identity.registry import Registry
from identity.signals import HOLDING
from identity.sources import git, herdr
from identity.sources.published import Published, published

LEASE_RENEWAL = 30 * SECOND
LEASE = 120 * SECOND
LISTED_FOR = HOUR
RECHECK_SECONDS = 1.0  # for those who follow the list: a death or a new branch writes nothing


class Presence:
    """One look at the world: each process, checkout and Herdr is asked at most once."""

    def __init__(self, registry: Registry, *, ask_herdr: bool = True) -> None:
        self.registry = registry
        self._ask_herdr = ask_herdr and herdr.inside(registry.env)
        self._alive: dict[str, bool | None] = {}
        self._published: dict[str, list[Published]] = {}
        self._branches: dict[str, str | None] = {}

    @cached_property
    def now(self) -> int:
        return self.registry.store.now()

    def alive(self, process: Process) -> bool | None:
        if (key := process.key) not in self._alive:
            self._alive[key] = self.registry.processes.alive(process)
        return self._alive[key]

    def stopped(self, agent: Agent) -> Signal | None:
        if agent.holders and all(self.alive(holder) is False for holder in agent.holders):
            # Nobody saw when it died, so the last sign of life stands in.
            return Signal(value="stopped", at=agent.updated_at, source="process")
        return agent.ended

    def unheard_for(self, agent: Agent, span: int) -> bool:
        """Whether only a lease speaks for it, and that has not been renewed for so long."""
        if not agent.holders or any(self.alive(holder) for holder in agent.holders):
            return False
        return self.now - agent.seen_at > span

    def gone(self, agent: Agent) -> bool:
        return bool(self.stopped(agent)) or self.unheard_for(agent, LISTED_FOR)

    def listed(self, agent: Agent) -> bool:
        return not self.gone(agent) and not self._set_aside(agent)

    def state(self, agent: Agent) -> Signal:
        if stopped := self.stopped(agent):
            return stopped
        if self._set_aside(agent):
            return Signal(value="stopped", at=agent.updated_at, source="harness")
        if self.unheard_for(agent, LEASE):
            return self._herdr_state(agent) or Signal(
                value="unknown", at=agent.seen_at + LEASE, source="lease"
            )
        if agent.said and agent.said.value in HOLDING:
            return agent.said
        return (
            self._herdr_state(agent)
            or self._published_state(agent)
            or agent.said
            or agent.observed
            or Signal(value="unknown", at=agent.updated_at, source="")
        )

    def branch(self, agent: Agent) -> str | None:
        if not agent.git_dir or not self.registry.is_local(agent):
            return agent.branch
        if agent.git_dir not in self._branches:
            self._branches[agent.git_dir] = git.branch(agent.git_dir)
        return self._branches[agent.git_dir]

    @cached_property
    def herdr_locations(self) -> dict[str, list[Json]] | None:
        """Herdr's panes by session id. None outside Herdr, or if it does not answer."""
        if not self._ask_herdr:
            return None
        try:
            panes = herdr.panes(self.registry.env)
        except Refused as error:
            self.registry.warn(f"{error}; going on without Herdr")
            return None
        locations: dict[str, list[Json]] = {}
        for pane in panes:
            claimants = [pane.value] if pane.kind == "id" else []
            if pane.kind == "path":
                found = self.registry.store.find("session_file", pane.value)
                claimants = [agent.session_id for agent in found]
            if len(claimants) == 1:
                locations.setdefault(claimants[0], []).append(pane.location)
        return locations

    def locations(self, agent: Agent) -> list[Json]:
        return (self.herdr_locations or {}).get(agent.session_id, [])

    def _herdr_state(self, agent: Agent) -> Signal | None:
        for location in self.locations(agent):
            if value := herdr.STATES.get(location["agent_status"]):
                return Signal(value=value, at=_since(agent, value), source="herdr")
        return None

    def _statuses(self, agent: Agent) -> list[Published]:
        """What each of its live holders publishes, newest holder first."""
        if not agent.status_dir:
            return []
        if agent.session_id not in self._published:
            live = [holder for holder in reversed(agent.holders) if self.alive(holder)]
            statuses = [published(agent.status_dir, holder.pid) for holder in live]
            self._published[agent.session_id] = [
                each if each.session_id == agent.session_id else Published() for each in statuses
            ]
        return self._published[agent.session_id]

    def _set_aside(self, agent: Agent) -> bool:
        """Its process lives, but nobody is in the conversation. That can change with no event."""
        statuses = self._statuses(agent)
        return bool(statuses) and all(each.spare or each.moved_to for each in statuses)

    def _published_state(self, agent: Agent) -> Signal | None:
        for status in self._statuses(agent):
            if status.state:
                at = status.since or _since(agent, status.state)
                return Signal(value=status.state, at=at, source="harness")
        return None


def _since(agent: Agent, value: str) -> int:
    """For a state that came without a time: a signal that agrees, else the last write."""
    signal = agent.said or agent.observed
    return signal.at if signal and signal.value == value else agent.updated_at
