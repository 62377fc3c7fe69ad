"""Reading the settings files that a harness merges into one."""

import json
import plistlib
from collections.abc import Callable, Sequence
from contextlib import suppress

from identity.model.errors import Refused
from identity.setup.document import Document, Keys, dotted
from identity.setup.jsonc import JsonDocument
from identity.setup.wiring import SettingsFile
from identity.sources.files import read_bytes

Test = Callable[[object], bool]


class Layers:
    """Settings files, strongest first. The questions are answered as "KEY in PATH"."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._documents: dict[str, Document] = {}
        for path in paths:
            with suppress(Refused, OSError, ValueError):
                self._documents[path] = _read(path)

    def values(self, keys: Keys) -> dict[str, object]:
        found = {f"{dotted(keys)} in {path}": d.get(keys) for path, d in self._documents.items()}
        return {place: value for place, value in found.items() if value is not None}

    def switch(self, keys: Keys, value: object) -> list[str]:
        """Return the strongest file that sets the key, if it sets it to this value."""
        return [place for place, found in list(self.values(keys).items())[:1] if found == value]

    def listing(self, keys: Keys, test: Test) -> list[str]:
        """Return the files whose list has such an item."""
        return [place for place, items in self._lists(keys).items() if any(map(test, items))]

    def omitting(self, keys: Keys, test: Test) -> list[str]:
        """Return the files that have the list, if none of them has such an item."""
        return [] if self.listing(keys, test) else list(self._lists(keys))

    def _lists(self, keys: Keys) -> dict[str, list[object]]:
        return {place: v for place, v in self.values(keys).items() if isinstance(v, list)}


def _read(path: str) -> Document:
    if path.endswith(".plist"):  # as a Mac's device management installs it
        return JsonDocument(json.dumps(plistlib.loads(read_bytes(path)), default=str))
    return SettingsFile(path, ()).read()
