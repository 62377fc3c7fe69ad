"""The shell commands that are running, or have ended and have yet to be looked into.

Each is a local file for every checkout that it may change. Their times are compared with those of
the checkout's files, so they are by the file system's clock. No word of a command is kept.
"""

import os
import time
from binascii import crc32
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

from identity.git.refs import modified_at
from identity.model.clock import DAY, SECOND
from identity.model.frozen import Frozen, replace
from identity.sources.files import write_private
from identity.store import codec
from identity.store.codec import read_stored

LONG = 10 * SECOND
"""The user may well save a file while a command runs for longer than this."""
_HOOK_DELAY = SECOND


class Call(Frozen):
    file: str = ""
    """Where it is noted."""
    session_id: str
    process: str | None = None
    """The key of the harness process whose later work includes it."""
    checkout: str
    git_dir: str
    began: int = 0
    ended: int | None = None
    log_size: int | None = None
    """These two are as of its start."""
    base: str | None = None
    named: tuple[int, ...] = ()
    """A checksum of each path that it names."""
    files: tuple[str, ...] = ()
    """The first few of those that are files."""
    runs_git: bool = False
    put_by_git: Literal["nothing", "staged", "any"] = "nothing"

    @property
    def duration(self) -> int:
        return (self.ended or time.time_ns()) - self.began

    @property
    def is_a_reminder(self) -> bool:
        """Whether it stands for no command, and only asks for a look."""
        return self.began == self.ended

    def was_running_at(self, moment: int) -> bool:
        # Some file systems keep only whole seconds.
        began = self.began if moment % SECOND else self.began // SECOND * SECOND
        return not self.is_a_reminder and began <= moment <= (self.ended or moment)

    def names(self, path: str) -> bool:
        """Return whether it names a file, or a folder that the file is in."""
        parts = path.split("/")
        return any(checksum("/".join(parts[:n])) in self.named for n in range(len(parts) + 1))


class Calls:
    def __init__(self, root: str) -> None:
        self._folder = os.path.join(root, "calls")

    def begin(self, key: str, call: Call) -> None:
        with suppress(OSError):
            write_private(self._path(key, call), codec.dumps(call))

    def end(self, subject_id: str, key: str, milliseconds: float | None) -> list[Call]:
        """Note that a command has ended, and return it for each of its checkouts."""
        now, ended = time.time_ns(), []
        for call in self._read(f"{checksum(subject_id):x}-{checksum(key):x}-"):
            if call.ended is None:
                ran_for = now if milliseconds is None else int(milliseconds * 10**6) + _HOOK_DELAY
                # Under a name of its own, since the same command may be run again.
                done = replace(call, began=max(call.began, now - ran_for), ended=now)
                ended.append(replace(done, file=self._path(str(now), done)))
                self.begin(str(now), done)
                self.drop([call])
        return ended

    def remind(self, call: Call) -> None:
        """Ask for a look at a checkout, and at one agent's overlaps."""
        self.begin("", replace(call, began=(now := time.time_ns()), ended=now))

    def drop_running(self, subject_id: str) -> None:
        """Forget an agent's commands that never reported their end, such as refused ones."""
        self.drop(each for each in self._read(f"{checksum(subject_id):x}-") if not each.ended)

    def drop(self, calls: Iterable[Call]) -> None:
        for call in calls:
            with suppress(OSError):
                os.unlink(call.file)

    def in_checkout(self, checkout: str) -> list[Call]:
        return [c for c in self._read(end=f"-{checksum(checkout):x}") if c.checkout == checkout]

    def ended_in(self, process: str | None) -> list[Call]:
        return [each for each in self._read() if each.ended and each.process == process]

    def _path(self, key: str, call: Call) -> str:
        parts = (call.session_id, key, call.checkout)
        return os.path.join(self._folder, "-".join(f"{checksum(each):x}" for each in parts))

    def _read(self, start: str = "", end: str = "") -> list[Call]:
        names, found = [], []
        with suppress(OSError):
            names = [each for each in os.listdir(self._folder) if not each.startswith(".")]
        for name in (each for each in names if each.startswith(start) and each.endswith(end)):
            written_at = modified_at(file := os.path.join(self._folder, name))
            if call := read_stored(Call, file):
                found.append(replace(call, file=file, began=call.began or written_at))
                if time.time_ns() - written_at > DAY:
                    self.drop([found.pop()])
        return found


def checksum(text: str) -> int:
    return crc32(text.encode(errors="surrogatepass"))


def likeliest(calls: Iterable[Call], moment: int, path: str | None = None) -> Call | None:
    """Return the command that made a change at this moment: to a file, or else in git itself."""
    running = [each for each in calls if each.was_running_at(moment)]
    able = [c for c in running if c.runs_git or (path and (c.duration <= LONG or c.names(path)))]
    return min(able, key=lambda each: (not each.runs_git, each.duration), default=None)
