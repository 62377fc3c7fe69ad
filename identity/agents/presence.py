"""What is true of an agent now. It is worked out at each read, and never stored as truth."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from itertools import compress

from identity import harnesses
from identity.agents.location import is_local
from identity.agents.state import LASTING, reason_for_stopping
from identity.harnesses.protocol import Status
from identity.model.agent import Agent, Life, Process, Signal, State, StateReason, Summary
from identity.model.clock import HOUR, SECOND
from identity.model.errors import Damaged, Refused
from identity.model.frozen import replace
from identity.model.rules import fit_summary
from identity.model.text import Json
from identity.sources import git, herdr
from identity.store.registry import Registry

LEASE_RENEWAL = 30 * SECOND
LEASE = 120 * SECOND
LISTED_FOR = HOUR
RECHECK_SECONDS = 1.0  # for those who follow the list: a death or a new branch writes nothing

_REMEMBERED = 600
_STATUS_LAG = 2 * SECOND  # A status file may change this long after the hook for the same moment.


class Presence:
    """One look at the world, in which each agent, each checkout and Herdr is asked once."""

    def __init__(self, registry: Registry, *, ask_herdr: bool = False) -> None:
        self.registry = registry
        self.unfiled_deaths: list[str] = []
        """Session ids of the silently dead whom this look has met. `deaths.py` keeps the list."""
        self._ask_herdr = ask_herdr and herdr.inside(registry.env)
        self._states: dict[str, tuple[Agent, Signal]] = {}
        self._statuses: dict[str, Status] = {}
        self._branches: dict[tuple[str, str, str | None], str | None] = {}

    @cached_property
    def now(self) -> int:
        return self.registry.store.now()

    def get_if_readable(self, session_id: str) -> Agent | None:
        """Return None for an agent that has been pruned, or whose record is damaged."""
        with suppress(Damaged):
            return self.registry.store.agents.get(session_id)
        return None

    def is_alive(self, process: Process) -> bool | None:
        """Return None for a process that cannot be seen from here."""
        return self.registry.processes.alive(process)

    def stop_signal(self, agent: Agent) -> Signal | None:
        """Return how the agent stopped, or None if it has not."""
        return _stop_signal(agent, list(map(self.is_alive, agent.life.processes)))

    def is_silent_for(self, agent: Agent, span: int) -> bool:
        """Return whether only a lease speaks for it, and has not been renewed for so long."""
        life = agent.life
        if not life.processes or self.now - life.seen_at <= span:
            return False
        return not any(map(self.is_alive, life.processes))

    def is_gone(self, agent: Agent) -> bool:
        return bool(self.stop_signal(agent)) or self.is_silent_for(agent, LISTED_FOR)

    def is_quiet(self, agent: Agent) -> bool:
        """Return whether it is a chat that has made no call for so long that it may be closed."""
        is_unwatched = agent.launch.is_chat and not agent.has_hooks
        return is_unwatched and self.now - agent.updated_at > LISTED_FOR

    def is_listed(self, agent: Agent) -> bool:
        state = self.state(agent)
        if state.source in ("lease", "herdr"):
            return not (self.is_silent_for(agent, LISTED_FOR) or self.is_quiet(agent))
        return state.value != "stopped"

    def state(self, agent: Agent) -> Signal:
        known = self._states.get(agent.session_id)
        if known and known[0] is agent:
            return known[1]
        if len(self._states) >= _REMEMBERED:  # A long scan must not fill the memory.
            self.forget_agents()
        state = self._work_out_state(agent)
        self._states[agent.session_id] = agent, state
        return state

    def forget_agents(self) -> None:
        self._states.clear()
        self._statuses.clear()

    def summary(self, agent: Agent) -> Summary | None:
        """Return its summary, else its harness's title, which can change with no hook."""
        if agent.summary or not agent.launch.shows_titles:
            return agent.summary or agent.title
        status = self._status(agent)
        text = fit_summary(status.title) if status and status.title else None
        if text is None or (agent.title and agent.title.text == text):
            return agent.title
        return Summary(text=text, at=agent.updated_at, automatic=True)

    def address(self, agent: Agent) -> str | None:
        """Return what the harness's own messaging calls the agent, while it runs."""
        program = harnesses.program_named(agent.launch.harness)
        if program and program.is_addressed_by_id:
            return None if self.state(agent).value == "stopped" else agent.session_id
        status = self._status(agent)
        return status and status.address

    def branch(self, agent: Agent) -> str | None:
        location = agent.location
        if not location.git_dir:
            return location.branch
        if (key := (location.git_dir, location.site, location.machine)) not in self._branches:
            if not is_local(self.registry, agent):
                return location.branch
            self._branches[key] = git.branch(location.git_dir)
        return self._branches[key]

    @cached_property
    def herdr_panes(self) -> dict[str, list[Json]] | None:
        """Herdr's panes by session id. None outside Herdr, or if it does not answer."""
        if not self._ask_herdr:
            return None
        try:
            panes = herdr.panes(self.registry.env)
        except Refused as error:
            self.registry.warn(f"{error}; going on without Herdr")
            return None
        by_session: dict[str, list[Json]] = {}
        for pane in panes:
            claimants = [pane.value] if pane.kind == "id" else []
            if pane.kind == "path":
                claimants = self.registry.store.agents.with_session_file(pane.value)
            if len(claimants) == 1:
                by_session.setdefault(claimants[0], []).append(pane.location)
        return by_session

    def panes(self, agent: Agent) -> list[Json]:
        return self.herdr_panes.get(agent.session_id, []) if self.herdr_panes else []

    def _work_out_state(self, agent: Agent) -> Signal:
        life = agent.life
        alive = list(map(self.registry.processes.alive, life.processes))
        if stopped := _stop_signal(agent, alive):
            return stopped
        if alive and True not in alive and self.now - life.seen_at > LEASE:
            unknown = Signal(value="unknown", at=life.seen_at + LEASE, source="lease")
            return self._herdr_state(agent) or unknown
        if self.is_quiet(agent):
            return Signal(value="unknown", at=agent.updated_at + LISTED_FOR, source="lease")
        status = _read_status(agent, compress(life.processes, alive))
        if status:
            if status.is_vacant:  # That can change again with no event.
                reason: StateReason = "replaced" if life.successor else "ended"
                return Signal(value="stopped", at=agent.updated_at, source="harness", reason=reason)
            self._statuses[agent.session_id] = status
        if life.own_signal and life.own_signal.value in LASTING:
            return life.own_signal
        if seen := self._herdr_state(agent) or (status and _published_state(agent, status)):
            return self._with_reason(seen, life)
        return (
            life.own_signal
            or life.hook_signal
            or Signal(value="unknown", at=agent.updated_at, source=None)
        )

    def _with_reason(self, seen: Signal, life: Life) -> Signal:
        """Explain a state that the harness or Herdr reports, from what the hooks have said."""
        hook = life.hook_signal
        if hook is None or seen.value == "working":
            return seen
        if hook.value == seen.value:
            # A hook knows best which dialog is open, and the harness whether tasks still run.
            reasons = (
                (hook.reason, seen.reason)
                if seen.value == "blocked"
                else (seen.reason, hook.reason)
            )
            return replace(seen, reason=reasons[0] or reasons[1])
        if seen.value != "idle":
            return seen
        if hook.reason == "error":  # To the harness, a failed turn is merely over.
            return hook
        if seen.reason:
            return seen
        # The user may have ended the turn with no hook, or the harness has yet to show it.
        is_over = seen.at > hook.at or self.now - hook.at > _STATUS_LAG
        return replace(seen, reason="finished" if is_over else None)

    def _status(self, agent: Agent) -> Status | None:
        self.state(agent)
        return self._statuses.get(agent.session_id)

    def _herdr_state(self, agent: Agent) -> Signal | None:
        for pane in self.panes(agent):
            if value := herdr.STATES.get(pane["agent_status"]):
                return Signal(value=value, at=_estimate_since(agent, value), source="herdr")
        return None


def _stop_signal(agent: Agent, alive: list[bool | None]) -> Signal | None:
    if alive and True not in alive and None not in alive:
        # Nobody saw when it died, so the last write stands in.
        reason = reason_for_stopping(agent.life)
        return Signal(value="stopped", at=agent.updated_at, source="process", reason=reason)
    return agent.life.ended


def _read_status(agent: Agent, live: Iterable[Process]) -> Status | None:
    """Return what the harness publishes for the agent, going by its newest process.

    It is vacant only if all of its processes are.
    """
    directory = agent.launch.status_dir
    if not directory or not (files := harnesses.status_files(agent.launch.harness)):
        return None
    newest, vacant, is_occupied = None, None, False
    for process in live:
        status = files.read(directory, process.pid, agent.session_id)
        if status.session_id != agent.session_id:
            is_occupied = True
        elif status.is_vacant:
            vacant = status
        elif status.state or newest is None:
            newest = status
    return newest or (None if is_occupied else vacant)


def _published_state(agent: Agent, status: Status) -> Signal | None:
    if status.state is None:
        return None
    at = status.since or _estimate_since(agent, status.state)
    return Signal(value=status.state, at=at, source="harness", reason=status.reason)


def _estimate_since(agent: Agent, value: State) -> int:
    """For a state that came without a time, use a signal that agrees, else the last write."""
    signal = agent.life.own_signal or agent.life.hook_signal
    return signal.at if signal and signal.value == value else agent.updated_at
