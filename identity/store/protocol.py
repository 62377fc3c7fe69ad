"""The interfaces of storage. Only type checkers import this module."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from identity.model.records import Agent, Process
from identity.model.revisions import Audience, Revision
from identity.store.selection import Selection


class Watcher(Protocol):
    """Hears of writes by any process. It may be used on another thread than its store."""

    def wait(self, timeout: float) -> bool:
        """Whether anything may have been written since the last call. Waits up to `timeout`."""

    def close(self) -> None: ...


class Store(Protocol):
    """Keeps records and enforces no rule. Every method may raise `Unavailable`.

    One thread at a time may use it.
    """

    site: str
    """Tells this installation from others on the same database; empty if there are none.

    Paths and pids mean the same thing only within one site.
    """

    def now(self) -> int:
        """The clock that every user of this store shares."""

    def writing(self, *, wait: bool = True) -> AbstractContextManager[None]:
        """An all-or-nothing transaction that excludes other writers. Writes need one."""

    def check(self) -> str:
        """Verify that it is sound and writable, and say where it is."""

    def get(self, session_id: str) -> Agent | None: ...

    def find(self, field: str, value: str) -> list[Agent]:
        """By `slug`, `alias`, `agent_key` or `session_file`."""

    def held_by(self, process: Process) -> list[Agent]: ...

    def select(self, selection: Selection, limit: int | None = None) -> list[Agent]:
        """Newest first."""

    def save(self, agent: Agent, before: Agent | None) -> None:
        """Store `agent` in place of `before`, which this transaction read."""

    def delete(self, session_id: str) -> None: ...

    def renew(self, process: Process) -> None:
        """Renew the lease of each session that the process holds. Needs no transaction."""

    def marked(self, name: str) -> bool:
        """Whether a step that runs once per site has run."""

    def mark(self, name: str) -> None: ...

    def heads(self, audience: Audience) -> list[Revision]:
        """The newest applied revision of each layer that applies."""

    def revisions(self, audience: Audience | None, status: str | None = None) -> list[Revision]:
        """Oldest first; without an audience, everyone's."""

    def revision(self, number: int) -> Revision | None: ...

    def last_revision(self) -> int: ...

    def save_revision(self, revision: Revision) -> None: ...


class Database(Protocol):
    """What differs between SQLite and PostgreSQL. It connects and migrates on first use."""

    site: str

    @property
    def location(self) -> str:
        """For messages, so it never holds a password."""

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        """Run one statement with `?` placeholders, and return its rows."""

    def has_table(self, name: str) -> bool: ...

    def transaction(self, *, wait: bool = True) -> AbstractContextManager[None]: ...

    def now(self) -> int: ...

    def check(self) -> str: ...

    def watcher(self) -> Watcher: ...

    def close(self) -> None: ...
