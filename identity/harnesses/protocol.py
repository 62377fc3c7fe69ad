"""What every harness's adapter declares."""

import json
from binascii import crc32
from typing import TYPE_CHECKING, Protocol

from identity.model.events import PublishedState
from identity.model.text import Json
from identity.sources.variables import Environment

if TYPE_CHECKING:  # Every command loads this module, and few need these.
    from identity.model.events import Event, Outcome
    from identity.setup.install import Install
    from identity.setup.wiring import Wiring


class StatusFiles(Protocol):
    """A harness's internal files, so anything unexpected reads as nothing published."""

    def directory(self, env: Environment) -> str: ...

    def read(self, directory: str, pid: int, session_id: str | None = None) -> PublishedState:
        """`session_id` is the conversation that the process is believed to hold, if any."""

    def teammates_at_work(self, directory: str, pid: int) -> int | None:
        """Return how many of a lead's teammates in other processes work, or None if it has none."""

    def predecessor(self, directory: str, session_id: str) -> str | None:
        """Return the conversation that was moved out of another process to become this one."""


class Harness(Protocol):
    """Each adapter is a module with these four members."""

    @property
    def STATUS_FILES(self) -> StatusFiles | None: ...

    def parse(self, payload: Json, env: Environment) -> "Event | None":
        """Return the neutral form of a hook's payload, or None if it is of no interest."""

    def reply(self, payload: Json, event: "Event", outcome: "Outcome") -> Json | None:
        """Return what the hook prints for the harness, if anything."""

    def wiring(self, env: Environment, install: "Install") -> "Wiring":
        """Return what `setup` writes."""


def agent_key(harness: str, agent_id: str) -> str:
    """Return the key under which a subagent with no session id of its own is found."""
    return f"{harness}:{agent_id}"


def call_key(tool: str, arguments: object) -> str:
    """Return the key by which a hook and the server know the same tool call."""
    return f"{tool}-{crc32(json.dumps(arguments or {}, sort_keys=True).encode()):x}"
