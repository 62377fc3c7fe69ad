"""Reading the log of changes of state."""

from collections.abc import Iterator, Mapping
from contextlib import closing

from identity.agents.discover import AgentLists
from identity.agents.presence import RECHECK_SECONDS, Presence
from identity.agents.saving import record_deaths
from identity.model.agent import Agent, Signal, StateChange, state_change
from identity.model.clock import DAY, MINUTE
from identity.model.rules import LOG_DAYS
from identity.store.registry import Registry
from identity.store.store import Store

_LONGEST_TRANSACTION = MINUTE  # A change is dated before its commit, so it can appear late.


def read_log(
    store: Store, session_id: str | None, since: int, now: int, dead: Mapping[Agent, Signal]
) -> Iterator[StateChange]:
    """Yield the changes after a moment, oldest first.

    Any of the `dead` whose death could not be recorded, as in a read-only sandbox, come last.
    """
    yield from store.log.after(max(since, now - LOG_DAYS * DAY), session_id)
    for agent, death in dead.items():
        stored = store.agents.get_if_readable(agent.session_id)
        if session_id in (None, agent.session_id) and stored and not stored.life.ended:
            yield state_change(agent, death, now)


def follow_log(registry: Registry, session_id: str | None, since: int) -> Iterator[StateChange]:
    """Yield the changes after a moment, and then each as it happens. This records deaths too."""
    given: set[tuple[int, str]] = set()
    with closing(registry.watcher()) as watcher:
        while True:
            presence = Presence(registry)
            AgentLists(registry.store, presence).dead()
            record_deaths(registry.store, presence)
            settled = presence.now - _LONGEST_TRANSACTION
            oldest = max(since, presence.now - LOG_DAYS * DAY)
            for change in registry.store.log.after(oldest, session_id):
                if (key := (change.at, change.session_id)) not in given:
                    yield change
                if change.at > settled:
                    given.add(key)
            since = max(since, settled)
            given = {key for key in given if key[0] > since}
            watcher.wait(RECHECK_SECONDS)


def recently_interrupted(store: Store, presence: Presence, span: int) -> list[Agent]:
    """Return the agents, but not subagents, whose process went in mid-turn and is not back."""
    changes = store.log.after(presence.now - span, reason="interrupted")
    agents = (store.agents.get_if_readable(each) for each in {c.session_id for c in changes})
    return [
        agent
        for agent in agents
        if agent and not agent.launch.parent and presence.state(agent).reason == "interrupted"
    ]
