"""Reads a plain command line without argparse, whose import is a tenth of a command's time.

A command declares its arguments once, to either parser. Whatever is not plain (help, a mistake,
`--name=value`, a kind of argument not known here) is left to argparse.
"""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser as Options
    from argparse import Namespace as Arguments
    from typing import Any
else:
    Options = Arguments = object

__all__ = ["Arguments", "Options", "parse_plain"]

_UNDERSTOOD = {"action", "const", "default", "dest", "help", "metavar", "nargs", "required", "type"}


class _NotPlain(Exception):
    pass


def parse_plain(declare: Callable[[Any], None], argv: list[str]) -> Any:
    """What argparse would return, or None."""
    reader = _Reader()
    try:
        declare(reader)
        return reader.read(argv)
    except (_NotPlain, ValueError):
        return None


class _Reader:
    def __init__(self) -> None:
        self._declared: dict[str, dict[str, Any]] = {}
        self._groups: list[_Group] = []

    def add_argument(self, *names: str, **how: Any) -> None:
        key = names[0] if names[0].startswith("--") else ""  # "" is the one positional
        if names[1:] or key in self._declared or how.keys() - _UNDERSTOOD:
            raise _NotPlain
        if how.get("nargs") != (None if key else "?"):
            raise _NotPlain
        self._declared[key] = {"dest": names[0].lstrip("-").replace("-", "_")} | how

    def add_mutually_exclusive_group(self) -> _Group:
        self._groups.append(_Group(self))
        return self._groups[-1]

    def add_subparsers(self, **_: object) -> None:
        raise _NotPlain

    def read(self, argv: list[str]) -> SimpleNamespace:
        values = {
            how["dest"]: how.get("default", False if how.get("action") == "store_true" else None)
            for how in self._declared.values()
        }
        given: set[str] = set()
        words = iter(argv)
        for word in words:
            key = word if word.startswith("-") else ""
            if key not in self._declared or (not key and given):  # A positional comes first.
                raise _NotPlain
            how = self._declared[key]
            action, name = how.get("action"), how["dest"]
            if action == "store_true":
                values[name] = True
            elif action == "append_const":
                values[name] = [*(values[name] or ()), how["const"]]
            elif (
                action in (None, "append")
                and (text := next(words, "-") if key else word)[:1] != "-"
            ):
                value = how.get("type", str)(text)
                values[name] = [*(values[name] or ()), value] if action else value
            else:
                raise _NotPlain
            given.add(key)
        missing = any(how.get("required") and k not in given for k, how in self._declared.items())
        if missing or any(len(group.keys & given) > 1 for group in self._groups):
            raise _NotPlain
        return SimpleNamespace(**values)


class _Group:
    def __init__(self, reader: _Reader) -> None:
        self._reader = reader
        self.keys: set[str] = set()

    def add_argument(self, name: str, **how: Any) -> None:
        self._reader.add_argument(name, **how)
        self.keys.add(name if name.startswith("--") else "")
