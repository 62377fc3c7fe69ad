"""Strict, compact JSON from CPython's accelerator, without importing `json`.

That package imports `re`, and together they are a fifth of a hook's time. It is still what
explains a fault, and what stands in where the accelerator is missing or different.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from types import SimpleNamespace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON number")


def _refuse_object(value: object) -> object:
    raise TypeError(f"{type(value).__name__} is not JSON")


try:
    _accelerator: Any = __import__("_json")
    _scan = _accelerator.make_scanner(
        SimpleNamespace(
            strict=True,
            object_hook=None,
            object_pairs_hook=None,
            parse_float=float,
            parse_int=int,
            parse_constant=_refuse_constant,
        )
    )
except (ImportError, AttributeError, TypeError):
    _accelerator = _scan = None


def loads(document: str | bytes) -> Any:
    """As `json.loads`, but NaN and Infinity are refused."""
    with suppress(Exception):
        text = (document if isinstance(document, str) else document.decode()).strip(" \t\r\n")
        value, end = _scan(text, 0)
        if end == len(text):
            return value
    import json

    return json.loads(document, parse_constant=_refuse_constant)


def dumps(
    value: object, *, escape: bool = True, default: Callable[[Any], object] = _refuse_object
) -> str:
    """As `json.dumps`, without spaces. `escape` keeps it to ASCII."""
    with suppress(Exception):
        quote = _accelerator.encode_basestring_ascii if escape else _accelerator.encode_basestring
        encode = _accelerator.make_encoder(
            None, default, quote, None, ":", ",", False, False, False
        )
        return "".join(encode(value, 0))
    import json

    separators = (",", ":")
    return json.dumps(
        value, ensure_ascii=escape, default=default, separators=separators, allow_nan=False
    )
