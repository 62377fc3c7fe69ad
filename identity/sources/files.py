"""Small files: found by one spelling, read as people save them, and written whole or not at all."""

import codecs
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import takewhile
from typing import Any

from identity.model.errors import Refused
from identity.model.text import as_unicode, parse_json

MEBIBYTE = 1 << 20

# Without O_NONBLOCK, a named pipe where a file should be would hang the reader.
_READ_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


def native_path(path: str) -> str:
    r"""On Windows, turn Git Bash's `/c/x`, a URL's `/C:/x` and the long `\\?\C:\x` into `C:\x`."""
    if sys.platform != "win32":
        return path
    if drive := re.match(r"/([A-Za-z]):?(?:/|$)", path):
        return os.path.normpath(f"{drive[1].upper()}:/{path[drive.end() :]}")
    if path.startswith("\\\\?\\UNC\\"):
        return "\\" + path.removeprefix("\\\\?\\UNC")
    return path.removeprefix("\\\\?\\")


def real_path(path: str) -> str:
    """Return the path with its links resolved, and in the letter case that the disk has."""
    real = os.path.realpath(native_path(path))
    if sys.platform == "win32":  # A drive's letter stays as it was typed if the folder has gone.
        return real[0].upper() + real[1:]
    if sys.platform == "darwin":
        import fcntl
        from unicodedata import normalize

        # A Mac takes "é" as one character or two for the same name. Git uses the first form.
        stored = real = normalize("NFC", real)
        with suppress(OSError):
            descriptor = os.open(real, os.O_EVTONLY | os.O_NONBLOCK)
            try:
                answer = fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024))
            finally:
                os.close(descriptor)
            stored = normalize("NFC", os.fsdecode(answer.partition(b"\0")[0]))
        return stored if stored.lower() == real.lower() else real  # It may name another hard link.
    return real


def read_bytes(path: str, limit: int = MEBIBYTE) -> bytes:
    """Read at most one byte more than `limit`, so that the caller can tell an oversized file."""
    descriptor = os.open(path, _READ_FLAGS)
    try:
        chunks, wanted = [], limit + 1
        while wanted and (chunk := os.read(descriptor, min(wanted, 1 << 16))):
            chunks.append(chunk)
            wanted -= len(chunk)
        return b"".join(chunks)
    finally:
        os.close(descriptor)


def read_start(path: str, size: int = 8192) -> bytes:
    """Return the start of a small file in one read, or nothing if it cannot be read."""
    try:
        descriptor = os.open(path, _READ_FLAGS)
        try:
            return os.read(descriptor, size)
        finally:
            os.close(descriptor)
    except (OSError, ValueError):
        return b""


def encoding_of(start: bytes) -> str:
    return "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"


def decode(data: bytes, what: str, errors: str = "strict") -> str:
    """Return UTF-8, or UTF-16 with its mark, as text with Unix line ends and no mark."""
    try:
        text = data.decode(encoding_of(data), errors)
    except UnicodeDecodeError as error:
        raise Refused(f"{what} is not UTF-8 at byte {error.start}; save it as UTF-8") from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def reason(error: Exception) -> str:
    """Return an operating system error's own words, without its number and path."""
    return getattr(error, "strerror", None) or str(error)


def make_private_directory(path: str) -> None:
    """Make each missing level for its owner alone. `os.makedirs` does that only for the last."""
    for level in reversed(list(takewhile(_is_missing, upwards(os.path.abspath(path))))):
        os.makedirs(level, mode=0o700, exist_ok=True)


def _is_missing(folder: str) -> bool:
    return not os.path.isdir(folder)


def write_private(path: str, text: str | Iterable[str], *, overwrite: bool = True) -> None:
    """Publish a file atomically, for its owner alone. Without `overwrite`, the first one wins."""
    make_private_directory(os.path.dirname(path))
    draft = os.path.join(os.path.dirname(path), f".{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.writelines(part.encode() for part in ([text] if isinstance(text, str) else text))
            if not overwrite:  # Written once and for all, so it must survive a power cut.
                file.flush()
                os.fsync(file.fileno())
        (_replace if overwrite else os.link)(draft, path)
    except FileExistsError:
        pass
    finally:
        if os.path.exists(draft):
            os.unlink(draft)


def _replace(draft: str, path: str) -> None:
    for _ in range(20):  # Windows refuses while a reader has the file open.
        with suppress(PermissionError):
            return os.replace(draft, path)
        time.sleep(0.005)
    return os.replace(draft, path)


def resolved_path(path: str | None) -> str | None:
    """Return the path with its links resolved, or None if no file could have it."""
    try:
        return real_path(_with_bytes_restored(path)) if path else None
    except (OSError, ValueError):
        return None


def _with_bytes_restored(path: str) -> str:
    """Return the one path on disk that reads as this one. JSON cannot carry a Latin-1 name."""
    if "\ufffd" not in path or os.path.lexists(path):
        return path
    folder, name = os.path.split(path)
    folder, alike = _with_bytes_restored(folder) if folder != path else folder, []
    with suppress(OSError):
        listed = os.listdir(folder)
        lossy = {each: os.fsencode(each).decode(errors="replace") for each in listed}
        alike = [each for each in listed if name in (lossy[each], as_unicode(each))]
    return os.path.join(folder, alike[0] if len(alike) == 1 else name)


def upwards(directory: str) -> Iterator[str]:
    """Yield a directory, its parent, and so on up to the root."""
    yield directory
    while (parent := os.path.dirname(directory)) != directory:
        yield (directory := parent)


def read_text(path: str, limit: int = MEBIBYTE, errors: str = "strict") -> str | None:
    """Return a file's text, or None if there is no such file."""
    data = _read_whole(path, limit)
    return None if data is None else decode(data, path, errors)


def read_json(path: str, limit: int = MEBIBYTE) -> Any:
    """Return the value in a JSON file, or None if there is no such file."""
    data = _read_whole(path, limit)
    return None if data is None else parse_json(data, path)


def _read_whole(path: str, limit: int) -> bytes | None:
    try:
        data = read_bytes(path, limit)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        raise Refused(f"cannot read {path}: {reason(error)}; check the file") from None
    if len(data) > limit:
        raise Refused(f"{path} is larger than the limit of {limit:,} bytes; shorten it")
    return data
