"""Long fault runs on a large registry: migrating, pruning beside hooks, and a memory cap."""

import itertools
import signal
import sqlite3
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil

from benchmarks import rig
from tests.support import disk
from tests.support.home import REPOSITORY, Home, wait_for

PRUNED, STORED = 15_000, 100_000
CAP = ["prlimit", f"--as={512 << 20}"]
EVERYONE = ["--before", "2200-01-01"]


def migrate_under_hooks(directory, bin):
    """Twenty hooks meet a large registry of format 1 at the same moment."""
    home, fixture = Home(directory), REPOSITORY / "tests/fixtures/formats/1-with-additions"
    home.root.mkdir(parents=True)
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})"
    with closing(sqlite3.connect(home.root / "registry.db")) as file:
        file.executescript(
            f"""{(fixture / "registry.sql").read_text("utf-8")}
            {numbers.format(STORED)}
            INSERT INTO agents (session_id, slug, ended, updated_at, seen_at, realm, search, record)
            SELECT i, i, 1, i, i, realm, search, record FROM n, agents WHERE session_id = 's-3';
            {numbers.format(10 * STORED)}
            INSERT INTO edits SELECT i / 10, project, i, checkout, 1, base, i, record
            FROM n, (SELECT * FROM edits LIMIT 1);"""
        )

    def timed_start(number):
        event = rig.events(home, "SessionStart", session_id=f"new-{number}")
        start = time.monotonic()
        rig.command(home, [bin / "agent-id", "hook", "claude"], *event, expect=b"You are")()
        return time.monotonic() - start

    with ThreadPoolExecutor(20) as pool:
        slowest = max(pool.map(timed_start, range(20)))
    assert disk.sql(home, "SELECT count(*) FROM agents") == [(STORED + 3 + 20,)]
    print(f"20 hooks at once migrated {STORED:,} agents: the slowest took {slowest:.2f} s")


def prune_beside_hooks(directory, bin):
    """`populated` fails if any hook had a problem."""
    with rig.populated(directory, bin, stored=PRUNED, live=2) as home:
        hook, timings = rig.relayed_commands(home, bin)["hook that writes"], []
        options = {"env": home.env, "stdout": subprocess.DEVNULL, "process_group": 0}
        with subprocess.Popen([bin / "agent-id", "prune", *EVERYONE], **options) as prune:
            for number in itertools.count():
                is_suspending = number % 5 == 4
                if is_suspending and not suspend(prune):
                    break
                start = time.monotonic()
                hook()
                timings.append(time.monotonic() - start)
                prune.send_signal(signal.SIGCONT)
        assert prune.returncode == 0 and disk.sql(home, "SELECT count(*) FROM agents") == [(2,)]
    print(
        f"pruned {PRUNED:,} agents beside {len(timings)} hooks, with Ctrl-Z before every fifth: "
        f"no hook failed, and the slowest took {max(timings):.2f} s"
    )


def suspend(process):
    """Press Ctrl-Z. Return whether the process was still running."""
    process.send_signal(signal.SIGTSTP)
    wait_for(
        lambda: (
            process.poll() is not None
            or psutil.Process(process.pid).status() == psutil.STATUS_STOPPED
        )
    )
    return process.returncode is None


def work_under_a_cap(directory, bin):
    with rig.populated(directory / "here", bin, stored=STORED, live=2) as home:
        backup, elsewhere = directory / "backup", Home(directory / "elsewhere")
        works = {
            "export": (home, ["export", backup]),
            "import": (elsewhere, ["import", backup]),
            "discover --all --state unknown": (home, ["discover", "--all", "--state", "unknown"]),
            "prune": (home, ["prune", *EVERYONE]),
        }
        before = (home.root / "registry.db").stat().st_size
        for name, (where, words) in works.items():
            start = time.monotonic()
            peak = rig.peak_megabytes(where, [*CAP, bin / "agent-id", *words])
            print(f"{name}, {STORED:,} agents: {time.monotonic() - start:.0f} s, {peak:.0f} MB")
        assert disk.sql(elsewhere, "SELECT count(*) FROM agents") == [(STORED,)]
        after = (home.root / "registry.db").stat().st_size
        print(f"pruning took the registry from {before / 1e6:.0f} MB to {after / 1e6:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        installed = rig.install(Path(scratch, "installed"))
        for run in (migrate_under_hooks, prune_beside_hooks, work_under_a_cap):
            run(Path(scratch, run.__name__), installed)
