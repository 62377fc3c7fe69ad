"""Whether an event still says anything about its agent's turn."""

from typing import Literal

from identity.model.agent import Life, Process
from identity.model.events import Event

Freshness = Literal["fresh", "late", "repeated", "orphaned"]


def freshness(life: Life, event: Event, *, was_overtaken: bool, has_left: bool) -> Freshness:
    """Return how an event stands to the record. The first row that applies decides:

    it tells that the last turn, known only to be over, failed     fresh
    nobody waited for it, and its conversation has left            orphaned
    a hook that began later is stored, and not a parallel call's   late
    it reports a dialog that is open                               repeated
    it only says that no turn is running, and none is              repeated
    otherwise                                                      fresh

    `has_left` says that the conversation is no longer in the process that sent the event.
    """
    if explains_the_last_turn(life, event):
        return "fresh"
    if event.may_be_late and has_left:
        return "orphaned"
    if was_overtaken and not (event.about and life.dialogs):
        return "late"
    return "repeated" if _is_repeated(life, event) else "fresh"


def is_overtaken(life: Life, process: Process | None, began_at: int) -> bool:
    """Return whether a hook of this process that began no earlier has changed the record."""
    is_same_clock = process is not None and life.last_event_from == process.key
    return is_same_clock and life.last_event_at >= began_at


def explains_the_last_turn(life: Life, event: Event) -> bool:
    """Return whether the event reports the failure of a turn that is known only to be over."""
    is_failure = event.kind == "turn_end" and event.reason == "error"
    is_last = life.recent_turns[-1:] == (event.turn_id,)
    return is_failure and is_last and not life.in_turn and life.phase != "failed"


def is_of_a_new_turn(life: Life, event: Event) -> bool:
    """Return whether the event's id shows a turn of which nothing has been heard."""
    return bool(event.turn_id) and event.turn_id not in life.recent_turns


def _is_repeated(life: Life, event: Event) -> bool:
    if event.kind == "blocked":
        is_reminder = not event.about and event.reason in (None, *(d.reason for d in life.dialogs))
        return any(is_reminder or dialog.call in event.about for dialog in life.dialogs)
    if event.kind != "turn_end" or life.in_turn or life.turn is None:
        return False
    if event.reason == "error" or (is_of_a_new_turn(life, event) and not event.may_be_late):
        return life.phase == "failed" and not is_of_a_new_turn(life, event)
    # A harness may report a failure, and then that it is idle.
    return event.may_be_late or life.phase == "failed"
