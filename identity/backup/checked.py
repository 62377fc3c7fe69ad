"""Checking the type of every field in a record from a file, which a person may have edited."""

from collections.abc import Mapping
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from identity.model.clock import LATEST
from identity.model.frozen import Frozen
from identity.model.text import is_unicode

_PATHS = (
    *("cwd", "directory", "launch_dir", "harness_cwd", "workspace", "checkout", "git_dir"),
    *("project", "projects", "path", "files", "session_file", "status_dir", "folders"),
)
"""The fields that may hold a path, and so any bytes."""


def fits(value: Any, hint: Any, name: str = "") -> bool:
    """Return whether a value has the declared type, and is one that a database can hold."""
    container, arguments = _parts(hint)
    if container in (UnionType, Union):
        return any(fits(value, option, name) for option in arguments)
    if container is Literal:
        return value in arguments
    if container is tuple:
        return all(fits(item, arguments[0], name) for item in value)
    if container in (Mapping, dict):
        return isinstance(value, dict) and all(
            fits(item, arguments[1], name) for item in value.values()
        )
    if hint is Any or not isinstance(value, hint):
        return hint is Any
    if isinstance(value, Frozen):
        return all(fits(each, hint.__annotations__[key], key) for key, each in vars(value).items())
    if hint is str:
        return name in _PATHS or is_unicode(value)
    return hint is not int or abs(value) <= LATEST


@cache
def _parts(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    return get_origin(hint), get_args(hint)
