"""Open registries for a server whose threads must not wait for one another."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from identity.model.jobs import Job
from identity.sources.variables import Environment
from identity.store.database import Watcher
from identity.store.registry import Registry, warn_on_stderr

_SPARE_SECONDS = 60


class RegistryPool:
    """Lends registries to threads. It keeps one open, and opens more while several are in use."""

    def __init__(self, env: Environment) -> None:
        self._first = Registry(env)
        self._idle = [(self._first, time.monotonic())]
        self._watching: list[Registry] = []
        self._lent = 0
        self.take_job: Callable[[Job], None] | None = None
        self._changed = threading.Condition()

    @contextmanager
    def lend(
        self, lock_timeout: float, warn: Callable[[str], None] = warn_on_stderr
    ) -> Iterator[Registry]:
        with self._changed:
            registry = self._idle.pop()[0] if self._idle else self._first.another()
            self._lent += 1
        try:
            registry.lock_timeout, registry.warn = lock_timeout, warn
            registry.take_job = self.take_job
            registry.recheck_settings()
            yield registry
        finally:
            with self._changed:
                self._idle.append((registry, time.monotonic()))
                self._lent -= 1
                self._changed.notify_all()

    def watcher(self) -> Watcher:
        """Return a watcher in place of any earlier one. It is not closed as a spare would be."""
        self._watching = [self._first.another()]
        return self._watching[0].watcher()

    def close_spares(self) -> None:
        with self._changed:
            while self._idle[1:] and time.monotonic() - self._idle[0][1] > _SPARE_SECONDS:
                self._idle.pop(0)[0].close()

    def close(self, grace: float) -> None:
        """Wait up to `grace` seconds for work under way, and close what is not in use."""
        with self._changed:
            self._changed.wait_for(lambda: not self._lent, grace)
            while self._idle:
                self._idle.pop()[0].close()
            for registry in self._watching:
                registry.close()
