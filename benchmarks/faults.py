"""Long fault runs on a real SQLite registry: killed writers, then contention. `make faults`."""

import multiprocessing
import os
import random
import sqlite3
import tempfile
import time
from contextlib import closing
from functools import partial

from identity.agents.annotate import Annotation
from identity.agents.discover import Query
from identity.callers.caller import Sender
from identity.model.revisions import Audience, Edit
from identity.request import Request
from identity.sources.processes import default_probe, lineage
from identity.store.registry import Registry
from tests.support import seeding
from tests.support.home import Home
from tests.support.machine import Channel

KILLS, WRITERS = 500, 4
PROCESSES, SECONDS = 32, 60

FORK = multiprocessing.get_context("fork")


def write_until_killed(env, prefix, acknowledgements):
    registry = Registry(env)
    for number in range(10**9):
        session = seeding.request(registry, f"{prefix}-{number}")
        session.register()
        agent = session.annotate(Annotation(extensions={"load": "x" * 9000})).agent
        os.write(acknowledgements, f"\n{agent.session_id} {agent.name.slug}.".encode())


def kill_writers(home):
    chance, log = random.Random(1), home.path / "acknowledged"
    acknowledgements, in_mid_write = os.open(log, os.O_CREAT | os.O_WRONLY | os.O_APPEND), 0

    def start(number):
        writer = FORK.Process(target=write_until_killed, args=(home.env, number, acknowledgements))
        writer.start()
        return writer

    writers = [start(-number - 1) for number in range(WRITERS)]
    for number in range(KILLS + WRITERS):
        time.sleep(chance.uniform(0, 0.06))
        victim = writers.pop(chance.randrange(len(writers)))
        in_mid_write += (home.root / "registry.db-journal").exists()
        victim.kill()
        victim.join()
        assert victim.exitcode == -9, "a writer failed by itself"
        if number < KILLS:
            writers.append(start(number))
    # A kill can cut a line of this log short, so only those with their full stop count.
    written = dict(line[:-1].split() for line in log.read_text().splitlines() if line.endswith("."))
    with closing(Registry(home.env)) as registry:
        for session_id, slug in written.items():
            agent = registry.store.agents.get(session_id)
            assert agent.name.slug == slug and len(agent.extensions["load"].data) == 9000
    with closing(sqlite3.connect(home.root / "registry.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    print(
        f"{KILLS + WRITERS} writers killed, {in_mid_write} with a journal open: the database is "
        f"intact and all {len(written):,} acknowledged writes are there"
    )


def mixed_work(env, number):
    """Any error ends the run. Returns the last value it gave each shared record, and timings."""
    registry, chance = Registry(env), random.Random(number)
    as_harness = Sender(env=env, ancestors=(next(lineage(default_probe(), os.getpid())),))
    me = partial(Request, registry, as_harness, f"own-{number}")
    me().register()
    given, writes, reads, end = {}, [], 0, time.monotonic() + SECONDS
    while (start := time.monotonic()) < end:
        match chance.choice(["discover", "discover", "annotate", "annotate", "hook", "configure"]):
            case "discover":
                list(me().discover(Query()))
                reads += 1
                continue
            case "annotate":
                shared = Annotation(extensions={f"o{number}": len(writes)})
                me().acting_as("shared").annotate(shared)
                given["annotate"] = len(writes)
            case "hook":
                name, state = chance.choice([("UserPromptSubmit", "working"), ("Stop", "idle")])
                event = {"hook_event_name": name, "session_id": f"own-{number}"}
                me().hook("claude", Channel(event))
                assert me().current().state.value == state, "an event was lost"
            case "configure":
                edit = Edit(extra_config={f"o{number}": len(writes)})
                me().profiles("user").configure(edit)
                given["configure"] = len(writes)
        writes.append(time.monotonic() - start)
    return given, writes, reads


def contend(home):
    home.run("register", "shared")
    with FORK.Pool(PROCESSES) as pool:
        results = pool.starmap(mixed_work, [(home.env, n) for n in range(PROCESSES)], chunksize=1)
    with closing(Registry(home.env)) as registry:
        extensions = registry.store.agents.get("shared").extensions
        (layer,) = registry.store.revisions.heads(Audience())
    for number, (given, _, _) in enumerate(results):
        assert extensions[f"o{number}"].data == given["annotate"], "an annotation was lost"
        assert layer.extra_config[f"o{number}"] == given["configure"], "a change was lost"
    writes = sorted(seconds for _, each, _ in results for seconds in each)
    print(
        f"{PROCESSES} processes for {SECONDS} s: {len(writes):,} writes and "
        f"{sum(reads for _, _, reads in results):,} listings, no error and no lost update; a write "
        f"took {writes[len(writes) // 2] * 1000:.0f} ms at the median, {writes[-1]:.2f} s at worst"
    )


if __name__ == "__main__":
    for run in (kill_writers, contend):
        with tempfile.TemporaryDirectory() as scratch:
            run(Home(scratch))
