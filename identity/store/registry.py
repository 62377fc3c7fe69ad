"""The registry as one process has it open: its directory, its store and the process table."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from identity.model.errors import Refused, Unavailable
from identity.model.jobs import Job
from identity.model.text import one_line
from identity.sources import settings, variables
from identity.sources.processes import Probe, ProcessTable, default_probe
from identity.store.database import Database, Watcher
from identity.store.store import Store


def warn_on_stderr(message: str) -> None:
    print(f"agent-id: warning: {one_line(message)}", file=sys.stderr)


class Registry:
    """The open registry, which serves any number of callers, one at a time.

    Building one touches nothing and cannot fail. Each part opens when it is first used.
    """

    def __init__(
        self,
        env: variables.Environment,
        *,
        lock_timeout: float = 15.0,
        warn: Callable[[str], None] = warn_on_stderr,
        probe: Probe | None = None,
    ) -> None:
        self.env = env
        self.warn = warn
        self.home = variables.home(env)
        self.root = settings.data_root(env)
        self.on_first_use: Callable[[Store], None] = lambda _: None
        self.take_job: Callable[[Job], None] | None = None
        """Set by a process that runs on, and so can do later work itself."""
        self._lock_timeout = lock_timeout
        self._probe = probe

    @property
    def lock_timeout(self) -> float:
        """How many seconds to wait for a database that is locked or silent."""
        return self._lock_timeout

    @lock_timeout.setter
    def lock_timeout(self, seconds: float) -> None:
        self._lock_timeout = seconds
        if "_database" in vars(self):
            self._database.lock_timeout = seconds

    @property
    def processes(self) -> ProcessTable:
        try:
            return self._processes
        except Refused:  # Even with a fault in the settings, a hook can leave its local files.
            return ProcessTable("", self._probe or default_probe())

    @cached_property
    def _processes(self) -> ProcessTable:
        return ProcessTable(self._database.site, self._probe or default_probe())

    @cached_property
    def store(self) -> Store:
        if self._url != settings.database_url(self.env):
            raise Unavailable(
                "database_url has changed since this agent-id process started; restart it (in a "
                "harness, reconnect the MCP server) to use the new registry"
            )
        store = Store(self._database)
        self.on_first_use(store)
        return store

    def recheck_settings(self) -> None:
        """Withhold the store if the settings no longer name it. For a process that runs on."""
        with suppress(Refused):
            if self._url == settings.database_url(self.env):
                return
        vars(self).pop("store", None)

    def progressed_at(self) -> float:
        """Return when the database last got something done. Any thread may ask."""
        return self._database.progressed_at if "_database" in vars(self) else 0.0

    def another(self) -> "Registry":
        """Return the same registry on a connection of its own, whatever the settings say by now."""
        twin = Registry(
            self.env, lock_timeout=self._lock_timeout, warn=self.warn, probe=self._probe
        )
        if "_url" in vars(self):
            twin._url = self._url
        return twin

    def watcher(self) -> Watcher:
        return self._database.watcher()

    def close(self) -> None:
        if "_database" in vars(self):
            self._database.close()

    @cached_property
    def _url(self) -> str | None:
        return settings.database_url(self.env)

    @cached_property
    def _database(self) -> Database:
        if self._url:
            from identity.store.postgres.database import PostgresDatabase
            from identity.store.postgres.site import own_site

            site = own_site(self.root, (self._probe or default_probe()).machine)
            return PostgresDatabase(self._url, site, self._lock_timeout)
        from identity.store.sqlite import SqliteDatabase

        return SqliteDatabase(self.root, self._lock_timeout)
