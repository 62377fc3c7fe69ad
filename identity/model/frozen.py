"""Immutable records, declared like dataclasses.

Importing `dataclasses` and generating each class's methods would take about as long as the whole
of a command's work, so this one base class stands in for it.
"""

from typing import TYPE_CHECKING, Any, ClassVar, Literal, dataclass_transform

__all__ = ["Frozen", "fields_set", "replace"]


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Frozen:
    """Subclasses are built with keywords. An unknown or missing field raises `TypeError`."""

    _fields: ClassVar[frozenset[str]]
    _required: ClassVar[frozenset[str]]
    _defaults: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        cls._fields = frozenset(cls.__annotations__)
        cls._defaults = {name: value for name, value in vars(cls).items() if name in cls._fields}
        cls._required = cls._fields.difference(cls._defaults)

    def __init__(self, /, **fields: Any) -> None:
        if not (self._fields.issuperset(fields) and fields.keys() >= self._required):
            faults = [f"lacks {name}" for name in sorted(self._required - fields.keys())]
            faults += [f"has no field {name}" for name in sorted(fields.keys() - self._fields)]
            raise TypeError(f"{type(self).__name__} {' and '.join(faults)}")
        object.__setattr__(self, "__dict__", fields)

    if TYPE_CHECKING:  # Gives `record and record.field` the field's type, or None.

        def __bool__(self) -> Literal[True]: ...

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is frozen")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"{type(self).__name__} is frozen")

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return False
        return self._defaults | vars(self) == self._defaults | vars(other)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as plain dicts and lists, without those that are at their default."""
        fields = fields_set(self)
        return {name: _plain(fields[name]) for name in type(self).__annotations__ if name in fields}

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in fields_set(self).items())
        return f"{type(self).__name__}({fields})"


def _plain(value: object) -> object:
    if type(value) is tuple:
        return list(map(_plain, value))
    return value.to_dict() if isinstance(value, Frozen) else value


def fields_set(record: Frozen) -> dict[str, Any]:
    """Return the required fields, and the optional ones that differ from their defaults."""
    defaults = record._defaults
    return {
        name: value
        for name, value in vars(record).items()
        if name not in defaults or defaults[name] != value
    }


if TYPE_CHECKING:
    from dataclasses import replace  # mypy checks the names and types of the changes
else:

    def replace(record, /, **changes):
        """Return a copy of the record with some fields changed."""
        return type(record)(**vars(record) | changes)
