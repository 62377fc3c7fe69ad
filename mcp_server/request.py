"""One MCP request as the core sees it, and the thread on which the core runs."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import anyio
from mcp.server.context import ServerRequestContext

from identity.caller import Caller, Connection
from identity.model.text import Json
from identity.registry import Registry
from identity.standpoint import Standpoint

Context = ServerRequestContext[Any, Any]

_Result = TypeVar("_Result")
_PATIENCE = 8.0


@dataclass(frozen=True)
class Request:
    registry: Registry
    connection: Connection
    client: str | None
    meta: Json

    def caller(self, session_id: str | None = None) -> Caller:
        return self.connection.caller(self.client, self.meta, session_id)

    def standpoint(self, session_id: str | None = None) -> Standpoint:
        return Standpoint(self.registry, self.caller(session_id))


class Core:
    def __init__(self, busy: threading.Lock) -> None:
        self.registry = Registry(os.environ, patience=_PATIENCE)
        self.connection = Connection(self.registry)
        self._busy = busy
        self._turns = anyio.CapacityLimiter(1)

    def request(self, context: Context) -> Request:
        introduction = context.session.client_params
        client = introduction.client_info.name if introduction else None
        return Request(self.registry, self.connection, client, dict(context.meta or {}))

    async def run(self, work: Callable[[], _Result]) -> _Result:
        """One piece of work at a time, in order, off the event loop: the database may be slow."""

        def guarded() -> _Result:
            with self._busy:
                self.registry.recheck()
                return work()

        return await anyio.to_thread.run_sync(guarded, limiter=self._turns)
