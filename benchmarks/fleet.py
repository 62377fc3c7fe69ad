"""`discover` over MCP on PostgreSQL, while 1,000 live agents renew leases among 100,000 stored.

Run `python -m benchmarks.fleet`. It starts its own server, and fails if a median is over budget.
"""

import itertools
import multiprocessing
import resource
import statistics
import sys
import tempfile
import time

import anyio

from benchmarks import rig
from identity.agents.names import words
from identity.model.agent import (
    Agent,
    Dialog,
    Launch,
    Life,
    Location,
    Name,
    Process,
    Signal,
    Summary,
    Turn,
)
from identity.model.clock import MINUTE, SECOND
from identity.store.registry import Registry
from identity.turns.state import LEASE_RENEWAL
from tests.support.home import Home
from tests.support.postgres import running_postgres

STORED, LIVE, MACHINES, PROJECTS = 100_000, 1_000, 50, 20
BUDGET_MS = 25
PERIOD = LEASE_RENEWAL / SECOND
PERIODS_MEASURED = 2
QUERIES = {
    "this project": {},
    "all projects": {"scope": "all"},
    "text that one agent has": {"scope": "all", "query": f"task {LIVE - 1}."},
    "blocked (1 in 10)": {"scope": "all", "state": "blocked"},
    "with the stopped": {"scope": "all", "include_stopped": True},
}
# Reported without a budget: no index can answer it, so it reads every live agent.
WORST_CASE = {"unknown (none is)": {"scope": "all", "state": "unknown"}}


def holder(number):
    machine = f"machine{number % MACHINES}"
    return Process(site=machine, machine=machine, boot="1", namespace="1", pid=number, started=1)


def agents(now):
    """The first `LIVE` are running on other machines; the rest ended, one a minute."""
    names = itertools.product(words("first"), words("family"))
    for number, (first, family) in zip(range(STORED + LIVE), names, strict=False):
        live, process = number < LIVE, holder(number)
        at = now - number * (SECOND if live else MINUTE)
        checkout = f"/src/project{number % PROJECTS}"
        is_blocked = live and number % 10 == 0
        yield Agent(
            session_id=f"session-{number}",
            name=Name(first=first, family=family, realm="Darkwood"),
            created_at=at,
            updated_at=at,
            summary=Summary(text=f"Tracing the retry logic for task {number}.", at=at),
            cwd=checkout,
            launch=Launch(harness="claude"),
            location=Location(
                site=process.site,
                machine=process.machine,
                directory=checkout,
                checkout=checkout,
                project=f"example.com/team/project{number % PROJECTS}",
                branch="main",
            ),
            life=Life(
                seen_at=now if live else at,
                processes=(process,) if live else (),
                turn=Turn(phase="running", since=at),
                dialogs=(Dialog(reason="permission", at=at),) if is_blocked else (),
                ended=None if live else Signal(value="stopped", at=at, source="hook"),
            ),
        )


def renew_leases(env, ready, renewals):
    """As that many servers would: each on its own connection, spread evenly over the period."""
    stores = [Registry(env).store for _ in range(LIVE)]
    for number, store in enumerate(stores):
        store.agents.renew(holder(number))
    ready.set()
    start = time.monotonic()
    for turn in itertools.count():
        time.sleep(max(start + turn * PERIOD / LIVE - time.monotonic(), 0))
        stores[turn % LIVE].agents.renew(holder(turn % LIVE))
        renewals.value += 1


async def measure(home):
    """Milliseconds for each call, as the SDK's client sees them."""
    timings = {name: [] for name in QUERIES | WORST_CASE}
    async with home.client() as client:
        everyone = await client.call_tool("discover", {"scope": "all", "limit": 2 * LIVE})
        states = [agent["state"] for agent in everyone.structured_content["agents"]]
        assert len(states) == LIVE and "unknown" not in states
        end = time.monotonic() + PERIODS_MEASURED * PERIOD
        while time.monotonic() < end:
            for name, arguments in (QUERIES | WORST_CASE).items():
                start = time.perf_counter()
                result = await client.call_tool("discover", arguments)
                timings[name].append((time.perf_counter() - start) * 1000)
                assert bool(result.structured_content["agents"]) == (name in QUERIES)
    return timings


def main():
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(4 * LIVE, most_files), most_files))
    with running_postgres() as postgres, tempfile.TemporaryDirectory() as scratch:
        postgres.sql(f"ALTER SYSTEM SET max_connections = {LIVE + 100}")
        postgres.stop()
        postgres.start()
        home, database = Home(scratch), postgres.create_database()
        home.settings(f'database_url = "{postgres.url(database)}"')
        home.repository(home.project, "https://example.com/team/project0.git")
        registry = Registry(home.env)
        print(registry.store.database.check(), flush=True)
        rig.save_all(registry.store, agents(registry.store.now()))
        registry.close()
        postgres.sql("VACUUM ANALYZE", database)  # as autovacuum would have, over those weeks

        spawn = multiprocessing.get_context("spawn")
        ready, renewals = spawn.Event(), spawn.Value("i", 0)
        fleet = spawn.Process(target=renew_leases, args=(home.env, ready, renewals), daemon=True)
        fleet.start()
        try:
            assert ready.wait(10 * PERIOD), "the fleet did not connect"
            timings = anyio.run(measure, home)
            assert fleet.is_alive(), "the fleet stopped renewing"
            ((rows,),) = postgres.sql("SELECT count(*) FROM agent_id.agents", database)
            connections = len(postgres.connections(database))
            print(f"{rows:,} agents, {connections:,} connections, {renewals.value:,} renewals")
        finally:
            fleet.kill()

    for name, each in timings.items():
        median, p95 = statistics.median(each), statistics.quantiles(each, n=20)[-1]
        print(f"{name:<24} median {median:5.1f} ms   p95 {p95:5.1f} ms   {len(each):,} calls")
    if max(statistics.median(timings[name]) for name in QUERIES) > BUDGET_MS:
        sys.exit(f"over the budget of {BUDGET_MS} ms")


if __name__ == "__main__":
    main()
