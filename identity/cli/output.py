"""Printing. Whatever an agent wrote reaches a terminal only through here or a table."""

import sys

from identity.model.text import one_line, pretty_json, without_controls


def complain(message: str) -> None:
    print(f"agent-id: {one_line(message)}", file=sys.stderr)


def print_json(value: object) -> None:
    print(pretty_json(value))


def print_fields(*fields: str) -> None:
    """One tab-separated line."""
    print("\t".join(map(without_controls, fields)))


def read_stdin(limit: int) -> bytes:
    """Up to one byte more than `limit`; nothing from a terminal, where it would wait."""
    if sys.stdin is None or sys.stdin.isatty():
        return b""
    return sys.stdin.buffer.read(limit + 1)
