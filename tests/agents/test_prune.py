"""Long work on a large registry, as a user meets it."""

import os
import signal
import sqlite3
import subprocess
from contextlib import closing

import psutil
import pytest

from identity.model.agent import Extension
from identity.model.clock import HOUR
from tests.support import claude as cc
from tests.support import disk, limits, seeding
from tests.support.home import CLI, wait_for
from tests.support.terminal import on_terminal, uncoloured

FUTURE = ("--before", "2200-01-01")


def seed(home, count, **fields):
    seeding.seed(home, [seeding.agent(n, ended=seeding.STOPPED, **fields) for n in range(count)])


@pytest.mark.parametrize("from_the_first_release", [True, False])
def test_pruning_gives_disk_space_back(home, from_the_first_release):
    seed(home, 600, extensions={"x": Extension(data="x" * 2000, at=1)})
    if from_the_first_release:
        with closing(sqlite3.connect(home.root / "registry.db")) as database:
            database.executescript("PRAGMA auto_vacuum = NONE; VACUUM")
    before = (home.root / "registry.db").stat().st_size
    report = home.json("prune", *FUTURE)
    assert [each["session_id"] for each in report["removed"]] == [f"seed-{n}" for n in range(600)]
    assert (home.root / "registry.db").stat().st_size < before / 10


def test_an_agent_that_writes_while_it_is_being_pruned_is_kept(home, machine, monkeypatch):
    seed(home, 2)
    store = machine.registry.store
    writing = store.writing

    def after_another_write(**options):
        home.run("register", "seed-1")
        return writing(**options)

    monkeypatch.setattr(store, "writing", after_another_write)
    verdicts = machine.shell().prune(HOUR, dry_run=False, progress=lambda *_: None)
    assert [each.snapshot.agent.session_id for each in verdicts] == ["seed-0"]
    assert cc.running(home, "--all") == {"seed-1"}


def test_pruning_drops_the_files_of_a_dead_container_once_its_lease_has_run_out(home, harness):
    cc.start(container := harness(prefix=limits.own_pids()), "A")
    container.kill()
    files = lambda: [*(home.root / "bindings").iterdir(), *(home.root / "notes").iterdir()]  # noqa: E731
    home.run("prune", *FUTURE)
    assert len(files()) == 2
    disk.sql(home, "UPDATE agents SET seen_at = seen_at - ?", 2 * HOUR)
    home.run("prune", *FUTURE)
    assert files() == []


@pytest.mark.parametrize("command", ["export backup", "import backup", "prune --before 2200-01-01"])
def test_long_work_shows_its_progress_on_a_terminal_only(home, command):
    seed(home, 260)
    assert home.run("export", "backup").stderr == ""
    assert "250/260" in uncoloured(on_terminal(home, *command.split()))


@pytest.mark.posix("Ctrl-Z")
def test_a_suspended_prune_holds_no_lock(home):
    seed(home, 300)
    options = {"env": home.env | disk.slow_syncs(home, 100), "stdout": subprocess.DEVNULL}
    with subprocess.Popen([CLI, "prune", *FUTURE], process_group=0, **options) as prune:
        try:
            wait_for((home.path / "syncing").exists)  # It is in the middle of a commit.
            os.kill(prune.pid, signal.SIGTSTP)
            wait_for(lambda: psutil.Process(prune.pid).status() == psutil.STATUS_STOPPED)
            with disk.locked(home, "EXCLUSIVE"):
                pass
        finally:
            prune.kill()
