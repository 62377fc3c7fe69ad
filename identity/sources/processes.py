"""Which processes are above this one, and whether a recorded one is still alive."""

from __future__ import annotations

import os
import sys
from binascii import crc32
from collections.abc import Iterator

from identity.model.files import read_bytes
from identity.model.frozen import Frozen
from identity.model.records import Process

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol
else:
    Protocol = object

_MAX_DEPTH = 64


class Ancestor(Frozen):
    process: Process
    argv: list[str]


class Probe(Protocol):
    """What differs between operating systems."""

    machine: str
    boot: str
    namespace: str

    def own_pid(self) -> int: ...

    def inspect(self, pid: int) -> tuple[int, int] | None:
        """A running process's parent pid and start mark. None if it is gone or a zombie."""

    def argv(self, pid: int) -> list[str]: ...


class Procfs:
    def __init__(self) -> None:
        # Images that were cloned share a machine id, but seldom a host name as well.
        self.machine = f"{crc32(_peek('/etc/machine-id') + os.fsencode(hostname())):08x}"
        self.boot = _peek("/proc/sys/kernel/random/boot_id").decode().strip()
        try:
            self.namespace = str(os.stat("/proc/self/ns/pid").st_ino)
        except OSError:
            self.namespace = ""

    def own_pid(self) -> int:
        # Not os.getpid(): a sandbox may have its own pids and still see the host's /proc.
        return int(_peek("/proc/self/stat").partition(b" ")[0] or os.getpid())

    def inspect(self, pid: int) -> tuple[int, int] | None:
        fields = _peek(f"/proc/{pid}/stat").rpartition(b")")[2].split(maxsplit=20)
        if not fields or fields[0] in b"ZX":
            return None
        return int(fields[1]), int(fields[19])  # ticks since boot: no clock change moves them

    def argv(self, pid: int) -> list[str]:
        return os.fsdecode(_peek(f"/proc/{pid}/cmdline")).rstrip("\0").split("\0")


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
            if process.status() == psutil.STATUS_ZOMBIE:
                return None
            # The hash covers a start time that, unlike create_time(), ignores clock changes.
            return process.ppid(), hash(process)
        except psutil.Error:
            return None

    def argv(self, pid: int) -> list[str]:
        import psutil

        try:
            return psutil.Process(pid).cmdline() or [""]
        except psutil.Error:
            return [""]


class ProcessTable:
    def __init__(self, site: str, probe: Probe | None = None) -> None:
        self._site = site
        self._probe = probe or (Procfs() if sys.platform == "linux" else Psutil())
        pid = self._probe.own_pid()
        self.me = self._process(pid, (self._probe.inspect(pid) or (0, 0))[1])

    def ancestors(self) -> Iterator[Ancestor]:
        """From the parent upwards."""
        entry = self._probe.inspect(self.me.pid)
        for _ in range(_MAX_DEPTH):  # Windows keeps a dead parent's pid, which can form a loop.
            pid = entry[0] if entry else 0
            if not pid or not (entry := self._probe.inspect(pid)):
                return
            yield Ancestor(process=self._process(pid, entry[1]), argv=self._probe.argv(pid))

    def alive(self, process: Process) -> bool | None:
        """None if it cannot be seen from here."""
        me = self.me
        if process.domain == me.domain:
            entry = self._probe.inspect(process.pid)
            return entry is not None and entry[1] == process.started
        same_machine = (process.site, process.machine) == (me.site, me.machine)
        rebooted = same_machine and process.boot and me.boot and process.boot != me.boot
        return False if rebooted else None

    def exists(self, pid: int) -> bool:
        return self._probe.inspect(pid) is not None

    def _process(self, pid: int, started: int) -> Process:
        probe = self._probe
        return Process(
            site=self._site,
            machine=probe.machine,
            boot=probe.boot,
            namespace=probe.namespace,
            pid=pid,
            started=started,
        )


def hostname() -> str:
    if sys.platform == "win32":
        return os.environ.get("COMPUTERNAME", "")
    return os.uname().nodename


def _peek(path: str) -> bytes:
    try:
        return read_bytes(path, 8192)
    except OSError:
        return b""
