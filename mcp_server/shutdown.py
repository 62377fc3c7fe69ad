"""Ending at once on a signal or at the end of input, which the SDK alone does not."""

import os
import signal
import threading
from collections.abc import Callable

_GRACE = 0.3  # Claude Code kills a server half a second after it first signals it.


class Shutdown:
    def __init__(self) -> None:
        self.busy = threading.Lock()
        """Held around work that had better not be cut short, although it safely can be."""
        self.farewell: Callable[[], None] = lambda: None
        """Runs last, unless such work is still under way. It must not block."""
        self._parent = os.getppid()
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            if number := getattr(signal, name, None):
                signal.signal(number, lambda *_: self.now())

    def orphaned(self) -> bool:
        return os.getppid() != self._parent

    def now(self) -> None:
        try:
            if self.busy.acquire(timeout=_GRACE):
                self.farewell()
        finally:
            os._exit(0)
