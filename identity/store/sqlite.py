"""The default `Database`: one SQLite file.

It keeps the rollback journal, because a sandbox that cannot write cannot read a WAL database and
network homes corrupt one.
"""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from identity.model.errors import Unavailable
from identity.model.files import make_private_directory, reason
from identity.store.migrations import migrate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FILE_NAME = "registry.db"

_READ_ONLY = (
    "make it and its directory writable, or set AGENT_ID_HOME. In a sandbox, use the agent-id "
    "MCP tool instead of this command"
)
_DAMAGED = "restore it from a backup, or move it aside to start an empty registry"
_REMEDIES = {
    sqlite3.SQLITE_BUSY: "another process holds its lock; try again, or end that process",
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_CANTOPEN: _READ_ONLY,
    sqlite3.SQLITE_PERM: _READ_ONLY,
    sqlite3.SQLITE_FULL: "free some disk space and try again",
    sqlite3.SQLITE_IOERR: "check that its disk is mounted, writable and has free space",
}


class SqliteDatabase:
    site = ""

    def __init__(self, root: str, patience: float) -> None:
        self.location = os.path.join(root, FILE_NAME)
        self._patience = patience
        self._connection: sqlite3.Connection | None = None
        self._opened: tuple[int, int] | None = None
        self._in_use = False

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        self._connect()
        return self._execute(sql, parameters, self._patience)

    def has_table(self, name: str) -> bool:
        return bool(self.query("SELECT 1 FROM sqlite_master WHERE name = ?", [name]))

    @contextmanager
    def transaction(self, *, wait: bool = True) -> Iterator[None]:
        if not self._in_use:
            self._create()
        self._connect()
        with self._pinned():
            self._execute("BEGIN IMMEDIATE", (), self._patience if wait else 0)
            try:
                yield
                self.query("COMMIT")
            except BaseException:
                with suppress(Unavailable):  # Some errors have rolled it back already.
                    self.query("ROLLBACK")
                raise

    def now(self) -> int:
        return time.time_ns()

    def check(self) -> str:
        if (verdict := self.query("PRAGMA quick_check(1)")[0][0]) != "ok":
            raise Unavailable(f"the registry {self.location} is damaged ({verdict}); {_DAMAGED}")
        with self.transaction():
            self.query("PRAGMA user_version = 0")  # Only a real write proves that it can.
        return f"SQLite {sqlite3.sqlite_version} at {self.location}"

    def watcher(self) -> FileWatcher:
        return FileWatcher(self.location)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _connect(self) -> None:
        """Follow the file as it appears or is replaced. Until there is one, read an empty copy."""
        if self._in_use:
            return
        current = self._file_id()
        if self._connection and current == self._opened:
            return
        self.close()
        try:
            self._connection = sqlite3.connect(
                self.location if current else ":memory:",
                timeout=0,
                isolation_level=None,
                check_same_thread=False,
            )
        except sqlite3.Error as error:
            raise self._unavailable(error) from None
        self._opened = current
        try:
            with self._pinned():
                migrate(self)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def _pinned(self) -> Iterator[None]:
        """Stay on this connection, whatever happens to the file."""
        before, self._in_use = self._in_use, True
        try:
            yield
        finally:
            self._in_use = before

    def _file_id(self) -> tuple[int, int] | None:
        try:
            status = os.stat(self.location)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self._unavailable(error) from None
        return status.st_dev, status.st_ino

    def _create(self) -> None:
        # Never opens a file that exists: closing it would drop this process's SQLite locks.
        try:
            if not self._file_id():
                make_private_directory(os.path.dirname(self.location))
                with suppress(FileExistsError):
                    os.close(os.open(self.location, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        except OSError as error:
            raise self._unavailable(error) from None

    def _execute(self, sql: str, parameters: Sequence[object], patience: float) -> list[Any]:
        assert self._connection
        start = time.monotonic()
        while True:
            try:
                return self._connection.execute(sql, parameters).fetchall()
            except sqlite3.DatabaseError as error:
                if isinstance(error, sqlite3.IntegrityError | sqlite3.ProgrammingError):
                    raise
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() >= start + patience:
                    raise self._unavailable(error) from None
            time.sleep(_pause(sql, time.monotonic() - start))

    def _unavailable(self, error: Exception) -> Unavailable:
        remedy = _READ_ONLY if isinstance(error, OSError) else _REMEDIES.get(_code(error), _DAMAGED)
        return Unavailable(f"cannot use the registry {self.location}: {reason(error)}; {remedy}")


class FileWatcher:
    _INTERVAL = 0.1

    def __init__(self, path: str) -> None:
        self._path = path
        self._seen = self._version()

    def wait(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while (version := self._version()) == self._seen and time.monotonic() < deadline:
            time.sleep(self._INTERVAL)
        changed, self._seen = version != self._seen, version
        return changed

    def close(self) -> None:
        """It holds nothing open."""

    def _version(self) -> tuple[int, int, int] | None:
        try:
            status = os.stat(self._path)
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns


def _pause(sql: str, waited: float) -> float:
    """SQLite's own back-off grows, which starves the longest waiter. This one shrinks."""
    if sql == "COMMIT":  # It waits only for readers to finish, and everyone else waits for it.
        return 0.0005
    longest = 0.004 if waited < 0.02 else max(0.06 - waited / 8, 0.004)
    return longest * (1 + os.urandom(1)[0]) / 256


def _code(error: Exception) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF
