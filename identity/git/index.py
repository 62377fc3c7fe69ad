"""The paths in git's index, read without git. `gitformat-index(5)` has the layout."""

import os
from collections.abc import Iterator
from contextlib import suppress
from glob import escape, glob

from identity.sources.files import MEBIBYTE, read_start

_HEADER, _FILE_STATUS, _HAS_MORE_FLAGS = 12, 40, 0x40


def tracked_folders(git_dir: str, head: str | None) -> set[str]:
    """Return each folder, with its closing slash, that has a tracked file somewhere below it.

    `head` is any commit of the repository, whose length tells the kind of hash.
    """
    found: set[bytes] = set()
    for file in (f"{git_dir}/index", *glob(f"{escape(git_dir)}/sharedindex.*")):
        with suppress(ValueError, IndexError):  # It is missing or cut short.
            for path in _paths(read_start(file, 256 * MEBIBYTE), len(head or "") // 2 or 20):
                while (path := path.rpartition(b"/")[0]) and path not in found:
                    found.add(path)
    return {f"{os.fsdecode(each)}/" for each in found}


def _paths(data: bytes, id_size: int) -> Iterator[bytes]:
    version, count = int.from_bytes(data[4:8]), int.from_bytes(data[8:_HEADER])
    entry, path = _HEADER, b""
    for _ in range(count):
        flags = entry + _FILE_STATUS + id_size
        name = flags + (4 if data[flags] & _HAS_MORE_FLAGS else 2)
        kept = 0
        if version == 4:  # A name begins with how many bytes of the last path to drop.
            dropped = data[name] & 0x7F
            while data[name] & 0x80:
                name += 1
                dropped = (dropped + 1) << 7 | data[name] & 0x7F
            name, kept = name + 1, len(path) - dropped
        end = data.index(0, name)
        yield (path := path[:kept] + data[name:end])
        entry = end + 1 if version == 4 else end + 8 - (end - entry) % 8
