"""Reading the log: changes of state, and the changes that agents made to instructions."""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing

from identity.agents.discover import AgentLists
from identity.agents.instruction_log import changes_after
from identity.agents.presence import RECHECK_SECONDS, Presence
from identity.agents.saving import record_deaths
from identity.model.agent import Agent, Signal, StateChange, state_change
from identity.model.clock import DAY, MINUTE
from identity.model.errors import Unavailable
from identity.model.revisions import InstructionChange
from identity.model.rules import LOG_DAYS
from identity.store.registry import Registry
from identity.store.store import Store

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


def follow_log(registry: Registry, session_id: str | None, since: int) -> Iterator[LogLine]:
    """Yield the changes after a moment, and then each as it happens, through any outage.

    This records deaths too.
    """
    given: set[tuple[int, str, str, str | None]] = set()
    start, last_revision, is_away = since, 0, False
    with closing(registry.watcher()) as watcher:
        while True:
            try:
                presence, store = Presence(registry), registry.store
                AgentLists(store, presence).dead()
                record_deaths(store, presence)
                settled, kept_from = presence.now - _LONGEST_TRANSACTION, presence.now - _KEPT_FOR
                saved = changes_after(store, session_id, max(start, kept_from), last_revision)
                for change in _merged(store.log.after(max(since, kept_from), session_id), saved):
                    if isinstance(change, InstructionChange):
                        last_revision = max(last_revision, change.revision.number)
                        yield change
                    elif (key := _key(change)) not in given:
                        given.add(key)
                        yield change
                since = max(since, settled)
                given = {key for key in given if key[0] > since}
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
