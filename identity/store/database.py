"""What differs between SQLite and PostgreSQL."""

from _thread import allocate_lock
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from identity.model.hints import Any, Protocol

Row = tuple[Any, ...]

COMMITTING = allocate_lock()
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
    """It connects on first use. Any method may raise `Unavailable`."""

    site: str
    """Tells this installation from others on the same database; empty if there can be none."""
    patience: float
    """How many seconds to wait for a database that is locked or silent."""
    progressed_at: float
    """When it was last seen to get something done for anyone, by the monotonic clock."""
    has_additions: bool
    """Whether every step in `migrations.ADDITIONS` is known to have run. `open` sets it."""

    @property
    def location(self) -> str:
        """For messages, so it never holds a password."""

    def open(self) -> None:
        """Connect if need be, and create the schema or check its format."""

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

    def table_names(self) -> set[str]: ...

    def transaction(self, *, exclusive: bool, wait: bool = True) -> AbstractContextManager[None]:
        """An exclusive one keeps all other writers out. Another must `lock` what it changes."""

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
