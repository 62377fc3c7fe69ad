"""Moving agents that died without a word among the ended, so that later listings skip them."""

import time
from contextlib import suppress

from identity.agents import state
from identity.agents.presence import Presence
from identity.model.errors import Unavailable
from identity.model.frozen import replace

_MOST_AT_ONCE = 1000  # On PostgreSQL, each takes a place in the lock table.
_SHARE_OF_PATIENCE = 0.15
_LONGEST_SECONDS = 0.3


def file_deaths(presence: Presence) -> None:
    """File those that this look has come across, or as many as take little time."""
    dead, presence.unfiled_deaths = presence.unfiled_deaths, []
    if not dead:
        return
    from identity.agents.changes import log_changes

    store = presence.registry.store
    seconds = min(presence.registry.patience * _SHARE_OF_PATIENCE, _LONGEST_SECONDS)
    deadline = time.monotonic() + seconds
    # No answer changes, so a reader needs no write access and waits for no writer.
    with suppress(Unavailable), store.writing(wait=False):
        for session_id in dead:
            agent = store.agents.get_to_change(session_id)
            if agent and not agent.life.ended and (signal := presence.stop_signal(agent)):
                ended = replace(agent, life=state.stop(agent.life, signal))
                store.agents.save(log_changes(presence, ended, agent), agent)
            if time.monotonic() > deadline:
                break


def note_deaths(presence: Presence, session_ids: list[str]) -> None:
    presence.unfiled_deaths += session_ids[: _MOST_AT_ONCE - len(presence.unfiled_deaths)]
