"""What the guard finds."""

from typing import Literal

from identity.model.agent import Agent
from identity.model.frozen import Frozen

HarmKind = Literal[
    "discard",
    "stash",
    "stage",
    "commit",
    "take-stash",  # pop or apply a neighbour's entry
    "drop-stash",
    "older-stash",  # pop or drop an entry, when the agent's own stash saved nothing
    "switch",
    "remove",  # a worktree
]


class InDoubt(Exception):
    """It is not known what the rest of a command line will do, so it may run."""


class Harm(Frozen):
    kind: HarmKind
    verb: str
    owners: list[Agent]
    files: int = 0
    instead: str | None = None
    """A command that does the agent's own part."""
    remark: Literal["not-now", "own-part-first", "own-message"] | None = None
    """Why there is no such command, or what to change in it."""
    paths: frozenset[str] = frozenset()
    """The neighbours' files, or their entries in the stash."""
    left_out: int = 0
    """How many of the agent's own files that command had no room for."""

    @property
    def loses_work(self) -> bool:
        return self.kind in ("discard", "drop-stash") or (self.kind == "remove" and self.files > 0)
