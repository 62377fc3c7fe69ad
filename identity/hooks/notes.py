"""What one hook leaves for the next, or for the server.

That is what each agent has been told, events that changed nothing, and who is about to call a
tool. These are local files, a folder for each harness process, because they matter most while the
registry cannot be written. A note that cannot be written is dropped, and at worst something is said
twice.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from identity.agents.presence import Presence
from identity.callers.bindings import Bindings, file_name
from identity.hooks.backlog import KeptEvent
from identity.model.agent import UNSEEN, Process
from identity.model.clock import DAY, SECOND
from identity.model.errors import Refused
from identity.model.events import Event, KnownToAgent
from identity.model.frozen import Frozen
from identity.sources.files import read_start, write_private
from identity.store import codec
from identity.store.codec import read_stored
from identity.store.registry import Registry

_CALLS_KEPT_FOR = 30 * SECOND  # An older call was refused, and never made.
_DOUBT = "doubt"
"""Marks a call that two agents announced at once. It is refused until one announces it anew."""
_DELIVERY_SECONDS = 0.5
_LOOKS_KEPT_FOR = 30 * DAY

_deliveries: dict[str, threading.Event] = {}


class _NoOps(Frozen):
    events: tuple[KeptEvent, ...]


class Notes:
    def __init__(self, root: str, process: Process | None) -> None:
        self._process = process or UNSEEN
        self.directory = os.path.join(root, "notes", file_name(self._process))

    def is_new(self) -> bool:
        return not os.path.exists(self.directory)

    def told(self, event: Event) -> KnownToAgent | None:
        """Return what the event's agent has been told since it last started or was compacted."""
        return read_stored(KnownToAgent, self._path("told", event))

    @contextmanager
    def delivering(self, event: Event) -> Iterator[None]:
        """Make the agent's next hook wait until what this reply tells it has been noted."""
        path = self._path("told", event)
        _deliveries[path] = done = threading.Event()
        try:
            yield
        finally:
            _deliveries.pop(path, None)
            done.set()

    def await_delivery(self, event: Event) -> None:
        if done := _deliveries.get(self._path("told", event)):
            done.wait(_DELIVERY_SECONDS)

    def set_told(self, event: Event, told: KnownToAgent | None) -> None:
        with suppress(OSError):
            if told:
                self.write(self._path("told", event), codec.dumps(told))
            else:
                os.unlink(self._path("told", event))

    def helper(self) -> Process | None:
        """Return the helper that last took on this process's later work."""
        return read_stored(Process, os.path.join(self.directory, "helper"))

    def set_helper(self, helper: Process | None) -> None:
        path = os.path.join(self.directory, "helper")
        with suppress(OSError):
            if helper:
                self.write(path, codec.dumps(helper))
            else:
                os.unlink(path)

    def keep_no_op(self, no_op: KeptEvent) -> None:
        """Keep an agent's latest event of each kind that changed nothing. It must be locked."""
        events = sorted([*self.no_ops_after(no_op.event, 0), no_op], key=lambda each: each.at)
        latest = {each.event.kind: each for each in events}
        with suppress(OSError):
            self.write(
                self._path("no-ops", no_op.event),
                codec.dumps(_NoOps(events=tuple(latest.values()))),
            )

    def no_ops_after(self, event: Event, at: int) -> list[KeptEvent]:
        """Return the no-ops of the event's agent that began later than `at`, oldest first."""
        kept = read_stored(_NoOps, self._path("no-ops", event))
        later = (each for each in (kept.events if kept else ()) if each.at > at)
        return sorted(later, key=lambda each: each.at)

    def drop_no_ops(self, event: Event) -> None:
        with suppress(OSError):
            os.unlink(self._path("no-ops", event))

    def _path(self, kind: str, event: Event) -> str:
        # A subagent keeps its own id when its parent's conversation is cleared.
        return os.path.join(self.directory, kind, f"of-{event.agent_id or event.session_id}")

    def write(self, path: str, text: str) -> None:
        if not os.path.exists(description := os.path.join(self.directory, "process")):
            write_private(description, codec.dumps(self._process))
        write_private(path, text)


def announce_call(notes: Notes, key: str, session_id: str) -> None:
    """Note who is about to make a tool call, for a hook that cannot add that to the call."""
    with suppress(OSError):
        notes.write(f"{notes.directory}/calls/{key}.{os.urandom(8).hex()}", session_id)


def claim_call(notes: Notes, key: str) -> str | None:
    """Return the agent that has announced this call, if one has."""
    folder = os.path.join(notes.directory, "calls")
    waiting, doubt = _announcements(folder, key), os.path.join(folder, f"{key}.{_DOUBT}")
    callers = {path: read_start(path).decode() for path in waiting if path != doubt}
    with suppress(OSError):
        if len(set(callers.values())) == 1:
            os.unlink(first := next(iter(callers)))
            return callers[first] or None
        if callers:  # The other call is on its way, and must not pass as the parent's.
            write_private(doubt, "")
        for path in callers:
            os.unlink(path)
    if waiting:
        raise Refused("another agent made the same call at the same moment; call again")
    return None


def _announcements(folder: str, key: str) -> list[str]:
    """Return the files for this call, and remove all that are too old."""
    found = []
    with suppress(OSError), os.scandir(folder) as files:
        for file in files:
            with suppress(OSError):
                if time.time_ns() - file.stat().st_mtime_ns > _CALLS_KEPT_FOR:
                    os.unlink(file.path)
                elif file.name.startswith(f"{key}."):
                    found.append(file.path)
    return found


def sweep(registry: Registry, presence: Presence, cutoff: int | None = None) -> None:
    """Remove the bindings and notes of processes that have gone, and old looks at checkouts.

    A process in another container cannot be probed. With a `cutoff`, its files go if they are older
    than that and none of its agents is still listed.
    """

    def is_stale(process: Process | None, written_at: int) -> bool:
        if process is None:
            return time.time_ns() - written_at > DAY
        if (alive := registry.processes.alive(process)) is not None:
            return not alive
        if cutoff is None or written_at >= cutoff:
            return False
        return all(
            map(presence.is_gone, registry.store.agents.involved([], None, process).values())
        )

    Bindings(registry.root).sweep(is_stale)
    with suppress(OSError), os.scandir(os.path.join(registry.root, "looks")) as looks:
        for look in looks:
            if time.time_ns() - look.stat().st_mtime_ns > _LOOKS_KEPT_FOR:
                os.unlink(look.path)
    with suppress(FileNotFoundError), os.scandir(os.path.join(registry.root, "notes")) as folders:
        for folder in folders:
            with suppress(OSError):
                process = read_stored(Process, os.path.join(folder.path, "process"))
                if is_stale(process, folder.stat().st_mtime_ns):
                    import shutil

                    shutil.rmtree(folder.path)
