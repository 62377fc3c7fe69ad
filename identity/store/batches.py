"""Long work in short transactions, which leave room for hooks."""

import time
from collections import deque
from collections.abc import Iterator

from identity.model.records import Agent

_BATCH_SECONDS = 0.2


def next_batch(queue: deque[Agent]) -> Iterator[Agent]:
    """Take from the queue until time is up. A count would not do: a database may be far away."""
    deadline = time.monotonic() + _BATCH_SECONDS
    while queue:
        yield queue.popleft()
        if time.monotonic() >= deadline:
            return
