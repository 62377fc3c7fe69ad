"""Which processes are above a given one, and whether a recorded one is still alive."""

import os
import re
import sys
from binascii import crc32
from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol

from identity.model.agent import Process
from identity.model.frozen import Frozen
from identity.sources.files import MEBIBYTE, read_bytes, read_start

if TYPE_CHECKING:
    import psutil

HIDDEN = -1
"""The start mark of a process that exists, but that we may not look at."""

_MAX_DEPTH = 64


class LocalProcess(Frozen):
    """A process that could be seen from here at some moment."""

    pid: int
    started: int
    argv: tuple[str, ...] = ("",)


class Probe(Protocol):
    """What differs between operating systems."""

    machine: str
    boot: str
    namespace: str

    def own_pid(self) -> int: ...

    def inspect(self, pid: int) -> tuple[int, int] | None:
        """Return a process's parent pid and start mark, or None if it is gone or a zombie."""

    def argv(self, pid: int) -> list[str]: ...

    def environ(self, pid: int) -> dict[str, str]:
        """Return the variables that a process started with, or none if they cannot be read."""

    def has_terminal(self, pid: int) -> bool | None:
        """Return whether a process is attached to a terminal, or None if that is not known."""


class Procfs:
    def __init__(self) -> None:
        # Images that were cloned share a machine id, but seldom a host name as well.
        self.machine = f"{crc32(read_start('/etc/machine-id') + os.fsencode(hostname())):08x}"
        self.boot = read_start("/proc/sys/kernel/random/boot_id").decode().strip()
        try:
            self.namespace = str(os.stat("/proc/self/ns/pid").st_ino)
        except OSError:
            self.namespace = ""

    def own_pid(self) -> int:
        # Not os.getpid(): a sandbox may have its own pids and still see the host's /proc.
        return int(read_start("/proc/self/stat").partition(b" ")[0] or os.getpid())

    def inspect(self, pid: int) -> tuple[int, int] | None:
        fields = read_start(f"/proc/{pid}/stat").rpartition(b")")[2].split(maxsplit=20)
        if not fields or fields[0] in b"ZX":
            return None
        return int(fields[1]), int(fields[19])  # ticks since boot: no clock change moves them

    def argv(self, pid: int) -> list[str]:
        return os.fsdecode(read_start(f"/proc/{pid}/cmdline")).rstrip("\0").split("\0")

    def environ(self, pid: int) -> dict[str, str]:
        words = os.fsdecode(read_start(f"/proc/{pid}/environ", MEBIBYTE)).split("\0")
        return {name: value for name, _, value in (w.partition("=") for w in words) if name}

    def has_terminal(self, pid: int) -> bool | None:
        fields = read_start(f"/proc/{pid}/stat").rpartition(b")")[2].split(maxsplit=5)
        return fields[4] != b"0" if fields else None


class Psutil:
    # Host names and reported boot times drift here, and start marks outlast a reboot anyway.
    machine: str = sys.platform
    boot = ""
    namespace = ""

    def own_pid(self) -> int:
        return os.getpid()

    def inspect(self, pid: int) -> tuple[int, int] | None:
        import psutil

        try:
            process = psutil.Process(pid)
            # Windows has no zombies, and reads its whole process table for a status.
            if psutil.POSIX and process.status() == psutil.STATUS_ZOMBIE:
                return None
            parent, started = process.ppid(), _start_time(process)
        except psutil.NoSuchProcess:
            return None
        except _psutil_errors():
            return 0, HIDDEN
        if psutil.WINDOWS and _started_after(parent, started):
            parent = 0  # Windows keeps the pid of a dead parent, and gives it to another process.
        return parent, start_mark(pid, started)

    def argv(self, pid: int) -> list[str]:
        import psutil

        try:
            return psutil.Process(pid).cmdline() or [""]
        except _psutil_errors():
            return [""]

    def environ(self, pid: int) -> dict[str, str]:
        import psutil

        try:
            return psutil.Process(pid).environ()
        except _psutil_errors():
            return {}

    def has_terminal(self, pid: int) -> bool | None:
        import psutil

        try:
            return psutil.Process(pid).terminal() is not None if psutil.POSIX else None
        except _psutil_errors():
            return None


def start_mark(pid: int, started: float) -> int:
    """Records hold this number, so it must never change. A test holds its value."""
    return hash((pid, started))


def _start_time(process: "psutil.Process") -> float:
    import psutil

    if psutil.MACOS or psutil.LINUX:  # There, create_time() moves when the clock is set.
        return float(process._proc.create_time(monotonic=True))  # type: ignore[attr-defined]
    return process.create_time()


def _started_after(pid: int, moment: float) -> bool:
    import psutil

    try:
        return _start_time(psutil.Process(pid)) > moment
    except _psutil_errors():
        return False


def _psutil_errors() -> tuple[type[Exception], ...]:
    import psutil

    return psutil.Error, OSError, SystemError  # macOS gives the last two for some processes.


def default_probe() -> Probe:
    return Procfs() if sys.platform == "linux" else Psutil()


def lineage(probe: Probe, pid: int) -> Iterator[LocalProcess]:
    """Yield a process, its parent, and so on upwards."""
    for _ in range(_MAX_DEPTH):  # Pids that are reused meanwhile could form a loop.
        if not pid or not (entry := probe.inspect(pid)) or entry[1] == HIDDEN:
            return
        yield LocalProcess(pid=pid, started=entry[1], argv=tuple(probe.argv(pid)))
        pid = entry[0]


class ProcessTable:
    """The processes that can be seen from here."""

    def __init__(self, site: str, probe: Probe) -> None:
        self.site, self._probe = site, probe
        self.pid_space = self.identify(LocalProcess(pid=0, started=0)).pid_space

    def identify(self, local: LocalProcess) -> Process:
        """Return the process in the form that is stored, which any machine can interpret."""
        return Process(
            site=self.site,
            machine=self._probe.machine,
            boot=self._probe.boot,
            namespace=self._probe.namespace,
            pid=local.pid,
            started=local.started,
        )

    def alive(self, process: Process) -> bool | None:
        """Return None for a process that cannot be seen from here."""
        probe = self._probe
        if process.pid_space == self.pid_space:
            entry = probe.inspect(process.pid)
            if entry is None:
                return False
            return None if entry[1] == HIDDEN else entry[1] == process.started
        same_machine = (process.site, process.machine) == (self.site, probe.machine)
        rebooted = same_machine and process.boot and probe.boot and process.boot != probe.boot
        return False if rebooted else None

    def pids_above(self, process: Process) -> list[int]:
        """Return a live process's own pid and those of its ancestors."""
        return [each.pid for each in self.lineage(process.pid)] if self.alive(process) else []

    def lineage(self, pid: int) -> list[LocalProcess]:
        return list(lineage(self._probe, pid))

    def own(self) -> Process:
        pid = self._probe.own_pid()
        entry = self._probe.inspect(pid)
        return self.identify(LocalProcess(pid=pid, started=entry[1] if entry else HIDDEN))

    def environ(self, process: Process | None) -> dict[str, str]:
        """Return the variables that a live process started with."""
        return self._probe.environ(process.pid) if process and self.alive(process) else {}

    def has_terminal(self, process: Process | None) -> bool | None:
        return self._probe.has_terminal(process.pid) if process and self.alive(process) else None

    def exists(self, pid: int) -> bool:
        return self._probe.inspect(pid) is not None


def pids_locking(path: str) -> list[int]:
    """Return the other processes that hold a lock on a file, where the system tells."""
    try:
        inode, locks = os.stat(path).st_ino, read_bytes("/proc/locks").decode()
    except OSError:
        return []
    pids = re.findall(rf"^\d+: POSIX +\w+ +\w+ +(\d+) \w+:\w+:{inode} ", locks, re.MULTILINE)
    return sorted({int(pid) for pid in pids} - {os.getpid()})


def booted_at() -> int:
    import psutil

    return int(psutil.boot_time() * 10**9)


def hostname() -> str:
    if sys.platform == "win32":  # Not COMPUTERNAME, which clients keep from their servers.
        from _socket import gethostname

        return gethostname()
    return os.uname().nodename
