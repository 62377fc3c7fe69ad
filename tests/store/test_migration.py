"""Registries of format 1 become format 2, whatever happens meanwhile."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import psycopg
import pytest

from identity.model.revisions import Audience
from identity.store.selection import Selection
from identity.store.sqlite import SqliteDatabase
from tests.support import claude as cc
from tests.support import limits
from tests.support.home import REPOSITORY

FIXTURES = REPOSITORY / "tests/fixtures/formats"
KILLED_AT = """
import os, sys
from identity.store import migrations
from identity.store.registry import Registry

class Fatal(tuple):
    def __iter__(self):
        yield from self[: int(sys.argv[1])]
        registry._database.query("SELECT 1")  # What has been queued is sent.
        os._exit(9)

migrations._STEPS = (migrations._FORMAT_1, Fatal(migrations._FORMAT_2))
registry = Registry(os.environ)
registry.store.agents.get("s-1")
"""


@pytest.fixture
def restore(home, connect):
    """Puts a fixture's tables into the store, as its release left them."""

    def run(name, extra=""):
        script = (FIXTURES / name / "registry.sql").read_text("utf-8") + extra
        if url := home.env.get("AGENT_ID_DATABASE_URL"):
            with psycopg.connect(url, client_encoding="UTF8", autocommit=True) as database:
                database.execute(f"CREATE SCHEMA agent_id; SET search_path = agent_id; {script}")
        else:
            home.root.mkdir(parents=True)
            with closing(sqlite3.connect(home.root / "registry.db")) as database:
                database.executescript(script)
        return json.loads((FIXTURES / name / "expected.json").read_text("utf-8"))

    return run


def assert_whole(home, expected):
    found = [home.json("lookup", each["session_id"]) for each in expected["agents"]]
    found += home.json("config", "history", "--all")
    for then, now in zip(expected["agents"] + expected["history"], found, strict=True):
        assert then.items() <= now.items()


@pytest.mark.parametrize("name", ["1", "1-with-additions"])
def test_every_record_reads_the_same_before_and_after_it_is_written_again(
    home, connect, restore, name
):
    expected, store = restore(name), connect().store
    assert_whole(home, expected)
    with store.writing(exclusive=True):
        for agent in list(store.agents.newest_first(Selection(ended=None), with_extensions=True)):
            assert store.agents.save(agent, agent) == store.agents.get(agent.session_id)
        for revision in store.revisions.history(None):
            store.revisions.save(revision)
    formats = store.database.query("SELECT format FROM agents UNION SELECT format FROM revisions")
    assert formats == [(2,)]
    assert store.database.query("SELECT 1 FROM agents WHERE extensions LIKE '%\"state\"%'") == []
    assert_whole(home, expected)


def test_the_log_edits_overlaps_and_a_role_for_every_project_are_kept(connect, restore):
    restore("1-with-additions", "INSERT INTO marks VALUES ('site:adopted');")
    store = connect().store
    assert [each.reason for each in store.log.after(0, "s-1")][-1] == "replaced"
    assert [each.path for each in store.edits.of("s-2")] == ["src/pay.py"]
    assert store.news_for("s-2", [], 0).is_owed_overlaps
    assert [each.system_prompt for each in store.revisions.heads(Audience(role="qa"))] == [
        "Doubt it."
    ]
    assert store.revisions.heads(Audience()) == []
    assert store.memos.names("adopted") == ["site"]


@pytest.mark.parametrize("statements", [3, 10, 99])
def test_a_migration_that_is_killed_loses_nothing(home, restore, statements):
    expected = restore("1-with-additions")
    argv = [sys.executable, "-c", KILLED_AT, str(statements)]
    assert subprocess.run(argv, env=home.env, cwd=home.project).returncode == 9
    assert_whole(home, expected)


def test_twenty_hooks_may_start_it_at_once(home, harness, connect, restore):
    expected, claude = restore("1"), harness()
    subagents = [cc.event("SubagentStart", "A", agent_id=f"n{n}") for n in range(20)]
    claude.hooks_at_once(subagents)
    claude.hook(cc.event(cc.PROMPT, "A"))  # It stores any event that met the lock for too long.
    assert_whole(home, expected)
    assert cc.running(home, "--limit", "0") >= {f"A.n{n}" for n in range(20)}
    assert connect().store.database.query("SELECT number FROM migrations ORDER BY 1") == [
        (1,),
        (2,),
    ]


def test_its_work_does_not_grow_with_the_registry(tmp_path):
    def instructions_run(more_agents):
        (root := tmp_path / str(more_agents)).mkdir()
        with closing(sqlite3.connect(root / "registry.db")) as file:
            file.executescript((FIXTURES / "1-with-additions/registry.sql").read_text("utf-8"))
            rows = [(f"x{n}",) for n in range(more_agents)]
            columns = "session_id, slug, ended, updated_at, seen_at, realm, search, record"
            file.executemany(
                f"INSERT INTO agents ({columns}) VALUES (?1, ?1, 0, 0, 0, '', '', '')", rows
            )
            file.executemany("INSERT INTO edits VALUES (?, '', '', '', 0, '', 0, '')", rows)
            file.executemany("INSERT INTO changes VALUES (?, 0, 0, '', '', '')", rows)
            file.commit()
        steps, database = [], SqliteDatabase(str(root), 60)

        def counting(path, connect=database._connect):
            connection = connect(path)
            connection.set_progress_handler(lambda: steps.append(1), 1)
            return connection

        database._connect = counting
        with closing(database):
            database.open()
        return len(steps)

    assert 0 < instructions_run(5000) < instructions_run(0) + 1000


def test_a_read_only_sandbox_reads_it_unmigrated_and_cannot_write(home, harness):
    home.root.mkdir(parents=True)
    with closing(sqlite3.connect(file := home.root / "registry.db")) as database:
        database.executescript((FIXTURES / "1/registry.sql").read_text("utf-8"))
    file.chmod(0o400)
    sandbox, before = harness(prefix=limits.obeying_permissions()), file.read_bytes()
    assert sandbox.shell("agent-id lookup lead") == "Rowan Oak of Darkwood"
    status, _, errors = sandbox.run("agent-id", "register", "new")
    assert status == 1 and "make it and its directory writable" in errors
    assert file.read_bytes() == before
