"""A real tmux server in a scratch home, with commands and stand-in harnesses in its panes."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from identity.sources.processes import default_probe
from tests.support.home import CLI, wait_for
from tests.support.portable import needs_posix
from tests.support.stand_in import StandIn

_NOWHERE = subprocess.DEVNULL
_STAND_IN = Path(__file__).with_name("stand_in_process.py")


@contextmanager
def running_tmux(env, directory):
    """A server with the session `work`, whose first window is `%0`. No terminal is attached."""
    needs_posix("tmux")
    if not shutil.which("tmux"):
        pytest.skip("needs tmux")
    with tempfile.TemporaryDirectory() as short, ExitStack() as stack:  # for the socket's path
        server = Tmux(env, directory, Path(short), stack)
        server("new-session", "-d", "-s", "work", "-x", "80", "-y", "24", "cat")
        try:
            server("set-option", "-g", "remain-on-exit", "on")
            yield server
        finally:
            server("kill-server")


class Tmux:
    def __init__(self, env, directory, scratch, stack):
        self.env, self.directory = env | {"TERM": "xterm-256color"}, directory
        self.socket, self._scratch, self._stack = str(scratch / "tmux"), scratch, stack
        self._argv = ["tmux", "-S", self.socket, "-f", os.devnull]

    def __call__(self, *args):
        argv = [*self._argv, *map(str, args)]
        done = subprocess.run(argv, env=self.env, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return done.stdout.removesuffix("\n")

    def open(self, *argv, session="work", cwd=None, size=None):
        """Run a command in a new window, without showing it. The pane outlives the command."""
        where = ("-t", f"{session}:", "-c", cwd or self.directory)
        pane = Pane(self, self("new-window", "-d", "-P", "-F", "#D", *where, "env", *argv))
        if size:
            pane.resize(*size)
        return pane

    def watch(self, *flags, **options):
        pane = self.open(CLI, "watch", *flags, **options)
        pane.wait("q quit")
        return pane

    def harness(self, name="claude", **options):
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        return self._stack.enter_context(_stand_in(self, name, folder, options))

    def attach(self, session="work"):
        """Attach a terminal, and return its name. What tmux draws on it is thrown away."""
        ours, theirs = os.openpty()
        name, streams = os.ttyname(theirs), dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        client = subprocess.Popen([*self._argv, "attach", "-t", session], env=self.env, **streams)
        drain = subprocess.Popen(["cat"], stdin=ours, stdout=_NOWHERE, stderr=_NOWHERE)
        os.close(ours)
        os.close(theirs)
        for process in (client, drain):
            self._stack.enter_context(process)
            self._stack.callback(process.kill)
        wait_for(lambda: name in self.in_view())
        return name

    def in_view(self):
        """The pane that each attached terminal shows."""
        listed = self("list-clients", "-F", "#{client_name} #{pane_id}")
        return dict(line.split() for line in listed.splitlines())


class Pane:
    def __init__(self, tmux, pane_id):
        self.tmux, self.id = tmux, pane_id

    def ask(self, variable):
        return self.tmux("display-message", "-p", "-t", self.id, f"#{{{variable}}}")

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", "-t", self.id, *flags)

    def wait(self, until, timeout=60):
        """Return the screen once it holds a text, or passes a test."""
        deadline = time.monotonic() + timeout
        holds = until if callable(until) else lambda screen: until in screen
        while not holds(screen := self.screen()):
            assert time.monotonic() < deadline, f"still waiting for {until} at:\n{screen}"
            time.sleep(0.05)
        return screen

    def record(self, path):
        """Copy all that its program prints from now on to a file."""
        path.touch()
        self.tmux("pipe-pane", "-t", self.id, f"cat >> {shlex.quote(str(path))}")
        return path

    def press(self, *keys):
        self.tmux("send-keys", "-t", self.id, *keys)

    def resize(self, columns, lines):
        self.tmux("resize-window", "-t", self.id, "-x", columns, "-y", lines)


@contextmanager
def _stand_in(tmux, name, folder, options):
    for each in ("in", "out"):
        os.mkfifo(folder / each)
    script = 'exec "$0" -IS "$1" <"$2/in" >"$2/out"'
    pane = tmux.open("sh", "-c", script, sys.executable, _STAND_IN, folder, **options)
    with open(folder / "in", "w") as stdin, open(folder / "out") as stdout:
        yield _StandInPane(name, pane, options.get("cwd") or tmux.directory, stdin, stdout)


class _StandInPane(StandIn):
    """A stand-in that tmux has started, and that is spoken to through named pipes."""

    def __init__(self, name, pane, cwd, stdin, stdout):
        self._starts_processes = True
        self.name, self.pane, self.cwd = name, pane, str(cwd)
        self.env = pane.tmux.env | {"TMUX": f"{pane.tmux.socket},1,0", "TMUX_PANE": pane.id}
        self.process = SimpleNamespace(pid=int(pane.ask("pane_pid")), stdin=stdin, stdout=stdout)

    def kill(self):
        self.pane.tmux("kill-pane", "-t", self.pane.id)
        assert self.process.stdout.readline() == ""
        wait_for(lambda: default_probe().inspect(self.process.pid) is None)
