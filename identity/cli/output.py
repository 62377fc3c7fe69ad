"""Printing. Whatever an agent wrote reaches a terminal only through here or a table."""

import errno
import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress

from identity.model.text import one_line, pretty_json, without_controls
from identity.sources.files import reason
from identity.store.database import COMMITTING


def complain(message: str) -> None:
    print(f"agent-id: {one_line(message)}", file=sys.stderr)


def print_json(value: object) -> None:
    print(pretty_json(value))


def print_json_array(items: Iterable[str], indent: str = "", end: str = "\n") -> None:
    """Print what `print_json` would for a list, from its items' `pretty_json`, one at a time."""
    opening = "["
    for item in items:
        sys.stdout.write(opening + f"\n{item}".replace("\n", f"\n{indent}  "))
        opening = ","
    print("[]" if opening == "[" else f"\n{indent}]", end=end)


def report_failed_output(error: OSError) -> int:
    """Say why standard output could not be written. Return the command's exit status."""
    if error.filename:
        raise error
    if _is_closed_pipe(error):
        return 0
    with suppress(OSError):
        complain(f"cannot write the output: {reason(error)}; send it somewhere else")
    return 1


def _is_closed_pipe(error: OSError) -> bool:
    """Return whether the reader has gone, as after `agent-id discover | head -1`."""
    if sys.platform == "win32" and error.errno == errno.EINVAL:
        try:  # Windows gives that error for much else too, so try again.
            os.write(1, b"\n")
        except OSError:
            return True
    return isinstance(error, BrokenPipeError)


def tab_separated(*fields: str) -> str:
    return "\t".join(fields if "".join(fields).isprintable() else map(without_controls, fields))


class OwnStreams:
    """The `Channel` of a command that runs in the harness's own child process."""

    def __init__(self, already_read: bytes) -> None:
        self._data = bytearray(already_read)

    def read(self, limit: int) -> bytes:
        """Return the input, or nothing from a terminal. A second call gives the same."""
        if sys.stdin is not None and not sys.stdin.isatty():
            # A busy harness may write its whole event, and close the pipe only seconds later.
            while len(self._data) <= limit and not _is_whole_object(self._data):
                if not (chunk := os.read(sys.stdin.fileno(), 1 << 16)):
                    break
                self._data += chunk
        return bytes(self._data[: limit + 1])

    def send(self, text: str) -> bool:
        try:
            print(text, end="", flush=True)
        except OSError:
            return False
        return True

    def abandon(self) -> None:
        COMMITTING.acquire()
        os._exit(0)


def _is_whole_object(data: bytearray) -> bool:
    try:
        return data[-3:].rstrip().endswith(b"}") and isinstance(json.loads(data), dict)
    except (ValueError, RecursionError):
        return False
