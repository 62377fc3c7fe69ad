"""What is true of agents now: their processes, status files, branches and Herdr's panes.

This only reads. `saving.record_deaths` is the step that stores the deaths which it has found.
"""

import time
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from itertools import compress

from identity import harnesses
from identity.agents.private_text import as_shown, as_summary, is_shareable
from identity.git.refs import branch_name
from identity.harnesses.protocol import StatusFiles
from identity.model.agent import Agent, Life, Process, Signal, Summary
from identity.model.clock import SECOND
from identity.model.errors import Refused
from identity.model.events import PublishedState
from identity.model.frozen import replace
from identity.model.text import Json
from identity.sources import herdr
from identity.sources.processes import hostname
from identity.sources.settings import load_settings
from identity.sources.variables import HERDR_SOCKET
from identity.store.registry import Registry
from identity.turns.alerts import unseen_since
from identity.turns.published import with_published
from identity.turns.state import LISTED_FOR, current_state, is_quiet_chat, stop_signal

RECHECK_SECONDS = 1.0  # for those who follow the list: a death or a new branch writes nothing
_MOST_DEAD = 1000  # On PostgreSQL, recording each takes a place in the lock table.


class Presence:
    """The machine at one moment. Each agent, each checkout and Herdr is asked about once."""

    def __init__(
        self, registry: Registry, *, ask_herdr: bool = False, as_if_alive: Process | None = None
    ) -> None:
        """`as_if_alive` is the process whose earlier events are being stored."""
        self._as_if_alive = as_if_alive
        self.found_dead: set[str] = set()
        """The session ids of agents whose processes have died, unknown to their records."""
        self._registry = registry
        self._ask_herdr = ask_herdr and herdr.inside(registry.env)
        self._observed = lru_cache(maxsize=600)(self._observe)
        self._branch_in = cache(branch_name)

    @cached_property
    def now(self) -> int:
        return self._registry.store.now()

    @property
    def pid_space(self) -> str:
        """The `Process.pid_space` of the processes that can be probed from here."""
        return self._registry.processes.pid_space

    def state(self, agent: Agent) -> Signal:
        return self._observed(agent)[0]

    def is_alive(self, process: Process) -> bool | None:
        """Return whether a process runs, or None if it cannot be seen from here."""
        return process == self._as_if_alive or self._registry.processes.alive(process)

    def published(self, agent: Agent) -> PublishedState | None:
        """Return what the harness publishes about the agent, while it runs."""
        return self._observed(agent)[1]

    def signs(self, agent: Agent) -> object:
        """Return what can change of an agent with no write: its processes, status and branch."""
        life = agent.life
        alive = list(map(self.is_alive, (*life.processes, *(w.process for w in life.waits))))
        git_dir = agent.location.git_dir
        published = _read_published(agent, compress(life.processes, alive))
        return alive, published, git_dir and self._branch_in(git_dir)

    def facts(self, agent: Agent) -> Life:
        """Return the agent's life, brought up to date with its waits and its status file."""
        return with_published(self.without_dead_waits(agent.life), self.published(agent), self.now)

    def without_dead_waits(self, life: Life) -> Life:
        waits = tuple(each for each in life.waits if self.is_alive(each.process) is not False)
        return life if waits == life.waits else replace(life, waits=waits)

    def awaited(self, agent: Agent) -> tuple[str, ...]:
        """Return the session ids of all that the agent waits for, the latest first."""
        awaited = self.without_dead_waits(agent.life).awaited
        return () if awaited and self.stop_signal(agent) else awaited

    def stop_signal(self, agent: Agent) -> Signal | None:
        """Return how the agent stopped, or None if it has not."""
        return stop_signal(agent, list(map(self.is_alive, agent.life.processes)))

    def is_silent_for(self, agent: Agent, span: int) -> bool:
        """Return whether only a lease speaks for it, and has not been renewed for so long."""
        life = agent.life
        is_overdue = bool(life.processes) and self.now - life.seen_at > span
        return is_overdue and not any(map(self.is_alive, life.processes))

    def is_gone(self, agent: Agent) -> bool:
        return bool(self.stop_signal(agent)) or self.is_silent_for(agent, LISTED_FOR)

    def is_listed(self, agent: Agent) -> bool:
        """Return whether it counts as running."""
        state = self.state(agent)
        if state.source in ("lease", "herdr"):
            return not (self.is_silent_for(agent, LISTED_FOR) or is_quiet_chat(agent, self.now))
        return state.value != "stopped"

    def is_local(self, agent: Agent) -> bool:
        """Return whether the agent's paths mean here what they mean to it."""
        location = agent.location
        if location.site == self._registry.store.site and location.machine == hostname():
            return True
        # The host may have been renamed since.
        return any(each.pid_space == self.pid_space for each in agent.life.processes)

    def shown(self, agent: Agent) -> Agent:
        """Return the agent without any text from its harness that is private."""
        has_text = agent.summary or agent.title
        return as_shown(agent, hides_all=self.hides_titles) if has_text else agent

    def summary(self, agent: Agent) -> Summary | None:
        """Return its summary, else its harness's title, which can change with no hook."""
        shown = self.shown(agent)
        if shown.summary or not self._shows_title(agent):
            return shown.summary or shown.title
        status = self._observed(agent)[1]
        is_own = status and not is_inherited_title(agent, status.titled_at)
        text = as_summary(status.title if status and is_own else None)
        if text is None or (shown.title and shown.title.text == text):
            return shown.title
        return Summary(text=text, at=agent.updated_at, automatic=True)

    def asking(self, agent: Agent) -> str | None:
        """Return what the agent's oldest open dialog asks. It is for people only."""
        dialogs = self.facts(agent).dialogs if self.state(agent).value == "blocked" else ()
        return dialogs[0].asking if dialogs and not self.hides_titles else None

    def unseen_since(self, agent: Agent) -> int | None:
        """Return when it finished a turn that the user has yet to come back to, if it has."""
        return unseen_since(agent, self.facts(agent)) if self.state(agent).value == "idle" else None

    def address(self, agent: Agent) -> str | None:
        """Return what the harness's own messaging calls the agent, while it runs."""
        program = harnesses.program_named(agent.launch.harness)
        if program and program.is_addressed_by_id:
            return None if self.state(agent).value == "stopped" else agent.session_id
        status = self._observed(agent)[1]
        if not (status and status.address and is_shareable(status.address)):
            return None
        return None if status.title and not self._shows_title(agent) else status.address

    def is_in_herdr(self, agent: Agent) -> bool:
        """Return whether it runs in the caller's Herdr, which names only some harnesses' agents."""
        own, processes = self._registry.env.get(HERDR_SOCKET), self._registry.processes
        sockets = (processes.environ(each).get(HERDR_SOCKET) for each in agent.life.real_processes)
        return bool(self.panes(agent)) or own in sockets

    def branch(self, agent: Agent) -> str | None:
        git_dir = agent.location.git_dir
        return (
            self._branch_in(git_dir) if git_dir and self.is_local(agent) else agent.location.branch
        )

    @cached_property
    def herdr_panes(self) -> dict[str, list[Json]] | None:
        """Herdr's panes by session id. None outside Herdr, or if it does not answer."""
        if not self._ask_herdr:
            return None
        try:
            panes = herdr.panes(self._registry.env)
        except Refused as error:
            self._registry.warn(f"{error}; going on without Herdr")
            return None
        by_session: dict[str, list[Json]] = {}
        for pane in panes:
            claimants = [pane.value] if pane.kind == "id" else []
            if pane.kind == "path":
                claimants = self._registry.store.agents.with_session_file(pane.value)
            if len(claimants) == 1:
                by_session.setdefault(claimants[0], []).append(pane.location)
        return by_session

    def panes(self, agent: Agent) -> list[Json]:
        return self.herdr_panes.get(agent.session_id, []) if self.herdr_panes else []

    def _shows_title(self, agent: Agent) -> bool:
        return agent.launch.shows_titles and not self.hides_titles

    @cached_property
    def hides_titles(self) -> bool:
        return load_settings(self._registry.env).auto_summary == "off"

    @cached_property
    def _clock_offset(self) -> int:
        """How far the database's clock is ahead of this machine's, in whole seconds."""
        store = self._registry.store
        return round((store.now() - time.time_ns()) / SECOND) * SECOND if store.site else 0

    def _observe(self, agent: Agent) -> tuple[Signal, PublishedState | None]:
        """Return the agent's state, and what its harness publishes while it runs."""
        alive = list(map(self.is_alive, agent.life.processes))
        if stopped := stop_signal(agent, alive):
            if not agent.life.ended and len(self.found_dead) < _MOST_DEAD:
                self.found_dead.add(agent.session_id)
            return stopped, None
        published = _read_published(agent, compress(agent.life.processes, alive))
        if published and published.since and self._clock_offset:
            published = replace(published, since=published.since + self._clock_offset)
        if agent.life.waits:
            agent = replace(agent, life=self.without_dead_waits(agent.life))
        in_panes = (herdr.STATES.get(pane["agent_status"]) for pane in self.panes(agent))
        state = current_state(agent, self.now, alive, published, next(filter(None, in_panes), None))
        return state, None if published and published.is_vacant else published


def is_inherited_title(agent: Agent, titled_at: int | None) -> bool:
    """Return whether a title was given to the conversation that the agent took the place of."""
    return agent.launch.has_predecessor and titled_at is not None and titled_at < agent.created_at


def _read_published(agent: Agent, live: Iterable[Process]) -> PublishedState | None:
    """Return what the harness publishes for the agent, going by its newest process.

    It is vacant only if all of its processes are.
    """
    directory = agent.launch.status_dir
    if not directory or not (files := harnesses.status_files(agent.launch.harness)):
        return None
    newest, vacant, is_occupied = None, None, False
    for process in live:
        if parent := agent.launch.parent:
            return _of_subagent(agent, files, directory, process, parent)
        status = files.read(directory, process.pid, agent.session_id)
        if agent.life.count_tasks("teammate"):
            status = replace(
                status, teammates_at_work=files.teammates_at_work(directory, process.pid)
            )
        if status.session_id != agent.session_id:
            is_occupied = True
        elif status.is_vacant:
            vacant = status
        elif status.state or newest is None:
            newest = status
    return newest or (None if is_occupied else vacant)


def _of_subagent(
    agent: Agent, files: StatusFiles, directory: str, process: Process, parent: str
) -> PublishedState | None:
    """Return that a subagent works on, if the terminal that showed its dialog now shows none."""
    if not agent.life.dialogs:
        return None
    status = files.read(directory, process.pid, parent)
    has_none = status.state in ("working", "idle")
    return PublishedState(state="working", since=status.since) if has_none else None
