"""What `setup` remembers about each file it wrote, so that removal can give back the same bytes.

A receipt holds only the lines that changed, never a copy of the file. Losing one costs little:
our entries can always be found and taken out without it.
"""

import difflib
import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace

from identity.model.text import Json
from identity.sources.files import write_private


@dataclass(frozen=True)
class Receipt:
    digest: str
    """The SHA-256 of the text that was written."""
    undo: list[tuple[int, int, str]] | None
    """Ranges of its lines and what stood there before. None if there was no file."""
    directories: list[str]
    """Those created for it, innermost first."""
    theirs: Json = field(default_factory=dict)
    """Entries that the user had where ours go. They come back even if the file has changed."""
    harness: str = ""
    path: str = ""
    """As the harness knows the file."""
    target: str = ""
    """Where that led at the time, through any links."""

    @classmethod
    def of(
        cls, original: str | None, written: str, directories: list[str], theirs: Json
    ) -> "Receipt":
        undo = None if original is None else _patch(_lines(written), _lines(original))
        return cls(_digest(written), undo, directories, theirs)

    def describes(self, text: str | None) -> bool:
        return text is not None and _digest(text) == self.digest

    def original(self, written: str) -> str | None:
        if self.undo is None:
            return None
        lines = _lines(written)
        for start, end, before in reversed(self.undo):
            lines[start:end] = [before]
        return "".join(lines)


class Receipts:
    def __init__(self, root: str) -> None:
        self._directory = os.path.join(root, "setup")

    def get(self, path: str) -> Receipt | None:
        if receipt := _read(self._place(path)):
            return receipt
        # If the file was moved and a link put in its place, removal must not delete the file.
        moved = self._before_move(path)
        return moved and replace(moved, digest="", undo=[], directories=[])

    def all(self) -> list[Receipt]:
        with suppress(OSError):
            names = sorted(os.listdir(self._directory))
            return list(filter(None, (_read(os.path.join(self._directory, n)) for n in names)))
        return []

    def put(self, path: str, receipt: Receipt | None) -> None:
        with suppress(OSError):
            if moved := self._before_move(path):
                os.unlink(self._place_of_target(moved.target))
            if receipt:
                write_private(self._place(path), json.dumps(asdict(receipt), default=str))
            else:
                with suppress(FileNotFoundError):
                    os.unlink(self._place(path))
                os.rmdir(self._directory)

    def written_at(self, path: str) -> int:
        """When `setup` last changed the file; 0 if it never did."""
        try:
            return os.stat(self._place(path)).st_mtime_ns
        except OSError:
            return 0

    def _before_move(self, path: str) -> Receipt | None:
        real = os.path.realpath(path)
        moved = (each for each in self.all() if each.path == path and each.target != real)
        return next((each for each in moved if os.path.realpath(each.target) == real), None)

    def _place(self, path: str) -> str:
        return self._place_of_target(os.path.realpath(path))

    def _place_of_target(self, target: str) -> str:
        name = hashlib.sha256(os.fsencode(target)).hexdigest()[:24]
        return os.path.join(self._directory, f"{name}.json")


def _read(place: str) -> Receipt | None:
    try:
        with open(place, "rb") as file:
            return Receipt(**json.load(file))
    except (OSError, ValueError, TypeError):
        return None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _lines(text: str) -> list[str]:
    return text.splitlines(keepends=True)


def _patch(source: list[str], target: list[str]) -> list[tuple[int, int, str]]:
    # difflib is quadratic, so it sees only what lies between the common start and end.
    head = _common_length(source, target)
    tail = _common_length(source[head:][::-1], target[head:][::-1])
    source, target = source[head : len(source) - tail], target[head : len(target) - tail]
    return [
        (head + start, head + end, "".join(target[first:last]))
        for tag, start, end, first, last in difflib.SequenceMatcher(
            None, source, target
        ).get_opcodes()
        if tag != "equal"
    ]


def _common_length(one: list[str], other: list[str]) -> int:
    differing = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
