"""Immutable records that cost nothing to import.

`dataclasses` and `typing` together take longer to load than Python takes to start, and hooks run
on every turn. For the same reason, modules on that path define `TYPE_CHECKING` themselves.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dataclasses import replace
    from typing import Any, Literal, dataclass_transform
else:

    def dataclass_transform(**_options):
        return lambda cls: cls

    def replace(record, /, **changes):
        """A copy of the record with some fields changed."""
        return type(record)(**vars(record) | changes)


__all__ = ["Frozen", "fields_set", "replace"]


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Frozen:
    """Subclasses declare fields as a dataclass does, and are built with keywords."""

    def __init__(self, **fields: Any) -> None:
        vars(self).update(fields)

    if TYPE_CHECKING:  # So that `record and record.field` has the field's type, or None.

        def __bool__(self) -> Literal[True]: ...

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is frozen; use replace()")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and fields_set(self) == fields_set(other)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in fields_set(self).items())
        return f"{type(self).__name__}({fields})"


def fields_set(record: object) -> dict[str, Any]:
    """The fields that differ from their defaults."""
    defaults = vars(type(record))
    return {
        name: value
        for name, value in vars(record).items()
        if name not in defaults or defaults[name] != value
    }
