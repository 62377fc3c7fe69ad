"""Records as JSON documents, which have the same names and nesting.

A field at its default is left out, so a new field needs no migration. Reading a document that is
not such a record raises one of `DECODING_ERRORS`.
"""

import json
from collections.abc import Callable, Mapping
from functools import cache, partial
from types import UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin

from identity.model.frozen import Frozen, fields_set
from identity.model.text import Json
from identity.sources.files import MEBIBYTE, read_bytes
from identity.store.migrations import FORMAT

DECODING_ERRORS = (ValueError, TypeError, KeyError, AttributeError, RecursionError)

_Record = TypeVar("_Record", bound=Frozen)
_Reader = Callable[[Any], Any]


def dumps(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False, default=fields_set)


def build(kind: type[_Record], document: Json, written_in: int = FORMAT) -> _Record:
    """Return the record that a document of the given format describes. It changes the document."""
    if written_in == 1:
        from identity.store.format_1 import upgrade

        document = upgrade(kind, document)
    for name, read in _readers(cast(type, kind)):
        if document.get(name) is not None:
            document[name] = read(document[name])
    return kind(**document)


@cache
def _readers(kind: type) -> list[tuple[str, _Reader]]:
    """Return the fields that hold records or tuples, each with the function that builds it."""
    hints = kind.__annotations__.items()
    return [(name, read) for name, hint in hints if (read := _reader_for(hint))]


def _reader_for(hint: Any) -> _Reader | None:
    container, parts = get_origin(hint), get_args(hint)
    if container in (Union, UnionType):
        return _reader_for(parts[0])
    if container is tuple:
        item = _reader_for(parts[0])
        return (lambda items: tuple(map(item, items))) if item else tuple
    if container is Mapping and (value := _reader_for(parts[1])):
        return lambda items: {key: value(each) for key, each in items.items()}
    return partial(build, hint) if isinstance(hint, type) and issubclass(hint, Frozen) else None


def read_stored(kind: type[_Record], path: str, limit: int = MEBIBYTE) -> _Record | None:
    """Return the record in a local file, or None if it is missing or damaged."""
    try:
        return build(kind, json.loads(read_bytes(path, limit)))
    except (OSError, *DECODING_ERRORS):
        return None
