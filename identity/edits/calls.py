"""The shell commands that are running, or have ended and have yet to be looked into.

Each is a local file for every checkout that it may change. Their times are compared with those of
the checkout's files, so they are by the file system's clock. No word of a command is kept.
"""

import os
import time
from binascii import crc32
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Literal

from identity.git.refs import head_commit, modified_at, reflog_size
from identity.model.agent import Process
from identity.model.clock import DAY, SECOND
from identity.model.frozen import Frozen, replace
from identity.model.text import NO_KEYS
from identity.sources.files import MEBIBYTE, write_private
from identity.store import codec
from identity.store.codec import read_stored

LONG = 10 * SECOND
"""The user may well save a file while a command runs for longer than this."""
_HOOK_DELAY = SECOND


PutByGit = Literal["nothing", "staged", "any"]


class GitUse(Frozen):
    """What a command line has git do."""

    acts: bool = False
    """Something to the checkout's files, index or HEAD."""
    puts: PutByGit = "nothing"
    """Which of the uncommitted changes that it leaves may have come from git."""
    merges: bool = False
    """What it commits may have come from git."""
    may_stash: bool = False
    commits: bool = False


class Version(Frozen):
    """A file as a command left it."""

    changed_at: int
    contents: tuple[str, ...]


class Listing(Frozen):
    """A folder as a command left it."""

    changed_at: int
    names: tuple[int, ...]
    """A checksum of each."""


class Call(Frozen):
    file: str = ""
    """Where it is noted."""
    session_id: str
    process: Process | None = None
    """The harness process whose later work includes it."""
    checkout: str
    git_dir: str
    """Empty if the checkout is yet to be made."""
    is_a_reminder: bool = False
    """It stands for no command, and only asks for a look."""
    began: int = 0
    ended: int | None = None
    is_cut_off: bool = False
    """Its end was never reported, so it may not have run at all."""
    base: str | None = None
    """The commit that was checked out as it began."""
    log_size: int | None = None
    """The length of the reflog as it began."""
    end_head: str | None = None
    end_log_size: int | None = None
    """The same two as it ended."""
    stashes: tuple[str, ...] = ()
    """If it may stash, the entries that were there as it began."""
    listings: Mapping[str, tuple[int, ...]] = NO_KEYS
    """For a few folders, a checksum of each name that was in them as it began."""
    named: tuple[int, ...] = ()
    """A checksum of each path that it names."""
    restored: tuple[int, ...] = ()
    """The same for those whose changes it has git throw away."""
    files: tuple[str, ...] = ()
    """The first few files that it names. Once it has ended, those of them that it changed."""
    left: Mapping[str, Version] = NO_KEYS
    """The files that changed while it ran, in case they change again before git has answered."""
    folders_left: Mapping[str, Listing] | None = None
    """The same for folders. Until this is set, `left` covers only `files`."""
    git_use: GitUse = GitUse()

    @property
    def duration(self) -> int:
        return (self.ended or time.time_ns()) - self.began

    def was_running_at(self, moment: int) -> bool:
        # Some file systems keep only whole seconds.
        began = self.began if moment % SECOND else self.began // SECOND * SECOND
        return not self.is_a_reminder and began <= moment <= (self.ended or moment)

    def names(self, path: str) -> bool:
        return checksum(path) in self.named

    def names_around(self, path: str) -> bool:
        """Return whether it names a file, or a folder that the file is in."""
        return any(map(self.names, steps_to(path)))

    def restores(self, path: str) -> bool:
        return any(checksum(each) in self.restored for each in steps_to(path))

    def had(self, path: str) -> bool | None:
        """Return whether a file or folder was there as it began, or None if that is not known."""
        folder, _, name = path.rpartition("/")
        return checksum(name) in self.listings[folder] if folder in self.listings else None


class Calls:
    def __init__(self, root: str) -> None:
        self._folder = os.path.join(root, "calls")

    def begin(self, key: str, call: Call) -> None:
        with suppress(OSError):
            write_private(self._path(key, call), codec.dumps(call))

    def end(self, subject_id: str, key: str, milliseconds: float | None) -> list[Call]:
        """Note that a command has ended, and return it for each of its checkouts."""
        now = time.time_ns()
        began = 0 if milliseconds is None else now - int(milliseconds * 10**6) - _HOOK_DELAY
        calls = self._read(f"{checksum(subject_id):x}-{checksum(key):x}-")
        return [
            self._close(replace(c, began=max(c.began, began)), now) for c in calls if not c.ended
        ]

    def cut_off(self, calls: Iterable[Call]) -> list[Call]:
        """End commands that will never report it: refused, interrupted or killed ones."""
        running = (replace(each, is_cut_off=True) for each in calls if not each.ended)
        return [self._close(each, min(time.time_ns(), each.began + LONG)) for each in running]

    def remind(self, call: Call) -> None:
        """Ask for a look at a checkout, and at one agent's overlaps."""
        self.begin("", replace(call, is_a_reminder=True, ended=time.time_ns()))

    def forget(self, subject_id: str, key: str) -> None:
        self.drop(self._read(f"{checksum(subject_id):x}-{checksum(key):x}-"))

    def all(self) -> list[Call]:
        return self._read()

    def of(self, subject_id: str) -> list[Call]:
        return self._read(f"{checksum(subject_id):x}-")

    def walk(self, call: Call) -> None:
        """Note every file that an ended command may have changed. This needs no git."""
        from identity.git.content import changed_at, object_ids
        from identity.git.index import tracked_folders
        from identity.git.walking import folders_in

        left, listings, moved_in = dict[str, Version](), {}, dict[str, int]()
        tracked = tracked_folders(call.git_dir, call.base) if call.git_dir else ()
        for folder, entries in folders_in(call.checkout, tracked):
            paths = [folder + name for name, is_folder in entries.items() if not is_folder]
            if call.was_running_at(at := changed_at(os.path.join(call.checkout, folder))):
                listings[folder[:-1]] = Listing(changed_at=at, names=tuple(map(checksum, entries)))
                moved_in |= {folder: at} if folder and call.had(folder[:-1]) is False else {}
            # The files in a folder that was moved keep their own times.
            for at in (at for top, at in moved_in.items() if folder.startswith(top)):
                ids = (object_ids(os.path.join(call.checkout, each), call.base) for each in paths)
                left |= {
                    p: Version(changed_at=at, contents=c) for p, c in zip(paths, ids, strict=True)
                }
            left |= _versions_left(call, paths)
        if os.path.exists(call.file):  # A hook may have dealt with it meanwhile.
            with suppress(OSError):
                walked = replace(call, left={**left, **call.left}, folders_left=listings)
                write_private(call.file, codec.dumps(walked))

    def _close(self, call: Call, ended: int) -> Call:
        done = replace(call, ended=ended)
        if call.git_dir:
            head, log_size = head_commit(call.git_dir), reflog_size(call.git_dir)
            done = replace(done, end_head=head, end_log_size=log_size)
        left = _versions_left(done, call.files)
        key = f"{call.file} {ended}"  # A name of its own, since the command may be run again.
        done = replace(done, files=tuple(left), left=left, file=self._path(key, done))
        self.begin(key, done)
        self.drop([call])
        return done

    def drop(self, calls: Iterable[Call]) -> None:
        for call in calls:
            with suppress(OSError):
                os.unlink(call.file)

    def in_checkout(self, checkout: str) -> list[Call]:
        return [c for c in self._read(end=f"-{checksum(checkout):x}") if c.checkout == checkout]

    def ended_in(self, process: Process | None) -> list[Call]:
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
            if call := read_stored(Call, file, 64 * MEBIBYTE):
                found.append(replace(call, file=file, began=call.began or written_at))
                if time.time_ns() - written_at > DAY:
                    self.drop([found.pop()])
        return found


def _versions_left(call: Call, paths: Iterable[str]) -> dict[str, Version]:
    from identity.git.content import changed_at, object_ids

    files = {path: os.path.join(call.checkout, path) for path in paths}
    return {
        path: Version(changed_at=at, contents=object_ids(file, call.base))
        for path, file in files.items()
        if call.was_running_at(at := changed_at(file))
    }


def checksum(text: str) -> int:
    return crc32(text.encode(errors="surrogatepass"))


def steps_to(path: str) -> list[str]:
    """Return the top of the checkout, each folder on the way to a path, and then the path."""
    parts = path.split("/")
    return ["/".join(parts[:count]) for count in range(len(parts) + 1)]


def cause_of(calls: Iterable[Call], moment: int, path: str | None = None) -> Call | None:
    """Return the command that most likely made a change: to a file, or else to git's own state."""

    def names(call: Call) -> bool:
        return path is not None and (call.names(path) or call.restores(path))

    running = (each for each in calls if each.was_running_at(moment))
    suspects = [
        call
        for call in running
        if names(call) or (not call.is_cut_off and (call.git_use.acts or call.duration <= LONG))
        # A script may run git, but only one that has ended is known to have been short.
        if names(call) or call.git_use.acts or call.ended
    ]
    return min(suspects, key=lambda c: (not names(c), not c.git_use.acts, c.duration), default=None)
