"""Ending at once on a signal or at the end of input, which the SDK alone does not."""

import os
import signal
import threading

_GRACE = 0.3  # Claude Code kills a server half a second after it first signals it.


class Shutdown:
    def __init__(self) -> None:
        self.busy = threading.Lock()
        """Held around work that had better not be cut short, although it safely can be."""
        self._parent = os.getppid()
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            if number := getattr(signal, name, None):
                signal.signal(number, lambda *_: self.now())

    def orphaned(self) -> bool:
        return os.getppid() != self._parent

    def now(self) -> None:
        self.busy.acquire(timeout=_GRACE)
        os._exit(0)
