"""The lines of the log."""

from typing import Literal

from identity.model.agent import Agent, Signal, State, StateReason, Summary, TurnWork
from identity.model.frozen import Frozen

TurnOutcome = Literal["finished", "cancelled", "failed", "interrupted", "unknown"]


class Guarded(Frozen):
    """A command that the guard has refused, or has let run when it was repeated."""

    outcome: Literal["refused", "repeated"]
    command: str
    """Only `git` and its verb, since the rest may hold a secret."""
    agents: tuple[str, ...]
    """The names of those whose work it concerns."""
    files: int

    def __str__(self) -> str:
        whose = f", over the work of {', '.join(self.agents)}" if self.agents else ""
        return f"{self.command}{whose}"


class EndedTurn(Frozen):
    began_at: int
    ended_at: int
    """For a turn whose end nobody reported, the agent's last sign of life."""
    outcome: TurnOutcome
    summary: Summary | None = None
    work: TurnWork = TurnWork()


class Departure(Frozen):
    """How an agent stopped, if the user is not known to have closed it."""

    last_heard_at: int
    is_forced: bool = False
    """It was killed, or lost its terminal."""


class StateChange(Frozen):
    """One line of the log."""

    at: int
    session_id: str
    name: str
    state: State
    reason: StateReason | None = None
    role: str | None = None
    """Set if the line is about a change of role and not of state. It is empty for no role."""
    guard: Guarded | None = None
    """Set if the line is about the guard."""
    turn: EndedTurn | None = None
    """Set if the line is about a turn."""
    departure: Departure | None = None


def state_change(agent: Agent, state: Signal, at: int) -> StateChange:
    name, session_id = str(agent.name), agent.session_id
    return StateChange(
        at=at, session_id=session_id, name=name, state=state.value, reason=state.reason
    )
