"""Which conversation each harness process on this machine is on.

Each process has one small file, apart from the registry. A switch of conversation must be noted
even while the database is locked or out of reach, or the new one would be taken for the old.
"""

import os
from collections.abc import Callable
from contextlib import suppress

from identity.model.agent import Process
from identity.model.errors import Unavailable
from identity.model.frozen import Frozen, replace
from identity.sources.files import reason, write_private
from identity.store import codec
from identity.store.codec import read_stored

IsStale = Callable[[Process | None, int], bool]
"""Tells whether a file can go, from its process (None if unreadable) and when it was written."""


class Binding(Frozen):
    harness: str
    session_id: str
    previous: str | None = None
    """The conversation it was on before."""
    inherited: str | None = None
    """The `AGENT_ID_SESSION_ID` that its hooks saw."""


class _StoredBinding(Frozen):
    process: Process
    binding: Binding


class Bindings:
    def __init__(self, root: str) -> None:
        self._directory = os.path.join(root, "bindings")

    def get(self, process: Process) -> Binding | None:
        stored = read_stored(_StoredBinding, self._path(process))
        return stored and stored.binding

    def is_lost(self, process: Process) -> bool:
        """Return whether the process has switched to a conversation that could not be noted."""
        return os.path.exists(self._path(process)) and not self.get(process)

    def put(self, process: Process, binding: Binding) -> None:
        path = self._path(process)
        try:
            write_private(path, codec.dumps(_StoredBinding(process=process, binding=binding)))
        except OSError as error:
            with suppress(OSError):  # This works on a full disk, and `is_lost` sees it.
                os.truncate(path, 0)
            raise Unavailable(
                f"cannot write {path}: {reason(error)}; make it writable and free some disk space"
            ) from None

    def sweep(self, is_stale: IsStale) -> None:
        with suppress(FileNotFoundError), os.scandir(self._directory) as files:
            for file in files:
                with suppress(OSError):
                    stored = read_stored(_StoredBinding, file.path)
                    if is_stale(stored and stored.process, file.stat().st_mtime_ns):
                        os.unlink(file.path)

    def _path(self, process: Process) -> str:
        return os.path.join(self._directory, file_name(process))


def file_name(process: Process) -> str:
    """Return the name for a process's files. It has no site, so it outlasts a new database."""
    return replace(process, site="").key
