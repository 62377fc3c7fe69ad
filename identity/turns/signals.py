"""How an agent's record changes with each event or signal. Any event may have been lost."""

from identity.model.agent import Life, Process, Signal, SignalledState, StateReason
from identity.model.events import Event
from identity.model.frozen import replace

LASTING = ("waiting", "blocked")
"""When an agent says one of these itself, hooks do not overrule it within the turn."""


SIGNALLING = ("prompt", "blocked", "tool_done", "turn_end")
"""The kinds of event that can change the state of a turn that is under way."""
_WITHIN_A_TURN = (*SIGNALLING, "tool_call")
_TURNS_REMEMBERED = 3


def set_own_signal(life: Life, signal: Signal | None) -> Life:
    """Set what the agent says of itself, or with None withdraw it."""
    life = replace(life, own_signal=signal)
    if signal and signal.value == "stopped":
        return stop(life, replace(signal, reason=signal.reason or "ended"))
    return life if signal and signal.value in LASTING else replace(life, waiting_on=None)


def set_hook_signal(
    life: Life,
    value: SignalledState,
    now: int,
    reason: StateReason | None = None,
    *,
    overrule: bool = False,
) -> Life:
    """Record a hook's signal. With `overrule`, it ends even a state in `LASTING`."""
    if own := life.own_signal:
        # A `wait` that was killed could not withdraw its signal.
        has_moved_on = own.source == "wait" and value != "working"
        if overrule or has_moved_on or own.value not in LASTING:
            life = set_own_signal(life, None)
    if life.hook_signal and (life.hook_signal.value, life.hook_signal.reason) == (value, reason):
        return life
    return replace(life, hook_signal=Signal(value=value, at=now, source="hook", reason=reason))


def reason_for_stopping(life: Life) -> StateReason:
    """Return the reason for an agent whose harness gave none."""
    return "replaced" if life.successor else "interrupted" if life.in_turn else "ended"


def stop(life: Life, signal: Signal) -> Life:
    return replace(life, ended=signal, processes=(), in_turn=False)


def restart(life: Life) -> Life:
    """Bring a stopped agent back, without the signals of its earlier run."""
    life = replace(life, ended=None, processes=(), in_turn=False, hook_signal=None, successor=None)
    return set_own_signal(life, None)


def follow_turn(life: Life, event: Event, now: int, *, is_subagent: bool) -> Life:
    """Return the agent's life after the event."""
    changed = _signal(life, event, now, is_subagent)
    if event.kind in _WITHIN_A_TURN and event.turn_id and event.turn_id not in life.recent_turns:
        recent = (*life.recent_turns, event.turn_id)[-_TURNS_REMEMBERED:]
        return replace(changed, recent_turns=recent)
    return changed


def _signal(life: Life, event: Event, now: int, is_subagent: bool) -> Life:
    match event.kind:
        case "start" if len(life.processes) > 1 and life.hook_signal:
            return life  # The conversation carries on in its other process.
        case "start":  # A subagent is given its task as it starts.
            life = replace(life, in_turn=is_subagent)
            if is_subagent:
                return set_hook_signal(life, "working", now, overrule=True)
            return set_hook_signal(life, "idle", now, "new", overrule=True)
        case "prompt":
            return set_hook_signal(replace(life, in_turn=True), "working", now, overrule=True)
        case "blocked":
            reason = event.reason or _open_dialog(life) or "permission"
            return set_hook_signal(replace(life, in_turn=True), "blocked", now, reason)
        case "tool_call" | "tool_done" if not life.in_turn and _shows_a_new_turn(life, event):
            overrule = _spoke_in_the_last_turn(life)  # The lost prompt would have ended that state.
            return set_hook_signal(replace(life, in_turn=True), "working", now, overrule=overrule)
        case "tool_done" if life.in_turn:
            return set_hook_signal(life, "working", now)
        case "turn_end":
            return _end_turn(life, event, now)
        case _:
            return life


def _end_turn(life: Life, event: Event, now: int) -> Life:
    is_unseen = bool(not life.in_turn and event.turn_id and _shows_a_new_turn(life, event))
    last = life.hook_signal and life.hook_signal.reason
    if event.may_be_late and last and not (life.in_turn or event.reason):
        return life  # It only repeats that no turn is running.
    if last == "error" and not (life.in_turn or is_unseen or event.reason):
        return life  # A harness may report a failure, and then that it is idle.
    overrule = event.reason == "error" or (is_unseen and _spoke_in_the_last_turn(life))
    value: SignalledState = "blocked" if event.reason == "error" else "idle"
    life = replace(life, in_turn=False)
    return set_hook_signal(life, value, now, event.reason or "finished", overrule=overrule)


def _open_dialog(life: Life) -> StateReason | None:
    """Return the kind of dialog that is open, if any."""
    signal = life.hook_signal
    return signal.reason if life.in_turn and signal and signal.value == "blocked" else None


def _spoke_in_the_last_turn(life: Life) -> bool:
    """Return whether the agent set its own state before its last turn ended."""
    own, last = life.own_signal, life.hook_signal
    return bool(own and last and own.at < last.at)


def _shows_a_new_turn(life: Life, event: Event) -> bool:
    """Return whether an event belongs to a turn whose prompt was not seen."""
    if event.turn_id:
        return event.turn_id not in life.recent_turns
    return not event.may_be_late or life.hook_signal is None


def is_overtaken(life: Life, process: Process | None, began_at: int) -> bool:
    """Return whether a hook of this process that began no earlier has changed the record."""
    is_same_clock = process is not None and life.last_event_from == process.key
    return is_same_clock and life.last_event_at >= began_at


def is_outdated(life: Life, event: Event, *, was_overtaken: bool, has_left: bool) -> bool:
    """Return whether an event comes too late to change the state.

    `has_left` says that its conversation is no longer in the process that sent it.
    """
    if was_overtaken and not _explains_the_last_turn(life, event):
        return True
    return event.may_be_late and has_left


def _explains_the_last_turn(life: Life, event: Event) -> bool:
    """Return whether the event reports the failure of a turn that is known only to be over."""
    is_over = not (life.in_turn or life.ended)
    is_last = life.recent_turns[-1:] == (event.turn_id,)
    is_unexplained = life.hook_signal is not None and life.hook_signal.reason == "finished"
    return event.reason == "error" and is_over and is_last and is_unexplained
