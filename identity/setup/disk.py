"""Reading and replacing other programs' files, keeping their links, mode and owner."""

import errno
import os
import re
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress

import psutil

from identity.model.errors import Refused
from identity.sources.files import MEBIBYTE, read_bytes

_DRAFT = ".agent-id-draft-"
_LIMIT = 128 * MEBIBYTE  # Claude Code's own file grows to tens of megabytes


class Overtaken(Refused):
    """Another program has saved the file since we read it."""


def read(path: str) -> str | None:
    """The exact text, byte-order mark and line ends included, or None if there is no file."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise Refused("is not a regular file")
        data = read_bytes(path, _LIMIT)
    except FileNotFoundError:
        return None
    if len(data) > _LIMIT:
        raise Refused(f"is larger than {_LIMIT // MEBIBYTE} MiB")
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise Refused(f"is not UTF-8 at byte {error.start}") from None


def missing_directories(path: str) -> list[str]:
    """Those that writing the file would create, innermost first."""
    parent = os.path.dirname(os.path.realpath(path))
    return [] if os.path.exists(parent) else [parent, *missing_directories(parent)]


def check_writable(path: str) -> None:
    target = nearest = os.path.realpath(path)
    while not os.path.exists(nearest):
        nearest = os.path.dirname(nearest)
    # Root may write anything, but a mode without write bits still says what its owner wants.
    if not (os.access(nearest, os.W_OK) and os.stat(nearest).st_mode & 0o222):
        raise Refused("is read-only" if nearest == target else f"is under read-only {nearest}")


def write(path: str, text: str | None, *, expected: str | None) -> None:
    """Replace, create or with None delete the file at the far end of any links.

    Raise `Overtaken` unless it holds the `expected` text until the last moment.
    """
    target = os.path.realpath(path)

    def check() -> None:
        if read(path) != expected or os.path.realpath(path) != target:
            raise Overtaken("is being written by another program")

    if text is None:
        check()
        os.unlink(target)
        return
    os.makedirs(os.path.dirname(target), exist_ok=True)
    old = os.stat(target) if os.path.exists(target) else None
    if old and old.st_nlink > 1:  # a new file would part it from its other names
        check()
        _overwrite(target, text.encode())
        return
    try:
        _replace(target, text.encode(), old, check)
    except OSError as error:
        # A file mounted into a container, in a closed folder, or owned by someone else.
        if not old or error.errno not in (errno.EBUSY, errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        check()
        _overwrite(target, text.encode())


def remove_drafts(path: str) -> None:
    """Remove what a `setup` that was killed while it wrote has left beside a file."""
    folder = os.path.dirname(os.path.realpath(path))
    with suppress(OSError):
        for name in os.listdir(folder):
            found = re.fullmatch(rf"{re.escape(_DRAFT)}(\d{{1,9}})-[a-z0-9_]{{8}}", name)
            if found and not psutil.pid_exists(int(found[1])):
                os.unlink(os.path.join(folder, name))


def _replace(
    target: str, data: bytes, old: os.stat_result | None, check: Callable[[], None]
) -> None:
    descriptor, draft = tempfile.mkstemp(
        dir=os.path.dirname(target), prefix=f"{_DRAFT}{os.getpid()}-"
    )
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        if old:
            new = os.stat(draft)
            if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
                os.chown(draft, old.st_uid, old.st_gid)
            os.chmod(draft, stat.S_IMODE(old.st_mode))
        check()  # After the sync, which can take seconds. Harnesses share no lock with us.
        os.replace(draft, target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


def _overwrite(target: str, data: bytes) -> None:
    with open(target, "r+b", buffering=0) as file:
        old = file.readall()
        try:
            # The new end goes first, so that a full disk shows before anything is overwritten.
            if (file.write(data[len(old) :]) or 0) < len(data) - len(old):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        except OSError:
            file.truncate(len(old))
            raise
        file.seek(0)
        file.write(data[: len(old)])
        file.truncate(len(data))
