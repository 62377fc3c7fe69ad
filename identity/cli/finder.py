"""Finding this package's modules by name.

A command loads some seventy small ones. Python's general search, and its buffer for each file, add
up to a fifth of the time that this takes.
"""

import os
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader


class OwnModuleFinder:
    """For `sys.meta_path`. It leaves whatever is not a plain source file of ours to the others."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        if not (path and name.startswith("identity.")):
            return None
        file = f"{path[0]}{os.sep}{name.rpartition('.')[2]}.py"
        try:
            loader = _Loader(name, file)
        except OSError:
            return None
        spec = ModuleSpec(name, loader, origin=file)
        spec.has_location, spec.cached = True, ""
        return spec


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str) -> None:
        super().__init__(name, path)
        self._status = os.stat(path)

    def path_stats(self, path: str) -> dict[str, float]:
        return {"mtime": self._status.st_mtime, "size": self._status.st_size}

    def get_data(self, path: str) -> bytes:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
