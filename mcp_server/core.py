"""What the server holds for as long as it runs. None of it needs the SDK."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pkgutil import iter_modules

import agent_id_client as client
from identity.agents import names
from identity.callers.caller import Client, Sender
from identity.model.errors import AgentIdError, Unavailable
from identity.model.frozen import replace
from identity.sources import texts
from identity.sources.settings import database_url
from identity.store.pool import RegistryPool

# What hooks and tools import on demand: these folders whole, and a few modules of the command's.
_FOLDERS = (
    "agents callers edits git harnesses hooks profiles projects sources store turns views "
    "views.for_agents views.for_people"
)
_MODULES = "cli.commands.hook cli.commands.statusline cli.commands.whoami cli.parser"


class Core:
    def __init__(self, sender: Sender, client: Client) -> None:
        self.registries, self.client = RegistryPool(sender.env), client
        self.sender = replace(sender, client=client)
        self._installed = _installed_file()

    def load_everything(self) -> None:
        """Read now what would be read on demand, so that an upgrade does not break this server."""
        texts.read_all()
        for kind in names.KINDS:
            names.words(kind)
        for folder in _FOLDERS.split():
            for found in iter_modules(import_module(f"identity.{folder}").__path__):
                import_module(f"identity.{folder}.{found.name}")
        for module in _MODULES.split():
            import_module(f"identity.{module}")
        with suppress(AgentIdError, ImportError):  # The first request reports either.
            if database_url(self.sender.env):
                import_module("identity.store.postgres.database")
                import_module("identity.store.postgres.link")

    def is_outdated(self) -> bool:
        """Return whether agent-id has been upgraded or removed since this server started."""
        return _installed_file() != self._installed

    @contextmanager
    def explaining_upgrades(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(error, AgentIdError) or not self.is_outdated():
                raise
            raise Unavailable(texts.passage("replies", "reconnect")) from None


def _installed_file() -> tuple[int, int] | None:
    try:
        status = os.stat(client.__file__)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns
