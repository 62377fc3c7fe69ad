"""What the log says of a turn, and of how an agent stopped."""

from collections.abc import Iterable

from identity.model.agent import Agent, Signal, TurnWork
from identity.model.frozen import replace
from identity.model.log import Departure, EndedTurn, TurnOutcome

_FILES_NAMED = 20


def ended_turn(agent: Agent, otherwise: TurnOutcome | None = None) -> EndedTurn | None:
    """Return the agent's latest turn if it is over. `otherwise` is the outcome of one left open."""
    life, turn = agent.life, agent.life.turn
    if turn is None or turn.phase == "new" or not turn.began_at or agent.launch.parent:
        return None
    outcome, ended_at = otherwise, agent.updated_at
    if turn.phase != "running":
        outcome, ended_at = turn.phase, turn.since
    elif life.ended:
        outcome = "interrupted"
    return outcome and EndedTurn(
        began_at=turn.began_at,
        ended_at=max(ended_at, turn.began_at),
        outcome=outcome,
        summary=agent.summary or agent.title,
        work=turn.work,
    )


def with_work(
    agent: Agent,
    files: Iterable[str] = (),
    commits: Iterable[str] = (),
    amended: Iterable[str] = (),
) -> Agent:
    """Add to the agent's latest turn some files that are new to it, and commits."""
    if (turn := agent.life.turn) is None:
        return agent
    paths, replaced = tuple(dict.fromkeys((*turn.work.files, *files))), set(amended)
    work = TurnWork(
        files=paths[:_FILES_NAMED],
        more_files=turn.work.more_files + len(paths[_FILES_NAMED:]),
        commits=tuple(
            c for c in dict.fromkeys((*turn.work.commits, *commits)) if c not in replaced
        ),
    )
    return replace(agent, life=replace(agent.life, turn=replace(turn, work=work)))


def departure(agent: Agent, stop: Signal) -> Departure | None:
    """Return how an agent stopped, unless the user would not want it back."""
    launch, how = agent.launch, agent.life.how_ended
    is_the_users = agent.has_hooks and not (
        launch.parent or launch.started_by or launch.is_headless
    )
    if not is_the_users or how == "closed" or stop.source == "agent" or stop.reason == "replaced":
        return None
    return Departure(last_heard_at=stop.at, is_forced=how == "forced" or stop.source == "process")
