"""Waiting until another agent finishes its turn, needs the user or stops."""

import time
from collections.abc import Callable
from contextlib import closing, suppress

from identity.agents.find import require_agent
from identity.agents.presence import RECHECK_SECONDS, Presence
from identity.agents.saving import save
from identity.agents.snapshot import Snapshot, take_snapshot
from identity.model.agent import Agent, Signal
from identity.model.clock import SECOND
from identity.model.errors import Refused, Unavailable
from identity.model.frozen import Frozen, replace
from identity.model.results import WaitOutcome
from identity.store.registry import Registry
from identity.store.store import Store
from identity.turns.signals import set_own_signal

_STATUS_RECHECK_SECONDS = 0.25  # A harness's status file changes with no write to the registry.
_SUCCESSOR_DUE = 10 * SECOND  # A conversation ends a moment before the next one starts.


class Wait(Frozen):
    identifier: str
    next_turn: bool = False
    """The state that the agent is in now does not count."""
    timeout_seconds: float | None = None
    is_cancelled: Callable[[], bool] | None = None


class Ending(Frozen):
    outcome: WaitOutcome
    snapshot: Snapshot


def wait(registry: Registry, caller: Agent | None, awaited: Wait) -> Ending:
    timeout = float("inf") if awaited.timeout_seconds is None else awaited.timeout_seconds
    if not timeout >= 0:
        raise Refused("the time-out must be a number of seconds, 0 or more")
    deadline = time.monotonic() + timeout
    # Opened before the first look, so that no write falls between the two.
    with closing(registry.watcher()) as watcher:
        target = _Target(registry, awaited)
        if caller and caller.session_id == target.agent.session_id:
            raise Refused(f"{caller.name} is you; name another agent")
        if (outcome := target.look()) or timeout == 0:
            return target.ending(outcome)
        with closing(_Waiter(registry, caller, target.agent)) as waiter:
            while outcome is None and (remaining := deadline - time.monotonic()) > 0:
                watcher.wait(min(remaining, target.recheck_seconds))
                if awaited.is_cancelled and awaited.is_cancelled():
                    break
                with suppress(Unavailable):  # A long wait should outlast a short outage.
                    if (outcome := target.look()) is None:
                        waiter.keep_showing(target.agent)
        return target.ending(outcome)


class _Target:
    """The agent that is waited for, or whoever has taken its place since."""

    def __init__(self, registry: Registry, awaited: Wait) -> None:
        self._registry = registry
        self._presence = presence = Presence(registry, ask_herdr=True)
        self.agent = require_agent(registry.store, presence, awaited.identifier)
        self._follow_successors()
        self._began_at = presence.now
        self._ignored = presence.state(self.agent) if awaited.next_turn else None

    @property
    def recheck_seconds(self) -> float:
        has_status_file = self._presence.state(self.agent).source == "harness"
        return _STATUS_RECHECK_SECONDS if has_status_file else RECHECK_SECONDS

    def look(self) -> WaitOutcome | None:
        """Read the agent afresh. Return the outcome, or None if the wait goes on."""
        presence = Presence(self._registry, ask_herdr=True)
        agent = self._registry.store.agents.get_if_readable(self.agent.session_id)
        if agent is None:
            return "stopped"
        self._presence, self.agent = presence, agent
        if self._finished_unseen():
            return "finished"
        self._follow_successors()
        now = presence.state(self.agent)
        if self.agent.launch.parent and (now.source, now.reason) == ("hook", "ended"):
            return "finished"  # A subagent ends with its one turn.
        if now.value == "stopped" or presence.is_gone(self.agent):
            awaits_successor = now.reason == "replaced" and presence.now - now.at < _SUCCESSOR_DUE
            return None if awaits_successor else "stopped"
        if now == self._ignored:
            return None
        return "blocked" if now.value == "blocked" else "finished" if self._is_done(now) else None

    def ending(self, outcome: WaitOutcome | None) -> Ending:
        snapshot = take_snapshot(self._registry.store, self._presence, self.agent)
        return Ending(outcome=outcome or "timeout", snapshot=snapshot)

    def _is_done(self, now: Signal) -> bool:
        if now.value != "idle" or now.reason is not None:
            return now.reason == "finished"
        # With no reason given, the harness may simply not have shown a new turn yet.
        return now.source == "agent" or not self.agent.life.in_turn

    def _finished_unseen(self) -> bool:
        """Return whether it finished and moved on between two looks."""
        changes = list(self._registry.store.log.after(self._began_at, self.agent.session_id))
        has_stopped = self._presence.state(self.agent).value == "stopped"
        return any(each.reason == "finished" for each in (changes if has_stopped else changes[:-1]))

    def _follow_successors(self) -> None:
        presence, seen = self._presence, {self.agent.session_id}
        while presence.state(self.agent).reason == "replaced":
            successor = self._registry.store.agents.get_if_readable(self.agent.life.successor)
            if successor is None or successor.session_id in seen:
                return
            seen.add(successor.session_id)
            self.agent = successor


class _Waiter:
    """Shows the caller as waiting until it is closed. One that cannot write still waits."""

    def __init__(self, registry: Registry, caller: Agent | None, target: Agent) -> None:
        self._registry, self._is_displaced = registry, False
        self._before: Agent | None = None
        self._signal: Signal | None = None
        if caller:
            _refuse_a_cycle(registry.store, Presence(registry), caller, target)
            with suppress(Unavailable):
                self._before, self._signal = _begin(registry, caller.session_id, target)

    def keep_showing(self, target: Agent) -> None:
        """Show this wait again when another of the caller's, which displaced it, has ended."""
        me = self._before and self._registry.store.agents.get_if_readable(self._before.session_id)
        if me is None or (own := me.life.own_signal) == self._signal:
            return
        if own is None and self._is_displaced:
            with suppress(Refused):
                self._before, self._signal = _begin(self._registry, me.session_id, target)
        self._is_displaced = own is not None and own.source == "wait"

    def close(self) -> None:
        if self._before and self._signal:
            with suppress(Unavailable):
                _withdraw(self._registry, self._before, self._signal)


def _begin(registry: Registry, me: str, target: Agent) -> tuple[Agent | None, Signal | None]:
    """Record that the caller waits. Return its record from before, and the new signal."""
    store = registry.store
    with store.writing():
        store.database.lock("waits")  # So that two who wait for each other cannot both begin.
        presence, before = Presence(registry), store.agents.get_to_change(me)
        if before is None or presence.stop_signal(before):
            return None, None
        _refuse_a_cycle(store, presence, before, target)
        signal = Signal(value="waiting", at=presence.now, source="wait")
        life = replace(before.life, own_signal=signal, waiting_on=target.session_id)
        save(store, presence, replace(before, life=life), before)
        return before, signal


def _withdraw(registry: Registry, earlier: Agent, signal: Signal) -> None:
    """Put back what the caller had said of itself, unless it has said something else since."""
    store, own = registry.store, earlier.life.own_signal
    with store.writing():
        agent = store.agents.get_to_change(earlier.session_id)
        if agent and agent.life.own_signal == signal and not agent.life.ended:
            # Had it said that it waits for this very agent, that is over too.
            is_over = own and (
                own.source == "wait" or earlier.life.waiting_on == agent.life.waiting_on
            )
            life = replace(agent.life, waiting_on=earlier.life.waiting_on)
            life = set_own_signal(life, None if is_over else own)
            save(store, Presence(registry), replace(agent, life=life), agent)


def _refuse_a_cycle(store: Store, presence: Presence, me: Agent, target: Agent) -> None:
    chain: dict[str, Agent] = {}
    current = store.agents.get_if_readable(target.session_id)
    while current and current.session_id not in chain and presence.is_listed(current):
        chain[current.session_id] = current
        if current.life.waiting_on == me.session_id:
            names = " waits for ".join(str(each.name) for each in chain.values())
            raise Refused(f"{names} waits for you, so neither would finish; end your turn instead")
        current = store.agents.get_if_readable(current.life.waiting_on)
