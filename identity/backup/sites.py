"""In a backup, the site that exported it is empty, so that it can be restored anywhere."""

from typing import TypeVar

from identity.model.agent import Agent
from identity.model.edits import EditedFile
from identity.model.frozen import replace
from identity.model.projects import KnownRepository
from identity.model.revisions import Revision

_Record = TypeVar("_Record", Revision, EditedFile, KnownRepository)


def move_record(record: _Record, old: str, new: str) -> _Record:
    return replace(record, site=new) if record.site == old else record


def move_agent(agent: Agent, old: str, new: str) -> Agent:
    """Return the agent with one site in the place of another."""
    life, location = agent.life, agent.location
    processes = tuple(replace(p, site=new) if p.site == old else p for p in life.processes)
    location = replace(location, site=new) if location.site == old else location
    return replace(agent, location=location, life=replace(life, processes=processes))
