"""Waiting until another agent finishes its turn, needs the user or stops."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

from identity.agents.find import require_agent
from identity.agents.presence import RECHECK_SECONDS, Presence
from identity.agents.saving import save
from identity.agents.snapshot import Snapshot, take_snapshot
from identity.model.agent import Agent, OpenWait, Signal
from identity.model.clock import SECOND
from identity.model.errors import Refused, Unavailable
from identity.model.frozen import Frozen, replace
from identity.model.results import WaitOutcome
from identity.store.registry import Registry
from identity.store.store import Store
from identity.turns.alerts import last_change
from identity.turns.facts import HOLD, set_own_signal

_STATUS_RECHECK_SECONDS = 0.25  # A harness's status file changes with no write to the registry.
_SUCCESSOR_DUE = 10 * SECOND  # A conversation ends a moment before the next one starts.


class Wait(Frozen):
    identifiers: tuple[str, ...]
    ends_at_first: bool = False
    """One agent's finish is enough."""
    next_turn: bool = False
    """The state that the agent is in now does not count."""
    timeout_seconds: float | None = None
    is_cancelled: Callable[[], bool] | None = None


class Ending(Frozen):
    outcome: WaitOutcome | None
    """None if another agent has ended the wait first."""
    snapshot: Snapshot


def wait(registry: Registry, caller: Agent | None, awaited: Wait) -> list[Ending]:
    """Wait until all have finished, or one is blocked or has stopped. Return how each stands."""
    timeout = float("inf") if awaited.timeout_seconds is None else awaited.timeout_seconds
    if not timeout >= 0:
        raise Refused("the time-out must be a number of seconds, 0 or more")
    deadline = time.monotonic() + timeout
    # Opened before the first look, so that no write falls between the two.
    with closing(registry.watcher()) as watcher, ExitStack() as stack:
        targets = [_Target(registry, each, awaited.next_turn) for each in awaited.identifiers]
        targets = list({each.agent.session_id: each for each in targets}.values())
        if caller and any(caller.session_id == each.agent.session_id for each in targets):
            raise Refused(f"{caller.name} is you; name another agent")
        waiters = {
            each: stack.enter_context(closing(_Waiter(registry, caller))) for each in targets
        }

        def look() -> bool:
            """Return whether the wait is over."""
            for each in (each for each in targets if each.outcome is None):
                each.outcome = each.look()
            outcomes = {each.outcome for each in targets}
            enough = outcomes - {None} if awaited.ends_at_first else outcomes - {None, "finished"}
            if enough or None not in outcomes:
                return True
            for target, waiter in waiters.items() if timeout else ():
                if target.outcome:
                    waiter.close()
                else:
                    waiter.show(target.agent)
            return False

        is_over = look()
        while not is_over and (remaining := deadline - time.monotonic()) > 0:
            watcher.wait(min(remaining, *(t.recheck_seconds for t in targets if not t.outcome)))
            if awaited.is_cancelled and awaited.is_cancelled():
                break
            with suppress(Unavailable):  # The wait outlasts an outage.
                is_over = look()
        return [each.ending(is_timed_out=not is_over) for each in targets]


def overall_outcome(endings: list[Ending], *, ends_at_first: bool) -> WaitOutcome:
    """Return the outcome of a wait as a whole, which is the one that most needs attention."""
    rest: tuple[WaitOutcome, ...] = (
        ("finished", "timeout") if ends_at_first else ("timeout", "finished")
    )
    order: tuple[WaitOutcome, ...] = ("blocked", "stopped", *rest)
    return next(each for each in order if any(ending.outcome == each for ending in endings))


class _Target:
    """The agent that is waited for, or whoever has taken its place since."""

    def __init__(self, registry: Registry, identifier: str, next_turn: bool) -> None:
        self.outcome: WaitOutcome | None = None
        self._registry = registry
        self._presence = presence = Presence(registry, ask_herdr=True)
        self.agent = require_agent(registry.store, presence, identifier)
        self.recheck_seconds = RECHECK_SECONDS
        self._follow_successors()
        self._is_ignoring = next_turn
        self._began_at = presence.now
        self._unconfirmed: WaitOutcome | None = None
        self._first = {each.session_id: presence.state(each) for each in self._family()}

    def look(self) -> WaitOutcome | None:
        """Read the agent afresh. Return the outcome, or None if the wait goes on."""
        presence = Presence(self._registry, ask_herdr=True)
        agent = self._registry.store.agents.get_if_readable(self.agent.session_id)
        if agent is None:
            return "stopped"
        self._presence, self.agent = presence, agent
        if self._has_finished_unseen():
            return "finished"
        self._follow_successors()
        state, self._unconfirmed = presence.state(self.agent), None
        has_status_file = state.source == "harness"
        self.recheck_seconds = _STATUS_RECHECK_SECONDS if has_status_file else RECHECK_SECONDS
        if state.value == "stopped" or presence.is_gone(self.agent):
            if state.reason == "replaced" and presence.now - state.at < _SUCCESSOR_DUE:
                return None
            return "finished" if self._exited_after_finishing(state) else "stopped"
        for each in self._family():
            state = presence.state(each)
            is_own = each is self.agent
            if self._is_ignored(each, state):
                continue
            if state.value == "blocked" and (is_own or each.life.dialogs):
                return self._once_it_holds("blocked", state)
            if is_own and _has_finished(each, state):
                is_sure = state.source in ("harness", "herdr")
                return "finished" if is_sure else self._once_it_holds("finished", state)
        return None

    def ending(self, *, is_timed_out: bool) -> Ending:
        """Return the result. When time is up, a state counts even if it has only just begun."""
        snapshot = take_snapshot(self._registry.store, self._presence, self.agent)
        at_the_end = (self._unconfirmed or "timeout") if is_timed_out else None
        return Ending(outcome=self.outcome or at_the_end, snapshot=snapshot)

    def _once_it_holds(self, outcome: WaitOutcome, state: Signal) -> WaitOutcome | None:
        remaining = min(state.at, self._presence.now) + HOLD - self._presence.now
        if state.source == "agent" or remaining <= 0:
            return outcome
        self._unconfirmed = outcome
        self.recheck_seconds = min(self.recheck_seconds, remaining / SECOND)
        return None

    def _family(self) -> list[Agent]:
        """Return the agent, and then its subagents at any depth."""
        family, agents = [self.agent], self._registry.store.agents
        for process in self.agent.life.real_processes:
            others = agents.involved([], None, process).values()
            for member in family:  # The list grows as it is gone through.
                family += [
                    each
                    for each in others
                    if each.launch.parent == member.session_id and each not in family
                ]
        return family

    def _is_ignored(self, agent: Agent, state: Signal) -> bool:
        """Return whether `next_turn` was given, and the agent was in this state already."""
        first = self._first.get(agent.session_id)
        if not (self._is_ignoring and first):
            return False
        life = self._presence.facts(agent)
        changed_at = max(last_change(life), life.own_signal.at if life.own_signal else 0)
        if (first.value, first.reason) == (
            state.value,
            state.reason,
        ) and changed_at <= self._began_at:
            return True
        del self._first[agent.session_id]
        return False

    def _has_finished_unseen(self) -> bool:
        """Return whether it finished a turn that counts, and has begun another since."""
        first = self._first.get(self.agent.session_id)
        was_finished = first and first.reason == "finished" and not self._is_ignoring
        since = first.at - 1 if first and was_finished else self._began_at
        return self.agent.life.finished_before_at > since or (
            self._presence.state(self.agent).reason == "replaced"
            and self._last_finished_at() > self._began_at
        )

    def _exited_after_finishing(self, state: Signal) -> bool:
        ignored_until = self._began_at if self._is_ignoring else 0
        return state.value == "stopped" and self._last_finished_at() > ignored_until

    def _last_finished_at(self) -> int:
        """Return when its last turn finished, or 0 if that did not."""
        life = self.agent.life
        if life.turn:
            is_done = life.phase in ("finished", "cancelled") and not life.agents_at_work
            return life.turn.since if is_done else 0
        return life.first_said.at if life.first_said and life.first_said.value == "idle" else 0

    def _follow_successors(self) -> None:
        presence, seen = self._presence, {self.agent.session_id}
        while presence.state(self.agent).reason == "replaced":
            successor = self._registry.store.agents.get_if_readable(self.agent.life.successor)
            if successor is None or successor.session_id in seen:
                return
            seen.add(successor.session_id)
            self.agent = successor


def _has_finished(agent: Agent, state: Signal) -> bool:
    if state.value != "idle" or state.reason is not None:
        return state.reason == "finished"
    # With no reason given, the harness may simply not have shown a new turn yet.
    return state.source == "agent" or not agent.life.in_turn


class _Waiter:
    """Shows the caller as waiting until it is closed. One that cannot write still waits."""

    def __init__(self, registry: Registry, caller: Agent | None) -> None:
        self._registry, self._caller = registry, caller
        self._shown: OpenWait | None = None

    def show(self, target: Agent) -> None:
        """Record the wait, unless that is done. Refuse one that would close a circle."""
        if self._caller is None or self._shown:
            return
        store = self._registry.store
        _refuse_a_cycle(store, Presence(self._registry), self._caller, target)
        with suppress(Unavailable):
            with store.writing():
                # So that two who wait for each other cannot both begin.
                store.database.lock("waits")
                presence = Presence(self._registry)
                own = self._registry.processes.own()
                wait = OpenWait(target=target.session_id, process=own, at=presence.now)
                me = store.agents.get_to_change(self._caller.session_id)
                if me and not presence.stop_signal(me):
                    _refuse_a_cycle(store, presence, me, target)
                    life = replace(me.life, waits=(*me.life.waits, wait))
                    save(store, presence, replace(me, life=life), me)
            self._shown = wait

    def close(self) -> None:
        if not (self._caller and (shown := self._shown)):
            return
        store = self._registry.store
        with suppress(Unavailable), store.writing():
            me = store.agents.get_to_change(self._caller.session_id)
            waits = me.life.waits if me else ()
            # Its target may have been replaced since.
            own = next((w for w in waits if (w.at, w.process) == (shown.at, shown.process)), None)
            if me and own:
                life = replace(me.life, waits=tuple(each for each in waits if each is not own))
                if life.waiting_on == own.target:  # It had said so too, and that is over as well.
                    life = set_own_signal(life, None)
                save(store, Presence(self._registry), replace(me, life=life), me)
            self._shown = None


def _refuse_a_cycle(store: Store, presence: Presence, me: Agent, target: Agent) -> None:
    chains, seen = [[target]], {target.session_id}
    for chain in chains:  # The list grows as it is gone through.
        last = store.agents.get_if_readable(chain[-1].session_id)
        awaited = presence.awaited(last) if last and presence.is_listed(last) else ()
        if me.session_id in awaited:
            names = " waits for ".join(str(each.name) for each in chain)
            raise Refused(f"{names} waits for you, so neither would finish; end your turn instead")
        others = (store.agents.get_if_readable(each) for each in awaited if each not in seen)
        chains += [[*chain, each] for each in others if each]
        seen.update(awaited)
