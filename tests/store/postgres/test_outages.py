"""A database that stops, crashes or hangs."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from identity.model.errors import Unavailable
from identity.store import problem_log
from identity.store.postgres import link
from identity.store.registry import Registry
from tests.support import seeding
from tests.support.home import payload, wait_for
from tests.support.postgres import PASSWORD

pytestmark = pytest.mark.postgres


def start(session_id, source="startup"):
    return payload(f"claude/hook.SessionStart.{source}", session_id=session_id)


def register(registry, session_id):
    return seeding.request(registry, session_id).register().agent


def deliver(home, claude, event):
    """Events may repeat, and on a busy machine a hook may give up before it has connected."""

    def succeeds():
        problems = problem_log.read_problems(home.root)
        claude.hook(event)
        return problem_log.read_problems(home.root) == problems

    wait_for(succeeds)


@pytest.fixture(params=["stopped", "hung"])
def set_outage(request, postgres):
    if request.param == "stopped":
        return lambda on: postgres.stop() if on else postgres.start()
    proxy = request.getfixturevalue("proxy")
    return lambda on: setattr(proxy, "hung", on)


def test_a_switch_during_an_outage_is_never_the_earlier_conversation(laptop, harness, set_outage):
    claude = harness(home=laptop)
    claude.serve()
    deliver(laptop, claude, start("a"))
    earlier = claude.call("annotate", summary="Before")

    set_outage(True)
    assert claude.hook(start("b", "clear")) is None
    refusal = claude.refusal("annotate", summary="During")
    assert "cannot be reached" in refusal
    assert "cannot be reached" in claude.call("prime")
    assert claude.shell("agent-id statusline") == "agent-id unavailable: run agent-id doctor"

    set_outage(False)
    assert claude.call("whoami").get("identity", {}).get("session_id") in (None, "b")
    later = claude.call("annotate", summary="After")
    assert later["session_id"] == "b"
    assert later["name"] != earlier["name"]
    deliver(laptop, claude, payload("claude/hook.UserPromptSubmit", session_id="b"))
    left = claude.call("lookup", identifier="a")
    assert (left["summary"], left["state"]) == ("Before", "stopped")
    assert PASSWORD not in refusal + (laptop.root / "problems.log").read_text()
    assert not list(laptop.path.rglob("*.db"))


def test_a_start_during_an_outage_is_named_at_the_next_hook(laptop, harness, set_outage):
    set_outage(True)
    claude = harness(home=laptop)
    assert claude.hook(start("a")) is None
    set_outage(False)
    deliver(laptop, claude, payload("claude/hook.UserPromptSubmit", session_id="a"))
    assert claude.call("whoami")["label"] == laptop.json("lookup", "a")["name"]


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_no_acknowledged_write_is_lost_in_a_restart(laptop, connect, postgres, database, mode):
    postgres.sql(f"ALTER DATABASE {database} SET synchronous_commit = off")
    acknowledged, failures, done = {}, [], threading.Event()
    sessions = itertools.count()

    def write(registry):
        while not done.is_set():
            try:
                agent = register(registry, f"s{next(sessions)}")
                acknowledged[agent.session_id] = str(agent.name)
            except Unavailable as error:
                failures.append(str(error))
                done.wait(0.05)

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, connect(laptop)) for _ in range(4)]
        try:
            wait_for(lambda: len(acknowledged) > 50)
            postgres.stop(mode)
            wait_for(lambda: failures)
            so_far = len(acknowledged)
            postgres.start()
            wait_for(lambda: len(acknowledged) > so_far + 50)
        finally:
            done.set()
    assert [writer.exception() for writer in writers] == [None] * 4
    assert [failure for failure in failures if "cannot be reached" not in failure] == []
    stored = {agent["session_id"]: agent["name"] for agent in laptop.json("discover", "--limit=0")}
    assert acknowledged.items() <= stored.items()


def test_a_connection_that_a_restart_left_stale_is_replaced_unnoticed(laptop, connect, postgres):
    reader, writer = connect(laptop), connect(laptop)
    assert reader.store.agents.get("a") is writer.store.agents.get("a") is None
    postgres.stop()
    postgres.start()
    assert register(writer, "a") == reader.store.agents.get("a")


def test_a_transaction_does_not_carry_on_over_a_new_connection(laptop, connect, postgres):
    store = connect(laptop).store
    with pytest.raises(Unavailable, match="cannot be reached"), store.writing():
        store.memos.put("adopted", "first")
        assert "first" in store.memos.names("adopted")
        postgres.stop()
        postgres.start()
        store.memos.put("adopted", "second")
    assert "first" not in store.memos.names("adopted")
    assert "second" not in store.memos.names("adopted")


def test_a_commit_whose_answer_is_lost_is_reported_and_not_repeated(laptop, connect, proxy):
    registry = connect(laptop)
    registry.store.database.check()
    proxy.messages.clear()
    proxy.lose_reply_to = b"NOTIFY"
    with pytest.raises(Unavailable, match="may or may not have been made"):
        register(registry, "a")
    assert sum(b"NOTIFY" in message for message in proxy.messages) == 1
    wait_for(lambda: registry.store.agents.get("a"))


@pytest.mark.parametrize("connected", [False, True])
def test_a_hang_ends_in_an_error_and_then_mends(laptop, connect, proxy, connected):
    store = connect(laptop, lock_timeout=2).store
    if connected:
        store.database.check()
    proxy.hung = True
    with pytest.raises(Unavailable, match="did not answer in time"):
        store.agents.get("a")
    proxy.hung = False
    assert store.agents.get("a") is None


def test_after_one_hang_later_callers_are_not_kept_as_long(laptop, connect, proxy, monkeypatch):
    waits, dial = [], link.Server.connect
    monkeypatch.setattr(link.Server, "connect", lambda *a: waits.append(a[1]) or dial(*a))
    store = connect(laptop, lock_timeout=3).store
    proxy.hung = True
    for _ in range(2):
        with pytest.raises(Unavailable):
            store.now()
    assert waits[0] > 2 >= waits[1]


def test_a_client_that_hangs_with_the_lock_loses_it(laptop, builder, connect):
    store = connect(laptop).store
    with pytest.raises(Unavailable), store.writing(exclusive=True):
        store.memos.put("adopted", "stalled")
        assert "stalled" in store.memos.names("adopted")
        builder.run("register", "b")
    assert store.agents.get("b")
    assert "stalled" not in store.memos.names("adopted")


def test_a_watcher_reconnects_and_reports_what_it_may_have_missed(laptop, connect, postgres):
    registry = connect(laptop)
    watcher = registry.watcher()
    assert watcher.wait(0)
    postgres.stop()
    assert [watcher.wait(0.1), watcher.wait(0.1)] == [False, False]
    postgres.start()
    assert [watcher.wait(0), watcher.wait(0)] == [True, False]
    register(registry, "a")
    assert watcher.wait(60)


def test_an_import_from_afar_lets_go_of_the_lock_as_it_goes(laptop, builder, proxy, tmp_path):
    local = Registry(builder.env | {"AGENT_ID_DATABASE_URL": ""})
    with closing(local):
        for number in range(20):
            register(local, f"s{number}")
        seeding.request(local).export_to(str(tmp_path / "moving"), lambda *_: None)
    builder.run("discover")
    proxy.latency = 0.03
    assert laptop.json("import", tmp_path / "moving")["agents"] == 20
    assert sum(b"NOTIFY" in message for message in proxy.messages) >= 5
