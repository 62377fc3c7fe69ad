"""Reading the log: changes of state, and the changes that agents made to instructions."""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing

from identity.agents.discover import AgentLists
from identity.agents.instruction_log import changes_after
from identity.agents.presence import RECHECK_SECONDS, Presence
from identity.agents.private_text import is_private
from identity.agents.saving import record_deaths
from identity.model.agent import Agent, Signal
from identity.model.clock import DAY, MINUTE
from identity.model.errors import Unavailable
from identity.model.frozen import replace
from identity.model.log import StateChange, state_change
from identity.model.revisions import InstructionChange
from identity.model.rules import LOG_DAYS
from identity.store.registry import Registry
from identity.store.store import Store
from identity.turns.facts import HOLD

LogLine = StateChange | InstructionChange

_KEPT_FOR = LOG_DAYS * DAY
_LONGEST_TRANSACTION = MINUTE  # A change is dated before its commit, so it can appear late.


def read_log(
    store: Store, session_id: str | None, since: int, now: int, dead: Mapping[Agent, Signal]
) -> Iterator[LogLine]:
    """Yield the changes after a moment, oldest first.

    Any of the `dead` whose death could not be recorded, as in a read-only sandbox, come last.
    """
    oldest = max(since, now - _KEPT_FOR)
    yield from _merged(
        store.log.after(oldest, session_id), changes_after(store, session_id, oldest)
    )
    for agent, death in dead.items():
        stored = store.agents.get_if_readable(agent.session_id)
        if session_id in (None, agent.session_id) and stored and not stored.life.ended:
            yield state_change(agent, death, now)


def read_turns(
    store: Store, presence: Presence, session_id: str | None, since: int
) -> list[StateChange]:
    """Return the lines about the turns that ended after a moment, oldest first."""
    lines = store.log.after(max(since, presence.now - _KEPT_FOR), session_id, turns=True)
    shown = (_as_shown(presence, each) for each in lines)
    return sorted((e for e in shown if e.at > since), key=lambda each: each.at)


def _as_shown(presence: Presence, line: StateChange) -> StateChange:
    """Return a turn's line, dated at the turn's end and without a summary that is private."""
    if (turn := line.turn) is None:
        return line
    if turn.summary and is_private(turn.summary, hides_all=presence.hides_titles):
        turn = replace(turn, summary=None)
    return replace(line, at=turn.ended_at, turn=turn)


def follow_log(
    registry: Registry, session_id: str | None, since: int, *, turns: bool
) -> Iterator[LogLine]:
    """Yield the changes after a moment, and then each as it happens, through any outage.

    This records deaths too.
    """
    given: dict[tuple[int, str, str, str | None], int] = {}
    start, last_revision, is_away = since, 0, False
    with closing(registry.watcher()) as watcher:
        while True:
            try:
                presence, store = Presence(registry), registry.store
                AgentLists(store, presence).dead()
                record_deaths(store, presence)
                settled, kept_from = presence.now - _LONGEST_TRANSACTION, presence.now - _KEPT_FOR
                saved = changes_after(store, session_id, max(start, kept_from), last_revision)
                lines = store.log.after(max(since, kept_from), session_id, turns=turns)
                if turns:  # A hook may yet undo a turn's end, and its last edits may be on the way.
                    lines = (_as_shown(presence, e) for e in lines if e.at + HOLD < presence.now)
                for change in _merged(lines, () if turns else saved):
                    if isinstance(change, InstructionChange):
                        last_revision = max(last_revision, change.revision.number)
                        yield change
                    elif (key := _key(change)) not in given:
                        given[key] = presence.now
                        yield change
                since = max(since, settled)
                given = {key: at for key, at in given.items() if at > since}
                is_away = False
            except Unavailable as error:
                if not is_away:
                    registry.warn(str(error))
                is_away = True
            watcher.wait(RECHECK_SECONDS)


def _key(change: StateChange) -> tuple[int, str, str, str | None]:
    return change.at, change.session_id, change.state, change.role or change.reason


def _merged(*logs: Iterable[LogLine]) -> Iterable[LogLine]:
    return heapq.merge(*logs, key=lambda line: line.at)


def recently_interrupted(store: Store, presence: Presence, span: int) -> list[Agent]:
    """Return the agents, but not subagents, whose process went in mid-turn and is not back."""
    changes = store.log.after(presence.now - span, reason="interrupted")
    agents = (store.agents.get_if_readable(each) for each in {c.session_id for c in changes})
    return [
        agent
        for agent in agents
        if agent and not agent.launch.parent and presence.state(agent).reason == "interrupted"
    ]
