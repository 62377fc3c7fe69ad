"""Adoption, import and export, and files as people really save them."""

import json
import shutil

import pytest

from identity.agents.annotate import Annotation
from identity.model.revisions import Edit
from tests.support import claude as cc
from tests.support.home import REPOSITORY, Home

RUST = REPOSITORY / "tests/fixtures/rust"
RECORD = (RUST / "by-session/s-1.json").read_text()

SAVED_AS = {
    "bom": lambda text: b"\xef\xbb\xbf" + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "blank lines": lambda text: ("\n\n" + text.replace("\n", "\n\n")).encode(),
    "utf-16": lambda text: text.encode("utf-16"),
}


def files(directory):
    return {str(p.relative_to(directory)): p.read_bytes() for p in directory.glob("by-*/*")}


def test_rust_records_are_adopted_whole_and_their_files_left_alone(home):
    shutil.copytree(RUST, home.root)
    record = home.json("lookup", "rowan oak of darkwood")
    assert json.loads(RECORD).items() <= record.items()
    assert record["state"] == {"value": "idle", "updated_at": "2026-08-01T10:00:00Z"}
    home.run("annotate", "s-1", "--summary", "Changed")
    assert files(home.root) == files(RUST)


def test_a_corrupt_record_is_named_once_and_a_pruned_one_stays_gone(home):
    shutil.copytree(RUST, home.root)
    (home.root / "by-session/bad.json").write_text('{"version": 1, "sess')
    first = home.run("discover")
    assert "Rowan Oak" in first.stdout and "bad.json" in first.stderr
    home.run("prune", "--before", "2027-01-01")
    after = home.run("discover", "--all")
    assert (after.stdout, after.stderr) == ("(no identities)\n", "")


def test_export_gives_back_the_bytes_that_the_rust_cli_wrote(home):
    home.run("import", RUST)
    home.run("export", "out")
    assert files(home.project / "out") == files(RUST)


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_read_the_same_however_they_were_saved(home, form):
    save, bundle = SAVED_AS[form], home.path / "bundle"
    for directory in (home.root / "by-session", home.config, bundle):
        directory.mkdir(parents=True)
    (home.root / "by-session/s-1.json").write_bytes(save(RECORD))
    (home.config / "realm").write_bytes(save("Vale\n"))
    (home.config / "config.toml").write_bytes(save('# mine\nself_edit = "locked"\n'))
    (bundle / "manifest.json").write_bytes(
        save('{"format": "agent-compose.bundle",\n"role": "qa"}')
    )
    composed = {"AGENT_COMPOSE_SESSION_BUNDLE": str(bundle), "AGENT_COMPOSE_SESSION_LAYOUT": "x"}
    assert json.loads(RECORD).items() <= home.json("lookup", "s-1").items()
    assert home.json("register", "new")["realm"] == "Vale"
    assert home.json("whoami")["self_modification"]["self_edit"] == "locked"
    assert home.out("whoami", env=composed) == "qa"


def test_everything_travels_and_a_second_import_changes_nothing(home, harness, tmp_path):
    live, gone = harness(), harness()
    cc.start(live, "live")
    live.hook(cc.event("SubagentStart", "live"))
    cc.start(gone, "gone")
    gone.kill()
    home.run("annotate", "live", "--alias", "Lead", "--waiting-on", "gone")
    home.run("config", "set", "One.", "--reason", "first")
    home.run("config", "set", "--append", "Two.")
    home.run("export", tmp_path / "out")
    other = Home(tmp_path / "other")
    assert other.out("import", tmp_path / "out") == "imported 3 agents and 2 profile revisions"
    assert other.out("import", tmp_path / "out") == "imported 0 agents and 0 profile revisions"
    assert other.json("discover", "--all") == home.json("discover", "--all")
    assert other.json("config", "history", cwd=home.project) == home.json("config", "history")
    on_disk = json.loads((tmp_path / "out/by-session/gone.json").read_text())
    assert on_disk.keys() == json.loads(RECORD).keys()
    assert on_disk["extensions"]["omp"]["data"]["state"]["value"] == "stopped"


def test_import_renames_nobody_and_names_what_it_skipped(home):
    name = home.out("register", "s-1")
    assert f"is {name} here" in home.error("import", RUST)
    assert home.out("lookup", "s-1") == name
    assert "no by-session directory" in home.error("import", home.project)


def test_export_overwrites_nothing_of_another_registry(home):
    shutil.copytree(RUST, home.project / "theirs")
    home.run("register", "s-1")
    assert "another agent" in home.error("export", "theirs")
    assert files(home.project / "theirs") == files(RUST)


@pytest.mark.parametrize(
    "damage",
    [('"updated_at":', '"updated_at":"x","y":'), ('"realm"', '"ended":3,"realm"'), ("{", "[")],
)
def test_damaged_details_are_named_and_the_record_still_arrives(home, tmp_path, damage):
    name = home.out("register", "s")
    home.run("export", tmp_path / "out")
    details = tmp_path / "out/details.jsonl"
    details.write_text(details.read_text().replace(*damage))
    other = Home(tmp_path / "other")
    assert "details.jsonl, line 1" in other.error("import", tmp_path / "out")
    assert other.out("lookup", "s") == name


def test_a_record_that_the_rust_cli_changed_keeps_what_that_knows_nothing_of(home, harness):
    cc.start(claude := harness(), "s")
    claude.call("annotate", alias="lead")
    home.run("export", "out")
    path, at = home.project / "out/by-session/s.json", "2200-01-01T00:00:00Z"
    changes = {"updated_at": at, "summary": {"text": "From Rust", "updated_at": at}}
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    home.run("import", "out")
    assert home.json("lookup", "lead")["summary"]["text"] == "From Rust"
    claude.kill()
    assert cc.running(home) == set()


def test_a_second_export_keeps_all_of_an_agent_that_was_pruned_meanwhile(home, harness, tmp_path):
    cc.start(claude := harness(), "A")
    claude.call("annotate", alias="lead")
    claude.hook(cc.event("SessionEnd.other", "A"))
    before = home.json("lookup", "A")
    home.run("export", tmp_path / "out")
    home.run("prune", "--before", "2200-01-01")
    home.run("export", tmp_path / "out")
    (other := Home(tmp_path / "other")).run("import", tmp_path / "out")
    assert other.json("lookup", "lead") == before and before["state"]["value"] == "stopped"


def test_a_write_after_the_clock_went_back_is_neither_lost_nor_undone(
    home, machine, tmp_path, monkeypatch
):
    def write(text):
        machine.shell(session_id="s").annotate(Annotation(summary=text))
        machine.shell().profiles("user").configure(Edit(system_prompt=text))

    def texts(home):
        return home.json("lookup", "s")["summary"]["text"], home.json("config", "show")[
            "system_prompt"
        ]

    other = Home(tmp_path / "other")
    machine.shell(session_id="s").register()
    write("Earlier")
    for folder in ("old", "kept"):
        home.run("export", tmp_path / folder)
    other.run("import", tmp_path / "kept")
    with monkeypatch.context() as patch:
        patch.setattr("time.time_ns", lambda: 10**18)
        write("Later")
    home.run("import", tmp_path / "old")
    home.run("export", tmp_path / "kept")
    for folder in ("kept", "old"):
        other.run("import", tmp_path / folder)
    assert texts(home) == texts(other) == ("Later", "Later")


def test_an_import_that_replaces_instructions_says_how_to_get_them_back(home, tmp_path):
    home.run("config", "set", "--scope", "user", "Mine.")
    home.run("export", tmp_path / "out")
    (other := Home(tmp_path / "other")).run("import", tmp_path / "out")
    other.run("config", "set", "--scope", "user", "Theirs.")
    other.run("export", tmp_path / "out")
    said = home.out("import", tmp_path / "out")
    assert "user layer" in said and home.json("config", "show")["system_prompt"] == "Theirs."
    home.run(*said.rpartition(": agent-id ")[2].split())
    home.run("import", tmp_path / "out")
    assert home.json("config", "show")["system_prompt"] == "Mine."
