"""Every way in which an agent's record is saved. Each change of state is logged as it is."""

import time
from collections.abc import Callable
from contextlib import suppress

from identity.agents.presence import Presence
from identity.model.agent import Agent, Life, Signal
from identity.model.clock import DAY
from identity.model.errors import Unavailable
from identity.model.frozen import replace
from identity.model.log import EndedTurn, Guarded, StateChange, state_change
from identity.model.rules import LOG_DAYS
from identity.store.selection import Selection
from identity.store.store import Store
from identity.turns.facts import stop
from identity.turns.history import departure, ended_turn
from identity.turns.state import recorded_state

_SHARE_OF_LOCK_TIMEOUT = 0.15
_LONGEST_SECONDS = 0.3


def save(store: Store, presence: Presence, agent: Agent, before: Agent | None) -> Agent:
    """Store an agent that has just been heard from, in place of `before`. Return it as stored."""
    agent = replace(
        agent,
        updated_at=presence.now,
        location=replace(agent.location, branch=presence.branch(agent)),
        life=replace(presence.without_dead_waits(agent.life), seen_at=presence.now),
    )
    return _save_and_log(store, presence, agent, before)


def record_deaths(store: Store, presence: Presence) -> None:
    """Store the deaths that `presence` has found, so that later lists need not probe them again.

    No answer depends on this. So it waits for no lock, stops after a moment, and never fails.
    """
    dead, presence.found_dead = presence.found_dead, set()
    if not dead:
        return
    seconds = min(store.database.lock_timeout * _SHARE_OF_LOCK_TIMEOUT, _LONGEST_SECONDS)
    deadline = time.monotonic() + seconds
    with suppress(Unavailable), store.writing(wait=False):
        for session_id in sorted(dead):
            agent = store.agents.get_to_change(session_id)
            if agent and not agent.life.ended and (signal := presence.stop_signal(agent)):
                correct_life(store, presence, agent, stop(agent.life, signal))
            if time.monotonic() > deadline:
                break


def correct_life(store: Store, presence: Presence, agent: Agent, life: Life) -> Agent:
    """Store what has been found out about an agent. That is no sign of life from it."""
    return _save_and_log(store, presence, replace(agent, life=life), agent)


def amend(store: Store, agent: Agent, before: Agent) -> Agent:
    """Store a change that is no activity of the agent's, and leaves its state as it is."""
    return store.agents.save(_log_turn(store, agent, before), before)


def note_visit(store: Store, session_id: str) -> None:
    """Store that the user has been taken to an agent, if the registry can be written now."""
    with suppress(Unavailable), store.writing():
        if agent := store.agents.get_to_change(session_id):
            amend(store, replace(agent, life=replace(agent.life, visited_at=store.now())), agent)


def save_role(store: Store, presence: Presence, agent: Agent, before: Agent) -> Agent:
    """Store an agent whose role has been chosen, with a line in the log if that is a new one."""
    if agent.launch.role != before.launch.role:
        line = state_change(agent, presence.state(before), presence.now)
        store.log.add(
            replace(line, reason=None, role=agent.launch.role or ""), agent.changes_logged
        )
        agent = replace(agent, changes_logged=agent.changes_logged + 1)
    return store.agents.save(agent, before)


def log_guarded(store: Store, presence: Presence, session_id: str, guarded: Guarded) -> None:
    if agent := store.agents.get_to_change(session_id):
        line = state_change(agent, presence.state(agent), presence.now)
        store.log.add(replace(line, reason=None, guard=guarded), agent.changes_logged)
        store.agents.save(replace(agent, changes_logged=agent.changes_logged + 1), agent)


def free_alias(store: Store, alias: str, claimant: str) -> None:
    """Take an alias from any agent but the claimant. That is no sign of life from the loser."""
    holder = store.agents.find("alias", alias)
    if holder and holder.session_id != claimant:
        holder = store.agents.get_to_change(holder.session_id)
        if holder and (holder.alias or "").casefold() == alias.casefold():
            store.agents.save(replace(holder, alias=None), holder)


def redirect_waiters(store: Store, earlier: str, successor: str) -> None:
    """Have those who wait for one agent wait for its successor."""
    for found in list(store.agents.newest_first(Selection(waiting_on=earlier))):
        waiter = store.agents.get_to_change(found.session_id)
        if waiter and waiter.session_id != successor and earlier in waiter.life.awaited:
            life = waiter.life
            waits = (replace(w, target=successor) if w.target == earlier else w for w in life.waits)
            said = successor if life.waiting_on == earlier else life.waiting_on
            life = replace(life, waits=tuple(waits), waiting_on=said)
            store.agents.save(replace(waiter, life=life), waiter)


def relocate(store: Store, session_id: str, change: Callable[[Agent], Agent]) -> None:
    """Change an agent's paths or project because its repository has moved, and not the agent."""
    if agent := store.agents.get_to_change(session_id):
        store.agents.save(change(agent), agent)


def _save_and_log(store: Store, presence: Presence, agent: Agent, before: Agent | None) -> Agent:
    now, state = presence.now, recorded_state(agent.life)
    last = before and recorded_state(before.life)
    lines, death = [], None
    if before is None:
        store.log.trim(now - LOG_DAYS * DAY)
    elif death := _unseen_death(presence, before, agent):
        lines.append(_line(before, last := death, now - 1))
    if state and not (last and (last.value, last.reason) == (state.value, state.reason)):
        lines.append(_line(agent, state, now))
    if before and before.life.in_turn and _turn_began_at(before) != _turn_began_at(agent):
        left_open = ended_turn(before, "interrupted" if death else "unknown")
        lines += [_turn_line(before, left_open, now)] if left_open else []
    for number, line in enumerate(lines, agent.changes_logged):
        store.log.add(line, number)
    agent = replace(agent, changes_logged=agent.changes_logged + len(lines))
    return store.agents.save(_log_turn(store, agent, before, now), before)


def _line(agent: Agent, state: Signal, at: int) -> StateChange:
    line = state_change(agent, state, at)
    return replace(line, departure=departure(agent, state)) if state.value == "stopped" else line


def _turn_line(agent: Agent, turn: EndedTurn, at: int) -> StateChange:
    return replace(state_change(agent, Signal(value="idle", at=at, source=None), at), turn=turn)


def _turn_began_at(agent: Agent) -> int | None:
    return agent.life.turn and agent.life.turn.began_at


def _log_turn(store: Store, agent: Agent, before: Agent | None, now: int | None = None) -> Agent:
    """Keep the log's one line about the latest turn true. Return the agent, still to be saved."""
    turn, ended, logged = agent.life.turn, ended_turn(agent), before and ended_turn(before)
    if turn is None or ended == logged:
        return agent
    number = turn.line_number
    if ended is None:
        if number is not None:  # A hook of the user's has sent it back to work.
            store.log.remove(agent.session_id, number)
        return agent
    is_retitled = logged and ended == replace(logged, summary=ended.summary)
    if is_retitled and not (ended.summary and ended.summary.automatic):
        return agent  # That is about its next task. An automatic one is about this turn.
    if number is None:
        life = replace(agent.life, turn=replace(turn, line_number=(number := agent.changes_logged)))
        agent = replace(agent, life=life, changes_logged=number + 1)
    store.log.add(_turn_line(agent, ended, now or store.now()), number)
    return agent


def _unseen_death(presence: Presence, before: Agent, agent: Agent) -> Signal | None:
    """Return how an agent died, if it is back before anybody saw it go."""
    if before.life.ended or agent.life.ended or before.life.processes == agent.life.processes:
        return None
    return presence.stop_signal(before)
