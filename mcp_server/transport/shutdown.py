"""Ending at once on a signal or at the end of input, which the SDK alone does not."""

import os
import signal
import threading
from collections.abc import Callable


class Shutdown:
    def __init__(self) -> None:
        self._steps: list[Callable[[], object]] = []
        self._parent = os.getppid()
        self._ending = threading.Lock()
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            if number := getattr(signal, name, None):
                # Not in the handler, which may have interrupted the holder of any lock.
                signal.signal(number, lambda *_: threading.Thread(target=self.now).start())

    def add_step(self, step: Callable[[], object]) -> None:
        """Have it run at the end, before those added earlier. It must not block for long."""
        self._steps.append(step)

    def is_orphaned(self) -> bool:
        return os.getppid() != self._parent

    def now(self) -> None:
        with self._ending:
            try:
                for step in reversed(self._steps):
                    step()
            finally:
                os._exit(0)
