"""The time limit on a reply that a harness is waiting for."""

import threading
import time
from collections.abc import Callable
from typing import Protocol

HOOK_LOCK_TIMEOUT = 1.2
"""Seconds to wait for the database, which leaves time to explain a failure before the limit."""

_LIMIT = 1.6
_LIMIT_WITH_PROGRESS = 6.0


class Channel(Protocol):
    """The way to the harness: this process's own streams, or a client of the session's server."""

    def read(self, limit: int) -> bytes:
        """Return the input, up to one byte more than `limit`."""

    def send(self, text: str) -> bool:
        """Give the one reply. Return whether it was taken."""

    def abandon(self) -> None:
        """Stop the work or leave it to finish, once time is up and the reply has been sent."""


class Deadline:
    """Unless `claim` comes first, calls `on_timeout`, sends `fallback` and abandons the work."""

    def __init__(self, channel: Channel, on_timeout: Callable[[str], None]) -> None:
        self.fallback = ""
        self.progressed_at: Callable[[], float] = lambda: 0.0
        """Returns when the database last answered. If set, the limit counts from then."""
        self._channel, self._on_timeout = channel, on_timeout
        self._started = time.monotonic()
        self._has_timed_out = False
        self._replying, self._claimed = threading.Lock(), threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def claim(self) -> bool:
        """Stop the clock. Return whether the reply is still the caller's to send."""
        with self._replying:
            self._claimed.set()
        return not self._has_timed_out

    def _watch(self) -> None:
        while (remaining := self._due() - time.monotonic()) > 0:
            if self._claimed.wait(remaining):
                return
        with self._replying:
            if self._claimed.is_set():
                return
            self._has_timed_out = True
            try:
                waited = time.monotonic() - self._started
                self._on_timeout(f"gave up after {waited:.1f} s without an answer")
                self._channel.send(self.fallback)
            finally:
                self._channel.abandon()

    def _due(self) -> float:
        latest = max(self._started, self.progressed_at())
        return min(latest + _LIMIT, self._started + _LIMIT_WITH_PROGRESS)
