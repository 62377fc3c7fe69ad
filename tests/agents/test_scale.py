"""Work is counted in SQLite's instructions and in bytes read, which no busy machine can blur."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from identity.agents import names
from identity.agents.discover import Query
from identity.model.agent import Extension
from tests.support import claude as cc
from tests.support import seeding
from tests.support.home import Home
from tests.support.machine import Machine


@pytest.fixture
def instructions(monkeypatch):
    count, connect = [0], sqlite3.connect

    def tick():
        count[0] += 1

    def counting(*args, **options):
        connection = connect(*args, **options)
        connection.set_progress_handler(tick, 1)
        return connection

    monkeypatch.setattr(sqlite3, "connect", counting)
    return count


def in_project(home):
    return dict.fromkeys(("project", "checkout", "directory"), str(home.project))


def everyday_work(machine, claude):
    machine.hook(claude, cc.event(cc.START, "me"))
    for query in (
        Query(),
        Query(scope="all"),
        Query(scope="directory", text="nobody", state="blocked"),
        Query(scope="all", state="unknown", include_stopped=True),
    ):
        assert len(list(machine.shell(claude).discover(query))) <= 1
    assert machine.shell(claude).whoami().registered
    assert names.find_exactly(machine.registry.store, "no such alias") is None


@pytest.mark.parametrize("fate", ["ended", "died without a word"])
def test_stopped_agents_add_no_work(tmp_path, instructions, fate):
    costs = []
    for count in (0, 1500):
        machine = Machine(home := Home(tmp_path / str(count)))
        with closing(machine.registry):
            claude, dead = machine.start("claude"), machine.start("claude")
            machine.kill(dead)
            how = {"processes": (machine.registry.processes.identify(dead),)}
            how = {"ended": seeding.STOPPED} if fate == "ended" else how
            seeding.seed(home, [seeding.agent(n, **how, **in_project(home)) for n in range(count)])
            for _ in range(10):
                everyday_work(machine, claude)  # Each listing files as many as it has time for.
            before = instructions[0]
            everyday_work(machine, claude)
            costs.append(instructions[0] - before)
    assert 0 < costs[1] < 1.2 * costs[0]


@pytest.mark.skipif(sys.platform != "linux", reason="counts through /proc")
def test_a_start_does_not_read_its_neighbours_extensions(home, machine):
    def bytes_read():
        return int(Path("/proc/self/io").read_text().split()[1])

    extensions = {owner: Extension(data="x" * 15_000, at=1) for owner in "abcd"}
    seeding.seed(
        home, [seeding.agent(n, extensions=extensions, **in_project(home)) for n in range(200)]
    )
    before = bytes_read()
    told = cc.context(machine.hook(machine.start("claude"), cc.event(cc.PROMPT, "me")))
    assert "200 other agents" in told and bytes_read() - before < 200 * 60_000 / 5
