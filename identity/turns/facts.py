"""How the facts in an agent's record change with each event or signal. Any event may be lost."""

from collections.abc import Iterable, Sequence

from identity.model.agent import Agent, Dialog, Life, Signal, StateReason, Task, Turn
from identity.model.clock import SECOND
from identity.model.events import Event
from identity.model.frozen import replace
from identity.turns.freshness import is_of_a_new_turn

HOLD = 2 * SECOND
"""How long a state must last to count. A hook of the user's may answer a dialog or undo a stop."""
LASTING = ("waiting", "blocked")
"""When an agent says one of these itself, hooks do not overrule it within the turn."""
SIGNALLING = ("prompt", "blocked", "tool_done", "turn_end")
"""The kinds of event that can change the state of a turn that is under way."""

_WITHIN_A_TURN = (*SIGNALLING, "tool_call")
_TURNS_REMEMBERED = 3
_MOST_KEPT = 50  # of dialogs, and of tasks
_SCHEDULE_LAG = 5 * SECOND


def set_own_signal(life: Life, signal: Signal | None) -> Life:
    """Set what the agent says of itself, or with None withdraw it."""
    life = replace(life, own_signal=signal)
    if signal and signal.value == "stopped":
        return stop(life, replace(signal, reason=signal.reason or "ended"))
    if not (signal and life.first_said and life.first_said.value == signal.value):
        life = replace(life, first_said=signal)
    return life if signal and signal.value in LASTING else replace(life, waiting_on=None)


def reason_for_stopping(life: Life, given: StateReason | None = None) -> StateReason:
    """Return why an agent has stopped. `given` is what its harness says."""
    if life.phase == "failed" and given != "replaced" and not life.successor:
        return "error"
    is_at_work = life.in_turn or life.agents_at_work
    return given or ("replaced" if life.successor else "interrupted" if is_at_work else "ended")


def stop(life: Life, signal: Signal) -> Life:
    """End an agent's life. Its last turn stays, to tell how far it got."""
    return replace(life, ended=signal, processes=(), dialogs=(), waits=())


def restart(life: Life) -> Life:
    """Bring a stopped agent back, without the facts of its earlier run."""
    life = replace(life, ended=None, how_ended=None, processes=(), successor=None)
    return set_own_signal(replace(life, turn=None, dialogs=(), tasks=(), waits=()), None)


def follow_turn(life: Life, event: Event, now: int, *, is_subagent: bool) -> Life:
    """Return the agent's life after a fresh event."""
    changed = _after(life, event, now, is_subagent)
    if event.kind in _WITHIN_A_TURN and event.turn_id and is_of_a_new_turn(life, event):
        recent = (*life.recent_turns, event.turn_id)[-_TURNS_REMEMBERED:]
        return replace(changed, recent_turns=recent)
    return changed


def end_turn(life: Life, now: int, *, is_failed: bool = False, is_cancelled: bool = False) -> Life:
    """Return the life with its turn over, and with that its dialogs and waits."""
    turn = replace(
        life.turn or Turn(phase="running", since=now),
        phase="failed" if is_failed else "cancelled" if is_cancelled else "finished",
        since=now,
        is_ending=False,
    )
    if is_failed:  # That is news even if the end was not.
        turn = replace(turn, is_announced=False)
    life = _overrule(life, even_lasting=is_failed)
    return replace(life, turn=turn, dialogs=(), waits=())


def fail_last_turn(life: Life, now: int) -> Life:
    """Return the life with a turn that seemed to have ended otherwise known to have failed."""
    life = end_turn(life, now, is_failed=True)
    if life.ended:
        return stop(life, replace(life.ended, reason=reason_for_stopping(life, life.ended.reason)))
    return life


def with_running_subagents(life: Life, event: Event, subagents: Iterable[Agent]) -> Life:
    """Add to an ended turn's tasks the working subagents that its harness has not listed."""
    working = [each for each in subagents if each.life.in_turn]
    if event.tasks is None:
        # One that was silent all turn may have ended unheard, and must not count for ever.
        began_at = life.turn.began_at if life.turn else 0
        heard = (each for each in working if each.life.seen_at >= began_at)
        others = (task for task in life.tasks if task.kind != "unlisted")
        return replace(
            life, tasks=(*others, *(Task(kind="unlisted", id=a.session_id) for a in heard))
        )
    if not life.count_tasks("teammate"):
        return life
    listed = {task.id for task in life.tasks}
    own_ids = (each.session_id.rpartition(".")[2] for each in working)
    unlisted = (Task(kind="agent", id=each) for each in own_ids if each not in listed)
    return replace(life, tasks=(*life.tasks, *unlisted))


def close_dialogs(life: Life, closed: Sequence[Dialog], now: int) -> Life:
    if not closed:
        return life
    turn = replace(life.turn, since=now) if life.turn and life.in_turn else life.turn
    return replace(life, turn=turn, dialogs=tuple(d for d in life.dialogs if d not in closed))


def drop_tasks(life: Life, over: Sequence[Task], now: int) -> Life:
    """Return the life without these tasks. If that changes its state, the new one begins now."""
    if not over:
        return life
    left = replace(life, tasks=tuple(task for task in life.tasks if task not in over))
    if life.turn and life.phase == "finished" and has_work_running_on(life):
        return replace(left, turn=replace(life.turn, since=now))
    return left


def has_work_running_on(life: Life) -> bool:
    """Return whether its agents are working, or a shell that its last turn started runs on."""
    began_at = life.turn and life.turn.began_at
    shells = (task for task in life.tasks if task.kind == "shell")
    return bool(life.agents_at_work) or any(task.turn == began_at for task in shells)


def _after(life: Life, event: Event, now: int, is_subagent: bool) -> Life:
    match event.kind:
        case "start" if len(life.processes) > 1 and life.turn:
            return life  # The conversation carries on in its other process.
        case "start" if event.may_follow_its_prompt and life.in_turn:
            return life
        case "start" if is_subagent:  # It is given its task as it starts.
            return _begin_turn(life, event, now)
        case "start":
            turn = life.turn if life.phase == "new" else Turn(phase="new", since=now)
            return replace(_overrule(life, even_lasting=True), turn=turn, dialogs=(), waits=())
        case "prompt":
            return _begin_turn(life, event, now)
        case "blocked":
            return _open_dialog(_overrule(_in_a_turn(life, event, now)), event, now)
        case "tool_call" | "tool_done" if not life.in_turn and _shows_work(life, event):
            return _add_tasks(_in_a_turn(life, event, now), event.tasks or ())
        case "tool_done" if life.in_turn:
            life = _in_a_turn(life, event, now)
            done = [d for d in life.dialogs if not event.about or d.call in (None, *event.about)]
            return _add_tasks(close_dialogs(_overrule(life), done, now), event.tasks or ())
        case "turn_end":
            return _after_turn_end(life, event, now)
        case _:
            return life


def _begin_turn(life: Life, event: Event, now: int) -> Life:
    life = close_dialogs(_overrule(life, even_lasting=True), life.dialogs, now)
    if life.in_turn and not is_of_a_new_turn(life, event):
        return replace(life, waits=())  # The user has added to a turn that is under way.
    return _next_turn(life, now, is_scheduled=_is_scheduled(life, event, now))


def _next_turn(life: Life, now: int, *, is_scheduled: bool = False) -> Life:
    last = life.turn
    if last and last.phase in ("finished", "cancelled") and not has_work_running_on(life):
        life = replace(life, finished_before_at=last.since)
    began_at = max(now, last.began_at + 1 if last else 0)  # A backlog's turns share one `now`.
    turn = Turn(phase="running", since=now, began_at=began_at, is_scheduled=is_scheduled)
    return replace(life, turn=turn, waits=())


def _in_a_turn(life: Life, event: Event, now: int) -> Life:
    """Return the life with a turn running: the last one sent back, or one that had no prompt."""
    last = life.turn
    if last and life.in_turn:
        return replace(life, turn=replace(last, is_ending=False)) if last.is_ending else life
    if last and last.phase != "new":
        is_same = not is_of_a_new_turn(life, event) if event.turn_id else now - last.since < HOLD
        if is_same:
            turn = replace(last, phase="running", since=now, is_announced=False)
            return replace(_overrule(life), turn=turn)
    # A prompt would have ended what the agent said of itself in its last turn.
    is_old = bool(last and life.own_signal and life.own_signal.at < last.since)
    return _next_turn(_overrule(life, even_lasting=is_old), now)


def _shows_work(life: Life, event: Event) -> bool:
    """Return whether a tool's event proves that a turn is running, though none was known to."""
    return not event.may_be_late or life.turn is None or is_of_a_new_turn(life, event)


def _open_dialog(life: Life, event: Event, now: int) -> Life:
    reason, call = event.reason or "permission", next(iter(event.about), None)
    dialog = Dialog(reason=reason, at=now, call=call, asking=str(event.asking or "") or None)
    # One with no key is from a vaguer report: of this very dialog, or of one answered since.
    vague = next((each for each in life.dialogs if each.call is None), None)
    others = (each for each in life.dialogs if each is not vague)
    is_same = vague and now - vague.at < HOLD + SECOND
    if vague and is_same:
        dialog = replace(dialog, at=vague.at, asking=vague.asking or dialog.asking)
    return replace(life, dialogs=(*others, dialog)[-_MOST_KEPT:])


def _after_turn_end(life: Life, event: Event, now: int) -> Life:
    if life.phase in (None, "new") or is_of_a_new_turn(life, event):
        life = _in_a_turn(life, event, now)
    is_failed = event.reason == "error"
    life = end_turn(life, now, is_failed=is_failed, is_cancelled=event.is_cancelled)
    if event.tasks is None:
        return life
    started_in = {(task.kind, task.id): task.turn for task in life.tasks}
    began_at = life.turn.began_at if life.turn else 0
    listed = (replace(t, turn=started_in.get((t.kind, t.id), began_at)) for t in event.tasks)
    return replace(life, tasks=tuple(listed)[:_MOST_KEPT])


def _add_tasks(life: Life, started: Iterable[Task]) -> Life:
    known, began_at = {task.id for task in life.tasks}, life.turn.began_at if life.turn else 0
    new = [replace(task, turn=began_at) for task in started if task.id not in known]
    return replace(life, tasks=(*life.tasks, *new)[-_MOST_KEPT:]) if new else life


def _is_scheduled(life: Life, event: Event, now: int) -> bool:
    """Return whether a prompt has a schedule's words, comes just as one is due, or follows one."""
    if event.is_report:
        return bool(life.turn and life.turn.is_scheduled)
    ids = [task.id for task in event.tasks or ()]
    return any(
        task.id in ids or 0 <= now - (task.due_at or 0) < _SCHEDULE_LAG
        for task in life.tasks
        if task.kind == "scheduled"
    )


def _overrule(life: Life, *, even_lasting: bool = False) -> Life:
    """Withdraw what the agent has said of itself, since a hook knows better."""
    own = life.own_signal
    is_overruled = own and (even_lasting or own.value not in LASTING)
    return set_own_signal(life, None) if is_overruled else life
