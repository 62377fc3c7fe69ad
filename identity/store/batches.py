"""Long work in short steps, which leave room for hooks."""

import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

Progress = Callable[[int, int], None]
"""Is told how many items are done, and how many there are."""

_Item = TypeVar("_Item")

_BATCH_SIZE = 250
_STEP_SECONDS = 0.1
_PAUSE_SECONDS = 0.02


def in_batches(items: Iterator[_Item]) -> Iterator[list[_Item]]:
    while True:
        with not_suspended():  # Taking the next item may read from the database.
            batch = list(islice(items, _BATCH_SIZE))
        if not batch:
            return
        yield batch


def one_step(queue: deque[_Item]) -> Iterator[_Item]:
    """Take from the queue until time is up, for work that asks the database about each item."""
    deadline = time.monotonic() + _STEP_SECONDS
    while queue:
        yield queue.popleft()
        if time.monotonic() >= deadline:
            return


@contextmanager
def taking_turns() -> Iterator[None]:
    """Wrap one transaction of many, and pause after it so that waiting writers get the lock."""
    start = time.monotonic()
    with not_suspended():
        yield
    time.sleep(min(time.monotonic() - start, _PAUSE_SECONDS))


@contextmanager
def not_suspended() -> Iterator[None]:
    """Put off a Ctrl-Z until the block has ended, so that a suspended command holds no lock."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTSTP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
