"""Reading `config.toml` so that a slip costs only the setting that it is in.

No message quotes a line or a value, since `database_url` may hold a password.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Literal, get_args

from identity.model.errors import Refused
from identity.model.frozen import Frozen
from identity.model.revisions import SELF_EDIT_MODES
from identity.model.text import Json, quoted
from identity.sources.files import read_text

AutoSummary = Literal["model", "prompt", "off"]

AUTO_SUMMARY_MODES: tuple[AutoSummary, ...] = get_args(AutoSummary)
"""From the default to the most careful."""

_CHOICES = {"self_edit": SELF_EDIT_MODES, "auto_summary": AUTO_SUMMARY_MODES}
_FORMS = {
    "database_url": "text in quotes",
    **{key: "one of " + ", ".join(f'"{e}"' for e in words) for key, words in _CHOICES.items()},
    "notify_command": 'a program and its arguments, as in ["program", "argument"]',
    "overlap_notices": "true or false, in lower case and without quotes",
    "guard": "true or false, in lower case and without quotes",
    "overlap_ignore": 'a list of patterns, as in ["*.lock", "docs/*"]',
}
KEYS = tuple(_FORMS)

_LONGEST_STATEMENT = 100  # lines
_MOST_FAULTS = 10


class ConfigFile(Frozen):
    values: Json
    unreadable: frozenset[str | None] = frozenset()
    """The keys of the faulty lines. None stands for a line that could be about any of them."""
    faults: tuple[str, ...] = ()

    def is_lost(self, key: str) -> bool:
        """Return whether the user may have set this key to something that cannot be read."""
        return key in self.unreadable or (None in self.unreadable and key not in self.values)


def read_config(path: str) -> ConfigFile:
    try:
        text = read_text(path, errors="replace")
    except Refused as error:
        return ConfigFile(values={}, unreadable=frozenset([None]), faults=(str(error),))
    return _parse(path, text) if text else ConfigFile(values={})


@lru_cache(maxsize=4)
def _parse(path: str, text: str) -> ConfigFile:
    values: Json = {}
    unreadable: set[str | None] = {None} if "\0" in text else set()
    faults = [f"{path} is not all UTF-8; save it as UTF-8"] if re.search("[\0\ufffd]", text) else []
    for where, written, value in _statements(text):
        key, clean = _meant(written), None
        if key is None and re.search(r"^postgres(ql)? |postgres(ql)?://", f"{written} {value}"):
            key, value = "database_url", None
        if key and not (written == key and key in values):
            clean = _checked(key, value)
        if key and clean is not None and (written == key or key == "database_url"):
            values[key] = clean
        elif key or value is None:
            unreadable.add(key)
        if written != key or clean is None:
            faults.append(f"{path}{where}: {_fault(written, key, value, values)}")
        if len(faults) >= _MOST_FAULTS:
            unreadable.add(None)
            break
    return ConfigFile(values=values, unreadable=frozenset(unreadable), faults=tuple(faults))


def _statements(text: str) -> Iterator[tuple[str, str, object]]:
    """Yield each setting's line, key and value. The value is None if it is not valid TOML."""
    whole = _toml(text)
    if whole is not None and not any(isinstance(value, dict) for value in whole.values()):
        yield from (("", key, value) for key, value in whole.items())
        return
    lines, start = text.split("\n"), 0
    while start < len(lines):
        ends = range(start + 1, min(len(lines), start + _LONGEST_STATEMENT) + 1)
        attempts = ((end, _toml("\n".join(lines[start:end]))) for end in ends)
        end, found = next((each for each in attempts if each[1] is not None), (start + 1, None))
        if found is None:
            found = {re.split("[=:]", lines[start])[0].strip(" \t\"'").partition(" ")[0]: None}
        yield from ((f", line {start + 1}", key, value) for key, value in found.items())
        start = end


def _toml(text: str) -> Json | None:
    import tomllib

    with suppress(ValueError, RecursionError):
        return tomllib.loads(text)
    return None


def _meant(written: str) -> str | None:
    if written in KEYS:
        return written
    from difflib import get_close_matches

    return next(iter(get_close_matches(written[:64].lower(), KEYS, n=1, cutoff=0.7)), None)


def _checked(key: str, value: object) -> object:
    """Return the value as it is used, or None if it is not one for this key."""
    if key in _CHOICES:
        word = value.strip().lower() if isinstance(value, str) else None
        return word if word in _CHOICES[key] else None
    if key in ("overlap_notices", "guard"):
        return value if isinstance(value, bool) else None
    if isinstance(value, list) != (key in ("notify_command", "overlap_ignore")):
        return None
    words = value if isinstance(value, list) else [value]
    is_text = all(isinstance(word, str) and "\ufffd" not in word for word in words)
    return value if is_text and (words[:1] != [""] or key == "database_url") else None


def _fault(written: str, key: str | None, value: object, values: Json) -> str:
    if key is None and value is None:
        return "it is not valid TOML; correct it"
    if key is None:
        return f"{quoted(written)} is not a setting; use {', '.join(KEYS)}"
    if written != key:
        return f"{quoted(written)} is not a setting; write {key}"
    return f"{key} is set twice; keep one" if key in values else f"{key} must be {_FORMS[key]}"
