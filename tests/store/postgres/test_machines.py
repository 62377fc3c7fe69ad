"""Two homes as two machines, on one database."""

import socket
import subprocess

import anyio
import pytest

from identity.agents import names
from identity.model.clock import SECOND
from identity.sources import processes
from tests.support import claude as cc
from tests.support import seeding
from tests.support.home import CLI, wait_for

pytestmark = pytest.mark.postgres


def listed(home, *flags, **options):
    return {agent["session_id"]: agent for agent in home.json("discover", *flags, **options)}


def register(registry, session_id):
    return seeding.request(registry, session_id).register().agent


def prompt(home, **options):
    return home.json("whoami", **options)["current_config"]["system_prompt"]


def test_both_machines_see_one_list_and_keep_no_database_of_their_own(laptop, builder):
    laptop.run("register", "a")
    builder.run("register", "b")
    assert listed(laptop) == listed(builder)
    assert [agent["machine"] for agent in listed(laptop).values()] == [socket.gethostname()] * 2
    assert not [*laptop.path.rglob("*.db"), *builder.path.rglob("*.db")]


def test_machines_that_pick_one_realm_give_distinct_names(laptop, builder, connect, monkeypatch):
    monkeypatch.setattr(names, "words", lambda kind: ["Ada"] if kind == "first" else ["Oak"])
    here = register(connect(laptop), "a")
    there = register(connect(builder), "b")
    assert (str(here.name), str(there.name)) == ("Ada Oak of Oak", "Ada-ada Oak of Oak")


def test_two_clones_of_one_origin_share_neighbours_and_profile(laptop, builder):
    laptop.repository(laptop.project, "https://example.com/o/r.git")
    builder.repository(builder.project, "git@example.com:o/r")
    laptop.run("register", "a")
    laptop.run("config", "set", "Be concise", "--scope", "project")
    assert listed(builder, "--scope", "repo")["a"]["branch"] == "main"
    assert prompt(builder) == "Be concise"


def test_an_equal_path_on_another_machine_is_another_place(laptop, builder):
    laptop.run("register", "a")
    laptop.run("config", "set", "Only here", "--scope", "project")
    for scope in ("repo", "directory"):
        assert list(listed(laptop, "--scope", scope)) == ["a"]
        assert not listed(builder, "--scope", scope, cwd=laptop.project)
    assert (prompt(laptop), prompt(builder, cwd=laptop.project)) == ("Only here", "")


def test_a_home_that_two_machines_share_is_two_sites(laptop, connect, monkeypatch):
    site = connect(laptop).store.site
    assert connect(laptop).store.site == site
    monkeypatch.setattr(processes, "hostname", lambda: "another")
    assert connect(laptop).store.site != site


def test_only_its_lease_speaks_for_an_agent_elsewhere(
    laptop, builder, harness, connect, postgres, database
):
    def age_lease(seconds):
        postgres.sql(f"UPDATE agent_id.agents SET seen_at = seen_at - {seconds * SECOND}", database)

    claude = harness(home=laptop)
    claude.call("register", session_id="a")
    claude.call("annotate", session_id="a", state="working")
    age_lease(121)
    assert listed(laptop)["a"]["state"]["value"] == "working"
    assert listed(builder)["a"]["state"]["value"] == "unknown"
    age_lease(3600)
    assert not listed(builder)

    store = connect(laptop).store
    store.agents.renew(*store.agents.get("a").life.processes)
    claude.kill()  # The builder could see that this pid is gone, but it is not the builder's pid.
    assert listed(builder)["a"]["state"]["value"] == "working"
    assert list(listed(builder, "--state", "working")) == ["a"]
    assert not listed(builder, "--state", "idle")
    assert not listed(laptop)


def test_a_running_server_renews_its_lease_unasked(laptop, builder, harness, connect):
    (claude := harness(home=laptop)).serve()
    claude.call("register", session_id="a")
    store = connect(builder).store
    before = store.agents.get("a")
    wait_for(lambda: store.agents.get("a").life.seen_at > before.life.seen_at, timeout=90)
    assert store.agents.get("a").updated_at == before.updated_at


def test_a_wrong_local_clock_does_not_matter(laptop, connect, monkeypatch):
    registry = connect(laptop)
    start = registry.store.now()
    monkeypatch.setattr("time.time_ns", lambda: 0)
    assert register(registry, "a").life.seen_at > start


def test_a_lease_neither_waits_for_the_lock_nor_wakes_listeners(laptop, builder, connect, harness):
    registry, watcher = connect(laptop), connect(builder).watcher()
    harness(home=laptop).call("register", session_id="a")
    before = registry.store.agents.get("a")
    assert watcher.wait(0)
    with (rival := connect(builder).store).writing(exclusive=True):
        rival.now()
        registry.store.agents.renew(*before.life.processes)
        assert registry.store.agents.get("a").life.seen_at > before.life.seen_at
    assert not watcher.wait(0.2)


@pytest.mark.anyio
@pytest.mark.filterwarnings("ignore:.*subscribe.*")
async def test_a_subscriber_hears_of_the_other_machine_on_two_connections(
    laptop, builder, postgres, database
):
    updated = anyio.Event()

    async def on_message(message):
        if getattr(message, "method", None) == "notifications/resources/updated":
            updated.set()

    async with laptop.client("legacy", cwd=laptop.path, message_handler=on_message) as client:
        await client.call_tool("register", {})
        assert len(postgres.connections(database)) == 1
        for name in ("discover", "whoami", "annotate"):
            await client.subscribe_resource(f"agent-id://{name}")
        wait_for(lambda: "LISTEN agent_id" in postgres.connections(database))
        assert not updated.is_set()
        builder.run("register", "b")
        with anyio.fail_after(60):
            await updated.wait()
        async with anyio.create_task_group() as calls:
            for _ in range(20):
                calls.start_soon(client.call_tool, "discover", {})
        assert len(postgres.connections(database)) == 2


def test_watch_follows_the_other_machine_through_a_restart(laptop, builder, postgres, database):
    def read_until(text):
        assert any(text in line for line in watch.stdout)

    def listening():
        return "LISTEN agent_id" in postgres.connections(database)

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([CLI, "watch"], env=laptop.env, cwd=laptop.project, **pipes) as watch:
        try:
            wait_for(listening)
            read_until(builder.out("register", "a"))
            postgres.stop()
            read_until("cannot be reached")
            postgres.start()
            wait_for(listening)
            read_until(builder.out("register", "b"))
        finally:
            watch.kill()


def test_export_then_import_moves_a_local_registry_in(home, builder, url, tmp_path):
    def contents(home):
        agents = [(a["name"], a["summary"], a.get("alias")) for a in home.json("discover", "--all")]
        return agents, home.json("config", "history", "--all")

    for session in ("a", "b"):
        home.run("register", session)
    home.run("annotate", "a", "--summary", "雪 🎉", "--alias", "lead", "--state", "stopped")
    for text, scope in (("One", "project"), ("Two", "project"), ("Everywhere", "user")):
        home.run("config", "set", text, "--scope", scope)
    local = contents(home)
    home.run("export", tmp_path / "moving")

    home.settings(f'database_url = "{url}"')
    assert not listed(home, "--all")
    assert home.out("import", tmp_path / "moving") == "imported 2 agents and 3 profile revisions"
    assert home.out("import", tmp_path / "moving") == "imported 0 agents and 0 profile revisions"
    assert contents(home) == contents(builder) == local
    assert (prompt(home), prompt(builder, cwd=home.project)) == ("Everywhere\n\nTwo", "Everywhere")


def test_an_overlap_is_found_across_machines(laptop, builder, harness):
    agents = {}
    for session_id, home in (("near", laptop), ("far", builder)):
        home.repository(home.project, "git@example.com:team/shop.git")
        cc.start(agents.setdefault(session_id, harness(home=home)), session_id)
        (home.project / "note.txt").write_text(session_id)
    assert agents["near"].hook(cc.event("PostToolUse.Edit", "near")) is None
    for session_id in ("far", "near"):
        told = cc.context(agents[session_id].hook(cc.event("PostToolUse.Edit", session_id)))
        assert "has also edited note.txt on another machine" in told
    assert {each["session_id"] for each in laptop.json("who", "note.txt")} == {"near", "far"}
