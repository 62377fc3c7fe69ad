"""What the `Store` promises."""

import random
import time

import pytest

from identity.model import rules
from identity.model.agent import Extension, Process, Signal, Summary
from identity.model.clock import LATEST, MINUTE
from identity.model.errors import Unavailable
from identity.model.frozen import replace
from identity.model.revisions import Audience, Edit, Layer, Revision
from identity.store.migrations import FORMAT
from identity.store.selection import Selection
from tests.support import seeding

HOLDER = Process(machine="m", boot="b", namespace="n", pid=7, started=1)
IDLE = Signal(value="idle", at=5, source="hook")
STOPPED = Signal(value="stopped", at=5, source="hook")


def add(store, name, **fields):
    basics = {"family": "Oak", "realm": "Darkwood", "created_at": 1, "updated_at": 1}
    fields = basics | {"session_id": name, "first": name.title(), "site": store.site} | fields
    with store.writing():
        return store.agents.save(seeding.agent(0, **fields), None)


def revise(store, number, scope, *projects, role=None, **fields):
    layer = Layer(scope=scope, audience=Audience(projects=projects, role=role))
    fields = {"status": "applied", "site": store.site, "author": "user", "at": 1} | fields
    revision = Revision(number=number, uid=f"u{number}", layer=layer, **fields)
    with store.writing():
        store.revisions.save(revision)
    return revision


def selected(store, limit=None, **filters):
    agents = store.agents.newest_first(Selection(**filters), expected=1)
    return [agent.session_id for agent in agents][:limit]


def whole(store, **filters):
    return list(store.agents.newest_first(Selection(**filters), with_extensions=True))


def held_by(store, process):
    return list(store.agents.involved([], None, process).values())


def numbers(revisions):
    return [revision.number for revision in revisions]


def incompressible(length):
    return "".join(map(chr, random.Random(0).choices(range(0x20000, 0x2A000), k=length)))


def test_a_new_store_is_empty_and_sound(store):
    assert (store.agents.get("ada"), selected(store), store.revisions.next_number()) == (
        None,
        [],
        1,
    )
    assert store.database.check().startswith(("SQLite 3.", "PostgreSQL "))


def test_another_connection_reads_a_record_exactly(store, connect):
    agent = add(
        store,
        "ada",
        updated_at=LATEST,
        seen_at=LATEST - 1,
        summary=Summary(text="它's 100% \\ done? $1 🎉", at=3, automatic=True),
        extensions={"x": Extension(data={"nul": "\0", "deep": [1.5, None, 2**70]}, at=4)},
        processes=(HOLDER,),
        ended=STOPPED,
    )
    assert connect().store.agents.get("ada") == agent


def test_a_change_moves_the_record_in_every_index(store):
    before = add(store, "ada", alias="Straße", agent_key="claude:1", processes=(HOLDER,))
    assert (
        store.agents.find("alias", "STRASSE")
        == store.agents.find("agent_key", "claude:1")
        == before
    )
    assert [store.agents.find("slug", "ada-oak-darkwood")] == held_by(store, HOLDER) == [before]
    successor = replace(HOLDER, started=2)
    after = seeding.changed(before, alias=None, processes=(successor,), ended=STOPPED)
    with store.writing():
        after = store.agents.save(after, before)
    assert store.agents.find("alias", "Straße") is None
    assert held_by(store, HOLDER) == selected(store) == []
    assert held_by(store, successor) == whole(store, ended=True) == [after]


def test_deleting_frees_the_name_and_the_hold(store):
    add(store, "ada", processes=(HOLDER,))
    with store.writing():
        store.agents.delete(["ada"])
    add(store, "ada")
    assert held_by(store, HOLDER) == []


@pytest.mark.parametrize("clash", [{"first": "Ada"}, {"alias": "LEAD"}, {"session_id": "ada"}])
def test_names_aliases_and_sessions_are_unique(store, clash):
    first = add(store, "ada", alias="lead")
    with pytest.raises(Exception, match=r"(?i)unique"):
        add(store, "bo", **clash)
    assert whole(store) == [first]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, ["cy", "bo", "ada"]),
        ({"limit": 2}, ["cy", "bo"]),
        ({"limit": 1, "realm": "Darkwood", "updated_before": 2}, ["ada"]),
        ({"ended": True}, ["di"]),
        ({"ended": None}, ["di", "cy", "bo", "ada"]),
        ({"session_ids": ("ada", "di")}, ["ada"]),
        ({"session_ids": ()}, []),
        ({"projects": ("host/o/r", "/p")}, ["bo", "ada"]),
        ({"directory": "/p/src"}, ["ada"]),
        ({"checkout": "/p"}, ["ada"]),
        ({"realm": "Fen"}, ["bo"]),
        ({"waiting_on": "ada"}, ["bo"]),
        ({"updated_since": 2, "updated_before": 3}, ["bo"]),
        ({"updated_before": LATEST}, ["cy", "bo", "ada"]),
        ({"pid_space": "elsewhere", "seen_since": 10}, ["bo", "ada"]),
        ({"pid_space": "elsewhere", "seen_since": 9}, ["cy", "bo", "ada"]),
        ({"pid_space": HOLDER.pid_space, "seen_since": 10}, ["cy", "bo", "ada"]),
        ({"pid_space": "elsewhere", "signal": "blocked"}, ["bo", "ada"]),
        ({"pid_space": "elsewhere", "signal": "idle"}, ["cy", "bo", "ada"]),
        ({"pid_space": HOLDER.pid_space, "signal": "blocked"}, ["cy", "bo", "ada"]),
        *(({"text": text}, ["cy"]) for text in ("ÉTÉ", "%", "_", "!", "\\", "?", "'", "雪")),
    ],
)
def test_filters_apply_before_the_limit_newest_first(store, filters, expected):
    add(store, "ada", project="/p", directory="/p/src", checkout="/p")
    add(store, "bo", updated_at=2, project="host/o/r", realm="Fen", waiting_on="ada")
    summary = Summary(text="l'été: 5% a_b! c\\d? 雪", at=1)
    add(
        store,
        "cy",
        updated_at=3,
        summary=summary,
        processes=(HOLDER,),
        seen_at=10,
        own_signal=IDLE,
    )
    add(store, "di", updated_at=4, ended=STOPPED)
    assert selected(store, **filters) == expected


def test_a_path_belongs_to_its_site_and_an_origin_to_all(store):
    add(store, "ada", site="other", project="/p", directory="/p", checkout="/p")
    add(store, "bo", site="other", project="host/o/r")
    revise(store, 1, "project", "/p", site="other")
    revise(store, 2, "role", "host/o/r", role="lead", site="other")
    assert selected(store, directory="/p") == selected(store, checkout="/p") == []
    assert selected(store, projects=("host/o/r", "/p")) == ["bo"]
    assert numbers(store.revisions.heads(Audience(projects=("host/o/r", "/p"), role="lead"))) == [2]


@pytest.mark.parametrize("length", [400, 470, 499, rules.PATH_LIMIT - 2])
def test_long_paths_are_kept_whole_and_told_apart(store, length):
    path, near = (f"/{incompressible(length)}{last}" for last in "ab")
    role = incompressible(rules.ROLE_LIMIT)
    agent = add(store, "ada", project=path, directory=path, checkout=path, session_file=path)
    revision = revise(store, 1, "role", path, role=role)
    (found,) = whole(store, projects=(path,), directory=path, checkout=path)
    assert (found.location, found.launch) == (agent.location, agent.launch)
    assert store.agents.with_session_file(path) == ["ada"]
    assert store.revisions.heads(Audience(projects=(path,), role=role)) == [revision]
    assert selected(store, projects=(near,)) == store.agents.with_session_file(near) == []


def test_a_nul_does_not_end_a_value(store):
    agent = add(store, "ada", agent_key="a\0b")
    assert store.agents.find("agent_key", "a\0b") == agent
    assert store.agents.find("agent_key", "a") is None
    assert store.agents.get("ada\0") is None


def test_a_failed_transaction_leaves_nothing(store):
    agent = add(store, "ada")
    with pytest.raises(KeyboardInterrupt), store.writing():
        store.agents.delete(["ada"])
        store.memos.put("adopted", "adopted")
        raise KeyboardInterrupt
    assert (store.agents.get("ada"), "adopted" in store.memos.names("adopted")) == (agent, False)


def test_a_write_is_hidden_until_it_commits(store, connect):
    reader = connect().store
    with store.writing():
        store.memos.put("adopted", "adopted")
        assert (
            "adopted" in store.memos.names("adopted"),
            "adopted" in reader.memos.names("adopted"),
        ) == (
            True,
            False,
        )
    assert "adopted" in reader.memos.names("adopted")


@pytest.mark.parametrize(("lock_timeout", "wait"), [(600, False), (0.5, True)])
def test_a_second_writer_is_told_of_the_lock(store, connect, lock_timeout, wait):
    rival = connect(lock_timeout).store
    with store.writing():
        store.agents.get_to_change("ada")
        with pytest.raises(Unavailable, match="holds its lock"), rival.writing(wait=wait):
            rival.agents.get_to_change("ada")
    add(rival, "ada")


def test_a_nested_transaction_cannot_commit_the_outer_one(store):
    with pytest.raises(KeyError), store.writing():
        store.memos.put("adopted", "adopted")
        with pytest.raises(Unavailable, match="opened inside another"), store.writing():
            pass
        assert "adopted" in store.memos.names("adopted")
        raise KeyError
    assert "adopted" not in store.memos.names("adopted")


def test_the_clock_is_nanoseconds_since_the_epoch_and_advances(store):
    before = store.now()
    with store.writing():
        during = store.now()
    assert before < during < store.now()
    assert abs(before - time.time_ns()) < 10 * MINUTE


def test_a_lease_changes_only_when_its_own_sessions_were_seen(store):
    held, other = add(store, "ada", processes=(HOLDER,)), add(store, "bo")
    start = store.now()
    store.agents.renew(HOLDER)
    renewed = store.agents.get("ada")
    assert renewed.life.seen_at > start
    assert (seeding.changed(renewed, seen_at=0), store.agents.get("bo")) == (held, other)


def test_a_save_does_not_undo_a_lease(store):
    before = add(store, "ada", processes=(HOLDER,))
    store.agents.renew(HOLDER)
    with store.writing():
        store.agents.save(replace(before, alias="lead"), before)
    assert store.agents.get("ada").life.seen_at > before.life.seen_at


def test_heads_are_the_newest_applied_revision_of_each_layer(store):
    revise(store, 1, "user")
    revise(store, 2, "project", "/p")
    revise(store, 3, "project", "host/o/r", "/p")
    revise(store, 4, "role", "host/o/r", role="lead")
    proposal = revise(store, 5, "user", status="pending", edit=Edit(append_prompt="\0é"))
    revise(store, 6, "project", "host/o/other")
    here = Audience(projects=("host/o/r", "/p"))
    assert numbers(store.revisions.heads(here)) == [1, 3]
    assert numbers(store.revisions.heads(replace(here, role="lead"))) == [1, 3, 4]
    assert numbers(store.revisions.history(here)) == [1, 2, 3, 5]
    assert store.revisions.history(None, "pending") == [store.revisions.get(5)] == [proposal]
    revise(store, 5, "user", status="rejected")
    assert (store.revisions.history(None, "pending"), store.revisions.next_number()) == ([], 7)


def test_a_watcher_hears_writes_and_not_reads(store, connect):
    add(store, "ada")
    watcher = connect().watcher()
    watcher.wait(0)
    store.agents.get("ada")
    with store.writing():
        store.agents.get("ada")
    assert not watcher.wait(0.2)
    add(store, "bo")
    assert watcher.wait(60)
    assert not watcher.wait(0)


def test_a_newer_schema_is_refused_untouched(connect):
    newer = connect()
    agent, reader = add(newer.store, "ada"), connect().store
    assert whole(reader) == [agent]
    newer.store.database.query("INSERT INTO migrations (number) VALUES (?)", [FORMAT + 1])
    with pytest.raises(Unavailable, match="upgrade agent-id"):
        connect().store.agents.get("ada")
    with pytest.raises(Unavailable, match="upgrade agent-id"):
        add(newer.store, "bo")
    assert whole(reader) == [agent]


def test_a_list_has_each_agent_once_through_ties_writes_ends_and_returns(store):
    ada, bo = add(store, "ada", updated_at=5), add(store, "bo", updated_at=5, ended=STOPPED)
    cy, di = add(store, "cy", updated_at=5, ended=STOPPED), add(store, "di", updated_at=5)
    agents = store.agents.newest_first(Selection(ended=None), expected=2)
    assert [next(agents).session_id for _ in range(2)] == ["di", "cy"]
    with store.writing():
        store.agents.save(seeding.changed(ada, ended=STOPPED), ada)
        for each in (bo, cy, di):
            store.agents.save(seeding.changed(each, updated_at=6, ended=None), each)
    assert [agent.session_id for agent in agents] == ["bo", "ada"]


def test_a_list_leaves_extensions_unread_and_cannot_erase_them(store):
    add(store, "ada", extensions={"x": Extension(data="x" * 9000, at=1)})
    store.database.query("UPDATE agents SET extensions = 'never read'")
    (listed,) = store.agents.newest_first(Selection())
    assert (listed.session_id, listed.extensions) == ("ada", {})
    with pytest.raises(AssertionError), store.writing():
        store.agents.save(listed, listed)
