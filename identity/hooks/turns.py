"""What each kind of event says about an agent's state. Any one of them may have been lost."""

from identity.agents.state import set_hook_signal
from identity.model.agent import Life, SignalledState, StateReason
from identity.model.events import Event
from identity.model.frozen import replace

SIGNALLING = ("prompt", "blocked", "tool_done", "turn_end")
"""The kinds of event that can change the state of a turn that is under way."""

_WITHIN_A_TURN = (*SIGNALLING, "tool_call")
_TURNS_REMEMBERED = 3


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
            overrule = _spoke_in_the_last_turn(life)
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
    signal = life.hook_signal
    return signal.reason if life.in_turn and signal and signal.value == "blocked" else None


def _spoke_in_the_last_turn(life: Life) -> bool:
    """If so, the prompt that was lost would have ended the state that the agent gave itself."""
    own, last = life.own_signal, life.hook_signal
    return bool(own and last and own.at < last.at)


def _shows_a_new_turn(life: Life, event: Event) -> bool:
    if event.turn_id:
        return event.turn_id not in life.recent_turns
    return not event.may_be_late or life.hook_signal is None
