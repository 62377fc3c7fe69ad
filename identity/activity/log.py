"""Reading the log of changes of state."""

from collections.abc import Iterator
from contextlib import closing

from identity.agents.discover import notice_deaths
from identity.agents.presence import RECHECK_SECONDS, Presence
from identity.model.activity import StateChange
from identity.model.agent import Agent
from identity.model.clock import DAY, MINUTE
from identity.model.rules import LOG_DAYS
from identity.store.registry import Registry

_LONGEST_TRANSACTION = MINUTE  # A change is dated before its commit, so it can appear late.


def read_log(presence: Presence, session_id: str | None, since: int) -> Iterator[StateChange]:
    """Yield the changes after a moment, oldest first, with any death that nobody has seen yet."""
    store = presence.registry.store
    dead = [each for each in notice_deaths(presence) if session_id in (None, each.session_id)]
    yield from store.log.after(max(since, presence.now - LOG_DAYS * DAY), session_id)
    # A reader that cannot write, as in a sandbox, could not log them.
    for agent in dead:
        if (stored := presence.get_if_readable(agent.session_id)) and not stored.life.ended:
            yield StateChange(
                at=presence.now,
                session_id=agent.session_id,
                name=str(agent.name),
                state="stopped",
                reason=presence.state(agent).reason,
            )


def follow_log(registry: Registry, session_id: str | None, since: int) -> Iterator[StateChange]:
    """Yield the changes after a moment, and then each one as it happens."""
    given: set[tuple[int, str]] = set()
    with closing(registry.watcher()) as watcher:
        while True:
            presence = Presence(registry)
            notice_deaths(presence)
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


def recently_interrupted(presence: Presence, span: int) -> list[Agent]:
    """Return the agents, but not subagents, whose process went in mid-turn and is not back."""
    changes = presence.registry.store.log.after(presence.now - span, reason="interrupted")
    agents = (presence.get_if_readable(each) for each in {c.session_id for c in changes})
    return [
        agent
        for agent in agents
        if agent and not agent.launch.parent and presence.state(agent).reason == "interrupted"
    ]
