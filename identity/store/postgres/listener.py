"""Hearing of other processes' writes through `LISTEN`."""

import time
from typing import TYPE_CHECKING

from identity.model.errors import Unavailable

if TYPE_CHECKING:
    from identity.store.postgres.link import Link, Server

CHANNEL = "agent_id"

_POLL_SECONDS = 0.4


class Listener:
    """A `Watcher` on a connection of its own, which it opens and reopens as it waits."""

    def __init__(self, server: "Server", timeout: float) -> None:
        self._server = server
        self._timeout = timeout
        self._link: Link | None = None
        self._is_pooled = False

    def wait(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        if self._is_pooled:
            time.sleep(min(timeout, _POLL_SECONDS))
            return True
        try:
            if not (self._link and self._link.is_open):
                self._listen()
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

    def _listen(self) -> None:
        link = self._link = self._server.connect(self._timeout)
        # A pooler would hand the listening connection on to another application, so poll instead.
        (((pid,),),) = link.run([("SELECT pg_backend_pid()", ())], self._timeout)
        self._is_pooled = pid != link.announced_pid
        if self._is_pooled:
            link.close()
        else:
            link.run([(f"LISTEN {CHANNEL}", ())], self._timeout)
