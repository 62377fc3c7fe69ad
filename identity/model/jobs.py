"""Work that is left for later."""

from collections.abc import Mapping

from identity.model.agent import Process
from identity.model.frozen import Frozen


class Job(Frozen):
    """One harness process to look after: its backlog, its status files and its notifications."""

    process: Process | None
    session_ids: tuple[str, ...] = ()
    """Agents to look at even if the process does not hold them, or no longer does."""
    env: Mapping[str, str]
    """The variables of its terminal."""
