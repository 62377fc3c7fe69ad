"""The interface that SQLite and PostgreSQL share."""

import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

Row = tuple[Any, ...]


COMMITTING = threading.Lock()
"""Held during each commit to a local file. Take it before ending the process.

A commit that is cut short leaves a journal, and a read-only sandbox cannot read past that.
"""

NESTED_TRANSACTION = "a transaction was opened inside another; this is a bug in agent-id"


class Watcher(Protocol):
    """Hears of writes by any process. It may be used on another thread than its database."""

    def wait(self, timeout: float) -> bool:
        """Wait up to `timeout` seconds. Return whether anything may have been written."""

    def close(self) -> None: ...


class Database(Protocol):
    """A connection that opens on first use. Any method may raise `Unavailable`."""

    site: str
    """Tells this installation from others on the same database; empty if there can be none."""
    lock_timeout: float
    """How many seconds to wait for a database that is locked or silent."""
    progressed_at: float
    """When it was last seen to get something done for anyone, by the monotonic clock."""

    @property
    def location(self) -> str:
        """Where it is, for messages. This never holds a password."""

    def open(self) -> None:
        """Connect if need be, and migrate the tables."""

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        """Run one statement with `?` placeholders, and return its rows."""

    def execute(
        self,
        sql: str,
        parameters: Sequence[object] = (),
        check: Callable[[list[Row]], object] | None = None,
    ) -> None:
        """Run a statement whose rows are not needed now, so that it can share a round trip.

        Inside a transaction it runs before the next query. `check` is given its rows before the
        commit, and may raise to prevent that.
        """

    def start_if_empty(self) -> bool:
        """Return whether it has no tables yet, and if so make it ready for them."""

    def transaction(self, *, exclusive: bool, wait: bool = True) -> AbstractContextManager[None]:
        """Open a transaction. Unless it is `exclusive`, it must `lock` what it changes."""

    def lock(self, key: str) -> None:
        """Wait for other transactions that locked this key, and hold it until the commit."""

    def try_lock(self, key: str, check: Callable[[bool], None]) -> None:
        """Like `lock` without the wait. By the next query, `check` is told if it succeeded."""

    def now(self) -> int:
        """Return the time by the clock that every user of this database shares."""

    def check(self) -> str:
        """Verify that it is sound and writable, and describe it."""

    def round_trip(self) -> float | None:
        """Return the seconds that an empty query takes, or None if there is no network."""

    def release_space(self) -> bool:
        """Give some free space back to the disk. Return whether there is more to give."""

    def watcher(self) -> Watcher: ...

    def close(self) -> None: ...
