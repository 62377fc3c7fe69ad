"""The events that could not be stored. They wait in local files, a folder for each process."""

import os
import time
from binascii import crc32
from collections.abc import Mapping, Sequence
from contextlib import suppress

from identity.callers.bindings import file_name
from identity.model.agent import UNSEEN, Process, Terminal
from identity.model.events import Event
from identity.model.frozen import Frozen, replace
from identity.model.text import NO_KEYS
from identity.sources.files import write_private
from identity.sources.settings import backlogs_folder
from identity.store import codec
from identity.store.codec import read_stored
from identity.store.registry import Registry
from identity.turns.state import LISTED_FOR

_BATCH = 6  # With a distant database, a hook has time for about this many events.


class Origin(Frozen):
    """What a hook could see of its harness process, which may be gone when the event is stored."""

    process: Process | None = None
    in_daemon: bool = False
    may_be_orphaned: bool = False
    terminal: Terminal | None = None
    started_by: str | None = None
    variables: Mapping[str, str] = NO_KEYS
    directory: str | None = None


class KeptEvent(Frozen):
    harness: str
    event: Event
    at: int
    """When its hook began, by `perf_counter`."""
    origin: Origin | None = None


class Backlog:
    def __init__(self, root: str, process: Process | None) -> None:
        self.process = process
        self._folder = os.path.join(backlogs_folder(root), file_name(process or UNSEEN))

    def keep(self, kept: KeptEvent) -> None:
        """Keep an agent's latest event of each kind, and one for each edit, call and task."""
        path = self._path(kept.event)
        if (earlier := read_stored(KeptEvent, path)) is None or earlier.at < kept.at:
            for _ in range(2):  # Its folders may be removed just now, for being empty.
                with suppress(OSError):
                    write_private(path, codec.dumps(kept))
                    return

    def events(self) -> list[KeptEvent]:
        """Return all that are kept, oldest first."""
        return _events_in(self._folder)

    def drop(self, stored: Sequence[KeptEvent]) -> None:
        """Forget events that have been stored, and any file that cannot be read."""
        for path, kept in _read_folder(self._folder).items():
            if kept is None or kept in stored:
                with suppress(OSError):
                    os.unlink(path)
        with suppress(OSError):
            os.rmdir(self._folder)  # unless more is in it
            os.rmdir(os.path.dirname(self._folder))

    def _path(self, event: Event) -> str:
        # Which turn left a task running decides whether the later ones have finished.
        tasks = event.tasks and event.kind != "prompt" and (event.turn_id, event.tasks)
        detail = crc32(ascii((event.edited, event.about, tasks or None)).encode())
        return os.path.join(self._folder, f"of-{event.subject_id}.{event.kind}.{detail:x}")


def abandoned_backlogs(registry: Registry) -> list[Process]:
    """Return the processes that have gone and left events behind, the earliest first."""
    found = []
    with suppress(OSError), os.scandir(backlogs_folder(registry.root)) as folders:
        for folder in sorted(folders, key=lambda each: each.stat().st_mtime_ns):
            origins = (each.origin for each in _events_in(folder.path))
            if process := next((each.process for each in origins if each), None):
                process = replace(process, site=registry.processes.site)
                alive = registry.processes.alive(process)
                is_silent = time.time_ns() - folder.stat().st_mtime_ns > LISTED_FOR
                if alive is False or (alive is None and is_silent):
                    found.append(process)
    return found


def first_batch(events: Sequence[KeptEvent]) -> Sequence[KeptEvent]:
    """Return as many of the oldest events as one transaction should store."""
    if len(events) <= _BATCH:
        return events
    from bisect import bisect_right

    counts = range(1, len(events) + 1)
    return events[: bisect_right(counts, _BATCH, key=lambda count: len(condense(events[:count])))]


def condense(events: Sequence[KeptEvent]) -> list[KeptEvent]:
    """Return fewer events with the same effect: no answered dialog, and tools' ends made one."""
    result: list[KeptEvent] = []
    latest: dict[str, int] = {}  # where each agent's last event is in the result
    for index, kept in enumerate(events):
        event = kept.event
        if event.kind == "blocked" and any(_answers(each.event, event) for each in events[index:]):
            continue
        place = latest.get(event.subject_id)
        if place is not None and (merged := _merged(result[place].event, event)):
            result[place] = replace(kept, event=merged)
        else:
            latest[event.subject_id] = len(result)
            result.append(kept)
    return sorted(result, key=lambda each: each.at)


def _answers(later: Event, dialog: Event) -> bool:
    is_its_call = not (later.about and dialog.about) or dialog.about[0] in later.about
    return later.subject_id == dialog.subject_id and later.kind == "tool_done" and is_its_call


def _merged(earlier: Event, later: Event) -> Event | None:
    if not (earlier.kind == later.kind == "tool_done"):
        return None
    return replace(
        later,
        edited=(*(os.path.join(earlier.cwd or "", each) for each in earlier.edited), *later.edited),
        about=(*earlier.about, *later.about) if earlier.about and later.about else (),
        tasks=(*(earlier.tasks or ()), *(later.tasks or ())),
        may_be_late=earlier.may_be_late and later.may_be_late,
    )


def _events_in(folder: str) -> list[KeptEvent]:
    return sorted(filter(None, _read_folder(folder).values()), key=lambda each: each.at)


def _read_folder(folder: str) -> dict[str, KeptEvent | None]:
    try:
        paths = [file.path for file in os.scandir(folder) if file.name.startswith("of-")]
    except OSError:
        return {}
    return {path: read_stored(KeptEvent, path) for path in paths}
