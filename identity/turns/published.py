"""What a harness's status file adds to the facts that its hooks have reported."""

from identity.model.agent import Dialog, Life, Task
from identity.model.clock import SECOND
from identity.model.events import PublishedState
from identity.model.frozen import replace
from identity.turns.facts import HOLD, close_dialogs, drop_tasks, end_turn

_LAG = 2 * SECOND  # A status file may change this long after the hook for the same moment.


def with_published(life: Life, published: PublishedState | None, now: int) -> Life:
    """Return the life with what no hook reports, such as an answer to a dialog or a cancel."""
    if published is None or published.state is None or life.turn is None:
        return life
    since = min(published.since or now, now)
    # A file that is out of step with the hooks must not date a change before their last word.
    at = max(since, life.turn.since)
    is_current = is_up_to_date(published.since, life.turn.since, now)
    life = _with_teammates(life, published.teammates_at_work or 0)
    if published.reason == "error":
        is_news = is_current and life.phase != "failed"
        return end_turn(life, at, is_failed=True) if is_news else life
    if published.state == "blocked":
        return _at_a_dialog(life, published, since)
    life = close_dialogs(life, life.dialogs, at)
    if not is_current:
        return life
    if published.state != "idle":
        return _still_working(life, published)
    if life.turn and life.in_turn:
        life = end_turn(life, at, is_cancelled=not life.turn.is_ending)
    over = [] if published.reason == "background" else ["shell"]
    if now - since >= HOLD:  # It is idle for a moment before it reads a subagent's report.
        over += ["agent", "unlisted"]
    return drop_tasks(life, [task for task in life.tasks if task.kind in over], at)


def is_up_to_date(since: int | None, hook_at: int, now: int) -> bool:
    """Return whether a state that was published at `since` can account for a hook at `hook_at`."""
    return (since or 0) > hook_at or now - hook_at > _LAG


def is_only_leading(life: Life, published: PublishedState) -> bool:
    """Return whether the harness says `working` only because the agent's subagents or team may."""
    return not life.in_turn and (published.teammates_at_work is not None or life.agents_at_work > 0)


def _still_working(life: Life, published: PublishedState) -> Life:
    """Reopen a turn whose end was reported, if the harness has worked on without a break."""
    turn = life.turn
    if not (turn and turn.phase == "finished" and (published.since or turn.since) < turn.since):
        return life
    if is_only_leading(life, published):
        return life
    return replace(life, turn=replace(turn, phase="running", is_ending=True))


def _at_a_dialog(life: Life, published: PublishedState, since: int) -> Life:
    is_a_later_one = len(life.dialogs) == 1 and (published.since or 0) > life.dialogs[0].at + _LAG
    if not life.dialogs or is_a_later_one:
        return replace(life, dialogs=(Dialog(reason=published.reason or "permission", at=since),))
    # Those from before this spell were answered. The newest may have been reported just before it.
    answered = [each for each in life.dialogs[:-1] if each.at < (published.since or 0)]
    return close_dialogs(life, answered, since)


def _with_teammates(life: Life, at_work: int) -> Life:
    """Count teammates that have set to work since. Their lead takes a turn when one is done."""
    missing = at_work - life.agents_at_work
    return (
        replace(life, tasks=life.tasks + (Task(kind="agent"),) * missing) if missing > 0 else life
    )
