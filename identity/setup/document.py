"""A settings file's text, edited by path, with every edit checked against what it should mean."""

import copy
from abc import ABC, abstractmethod
from typing import Any

from identity.model.errors import Refused
from identity.model.text import Json

Keys = tuple[str | int, ...]


def dotted(keys: Keys) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)[1:]


class Document(ABC):
    """Raises `Refused`, with a reason that reads on from the file's name."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.data = self._parse(text)

    def get(self, keys: Keys) -> Any:
        """The value at a path, or None."""
        value: Any = self.data
        for key in keys:
            if isinstance(value, dict):
                value = value.get(key)
            elif isinstance(value, list) and isinstance(key, int) and key < len(value):
                value = value[key]
            else:
                return None
        return value

    def items(self, keys: Keys) -> list[Any]:
        """The list at a path; empty if there is anything else."""
        return value if isinstance(value := self.get(keys), list) else []

    def set(self, keys: Keys, value: object) -> None:
        """Put a value in place, with any containers it lacks. One past a list's end appends."""
        parent, key = self.get(keys[:-1]), keys[-1]
        if parent is None:
            self.set(keys[:-1], [value] if isinstance(key, int) else {key: value})
        elif not isinstance(parent, list if isinstance(key, int) else dict):
            wanted = "a list" if isinstance(key, int) else "a set of named values"
            raise Refused(f"has something other than {wanted} under {dotted(keys[:-1])}")
        elif self.get(keys) != value:
            text = self._with(keys, value)
            if isinstance(parent, list) and key == len(parent):
                parent.append(copy.deepcopy(value))
            else:
                self.get(keys[:-1])[key] = copy.deepcopy(value)
            self._accept(text)

    def append(self, keys: Keys, value: object) -> None:
        self.set((*keys, len(self.items(keys))), value)

    def delete(self, keys: Keys) -> None:
        """Take a value out, with the containers that held nothing else."""
        if self.get(keys) is None:
            return
        while len(keys) > 1 and len(self.get(keys[:-1])) == 1 and not self._has_comment(keys[:-1]):
            keys = keys[:-1]
        text = self._without(keys)
        del self.get(keys[:-1])[keys[-1]]
        self._accept(text)

    def _accept(self, text: str) -> None:
        try:
            faithful = self._parse(text) == self.data
        except Refused:
            faithful = False
        if not faithful:
            raise Refused("is laid out in a way that cannot be edited safely")
        self.text = text

    @abstractmethod
    def _parse(self, text: str) -> Json: ...

    @abstractmethod
    def _with(self, keys: Keys, value: object) -> str:
        """The text with a value added to, or replaced in, a container that exists."""

    @abstractmethod
    def _without(self, keys: Keys) -> str: ...

    @abstractmethod
    def _has_comment(self, keys: Keys) -> bool:
        """Whether deleting this container would take a comment with it."""
