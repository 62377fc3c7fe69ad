"""Which state an agent is in, given its record and what the machine shows of it."""

from collections.abc import Sequence

from identity.model.agent import Agent, Signal, State, StateReason
from identity.model.clock import HOUR, SECOND
from identity.model.events import PublishedState
from identity.model.frozen import replace
from identity.turns.signals import LASTING, reason_for_stopping

LEASE_RENEWAL = 30 * SECOND
LEASE = 120 * SECOND
LISTED_FOR = HOUR
_STATUS_LAG = 2 * SECOND  # A status file may change this long after the hook for the same moment.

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
    it has said that it is waiting or blocked           that
    Herdr or its harness publishes a state              that, with the hooks' reason
    otherwise                                           its own signal, its hooks' or unknown
    """
    life = agent.life
    if stopped := stop_signal(agent, alive):
        return stopped
    seen = None
    if in_herdr:
        seen = Signal(value=in_herdr, at=_estimate_since(agent, in_herdr), source="herdr")
    if alive and True not in alive and now - life.seen_at > LEASE:
        return seen or Signal(value="unknown", at=life.seen_at + LEASE, source="lease")
    if is_quiet_chat(agent, now):
        return Signal(value="unknown", at=agent.updated_at + LISTED_FOR, source="lease")
    if published and published.is_vacant:  # That can change again with no event.
        reason: StateReason = "replaced" if life.successor else "ended"
        return Signal(value="stopped", at=agent.updated_at, source="harness", reason=reason)
    if life.own_signal and life.own_signal.value in LASTING:
        return life.own_signal
    if published and published.state and not seen:
        at = published.since or _estimate_since(agent, published.state)
        seen = Signal(value=published.state, at=at, source="harness", reason=published.reason)
    if seen:
        return _with_reason(seen, life.hook_signal, now)
    signal = life.own_signal or life.hook_signal
    return signal or Signal(value="unknown", at=agent.updated_at, source=None)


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


def wants_the_user(agent: Agent) -> bool:
    """Return whether the write that left the agent so is one that the user wants to hear of."""
    state = agent.life.recorded_state
    if state is None or state.at != agent.updated_at:
        return False
    if agent.launch.parent:  # Whatever else befalls a subagent is its parent's to deal with.
        return state.value == "blocked" and state.source == "hook" and state.reason != "error"
    says_it_is_done = state.value == "idle" and state.source == "agent" and not agent.has_hooks
    return state.value == "blocked" or state.reason == "finished" or says_it_is_done


def _with_reason(seen: Signal, hook: Signal | None, now: int) -> Signal:
    """Return a state that the harness or Herdr reports, with the reason that the hooks give."""
    if hook is None or seen.value == "working":
        return seen
    if hook.value == seen.value:
        # A hook knows best which dialog is open, and the harness whether tasks still run.
        first, second = (hook, seen) if seen.value == "blocked" else (seen, hook)
        return replace(seen, reason=first.reason or second.reason)
    if seen.value != "idle":
        return seen
    if hook.reason == "error":  # To the harness, a failed turn is merely over.
        return hook
    # The user may have ended the turn with no hook, or the harness has yet to show it.
    is_over = seen.at > hook.at or now - hook.at > _STATUS_LAG
    return replace(seen, reason=seen.reason or ("finished" if is_over else None))


def _estimate_since(agent: Agent, value: State) -> int:
    """Return since when a state has held: the time of a signal that agrees, else the last write."""
    signal = agent.life.own_signal or agent.life.hook_signal
    return signal.at if signal and signal.value == value else agent.updated_at
