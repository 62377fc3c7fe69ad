"""Both ways of reading the process table, on real processes."""

import json
import os
import subprocess
import sys

import psutil
import pytest

from identity import harnesses
from identity.model.frozen import replace
from identity.sources.processes import ProcessTable, Procfs, Psutil, lineage, start_mark
from tests.support import claude as cc
from tests.support.home import wait_for

PROBES = [Psutil, Procfs] if sys.platform == "linux" else [Psutil]


@pytest.mark.parametrize("probe", PROBES)
def test_a_process_is_alive_until_it_dies_and_its_pid_alone_proves_nothing(probe):
    table = ProcessTable("", probe())
    assert [each.pid for each in lineage(probe(), os.getpid())][:2] == [os.getpid(), os.getppid()]
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=pipe, stdout=pipe) as child:
        process = table.identify(next(lineage(probe(), child.pid)))
        assert table.alive(process) is True
        assert table.alive(replace(process, started=process.started + 1)) is False
        assert table.alive(replace(process, site="another")) is None
        child.kill()
        wait_for(lambda: table.alive(process) is False)  # It is a zombie: nobody has waited.


def test_the_start_mark_that_records_hold_never_changes():
    assert start_mark(4321, 1_790_000_000.25) == -4890074432453637721


def fail_with(monkeypatch, method, error):
    def fail(_):
        raise error

    monkeypatch.setattr(psutil.Process, method, fail)


@pytest.mark.parametrize("error", [psutil.AccessDenied(), PermissionError(), SystemError()])
def test_a_process_that_hides_from_us_is_not_dead(monkeypatch, error):
    table = ProcessTable("", probe := Psutil())
    fail_with(monkeypatch, "cmdline", error)
    local = next(lineage(probe, os.getpid()))
    assert local.argv == ("",) and table.alive(table.identify(local)) is True
    fail_with(monkeypatch, "ppid", error)
    assert table.alive(table.identify(local)) is None and table.exists(local.pid)
    assert list(lineage(probe, local.pid)) == []


def test_on_windows_a_younger_process_with_the_parents_pid_is_no_parent(monkeypatch):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as younger:
        monkeypatch.setattr(psutil.Process, "ppid", lambda _: younger.pid)
        monkeypatch.setattr(psutil.Process, "_get_ident", lambda self: (self.pid, None))
        monkeypatch.setattr(psutil, "WINDOWS", True)
        assert [each.pid for each in lineage(Psutil(), os.getpid())] == [os.getpid()]
        younger.communicate(b"\n")


def test_identity_and_liveness_work_through_psutil_alone(home, harness):
    home.env |= home.patched("import identity.sources.processes as p; p.Procfs = p.Psutil")
    claude = harness()
    claude.serve()
    cc.start(claude, "A")
    cc.clear(claude, "A", "B")
    assert (
        claude.call("whoami")["label"] == claude.shell("agent-id whoami") == home.out("lookup", "B")
    )
    assert all(sys.platform in path.name for path in (home.root / "bindings").iterdir())
    claude.kill()
    assert cc.running(home) == set()


@pytest.mark.parametrize(
    ("command", "name", "daemon"),
    [
        ("claude -p hello", "claude", False),
        ("/u/.local/share/claude/versions/2.1.358", "claude", False),
        ("node --max-old-space-size=9 /lib/@google/gemini-cli/bundle/gemini.js", "gemini", False),
        ("bun.exe /lib/@oh-my-pi/pi-coding-agent/dist/cli.js", "omp", False),
        ("/bin/codex -c x=1 app-server --managed-daemon", "codex", True),
        ("codex exec app-server", "codex", False),
        ("codex --profile run app-server", "codex", True),
        ("opencode --agent web", "opencode", False),
        ("vim claude", None, False),
    ],
)
def test_harnesses_are_recognised_by_their_command_line(command, name, daemon):
    program = harnesses.program_running(command.split())
    assert (program and program.name, harnesses.is_daemon(program, command.split())) == (
        name,
        daemon,
    )


@pytest.mark.posix("a shell script")
def test_launchers_between_a_harness_and_its_hook_are_seen_through(home, harness):
    claude, script = harness(), home.path / "wrapper"
    script.write_text('#!/bin/sh\nenv sh -c "agent-id hook claude; true"; true\n')
    script.chmod(0o755)
    claude.run(str(script), stdin=json.dumps(cc.event(cc.START, "A")))
    assert claude.call("whoami")["label"] == home.out("lookup", "A")
