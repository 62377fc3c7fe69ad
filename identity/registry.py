"""The registry as one process sees it: its settings, store and surroundings, opened on demand."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from identity import settings
from identity.model import rules
from identity.model.errors import Refused, Unavailable
from identity.model.records import Agent
from identity.model.text import one_line, quoted
from identity.names import slug_for
from identity.sources.processes import ProcessTable, hostname
from identity.store.bindings import Bindings
from identity.store.sql import SqlStore

TYPE_CHECKING = False
if TYPE_CHECKING:
    from identity.store.protocol import Database, Store, Watcher


def warn_on_stderr(message: str) -> None:
    print(f"agent-id: warning: {one_line(message)}", file=sys.stderr)


class Registry:
    """Building one touches nothing, so it cannot fail. One thread at a time may use it."""

    def __init__(
        self,
        env: settings.Environment,
        *,
        patience: float = 15.0,
        warn: Callable[[str], None] = warn_on_stderr,
    ) -> None:
        """`patience` is how many seconds to wait for a locked or distant database."""
        self.env = env
        self.warn = warn
        self.home = settings.home(env)
        self.root = settings.data_root(env)
        self.bindings = Bindings(self.root)
        self.patience = patience

    @property
    def settings(self) -> settings.Settings:
        """Read afresh each time, so that a running server obeys a new `self_edit` at once."""
        return settings.load_settings(self.env)

    @cached_property
    def processes(self) -> ProcessTable:
        return ProcessTable(self._database.site)

    @cached_property
    def store(self) -> Store:
        if self._url != settings.database_url(self.env):
            raise Unavailable(
                "database_url has changed since this agent-id process started; restart it (in a "
                "harness, reconnect the MCP server) to use the new registry"
            )
        store = SqlStore(self._database)
        if os.path.isdir(os.path.join(self.root, "by-session")) and not store.marked("adopted"):
            from identity.transfer import adopt

            adopt(store, self.root, self.warn)
        return store

    def recheck(self) -> None:
        """For a process that runs on: withhold the store if the settings no longer name it."""
        with suppress(Refused):
            if self._url == settings.database_url(self.env):
                return
        vars(self).pop("store", None)

    @cached_property
    def _url(self) -> str | None:
        return settings.database_url(self.env)

    @cached_property
    def _database(self) -> Database:
        if self._url:
            from identity.store.postgres import PostgresDatabase
            from identity.store.site import own_site

            site = own_site(self.root, ProcessTable("").me.machine)
            return PostgresDatabase(self._url, site, self.patience)
        from identity.store.sqlite import SqliteDatabase

        return SqliteDatabase(self.root, self.patience)

    def watcher(self) -> Watcher:
        return self._database.watcher()

    def close(self) -> None:
        if "_database" in vars(self):
            self._database.close()

    def is_local(self, agent: Agent) -> bool:
        """Whether the agent's paths mean here what they mean to it."""
        if any(holder.domain == self.processes.me.domain for holder in agent.holders):
            return True  # whatever the host is called by now
        return agent.site == self.store.site and agent.machine == hostname()

    def find(self, identifier: str) -> Agent | None:
        """By session id, name, slug or alias."""
        clean = rules.line(identifier, "identifier", 2 * rules.SESSION_ID_LIMIT)
        if agent := self.store.get(clean):
            return agent
        found = self.store.find("slug", slug_for(clean)) or self.store.find("alias", clean)
        return found[0] if found else None

    def lookup(self, identifier: str) -> Agent:
        if agent := self.find(identifier):
            return agent
        raise Refused(
            f"no identity found for {quoted(identifier.strip())}; give a session ID, full name, "
            "slug or alias, as `discover` lists them"
        )
