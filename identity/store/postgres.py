"""The `Database` for many machines: the schema `agent_id` in PostgreSQL.

Building one neither imports psycopg nor connects, so that a hook can record a switch of
conversation before it asks for anything that may not answer.
"""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import count

from identity.model.errors import Unavailable
from identity.store.migrations import migrate
from identity.store.postgres_errors import BUSY, MISSING_EXTRA, Silent, Unreachable, uncertain
from identity.store.site import Site

TYPE_CHECKING = False
if TYPE_CHECKING:
    from identity.store.postgres_link import Link, Row, Server

SCHEMA = CHANNEL = "agent_id"
WRITE_LOCK = int.from_bytes(b"agent-id")

# Once it has kept one caller waiting in vain, those queued behind are not kept as long.
_DOUBT_SECONDS = 30.0
_PATIENCE_IN_DOUBT = 2.0

_CLOCK = "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint * 1000"
_HAS_SCHEMA = f"SELECT 1 FROM pg_namespace WHERE nspname = '{SCHEMA}'"
_SESSION = f"""
SET search_path = {SCHEMA};
-- A stricter level would take its snapshot before the write lock is granted.
SET default_transaction_isolation = 'read committed';
-- A client that stalls or vanishes while it holds that lock loses it.
SET idle_in_transaction_session_timeout = '5s';
SET tcp_user_timeout = '20s';
SET tcp_keepalives_idle = '60s';
-- An acknowledged write survives a crash, whatever the server's default.
SELECT set_config('synchronous_commit', 'on', false)
WHERE current_setting('synchronous_commit') = 'off';
"""


class PostgresDatabase:
    def __init__(self, url: str, site: Site, patience: float) -> None:
        self.site = site.name
        self._site_fault = site.fault
        self._url = url
        self._patience = patience
        self._link: Link | None = None
        self._watcher: Listener | None = None
        self._in_use = False
        self._locked_at: int | None = None
        self._wrote = False
        self._doubted_until = 0.0

    @property
    def location(self) -> str:
        return self._server.location

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        self._wrote = self._wrote or not sql.startswith("SELECT")
        numbers = count(1)
        return self._run(re.sub(r"\?", lambda _: f"${next(numbers)}", sql), parameters)

    def has_table(self, name: str) -> bool:
        sql = "SELECT 1 FROM pg_tables WHERE schemaname = ? AND tablename = ?"
        return bool(self.query(sql, [SCHEMA, name]))

    @contextmanager
    def transaction(self, *, wait: bool = True) -> Iterator[None]:
        if self._site_fault and not self._in_use:
            raise Unavailable(self._site_fault)
        if self._locked_at is not None:  # The inner COMMIT would end the outer one early.
            raise Unavailable(f"cannot use the database {self.location}: {BUSY}")
        try:
            self._begin(wait)
            with self._pinned():
                yield
                self._commit()
        except BaseException:
            if self._link and self._link.is_open:
                with suppress(Unavailable):
                    self._ask("ROLLBACK")
            raise
        finally:
            self._locked_at = None

    def now(self) -> int:
        return self._locked_at or int(self._run(f"SELECT {_CLOCK}")[0][0])

    def check(self) -> str:
        with self.transaction():
            self._run("UPDATE migrations SET number = number")  # Only a real write proves it can.
            version = self._run("SHOW server_version")[0][0].split()[0]
        return f"PostgreSQL {version} at {self.location}"

    def watcher(self) -> Listener:
        self._watcher = Listener(self._server, self._patience)
        return self._watcher

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()
        self._disconnect()

    def _begin(self, wait: bool) -> None:
        if wait:
            lock = f"SELECT pg_advisory_xact_lock({WRITE_LOCK}); SELECT {_CLOCK}"
        else:
            lock = f"SELECT {_CLOCK} WHERE pg_try_advisory_xact_lock({WRITE_LOCK})"
        if not (rows := self._run(f"BEGIN; {lock}")):
            raise Unavailable(f"cannot use the database {self.location}: {BUSY}")
        self._locked_at, self._wrote = rows[-1][0], False

    def _commit(self) -> None:
        was_open = self._link and self._link.is_open
        try:
            self._run(f"NOTIFY {CHANNEL}; COMMIT" if self._wrote else "COMMIT")
        except Unreachable:
            if was_open and self._wrote:
                raise uncertain(self.location) from None
            raise

    def _run(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        """Outside a transaction every statement can be repeated, so a stale link is replaced."""
        if self._in_use:
            return self._ask(sql, parameters)
        try:
            if self._link and self._link.is_open:
                try:
                    return self._ask(sql, parameters)
                except Silent:
                    raise
                except Unreachable:
                    pass
            self._connect()
            return self._ask(sql, parameters)
        except Unavailable:
            self._disconnect()  # A new one finds the new primary, or remakes a dropped schema.
            raise

    def _ask(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        assert self._link
        with self._noting_silence():
            return self._link.run(sql, parameters, self._patience_now())

    def _connect(self) -> None:
        started, patience = time.monotonic(), self._patience_now()
        server = self._server  # The first use imports psycopg, on the caller's time.
        with self._noting_silence():
            self._link = server.connect(max(started + patience - time.monotonic(), patience / 2))
        try:
            with self._pinned():
                self._prepare(self._link)
        except BaseException:
            self._disconnect()
            raise
        self._doubted_until = 0.0

    def _prepare(self, link: Link) -> None:
        if (encoding := link.setting("server_encoding")) not in ("UTF8", "SQL_ASCII"):
            raise Unavailable(
                f"the database {self.location} is in {encoding}, which cannot hold every path and "
                "summary; make one with `createdb --encoding UTF8 --template template0`"
            )
        # The server gives up on a lock before we give up on the server, and so can say why.
        lock_timeout = f"SET lock_timeout = {max(int(self._patience * 850), 1)};"
        if (1,) not in self._ask(_SESSION + lock_timeout + _HAS_SCHEMA):
            with self.transaction():
                if not self._ask(_HAS_SCHEMA):  # Another process may have got the lock first.
                    self._ask(f"CREATE SCHEMA {SCHEMA}")
        migrate(self)

    def _disconnect(self) -> None:
        if self._link:
            self._link.close()

    @contextmanager
    def _pinned(self) -> Iterator[None]:
        """Stay on this link: a new one would carry on outside the transaction."""
        before, self._in_use = self._in_use, True
        try:
            yield
        finally:
            self._in_use = before

    def _patience_now(self) -> float:
        in_doubt = time.monotonic() < self._doubted_until
        return min(self._patience, _PATIENCE_IN_DOUBT) if in_doubt else self._patience

    @contextmanager
    def _noting_silence(self) -> Iterator[None]:
        try:
            yield
        except Silent:
            # Doubt is not prolonged, so a server that is merely slow gets its full time again.
            if (now := time.monotonic()) >= self._doubted_until:
                self._doubted_until = now + _DOUBT_SECONDS
            raise

    @cached_property
    def _server(self) -> Server:
        try:
            from identity.store.postgres_link import Server
        except ImportError:
            raise Unavailable(MISSING_EXTRA) from None
        return Server(self._url)


class Listener:
    """A `Watcher` on a connection of its own, which it opens and reopens as it waits."""

    def __init__(self, server: Server, patience: float) -> None:
        self._server = server
        self._patience = patience
        self._link: Link | None = None

    def wait(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        try:
            if not (self._link and self._link.is_open):
                self._link = self._server.connect(self._patience)
                self._link.run(f"LISTEN {CHANNEL}", (), self._patience)
                return True  # Anything may have been written while nobody listened.
            while not self._link.notified(max(deadline - time.monotonic(), 0)):
                if time.monotonic() >= deadline:
                    return False
            return True
        except Unavailable:
            self.close()
            time.sleep(max(deadline - time.monotonic(), 0))
            return False

    def close(self) -> None:
        if self._link:
            self._link.close()
