"""What one hook leaves for the next: what each agent has been told, and events yet to count.

These are local files, a folder for each harness process, because they matter most while the
registry cannot be written. A note that cannot be written is dropped, and at worst something is
said twice.
"""

import json
import os
from binascii import crc32
from contextlib import suppress

from identity.callers.bindings import IsStale, file_name
from identity.model.agent import UNSEEN, Process
from identity.model.events import Event
from identity.model.frozen import Frozen, replace
from identity.model.hints import TypeVar
from identity.model.text import Json
from identity.model.told import Told
from identity.sources.files import read_bytes, write_private
from identity.store import codec

_Record = TypeVar("_Record", bound=Frozen)


class KeptEvent(Frozen):
    harness: str
    event: Event
    at: int


class Notes:
    def __init__(self, root: str, process: Process | None) -> None:
        self._process = process or UNSEEN
        self.directory = os.path.join(root, "notes", file_name(self._process))

    def is_new(self) -> bool:
        return not os.path.exists(self.directory)

    def told(self, event: Event) -> Told | None:
        """Return what the event's agent has been told since it last started or was compacted."""
        try:
            return _build(Told, json.loads(read_bytes(self._path("told", event))))
        except (OSError, *codec.DECODING_ERRORS):
            return None

    def set_told(self, event: Event, told: Told | None) -> None:
        with suppress(OSError):
            if told:
                self.write(self._path("told", event), codec.dumps(told))
            else:
                os.unlink(self._path("told", event))

    def keep(self, missed: KeptEvent) -> None:
        """Keep an agent's latest unstored event of each kind, and each edit, but no prompt."""
        self._keep_latest(self._missed_path(missed.event), missed)

    def keep_repeat(self, repeat: KeptEvent) -> None:
        """Keep an event that changed nothing. It would have, had an earlier one come in time."""
        self._keep_latest(self._path("repeats", repeat.event), repeat)

    def repeat_after(self, event: Event, at: int) -> KeptEvent | None:
        repeat = _read_event(self._path("repeats", event))
        return repeat if repeat and repeat.at > at else None

    def drop_repeat(self, event: Event) -> None:
        with suppress(OSError):
            os.unlink(self._path("repeats", event))

    def missed(self) -> list[KeptEvent]:
        """Return the events that are still to be stored, oldest first."""
        try:
            paths = [file.path for file in os.scandir(os.path.join(self.directory, "missed"))]
        except OSError:
            return []
        return sorted(filter(None, map(_read_event, paths)), key=lambda each: each.at)

    def drop(self, missed: KeptEvent) -> None:
        """Forget an event that has been stored, unless a later one has taken its place."""
        path = self._missed_path(missed.event)
        if (kept := _read_event(path)) and kept.at <= missed.at:
            with suppress(OSError):
                os.unlink(path)

    def _keep_latest(self, path: str, new: KeptEvent) -> None:
        if (earlier := _read_event(path)) is None or earlier.at < new.at:
            with suppress(OSError):
                self.write(path, codec.dumps(replace(new, event=replace(new.event, prompt=None))))

    def _path(self, kind: str, event: Event) -> str:
        # A subagent keeps its own id when its parent's conversation is cleared.
        return os.path.join(self.directory, kind, f"of-{event.agent_id or event.session_id}")

    def _missed_path(self, event: Event) -> str:
        files = f".{crc32(ascii(event.edited).encode()):x}" if event.edited else ""
        return f"{self._path('missed', event)}.{event.kind}{files}"

    def write(self, path: str, text: str) -> None:
        if not os.path.exists(description := os.path.join(self.directory, "process")):
            write_private(description, codec.dumps(self._process))
        write_private(path, text)


def sweep(root: str, is_stale: IsStale) -> None:
    """Remove the notes of processes that have gone."""
    with suppress(FileNotFoundError), os.scandir(os.path.join(root, "notes")) as folders:
        for folder in folders:
            with suppress(OSError):
                if is_stale(_read_process(folder.path), folder.stat().st_mtime_ns):
                    _remove_tree(folder.path)


def _read_process(directory: str) -> Process | None:
    try:
        return codec.build(Process, json.loads(read_bytes(os.path.join(directory, "process"))))
    except (OSError, *codec.DECODING_ERRORS):
        return None


def _read_event(path: str) -> KeptEvent | None:
    try:
        document = json.loads(read_bytes(path))
        return KeptEvent(**document | {"event": _build(Event, document["event"])})
    except (OSError, *codec.DECODING_ERRORS):
        return None


def _build(kind: type[_Record], document: Json) -> _Record:
    return kind(**{key: tuple(v) if isinstance(v, list) else v for key, v in document.items()})


def _remove_tree(directory: str) -> None:
    import shutil

    shutil.rmtree(directory)
