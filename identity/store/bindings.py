"""Which conversation each harness process on this machine is on.

One small file a process, apart from the registry: a switch of conversation must be recorded even
while the database is locked or out of reach, or the new one would be taken for the old.
"""

import os
from collections.abc import Callable
from contextlib import suppress

from identity.model import lean_json
from identity.model.errors import Unavailable
from identity.model.files import read_bytes, reason, write_private
from identity.model.frozen import Frozen, replace
from identity.model.records import Process
from identity.store import codec


class Binding(Frozen):
    harness: str
    session_id: str
    previous: str | None = None
    """The conversation it was on before."""
    inherited: str | None = None
    """The `AGENT_ID_SESSION_ID` that its hooks saw."""


class Bindings:
    def __init__(self, root: str) -> None:
        self._directory = os.path.join(root, "bindings")

    def get(self, process: Process) -> Binding | None:
        entry = _read(self._path(process))
        return entry[1] if entry else None

    def put(self, process: Process, binding: Binding) -> None:
        path = self._path(process)
        try:
            write_private(path, codec.encode({"process": process, "binding": binding}))
        except OSError as error:
            with suppress(OSError):  # No answer is better than the previous conversation's.
                os.unlink(path)
            raise Unavailable(
                f"cannot write {path}: {reason(error)}; make it writable and free some disk space"
            ) from None

    def forget(self, is_gone: Callable[[Process], bool]) -> None:
        with suppress(OSError):
            for file in list(os.scandir(self._directory)):
                if (entry := _read(file.path)) and is_gone(entry[0]):
                    os.unlink(file.path)

    def _path(self, process: Process) -> str:
        # Without the site, so that a binding outlasts a move to another database.
        return os.path.join(self._directory, replace(process, site="").key)


def _read(path: str) -> tuple[Process, Binding] | None:
    try:
        document = lean_json.loads(read_bytes(path))
        return Process(**document["process"]), Binding(**document["binding"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
