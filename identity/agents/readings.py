"""What harnesses report about an agent's model, permission mode and context."""

from contextlib import suppress

from identity.agents.saving import amend
from identity.model.agent import Agent, Reading
from identity.model.errors import Unavailable
from identity.model.frozen import fields_set, replace
from identity.store.store import Store


def with_reading(agent: Agent, new: Reading, *, is_compacted: bool = False) -> Agent:
    """Return the agent with what a reading reports. The rest stays, unless it is out of date."""
    old = agent.reading
    if is_compacted or (new.model and old.model and new.model != old.model):
        old = replace(old, context_percent=None)
    reading = replace(old, **fields_set(new))
    return agent if reading == agent.reading else replace(agent, reading=reading)


def note_reading(store: Store, agent: Agent, reading: Reading) -> None:
    """Store a status line's reading if it is news and the registry is free. It will come again."""
    if with_reading(agent, reading) is not agent:
        with suppress(Unavailable), store.writing(wait=False):
            if locked := store.agents.get_to_change(agent.session_id):
                amend(store, with_reading(locked, reading), locked)
