"""A hard stop for the commands that a harness waits on."""

import _thread
import os
import sys
import time
from collections.abc import Callable

PATIENCE = 1.2  # for the database, which leaves time to explain before the stop
_STOP_AFTER = 1.6


class Deadline:
    """Unless `finish` comes first, calls `give_up` and ends the process with status 0."""

    def __init__(self, give_up: Callable[[str], None]) -> None:
        self._give_up = give_up
        self._last_word = _thread.allocate_lock()
        _thread.start_new_thread(self._watch, ())  # Importing `threading` costs a millisecond.

    def finish(self) -> None:
        self._last_word.acquire()

    def _watch(self) -> None:
        time.sleep(_STOP_AFTER)
        if self._last_word.acquire(blocking=False):
            try:
                self._give_up(f"gave up after {_STOP_AFTER} s without an answer")
                sys.stdout.flush()
            finally:
                os._exit(0)
