"""Connections to PostgreSQL on which nothing waits for ever. Only this module imports psycopg.

Statements go through libpq's non-blocking calls, since psycopg's cursors have no timeout and the
server's own timeouts are no help when it is the server that hangs.
"""

import math
import re
import selectors
import threading
import weakref
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

import psycopg
from psycopg import pq
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from identity.model.errors import Unavailable
from identity.model.text import as_key, one_line
from identity.store.database import Row
from identity.store.postgres.errors import MALFORMED, Disconnected, Silent, rejected

Statement = tuple[str, Sequence[object]]

_DEFAULTS = {
    "fallback_application_name": "agent-id",
    # A listener only reads, so nothing else would tell it that its server has vanished.
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
}
_LEAST_SECONDS_FOR_A_HOST = 2  # psycopg allows no less.
_SECRETS = ("password", "sslpassword")
_INTEGER_TYPES = {psycopg.postgres.types[name].oid for name in ("int2", "int4", "int8")}
_BOOLEAN_TYPE = psycopg.postgres.types["bool"].oid


class Server:
    """Where `database_url` points."""

    def __init__(self, url: str) -> None:
        self._options = options = _parse_url(url)
        host = options.get("host") or options.get("hostaddr") or options.get("service") or "default"
        port = f":{options['port']}" if options.get("port") else ""
        self.location = one_line(f"{host}{port}/{options.get('dbname', '')}").rstrip("/")

    def connect(self, timeout: float) -> "Link":
        """Dial on a thread, since neither a host lookup nor psycopg can be stopped so soon."""
        hosts = self._options.get("host", self._options.get("hostaddr", "")).count(",") + 1
        # Each host gets its share of the time, so that one which is silent does not hide the next.
        each = max(math.ceil(timeout / hosts), _LEAST_SECONDS_FOR_A_HOST)
        options = _DEFAULTS | {"connect_timeout": str(each)}
        if hosts > 1:
            options["target_session_attrs"], timeout = "read-write", each * hosts
        options |= self._options
        attempt: Future[Link] = Future()

        def dial() -> None:
            try:
                connection = psycopg.connect(make_conninfo(**options), client_encoding="UTF8")
                attempt.set_result(Link(connection, self.location))
            except psycopg.errors.ConnectionTimeout:
                attempt.set_exception(Silent(self.location))
            except (psycopg.Error, UnicodeError) as error:  # The second is for a bad host name.
                attempt.set_exception(Disconnected(self.location, _first_line(error)))

        threading.Thread(target=dial, daemon=True).start()
        try:
            return attempt.result(timeout)
        except TimeoutError:  # Should it connect after all, nobody holds the link and it closes.
            raise Silent(self.location) from None


class Link:
    """One connection. It closes itself when it fails, or when the last reference to it goes."""

    def __init__(self, connection: psycopg.Connection[Any], location: str) -> None:
        self._libpq = connection.pgconn
        self._location = location
        self._libpq.enter_pipeline_mode()
        # Commands end with os._exit, which would drop the connection without a goodbye.
        self.close = weakref.finalize(self, connection.close)

    @property
    def is_open(self) -> bool:
        return self.close.alive

    def setting(self, name: str) -> str:
        """Return a setting that the server announced as we connected."""
        return (self._libpq.parameter_status(name.encode()) or b"").decode()

    @property
    def announced_pid(self) -> int:
        """The server process's pid as given at the start. A pooler makes one up."""
        return self._libpq.backend_pid

    def run(self, statements: Sequence[Statement], timeout: float) -> list[list[Row]]:
        """Return each statement's rows, in one round trip. A failure skips those after it."""
        try:
            results = self._exchange(statements, timeout)
        except psycopg.OperationalError as error:
            self.close()
            raise Disconnected(self._location, _first_line(error)) from None
        except BaseException:  # An answer that came late would be taken for the next one's.
            self.close()
            raise
        for result in results:
            if result.status == pq.ExecStatus.FATAL_ERROR:
                raise self._failure(result)
        return [_rows(result) for result in results]

    def notified(self, timeout: float) -> bool:
        """Take all the notifications that have come, after waiting for some if there are none."""
        try:
            if self._take_notifications():
                return True
            self._ready(selectors.EVENT_READ, timeout)
            return self._take_notifications()
        except psycopg.OperationalError as error:
            self.close()
            raise Disconnected(self._location, _first_line(error)) from None

    def _take_notifications(self) -> bool:
        self._libpq.consume_input()
        return bool(list(iter(self._libpq.notifies, None)))

    def _exchange(self, statements: Sequence[Statement], timeout: float) -> list[pq.abc.PGresult]:
        libpq = self._libpq
        for sql, parameters in statements:
            libpq.send_query_params(sql.encode(), list(map(_encode, parameters)))
        libpq.pipeline_sync()
        while libpq.flush():
            self._await(selectors.EVENT_READ | selectors.EVENT_WRITE, timeout)
        results: list[pq.abc.PGresult] = []
        while libpq.status == pq.ConnStatus.OK:
            while libpq.is_busy():
                self._await(selectors.EVENT_READ, timeout)
            if (result := libpq.get_result()) is None:  # It parts one statement from the next.
                continue
            if result.status == pq.ExecStatus.PIPELINE_SYNC:
                return results
            results.append(result)
        raise psycopg.OperationalError("the server closed the connection")

    def _await(self, events: int, timeout: float) -> None:
        if not self._ready(events, timeout):
            raise Silent(self._location)
        self._libpq.consume_input()

    def _ready(self, events: int, timeout: float) -> bool:
        with selectors.DefaultSelector() as selector:
            selector.register(self._libpq.socket, events)
            return bool(selector.select(timeout))

    def _failure(self, result: pq.abc.PGresult) -> Exception:
        sqlstate = (result.error_field(pq.DiagnosticField.SQLSTATE) or b"").decode()
        message = result.error_field(pq.DiagnosticField.MESSAGE_PRIMARY) or result.error_message
        cause = message.decode(errors="replace")
        if self._libpq.status == pq.ConnStatus.BAD:
            self.close()
            return Disconnected(self._location, cause)
        if sqlstate.startswith("23"):  # The core checks first, so a broken constraint is a bug.
            return psycopg.IntegrityError(cause)
        return rejected(self._location, sqlstate, cause)


def _parse_url(url: str) -> dict[str, str]:
    """Refuse a URL that would put part of a password in another field, which errors quote."""
    try:
        options = {name: str(value) for name, value in conninfo_to_dict(url).items()}
    except (psycopg.Error, UnicodeError):
        raise Unavailable(MALFORMED) from None
    shown = " ".join(value for name, value in options.items() if name not in _SECRETS)
    if (
        "\0" in url
        or re.match(r"postgres(ql)?://[^@/]*[@/].*@", url, re.DOTALL)
        or re.search(r"(password|pwd)\s*=|://", shown, re.IGNORECASE)
        or ":" in options.get("user", "")
        or options.get("port", "").strip("0123456789,")
    ):
        raise Unavailable(MALFORMED)
    return options


def _encode(value: object) -> bytes | None:
    # PostgreSQL's text has no NUL. Records are JSON, so only their searchable copies can hold one.
    text = as_key(str(value)).replace("\0", "\N{SYMBOL FOR NULL}")
    return None if value is None else text.encode()


def _rows(result: pq.abc.PGresult) -> list[Row]:
    kinds = [result.ftype(column) for column in range(result.nfields)]
    return [
        tuple(_decode(result.get_value(row, column), kind) for column, kind in enumerate(kinds))
        for row in range(result.ntuples)
    ]


def _decode(value: bytes | None, kind: int) -> int | str | None:
    """Return the value as SQLite would, which has 0 and 1 for a boolean."""
    if value is None:
        return None
    if kind == _BOOLEAN_TYPE:
        return int(value == b"t")
    return int(value) if kind in _INTEGER_TYPES else value.decode()


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].removeprefix("connection failed: ")
