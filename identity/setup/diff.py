"""What an edit changes, by setting rather than by line: a neighbouring line may hold a secret."""

import json
from collections.abc import Iterator
from typing import Any

from identity.setup.document import Keys, dotted

_MAY_HOLD_SECRETS = ("env", "environment", "headers", "http_headers")
_WIDTH = 100


def differences(old: Any, new: Any, keys: Keys = ()) -> Iterator[str]:
    """Lines of `- PATH = VALUE` and `+ PATH = VALUE`. None stands for no value."""
    if old == new:
        return
    if keys and keys[-1] in _MAY_HOLD_SECRETS:
        yield f"{'+' if new else '-'} {dotted(keys)} = (not shown)"
    elif (old or new) and _both(dict, old, new):
        old, new = old or {}, new or {}
        for key in old | new:
            yield from differences(old.get(key), new.get(key), (*keys, key))
    elif (old or new) and _both(list, old, new):
        yield from _list_differences(old or [], new or [], keys)
    else:
        for sign, value in (("-", old), ("+", new)):
            if value is not None:
                yield f"{sign} {dotted(keys)} = {_shown(value)}"


def _list_differences(old: list[Any], new: list[Any], keys: Keys) -> Iterator[str]:
    gone, come = _surplus(old, new), _surplus(new, old)
    # An item that changed where it stands may be shared with the user, so show only the change.
    for index in [index for index in gone if index in come and isinstance(old[index], dict)]:
        yield from differences(gone.pop(index), come.pop(index), (*keys, index))
    for sign, items in (("-", gone), ("+", come)):
        line = ""
        for shown in map(_shown, items.values()):
            if line and len(line + shown) > _WIDTH:
                yield line
                line = ""
            line = f"{line}, {shown}" if line else f"{sign} {dotted(keys)}[] = {shown}"
        if line:
            yield line


def _surplus(items: list[Any], others: list[Any]) -> dict[int, Any]:
    """The items, by position, that have no counterpart among the others."""
    unmatched, surplus = list(others), {}
    for index, item in enumerate(items):
        if item in unmatched:
            unmatched.remove(item)
        else:
            surplus[index] = item
    return surplus


def _both(kind: type, old: object, new: object) -> bool:
    return all(value is None or isinstance(value, kind) for value in (old, new))


def _shown(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
