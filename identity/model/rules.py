"""Every limit on what a caller may store. Each check returns the clean value or refuses."""

from collections.abc import Sequence
from typing import TypeVar

from identity.model.errors import Refused
from identity.model.text import (
    as_key,
    as_unicode,
    compact_json,
    is_unicode,
    one_line,
    quoted,
)

SESSION_ID_LIMIT = 200
NAME_PART_LIMIT = 64
SUMMARY_LIMIT = 240
AUTO_SUMMARY_LIMIT = 80
PATH_LIMIT = 4096
ALIAS_LIMIT = 64
ROLE_LIMIT = 100
OWNER_LIMIT = 64
OWNERS_PER_AGENT = 64
JSON_BYTES = 16 * 1024
JSON_DEPTH = 32
SIGNAL_BYTES = 100  # what a state and its timestamp add to an extension that was already full
PROMPT_LIMIT = 8000
REASON_LIMIT = 500
FILES_IN_A_CALL = 200
FILES_IN_A_LOOKUP = 200
FILES_IN_A_LISTING = 5
FILE_PATH_BYTES = 1000
LOG_DAYS = 30
LOG_CHANGES_PER_AGENT = 1000
SHORTEST_ID_PREFIX = 6
WAIT_SECONDS = 25  # Every client that we know allows a call this long.

_Choice = TypeVar("_Choice", bound=str)

_LOWER = "abcdefghijklmnopqrstuvwxyz"
_LETTERS = _LOWER + _LOWER.upper()
_DIGITS = "0123456789"


def bounded(value: str, what: str, limit: int) -> str:
    """Check for text of 1 to `limit` characters."""
    if not value:
        raise Refused(f"{what} is empty; give 1 to {limit:,} characters")
    if len(value) > limit:
        raise Refused(f"{what} has {len(value):,} characters; the limit is {limit:,}. Shorten it")
    if not is_unicode(value):
        raise Refused(f"{what} holds a lone surrogate or a byte that is not UTF-8; send valid text")
    return value


def line(value: str, what: str, limit: int) -> str:
    return bounded(one_line(value) if is_unicode(value) else value, what, limit)


def prompt(value: str, what: str, limit: int = PROMPT_LIMIT) -> str:
    if "\0" in value:
        raise Refused(f"{what} holds NUL characters, as UTF-16 does; save the text as UTF-8")
    return bounded(value if value.strip() else "", what, limit)


def choice(value: str, what: str, allowed: Sequence[_Choice]) -> _Choice:
    """Return the allowed word that the value spells, in any letter case."""
    for word in allowed:
        if word == value.strip().lower():
            return word
    raise Refused(f"{what} {quoted(value)} is not known; use one of: {', '.join(allowed)}")


def session_id(value: str) -> str:
    clean = bounded(value.strip(), "session ID", SESSION_ID_LIMIT)
    if clean.strip(_LETTERS + _DIGITS + "._-") or clean in (".", ".."):
        raise Refused(
            f"session ID {quoted(clean)} is not filename-safe; use letters, digits, '.', '_', '-'"
        )
    return clean


def name_part(value: str, what: str) -> str:
    """Check a first name, family name or realm."""
    clean = bounded(value.strip(), what, NAME_PART_LIMIT)
    if clean.strip(_LETTERS + "'-") or clean != clean.strip("'-"):
        raise Refused(
            f"{what} {quoted(clean)} must be one word of the letters A to Z, with ' or - inside"
        )
    return clean.capitalize()


def summary(value: str) -> str:
    return line(value, "summary", SUMMARY_LIMIT)


def fit_summary(value: str) -> str | None:
    """Return a text that nobody gave as a summary, cut to the length of an automatic one."""
    return _cut_to(AUTO_SUMMARY_LIMIT, value, "…")


def fit_asking(value: str) -> str | None:
    return _cut_to(SUMMARY_LIMIT, value, "…")


def role(value: str) -> str:
    return line(value, "role", ROLE_LIMIT)


def fit_role(value: str) -> str | None:
    """Return a role from a harness or a variable cut to fit, since it must not cost a name."""
    return _cut_to(ROLE_LIMIT, value)


def _cut_to(limit: int, value: str, mark: str = "") -> str | None:
    text = one_line(value[:PATH_LIMIT])
    return (text[: limit - len(mark)].rstrip() + mark if len(text) > limit else text) or None


def directory(value: str) -> str:
    """Check a path. It is never cleaned, since that would make it another folder's."""
    bounded(as_unicode(value) if value.strip() else "", "cwd", PATH_LIMIT)
    if "\0" in value:
        raise Refused(f"cwd {quoted(value)} holds a NUL character; remove it")
    return value


def is_file_path(relative: str) -> bool:
    """Return whether the path of an edited file can be stored."""
    return "\0" not in relative and len(as_key(relative).encode()) <= FILE_PATH_BYTES


def alias(value: str) -> str:
    clean = bounded(value.strip(), "alias", ALIAS_LIMIT)
    if not (clean[0].isalnum() and all(char.isalnum() or char in "._-" for char in clean)):
        raise Refused(
            f"alias {quoted(clean)} must be one word of letters and digits, with '.', '_' or '-' "
            "after the first, such as reviewer-2"
        )
    return clean


def owner(value: str) -> str:
    clean = bounded(value.strip(), "extension owner", OWNER_LIMIT)
    if clean.strip(_LOWER + _DIGITS + "._-") or not clean[0].isalnum():
        raise Refused(
            f"extension owner {quoted(clean)} must start with a lower-case letter or digit and "
            "hold only those, '.', '_' and '-'"
        )
    return clean


def deeper_than(value: object, limit: int) -> bool:
    level = [value]
    for _ in range(limit):
        level = [
            child
            for item in level
            if isinstance(item, dict | list)
            for child in (item.values() if isinstance(item, dict) else item)
        ]
    return any(isinstance(item, dict | list) for item in level)


def check_json(value: object, what: str, slack: int = 0) -> None:
    if deeper_than(value, JSON_DEPTH):
        raise Refused(f"{what} is nested more than {JSON_DEPTH} levels deep; flatten it")
    try:
        size = len(compact_json(value).encode())
    except UnicodeEncodeError:
        raise Refused(f"{what} holds a lone surrogate; send valid text") from None
    except ValueError:
        raise Refused(f"{what} holds NaN or Infinity; use null or a string instead") from None
    except TypeError as error:
        raise Refused(f"{what} is not JSON ({error}); convert it first") from None
    if size > JSON_BYTES + slack:
        raise Refused(
            f"{what} is {size:,} bytes of JSON; the limit is {JSON_BYTES:,} (16 KiB). Shorten it"
        )
