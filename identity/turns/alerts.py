"""What the user is to be notified of."""

from identity.model.agent import Agent, Life, Signal, Turn
from identity.model.clock import SECOND
from identity.model.frozen import replace
from identity.turns.state import recorded_state, state_by_hooks

_EXITS_AT_ONCE = 10 * SECOND
_LAST_WORDS = 60 * SECOND  # how long an agent may take to end its turn once it is blocked


def owed_alerts(agent: Agent) -> list[Signal]:
    """Return the states that call for a notification and have not had one:

    - each open dialog;
    - a turn that has failed;
    - a turn that has finished, unless its agents are at work or a schedule will repeat it;
    - the agent's own `blocked`, and its own `idle` if it has no hooks.

    Of an agent that another has started, only dialogs count. The rest is that one's to deal with.
    """
    life = agent.life
    if life.dialogs or agent.launch.parent or agent.launch.started_by:
        return [dialog.signal for dialog in life.dialogs if dialog.at > life.announced_at]
    if life.ended:
        return _before_exit(agent, life.ended)
    state = recorded_state(life)
    if state and state.value == "blocked" and life.turn and life.phase == "finished":
        # It said so itself. If it then worked on for long, its finish is news again.
        is_much_later = life.turn.since - max(life.announced_at, state.at) > _LAST_WORDS
        state = state_by_hooks(life) if is_much_later else state
    return [state] if state and _is_owed(agent, life, state) else []


def unseen_since(agent: Agent, life: Life) -> int | None:
    """Return when it finished, if that called for the user and they have not been to it since."""
    if agent.launch.parent or agent.launch.started_by or life.ended or life.dialogs:
        return None
    if life.turn:
        finished_at = life.turn.since if _is_done(life, life.turn) else 0
    else:
        said = life.first_said
        finished_at = said.at if said and said.value == "idle" else 0
    return finished_at if finished_at > life.visited_at else None


def _is_done(life: Life, turn: Turn) -> bool:
    is_tick = turn.is_scheduled and life.count_tasks("scheduled")
    return turn.phase == "finished" and not (life.agents_at_work or is_tick)


def as_announced(life: Life, alerts: list[Signal], now: int) -> Life:
    """Return the life once these alerts have been given."""
    is_of_turn = any(each.reason in ("finished", "background", "error") for each in alerts)
    turn = replace(life.turn, is_announced=True) if life.turn and is_of_turn else life.turn
    return replace(life, turn=turn, announced_at=now)


def last_change(life: Life) -> int:
    """Return when the newest of the facts that alerts depend on came about."""
    moments = [dialog.at for dialog in life.dialogs]
    moments += [life.turn.since] if life.turn else []
    return max([life.first_said.at if life.first_said else 0, *moments])


def _before_exit(agent: Agent, ended: Signal) -> list[Signal]:
    """Return the alert for a run that came to its end and then exited at once."""
    life = agent.life
    if ended.reason == "replaced" or life.agents_at_work:
        return []
    life = replace(life, ended=None, own_signal=None if life.turn else life.first_said, tasks=())
    state = recorded_state(life)
    is_owed = state and ended.at - state.at < _EXITS_AT_ONCE and _is_owed(agent, life, state)
    return [state] if state and is_owed else []


def _is_owed(agent: Agent, life: Life, state: Signal) -> bool:
    if state.source == "agent":
        is_call = state.value == "blocked" or (state.value == "idle" and not agent.has_hooks)
        return is_call and life.first_said is not None and life.first_said.at > life.announced_at
    if state.source != "hook" or life.turn is None or life.turn.is_announced:
        return False
    return _is_done(life, life.turn) or life.phase == "failed"
