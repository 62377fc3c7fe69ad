"""The `Database` on PostgreSQL.

A distant database is slow by the round trip, so statements are queued and travel together. Every
one of them runs in a transaction, and every setting is local to it: behind a pooler, the next
transaction on that connection may be another application's.

Building one neither imports psycopg nor connects, so that a hook can note a switch of conversation
before it asks for anything that may not answer.
"""

import re
import time
from binascii import crc32
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from itertools import count
from typing import TYPE_CHECKING

from identity.model.errors import Unavailable, Unwritable
from identity.store.database import NESTED_TRANSACTION, Row
from identity.store.migrations import migrate
from identity.store.postgres.errors import MISSING_EXTRA, Busy, Disconnected, Silent, uncertain
from identity.store.postgres.listener import CHANNEL, Listener
from identity.store.postgres.site import Site

if TYPE_CHECKING:
    from identity.store.postgres.link import Link, Server

SCHEMA = "agent_id"

_REGISTRY_LOCK = int.from_bytes(b"agent-id")
_KEYED_LOCKS = int.from_bytes(b"agid")

_LEAST_TIME_TO_CONNECT = 3.0  # It takes about six round trips.
# Once it has kept one caller waiting in vain, those queued behind are not kept as long.
_DOUBT_SECONDS = 30.0
_TIMEOUT_IN_DOUBT = 2.0
_CLOCK_FRESH_FOR = 10**9

# A stricter level would take its snapshot before the locks are granted.
_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED"
_CLOCK = "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint * 1000"
_USE_SCHEMA = f"SET LOCAL search_path = {SCHEMA}"
# A client that stalls or vanishes loses its locks, and an acknowledged write survives a crash.
_PREPARE_TO_WRITE = """
SELECT set_config('lock_timeout', ?, true),
    set_config('idle_in_transaction_session_timeout', '5s', true),
    set_config('tcp_user_timeout', '20s', true),
    CASE current_setting('synchronous_commit')
        WHEN 'off' THEN set_config('synchronous_commit', 'on', true)
    END
"""

_Check = Callable[[list[Row]], object]
_Queued = tuple[str, Sequence[object], _Check | None]


class PostgresDatabase:
    def __init__(self, url: str, site: Site, lock_timeout: float) -> None:
        self.site, self.lock_timeout = site.name, lock_timeout
        self.progressed_at = 0.0
        self._site_fault = site.fault
        self._url = url
        self._link: Link | None = None
        self._watcher: Listener | None = None
        self._connecting = False
        self._queue: list[_Queued] | None = None
        """What the open transaction has not sent yet. None outside a transaction."""
        self._has_begun = self._wrote = False
        self._doubted_until = 0.0
        self._clock_read_at = self._clock = 0

    @property
    def location(self) -> str:
        return self._server.location

    def open(self) -> None:
        if self._queue is None and not (self._link and self._link.is_open):
            self._connect()

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        rows: list[Row] = []
        self.execute(sql, parameters, rows.extend)
        self._flush()
        return rows

    def execute(
        self, sql: str, parameters: Sequence[object] = (), check: _Check | None = None
    ) -> None:
        statement = (sql, parameters, check)
        if self._queue is None:
            self._begin_with([*_plain(_BEGIN, _USE_SCHEMA), statement, *self._ending("COMMIT")])
        else:
            self._wrote = self._wrote or not sql.startswith("SELECT")
            self._queue.append(statement)

    def start_if_empty(self) -> bool:
        sql = "SELECT 1 FROM pg_tables WHERE schemaname = ? AND tablename = 'migrations'"
        if self.query(sql, [SCHEMA]):
            return False
        with self.transaction(exclusive=True):
            # Not IF NOT EXISTS, which needs the right to create one even where it exists.
            if not self.query("SELECT 1 FROM pg_namespace WHERE nspname = ?", [SCHEMA]):
                self.execute(f"CREATE SCHEMA {SCHEMA}")
        return True

    @contextmanager
    def transaction(self, *, exclusive: bool, wait: bool = True) -> Iterator[None]:
        if self._site_fault and not self._connecting:
            raise Unwritable(self._site_fault)
        if self._queue is not None:
            raise Unavailable(NESTED_TRANSACTION)
        # The server gives up on a lock before we give up on the server, and so can say why.
        milliseconds = max(int(self.lock_timeout * 850), 1) if wait else 1
        lock = "pg_advisory_xact_lock" if exclusive else "pg_advisory_xact_lock_shared"
        self._queue = [*_plain(_BEGIN, _USE_SCHEMA), (_PREPARE_TO_WRITE, [milliseconds], None)]
        self._queue += _plain(f"SELECT {lock}({_REGISTRY_LOCK})")
        self._has_begun = self._wrote = False
        try:
            yield
            self._commit()
        except BaseException:
            if self._has_begun and self._link and self._link.is_open:
                with suppress(Unavailable):
                    self._send(_plain("ROLLBACK"))
            raise
        finally:
            self._queue = None

    def lock(self, key: str) -> None:
        self.execute(f"SELECT pg_advisory_xact_lock({_KEYED_LOCKS}, ?)", [_lock_number(key)])

    def try_lock(self, key: str, check: Callable[[bool], None]) -> None:
        sql = f"SELECT 1 WHERE pg_try_advisory_xact_lock({_KEYED_LOCKS}, ?)"
        self.execute(sql, [_lock_number(key)], lambda rows: check(bool(rows)))

    def now(self) -> int:
        """Return the server's time. Every exchange brings it, so this seldom needs a query."""
        if self._queue or time.monotonic_ns() - self._clock_read_at > _CLOCK_FRESH_FOR:
            self.query("SELECT 1")
        return self._clock + time.monotonic_ns() - self._clock_read_at

    def check(self) -> str:
        with self.transaction(exclusive=False):
            # Only a real write proves that it can.
            self.execute("UPDATE migrations SET number = number")
            version = self.query("SELECT current_setting('server_version')")[0][0].split()[0]
        return f"PostgreSQL {version} at {self.location}"

    def round_trip(self) -> float:
        self.open()
        start = time.monotonic()
        self.query("SELECT 1")
        return time.monotonic() - start

    def release_space(self) -> bool:
        return False  # The server's autovacuum reuses it.

    def watcher(self) -> Listener:
        self._watcher = Listener(self._server, self.lock_timeout)
        return self._watcher

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()
        self._disconnect()

    def _flush(self) -> None:
        if self._queue:
            statements, self._queue = [*self._queue, *self._ending()], []
            if self._has_begun:
                self._send(statements)
            else:
                self._begin_with(statements)
                self._has_begun = True

    def _commit(self) -> None:
        assert self._queue is not None
        if not self._has_begun or any(check for _, _, check in self._queue):
            self._flush()
        notify = [f"NOTIFY {CHANNEL}"] if self._wrote else []
        statements = [*self._queue, *self._ending(*notify, "COMMIT")]
        was_open = self._link and self._link.is_open
        try:
            self._send(statements)
        except Disconnected:
            if was_open and self._wrote:
                raise uncertain(self.location) from None
            raise

    def _begin_with(self, statements: list[_Queued]) -> None:
        """Send the start of a transaction. That can be repeated, so a stale link is replaced."""
        try:
            if self._link and self._link.is_open:
                try:
                    return self._send(statements)
                except Disconnected as error:
                    if isinstance(error, Silent) or self._connecting:
                        raise
            self._connect()
            return self._send(statements)
        except Busy:
            self._send(_plain("ROLLBACK"))
            raise
        except BaseException:
            # This ends the transaction. A new link finds a new primary, or remakes a lost schema.
            self._disconnect()
            raise

    def _send(self, statements: list[_Queued]) -> None:
        assert self._link
        numbered = [(_number_placeholders(sql), parameters) for sql, parameters, _ in statements]
        with self._noting_answers():
            results = self._link.run(numbered, self._shortened(self.lock_timeout))
        for (_, _, check), rows in zip(statements, results, strict=True):
            if check:
                check(rows)

    def _ending(self, *statements: str) -> list[_Queued]:
        def note_clock(rows: list[Row]) -> None:
            self._clock, self._clock_read_at = rows[0][0], time.monotonic_ns()

        return [(_CLOCK, (), note_clock), *_plain(*statements)]

    def _connect(self) -> None:
        server, lock_timeout = self._server, max(self.lock_timeout, _LEAST_TIME_TO_CONNECT)
        with self._noting_answers():
            self._link = link = server.connect(self._shortened(lock_timeout))
        interrupted = self._queue, self._wrote
        self._queue, self._connecting = None, True
        try:
            if (encoding := link.setting("server_encoding")) not in ("UTF8", "SQL_ASCII"):
                raise Unavailable(
                    f"the database {self.location} is in {encoding}, which cannot hold every path "
                    "and summary; make one with `createdb --encoding UTF8 --template template0`"
                )
            migrate(self)
        except BaseException:
            self._disconnect()
            raise
        finally:
            self._queue, self._wrote = interrupted
            self._connecting = self._has_begun = False
        self._doubted_until = 0.0

    def _disconnect(self) -> None:
        if self._link:
            self._link.close()

    def _shortened(self, lock_timeout: float) -> float:
        in_doubt = time.monotonic() < self._doubted_until
        return min(lock_timeout, _TIMEOUT_IN_DOUBT) if in_doubt else lock_timeout

    @contextmanager
    def _noting_answers(self) -> Iterator[None]:
        try:
            yield
        except Silent:
            # Doubt is not prolonged, so a server that is merely slow gets its full time again.
            if (now := time.monotonic()) >= self._doubted_until:
                self._doubted_until = now + _DOUBT_SECONDS
            raise
        self.progressed_at = time.monotonic()

    @cached_property
    def _server(self) -> "Server":
        try:
            from identity.store.postgres.link import Server
        except ImportError:
            raise Unavailable(MISSING_EXTRA) from None
        self.progressed_at = time.monotonic()  # On a busy machine, that import takes a while.
        return Server(self._url)


def _plain(*statements: str) -> list[_Queued]:
    return [(sql, (), None) for sql in statements]


def _lock_number(key: str) -> int:
    """Return a key's advisory lock. Two keys that share one only make their writers take turns."""
    return crc32(key.encode()) - 2**31


@lru_cache(maxsize=64)
def _number_placeholders(sql: str) -> str:
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql)
