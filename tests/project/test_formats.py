"""What each released format stored still opens, whole. Fixtures are never regenerated."""

import json
import sqlite3
from contextlib import closing

import pytest

from identity.store.migrations import FORMAT
from tests.support import seeding
from tests.support.home import REPOSITORY

FORMATS = REPOSITORY / "tests/fixtures/formats"


def restore_registry(home, fixture):
    home.root.mkdir(parents=True)
    with closing(sqlite3.connect(home.root / "registry.db")) as database:
        database.executescript((fixture / "registry.sql").read_text("utf-8"))


def import_export(home, fixture):
    home.run("import", fixture / "export")


@pytest.mark.parametrize("load", [restore_registry, import_export])
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_stored_data_reads_as_it_did_and_can_be_worked_on(home, version, load):
    load(home, fixture := FORMATS / str(version))
    expected = json.loads((fixture / "expected.json").read_text("utf-8"))
    found = home.json("discover", "--all") + home.json("config", "history", "--all")
    for then, now in zip(expected["agents"] + expected["history"], found, strict=True):
        assert then.items() <= now.items()
    assert home.out("lookup", "LEAD") == "Rowan Oak of Darkwood"
    home.repository(home.project, "git@example.com:o/shop")
    home.run("config", "approve", "4")
    prompt = home.json("config", "show", "--role", "qa")["system_prompt"]
    assert prompt == "Be concise.\n\nRun the tests.\nAnd lint.\n\nDoubt it."


@pytest.mark.parametrize("load", [restore_registry, import_export])
def test_what_later_releases_added_to_format_one_opens_whole(home, load):
    load(home, fixture := FORMATS / "1-with-additions")
    expected = json.loads((fixture / "expected.json").read_text("utf-8"))
    found = [home.json("lookup", each["session_id"]) for each in expected["agents"]]
    found += home.json("config", "history", "--all")
    for then, now in zip(expected["agents"] + expected["history"], found, strict=True):
        assert then.items() <= now.items()
    with seeding.opened(home) as registry:
        logged = [each.reason for each in registry.store.log.after(0, "s-1")]
    assert load is import_export or logged[-1] == "replaced"  # A backup has no log.


def test_format_two_keeps_extensions_edits_and_the_log(home):
    restore_registry(home, FORMATS / "2")
    with seeding.opened(home) as registry:
        assert [each.path for each in registry.store.edits.of("s-2")] == ["src/pay.py"]
        assert [each.reason for each in registry.store.log.after(0, "s-2")] == ["finished"]
        assert registry.store.agents.get("lead").extensions["ci"].data == {"run": 17, "ok": None}
