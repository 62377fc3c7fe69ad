"""A file as it is on disk: when it last changed, and the id that git would give it."""

import os
import stat
from contextlib import suppress

from identity.sources.files import MEBIBYTE, read_bytes, upwards

ABSENT = ""
"""Stands for the object id of a file that is not there."""
LARGEST_READ = 16 * MEBIBYTE


def changed_at(path: str) -> int:
    """Return when a file last changed or, if it is gone, when the folder around it did."""
    for each in upwards(path):
        with suppress(OSError):
            status = os.lstat(each)
            return max(status.st_ctime_ns, status.st_mtime_ns if os.name == "nt" else 0)
    return 0


def read_content(path: str) -> bytes | None:
    """Return what git would store for a file, or None if it is not there.

    A file that is too large or cannot be read gives some binary data that changes with it.
    """
    try:
        status = os.lstat(path)
    except OSError:
        return None
    if stat.S_ISDIR(status.st_mode):
        return None
    with suppress(OSError):
        if stat.S_ISLNK(status.st_mode):
            return os.fsencode(os.readlink(path))
        if stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_READ:
            return read_bytes(path, LARGEST_READ)
    return f"\0{status.st_size} {status.st_mtime_ns}".encode()


def object_ids(path: str, head: str | None) -> tuple[str, ...]:
    """Return a file's object id, and then the one that it has once git has changed its line ends.

    `head` is any commit of its repository, whose length tells the kind of hash.
    """
    from hashlib import sha1, sha256

    if (data := read_content(path)) is None:
        return (ABSENT,)
    digest = sha256 if len(head or "") == 64 else sha1
    versions = dict.fromkeys((data, with_unix_line_ends(data)))
    return tuple(digest(b"blob %d\0%b" % (len(each), each)).hexdigest() for each in versions)


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:8000]  # as git decides it


def with_unix_line_ends(data: bytes) -> bytes:
    return data if is_binary(data) else data.replace(b"\r\n", b"\n")
