"""Text and JSON from outside: read strictly, and shown without its control characters."""

import json
import re
from collections.abc import Mapping
from typing import Any, NoReturn

from identity.model.errors import Refused

Json = dict[str, Any]

NO_KEYS: Mapping[str, Any] = {}
"""The default for a field that holds a mapping."""

_BIDI = (0x061C, 0x200E, 0x200F, *range(0x202A, 0x202F), *range(0x2066, 0x206A))
_LEGAL_IN_JSON = (*range(0x7F, 0xA0), 0x2028, 0x2029, *_BIDI)
_NOT_TEXT = dict.fromkeys(range(0xD800, 0xE000), "\ufffd")
"""Lone surrogates, which is how Python holds the bytes of a path that is not UTF-8."""
_DROP_CONTROLS = dict.fromkeys((*range(0x20), *_LEGAL_IN_JSON)) | _NOT_TEXT
_KEEP_LAYOUT = _DROP_CONTROLS | {ord("\n"): "\n", ord("\t"): "\t"}
_ESCAPE_CONTROLS = {code: f"\\u{code:04x}" for code in _LEGAL_IN_JSON} | _NOT_TEXT


def without_controls(text: str) -> str:
    """Return the text without anything a terminal would obey."""
    return text if text.isprintable() else text.translate(_DROP_CONTROLS)


def one_line(text: str) -> str:
    """Return the text on one line, with single spaces and no control characters."""
    if "\x1b[" in text:  # Pasted colours go whole, leaving no "[31m" behind.
        text = re.sub(r"\x1b\[[0-9;]*m", "", text)
    return " ".join(without_controls(" ".join(text.split())).split())


def printable(text: str) -> str:
    """Return the text without control characters, apart from newlines and tabs."""
    return text.translate(_KEEP_LAYOUT)


def reveal_invisible(text: str) -> str:
    """Spell out invisible characters, for a person who reviews what a model will read."""
    lines = text.replace("\r\n", "\n")
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in lines)


def quoted(value: object) -> str:
    """Return a short, safe rendering of a bad value for an error message."""
    shown = repr(value[:61] if isinstance(value, str) else value)
    return shown if len(shown) <= 62 else shown[:59] + "..."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def is_unicode(text: str) -> bool:
    """Return False for text with a lone surrogate, which no file or database can hold."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def as_unicode(text: str) -> str:
    """Return the text with a mark in the place of each byte that is not UTF-8, to be shown."""
    return text if text.isascii() else text.translate(_NOT_TEXT)


def as_key(text: str) -> str:
    """Return the text with each byte that is not UTF-8 spelt out, so that paths stay distinct."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def parse_json(text: str | bytes, what: str) -> Any:
    try:
        return json.loads(text, parse_constant=_refuse_constant)
    except RecursionError:
        raise Refused(f"{what} is nested too deeply; flatten it") from None
    except ValueError as error:
        raise Refused(f"{what} is not valid JSON ({error}); correct it") from None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


def compact_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def safe_json(value: object) -> str:
    """Return compact JSON that is safe on a terminal and for any reader."""
    return _escape_controls(compact_json(value))


def pretty_json(value: object) -> str:
    """Return indented JSON that is safe on a terminal and for any reader."""
    return _escape_controls(json.dumps(value, ensure_ascii=False, indent=2))


def _escape_controls(text: str) -> str:
    return text if text.isascii() and "\x7f" not in text else text.translate(_ESCAPE_CONTROLS)


def same_json(one: object, other: object) -> bool:
    """Return whether two values are the same JSON. `==` would take true for 1."""
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)


def without_empty(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def text_at(document: object, *path: str) -> str | None:
    """Return the non-empty string at a path in foreign JSON, or None if it has another shape."""
    for key in path:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, str) and document else None


def merge_patch(target: object, patch: Json) -> Json:
    """Apply RFC 7386: objects merge, null deletes, and anything else replaces."""
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge_patch(merged.get(key), value) if isinstance(value, dict) else value
    return merged
