"""A list of thousands."""

import os
import subprocess
import time

from identity.agents.discover import Query
from identity.model.agent import Summary
from identity.model.clock import HOUR, SECOND
from identity.sources.processes import LocalProcess
from tests.support import seeding
from tests.support.home import CLI

EVERYONE = ("discover", "--limit", "0")


def ids_in(listing):
    return [line.split("\t")[1] for line in listing.splitlines()]


def newest_first(numbers):
    return [f"seed-{number}" for number in reversed(numbers)]


def test_it_is_whole_and_in_order(home):
    seeding.seed(
        home, [seeding.agent(n, ended=seeding.STOPPED if n % 3 else None) for n in range(2100)]
    )
    expected = newest_first(range(2100))
    assert ids_in(home.out(*EVERYONE, "--all")) == expected
    assert [each["session_id"] for each in home.json(*EVERYONE, "--all")] == expected


def test_agents_of_one_moment_are_each_listed_once(home):
    seeding.seed(home, [seeding.agent(n, updated_at=SECOND + n // 7) for n in range(2500)])
    assert sorted(ids_in(home.out(*EVERYONE))) == sorted(newest_first(range(2500)))


def test_it_goes_no_further_back_than_it_was_asked_to(home):
    now = time.time_ns()
    times = [now - 2 * HOUR] * 5 + [now - SECOND + n for n in range(2300)]
    seeding.seed(home, [seeding.agent(n, updated_at=at) for n, at in enumerate(times)])
    assert ids_in(home.out(*EVERYONE, "--recent", "1")) == newest_first(range(5, 2305))


def test_agents_that_write_while_it_is_printed_are_each_listed_once(home):
    long = Summary(text="x" * 240, at=SECOND)
    seeding.seed(home, [seeding.agent(n, summary=long) for n in range(4000)])
    options = {"env": home.env, "cwd": home.project, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([CLI, *EVERYONE], **options) as listing:
        first = listing.stdout.readline()  # The rest waits for us, since the pipes are full.
        for session_id in ("seed-3999", "seed-0"):
            seeding.rewrite(home, session_id, lambda _: {"updated_at": HOUR * 2})
        assert sorted(ids_in(first + listing.stdout.read())) == sorted(newest_first(range(4000)))


def test_agents_that_are_resumed_while_it_is_read_are_each_listed_once(home):
    seeding.seed(home, [seeding.agent(n, ended=seeding.STOPPED) for n in range(2000)])
    with seeding.opened(home) as registry:
        listing = iter(seeding.request(registry).discover(Query(include_stopped=True, limit=0)))
        listed = [next(listing).agent.session_id for _ in range(1000)]
        for session_id in ("seed-1999", "seed-1100", "seed-0"):
            home.run("annotate", session_id, "--state", "working")
        assert listed + [each.agent.session_id for each in listing] == newest_first(range(2000))


def test_the_dead_are_recorded_in_one_commit(home):
    with seeding.opened(home) as registry:
        gone = registry.processes.identify(LocalProcess(pid=os.getpid(), started=1))
    seeding.seed(
        home, [seeding.agent(n, processes=() if n % 100 else (gone,)) for n in range(3000)]
    )

    def commits():
        return int.from_bytes((home.root / "registry.db").read_bytes()[24:28])

    before = commits()
    assert ids_in(home.out(*EVERYONE)) == newest_first([n for n in range(3000) if n % 100])
    assert commits() - before == 1
