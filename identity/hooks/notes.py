"""What one hook leaves for the next: what each agent has been told, and events not in the registry.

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
from identity.model.frozen import Frozen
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
        """Keep an agent's latest unstored event of each kind, and each edit."""
        path = self._missed_path(missed.event)
        if (earlier := _read_missed(path)) is None or earlier.at < missed.at:
            with suppress(OSError):
                self.write(path, codec.dumps(missed))

    def missed(self) -> list[KeptEvent]:
        """Return the events that are still to be stored, oldest first."""
        try:
            paths = [file.path for file in os.scandir(os.path.join(self.directory, "missed"))]
        except OSError:
            return []
        return sorted(filter(None, map(_read_missed, paths)), key=lambda each: each.at)

    def drop(self, missed: KeptEvent) -> None:
        """Forget an event that has been stored, unless a later one has taken its place."""
        path = self._missed_path(missed.event)
        if (kept := _read_missed(path)) and kept.at <= missed.at:
            with suppress(OSError):
                os.unlink(path)

    def keep_no_op(self, no_op: KeptEvent) -> None:
        """Keep an agent's latest event of each kind that changed nothing. Hold the agent's lock."""
        events = sorted([*self.no_ops_after(no_op.event, 0), no_op], key=lambda each: each.at)
        latest = {each.event.kind: each for each in events}
        with suppress(OSError):
            self.write(self._path("no-ops", no_op.event), codec.dumps(list(latest.values())))

    def no_ops_after(self, event: Event, at: int) -> list[KeptEvent]:
        """Return those of the event's agent whose hooks began later than `at`, oldest first."""
        try:
            documents = json.loads(read_bytes(self._path("no-ops", event)))
            later = [_kept_from(each) for each in documents if each["at"] > at]
        except (OSError, *codec.DECODING_ERRORS):
            return []
        return sorted(later, key=lambda each: each.at)

    def drop_no_ops(self, event: Event) -> None:
        with suppress(OSError):
            os.unlink(self._path("no-ops", event))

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


def _read_missed(path: str) -> KeptEvent | None:
    try:
        return _kept_from(json.loads(read_bytes(path)))
    except (OSError, *codec.DECODING_ERRORS):
        return None


def _kept_from(document: Json) -> KeptEvent:
    event = _build(Event, document["event"])
    return KeptEvent(harness=document["harness"], event=event, at=document["at"])


def _build(kind: type[_Record], document: Json) -> _Record:
    return kind(**{key: tuple(v) if isinstance(v, list) else v for key, v in document.items()})


def _remove_tree(directory: str) -> None:
    import shutil

    shutil.rmtree(directory)
