"""The default `Database`: one SQLite file.

It uses a rollback journal, because a sandbox that cannot write cannot read a WAL database and
network homes corrupt one. The journal is deleted after each commit: one that persisted would hold
pruned text, and cost a slow disk one more sync. Every transaction excludes all other writers.
"""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from identity.model.errors import Unavailable, Unwritable
from identity.model.text import as_key
from identity.sources.files import make_private_directory, reason
from identity.sources.processes import pids_locking
from identity.store.database import COMMITTING, NESTED_TRANSACTION, Row
from identity.store.migrations import migrate

FILE_NAME = "registry.db"

_LONGEST_QUEUE = 5  # times the timeout, which starts again each time another writer finishes
_PAGES_RELEASED_AT_ONCE = 2000
_INCREMENTAL_VACUUM = 2

_READ_ONLY = "make it and its directory writable, or set AGENT_ID_HOME"
_DAMAGED = "restore it from a backup, or move it aside to start an empty registry"
_REMEDIES = {
    sqlite3.SQLITE_BUSY: "another process holds its lock; try again, or end that process",
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_CANTOPEN: _READ_ONLY,
    sqlite3.SQLITE_PERM: _READ_ONLY,
    sqlite3.SQLITE_FULL: "free some disk space and try again",
    sqlite3.SQLITE_IOERR: "check that its disk is mounted, writable and has free space",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
}


class SqliteDatabase:
    site = ""

    def __init__(self, root: str, lock_timeout: float) -> None:
        self.location = os.path.join(root, FILE_NAME)
        self.lock_timeout = lock_timeout
        self.progressed_at = 0.0
        self._connection: sqlite3.Connection | None = None
        self._opened: tuple[int, int] | None = None
        self._copied: tuple[int, int, int] | None = None
        self._pinned = False

    def open(self) -> None:
        """Follow the file as it appears or is replaced. Until there is one, read an empty copy."""
        if self._pinned:
            return
        current = self._file_id()
        is_stale = self._copied and self._copied != _file_version(self.location)
        if self._connection and current == self._opened and not is_stale:
            return
        self.close()
        self._connection = self._connect(self.location if current else ":memory:")
        self._opened, self._copied = current, None
        try:
            with self._staying_on_this_connection():
                try:
                    migrate(self)
                except Unwritable:
                    self._migrate_a_copy()
        except BaseException:
            self.close()
            raise

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        self.open()
        return self._run(sql, parameters, self.lock_timeout)

    def execute(
        self,
        sql: str,
        parameters: Sequence[object] = (),
        check: Callable[[list[Row]], object] | None = None,
    ) -> None:
        rows = self.query(sql, parameters)
        if check:
            check(rows)

    def start_if_empty(self) -> bool:
        is_empty = not self.query("SELECT 1 FROM sqlite_master LIMIT 1")
        if is_empty:  # Later, only a VACUUM of the whole file could switch this on.
            self.query(f"PRAGMA auto_vacuum = {_INCREMENTAL_VACUUM}")
        return is_empty

    @contextmanager
    def transaction(self, *, exclusive: bool, wait: bool = True) -> Iterator[None]:
        if self._connection and self._connection.in_transaction:
            raise Unavailable(NESTED_TRANSACTION)
        if not self._pinned:
            self._create()
        self.open()
        with self._staying_on_this_connection():
            self._run("BEGIN IMMEDIATE", (), self.lock_timeout if wait else 0)
            try:
                yield
                with COMMITTING:
                    self.query("COMMIT")
                self.progressed_at = time.monotonic()
            except BaseException:
                with suppress(Unavailable):  # Some errors have rolled it back already.
                    self.query("ROLLBACK")
                raise

    def lock(self, key: str) -> None:
        """Do nothing, since a transaction holds the whole file."""

    def try_lock(self, key: str, check: Callable[[bool], None]) -> None:
        check(True)

    def now(self) -> int:
        return time.time_ns()

    def check(self) -> str:
        if (verdict := self.query("PRAGMA quick_check(1)")[0][0]) != "ok":
            raise Unavailable(f"the registry {self.location} is damaged ({verdict}); {_DAMAGED}")
        with self.transaction(exclusive=True):
            self.query("PRAGMA user_version = 0")  # Only a real write proves that it can.
        return f"SQLite {sqlite3.sqlite_version} at {self.location}"

    def round_trip(self) -> None:
        return None

    def release_space(self) -> bool:
        free, pages, mode = (
            self.query(f"PRAGMA {name}")[0][0]
            for name in ("freelist_count", "page_count", "auto_vacuum")
        )
        if mode == _INCREMENTAL_VACUUM:
            with self.transaction(exclusive=True):
                for _ in range(min(free, _PAGES_RELEASED_AT_ONCE)):
                    self.query("PRAGMA incremental_vacuum(1)")
            return bool(free > _PAGES_RELEASED_AT_ONCE)
        if free > pages / 4:  # A file that was made without that mode is rewritten once.
            self.query(f"PRAGMA auto_vacuum = {_INCREMENTAL_VACUUM}")
            self.query("VACUUM")
        return False

    def watcher(self) -> "FileWatcher":
        return FileWatcher(self.location)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _connect(self, path: str) -> sqlite3.Connection:
        try:
            return sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
        except sqlite3.Error as error:
            raise self._unavailable(error) from None

    def _migrate_a_copy(self) -> None:
        """Go on with a read-only copy in memory, for a sandbox that may not write the file."""
        assert self._connection
        self._copied = _file_version(self.location)
        with closing(self._connection) as file:
            self._connection = self._connect(":memory:")
            file.backup(self._connection)
        migrate(self)
        self.query("PRAGMA query_only = ON")

    @contextmanager
    def _staying_on_this_connection(self) -> Iterator[None]:
        before, self._pinned = self._pinned, True
        try:
            yield
        finally:
            self._pinned = before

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

    def _run(self, sql: str, parameters: Sequence[object], lock_timeout: float) -> list[Row]:
        assert self._connection
        start = moved_at = time.monotonic()
        last_version = None
        values = [as_key(each) if isinstance(each, str) else each for each in parameters]
        while True:
            try:
                return self._connection.execute(sql, values).fetchall()
            except sqlite3.DatabaseError as error:
                if isinstance(error, sqlite3.IntegrityError | sqlite3.ProgrammingError):
                    raise
                now, version = time.monotonic(), _file_version(self.location)
                if version != last_version:
                    self.progressed_at = now if last_version else self.progressed_at
                    moved_at, last_version = now, version
                out_of_time = now >= min(
                    moved_at + lock_timeout, start + lock_timeout * _LONGEST_QUEUE
                )
                if out_of_time or _code(error) != sqlite3.SQLITE_BUSY:
                    raise self._unavailable(error, name_holders=lock_timeout > 0) from None
            time.sleep(_pause(sql, now - start))

    def _unavailable(self, error: Exception, *, name_holders: bool = False) -> Unavailable:
        code = _code(error)
        remedy = _READ_ONLY if isinstance(error, OSError) else _REMEDIES.get(code, "try again")
        if name_holders and code == sqlite3.SQLITE_BUSY and (pids := pids_locking(self.location)):
            remedy += f" (pid {', '.join(map(str, pids))})"
        kind = Unwritable if remedy == _READ_ONLY else Unavailable
        return kind(f"cannot use the registry {self.location}: {reason(error)}; {remedy}")


class FileWatcher:
    _INTERVAL = 0.1

    def __init__(self, path: str) -> None:
        self._path = path
        self._seen = _file_version(path)

    def wait(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while (version := _file_version(self._path)) == self._seen and time.monotonic() < deadline:
            time.sleep(self._INTERVAL)
        changed, self._seen = version != self._seen, version
        return changed

    def close(self) -> None:
        """Do nothing, since it holds nothing open."""


def _file_version(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _pause(sql: str, waited: float) -> float:
    """Return how long to sleep before trying a lock again. The longest waiter sleeps least."""
    if sql == "COMMIT":  # It waits only for readers to finish, and everyone else waits for it.
        return 0.0005
    longest = 0.004 if waited < 0.02 else max(0.06 - waited / 8, 0.004)
    return longest * (1 + os.urandom(1)[0]) / 256


def _code(error: Exception) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF
