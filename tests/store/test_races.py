"""Writers that start together, each on a connection of its own."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from identity.agents import names
from identity.agents.annotate import Annotation
from identity.callers.caller import Sender, new_connection
from identity.model.errors import Refused
from identity.model.frozen import replace
from identity.model.revisions import Edit
from identity.profiles.edit import Conflict
from identity.request import Request
from identity.store.migrations import FORMAT
from tests.support import seeding

RACERS = 16
CLIENT = new_connection()


@pytest.fixture
def race(connect):
    """Runs `work(registry, number)` for each racer at once. Returns the results and refusals."""

    def race(work):
        start = threading.Barrier(RACERS)

        def run(number):
            registry = connect()
            start.wait()
            try:
                return work(registry, number)
            except Refused as refusal:
                return refusal

        with ThreadPoolExecutor(RACERS) as pool:
            return list(pool.map(run, range(RACERS)))

    return race


def agent(registry, number):
    """A request that names its caller, whose first write therefore registers it."""
    client = replace(CLIENT, meta={"threadId": f"s{number}"})
    return Request(registry, Sender(env=registry.env, client=client))


def test_first_users_make_one_schema_one_realm_and_one_site(race, store):
    agents = race(lambda registry, n: agent(registry, n).register().agent)
    assert len({each.name.slug for each in agents}) == RACERS
    assert len({(each.name.realm, each.location.site) for each in agents}) == 1
    assert len(store.database.query("SELECT number FROM migrations")) == FORMAT


def test_one_session_gets_one_name(race):
    assert len(set(race(lambda each, _: agent(each, 0).register().agent.name.slug))) == 1


def test_names_stay_distinct_when_there_are_few_to_choose_from(race, monkeypatch):
    monkeypatch.setattr(names, "words", lambda kind: ["Ada", "Bo"] if kind == "first" else ["Oak"])
    assert len(set(race(lambda each, n: agent(each, n).register().agent.name.slug))) == RACERS


def test_no_update_of_one_record_is_lost(race, store):
    race(lambda registry, n: agent(registry, 0).annotate(Annotation(extensions={f"o{n}": n})))
    extensions = store.agents.get("s0").extensions
    assert sorted(each.data for each in extensions.values()) == [*range(RACERS)]


def test_one_agent_wins_an_alias_and_the_rest_are_told_who(race):
    claims = [Annotation(alias="Reviewer"), Annotation(alias="reviewer")]
    results = race(lambda registry, n: agent(registry, n).annotate(claims[n % 2]))
    (winner,) = (result for result in results if not isinstance(result, Refused))
    assert sum(f"held by {winner.agent.name}" in str(result) for result in results) == RACERS - 1


def test_every_append_survives_under_its_own_number(race, connect):
    def append(registry, number):
        edit = Edit(append_prompt=str(number))
        return seeding.request(registry).profiles("user").configure(edit).revision.number

    assert sorted(race(append)) == [*range(1, RACERS + 1)]
    lines = seeding.request(connect()).profiles().report().profile.system_prompt.split("\n")
    assert sorted(map(int, lines)) == [*range(RACERS)]


def test_one_replacement_of_a_revision_wins(race):
    def rewrite(registry, number):
        edit = Edit(system_prompt=str(number))
        return seeding.request(registry).profiles("user").configure(edit, expected=0)

    assert sum(isinstance(result, Conflict) for result in race(rewrite)) == RACERS - 1


def test_leases_and_writes_to_the_same_records_neither_deadlock_nor_lose(race, store):
    def work(registry, number):
        for which in (0, 1)[:: 1 if number % 2 else -1]:
            agent(registry, which).annotate(Annotation(extensions={f"o{number}": True}))
            agent(registry, which).renew_leases()

    race(work)
    assert [len(store.agents.get(each).extensions) for each in ("s0", "s1")] == [RACERS, RACERS]
