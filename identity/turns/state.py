"""Which state an agent is in, given its record and what the machine shows of it."""

from collections.abc import Sequence

from identity.model.agent import Agent, Life, Signal, State, StateReason, StateSource
from identity.model.clock import HOUR, SECOND
from identity.model.events import PublishedState
from identity.model.frozen import replace
from identity.turns.facts import LASTING, has_work_running_on, reason_for_stopping
from identity.turns.published import is_only_leading, is_up_to_date, with_published

LEASE_RENEWAL = 30 * SECOND
LEASE = 120 * SECOND
LISTED_FOR = HOUR

_STATE_IN: dict[str, tuple[State, StateReason | None]] = {
    "new": ("idle", "new"),
    "running": ("working", None),
    "finished": ("idle", "finished"),
    "cancelled": ("idle", "finished"),
    "failed": ("blocked", "error"),
}

Liveness = Sequence[bool | None]
"""Whether each of an agent's processes is alive. None is for one that cannot be seen from here."""


def current_state(
    agent: Agent,
    now: int,
    alive: Liveness,
    published: PublishedState | None,
    in_herdr: State | None,
) -> Signal:
    """Return the agent's state. The first row that applies decides:

    its processes have died, or its end is recorded     stopped
    its lease has run out                               Herdr's state, else unknown
    it is a chat that has been quiet for an hour        unknown
    its harness says that nobody is in it               stopped
    a dialog is open                                    blocked
    a call to `wait` is under way                       waiting
    it has said that it is waiting or blocked           that
    Herdr or its harness publishes another state        that
    it has said anything else since its last hook       that
    its turn is running                                 working
    its turn failed                                     blocked, error
    its agents work, or its last turn's shell runs on   idle, background
    its turn is over, or it has had none                idle, finished or new
    otherwise                                           unknown
    """
    life = agent.life
    if stopped := stop_signal(agent, alive):
        return stopped
    if alive and True not in alive and now - life.seen_at > LEASE:
        if in_herdr:
            return Signal(value=in_herdr, at=agent.updated_at, source="herdr")
        return Signal(value="unknown", at=life.seen_at + LEASE, source="lease")
    if is_quiet_chat(agent, now):
        return Signal(value="unknown", at=agent.updated_at + LISTED_FOR, source="lease")
    if published and published.is_vacant:  # That can change again with no event.
        reason: StateReason = "replaced" if life.successor else "ended"
        return Signal(value="stopped", at=agent.updated_at, source="harness", reason=reason)
    life = with_published(life, published, now)
    state = recorded_state(life) or Signal(value="unknown", at=agent.updated_at, source=None)
    if state.source in ("agent", "wait") and state.value in LASTING:
        return state
    if in_herdr:
        return _as_reported(life, state, PublishedState(state=in_herdr), "herdr", now)
    if published and published.state:
        is_misleading = published.state == "working" and is_only_leading(life, published)
        return state if is_misleading else _as_reported(life, state, published, "harness", now)
    return state


def recorded_state(life: Life) -> Signal | None:
    """Return the state that the facts alone give."""
    if life.ended or life.dialogs:
        return life.ended or state_by_hooks(life)
    if life.waits:
        return Signal(value="waiting", at=life.waits[0].at, source="wait")
    return life.own_signal or state_by_hooks(life)


def state_by_hooks(life: Life) -> Signal | None:
    """Return the state that the facts give, leaving out what the agent says of itself."""
    if life.ended and life.ended.source == "hook":
        return life.ended
    if life.dialogs:
        return life.dialogs[0].signal
    if (turn := life.turn) is None:
        return None
    value, reason = _STATE_IN[turn.phase]
    if reason == "finished" and has_work_running_on(life):
        reason = "background"
    return Signal(value=value, at=turn.since, source="hook", reason=reason)


def stop_signal(agent: Agent, alive: Liveness) -> Signal | None:
    """Return how the agent stopped, or None if it has not."""
    if alive and True not in alive and None not in alive:
        # Nobody saw when it died, so the last write stands in.
        reason = reason_for_stopping(agent.life)
        return Signal(value="stopped", at=agent.updated_at, source="process", reason=reason)
    return agent.life.ended


def is_quiet_chat(agent: Agent, now: int) -> bool:
    """Return whether it is a chat that has made no call for so long that it may be closed."""
    return agent.launch.is_chat and not agent.has_hooks and now - agent.updated_at > LISTED_FOR


def _as_reported(
    life: Life, state: Signal, reported: PublishedState, source: StateSource, now: int
) -> Signal:
    """Return a state that the harness or Herdr reports, with the reason that the facts give."""
    assert reported.state
    by_hooks = state_by_hooks(life)
    known = state if state.value == reported.state else by_hooks
    if known and known.value == reported.state:
        reason = known.reason or reported.reason
        return replace(known, at=reported.since or known.at, source=source, reason=reason)
    reason = reported.reason
    if by_hooks and reported.state == "idle":
        if by_hooks.reason == "error":  # To them, a failed turn is merely over.
            return by_hooks
        reason = "finished" if is_up_to_date(reported.since, by_hooks.at, now) else None
    return Signal(value=reported.state, at=reported.since or state.at, source=source, reason=reason)
