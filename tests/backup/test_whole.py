"""A backup is whole or says that it is not, and neither direction loses anything."""

import json
import random
from contextlib import closing, contextmanager, suppress
from itertools import count

import pytest

from identity.backup import folder, lines
from identity.callers.caller import Sender
from identity.request import Request
from identity.sources.files import write_private
from identity.store.registry import Registry
from tests.support.home import Home

FILES = ("profiles.jsonl", "details.jsonl", "edits.jsonl")


class _Killed(BaseException):
    pass


@pytest.fixture
def other(tmp_path):
    return Home(tmp_path / "other", starts_processes=False)


@pytest.fixture
def killed_after(monkeypatch):
    """Ends the export inside it once that has written so many files."""

    @contextmanager
    def kill(most):
        written = count()

        def write(*arguments):
            if next(written) >= most:
                raise _Killed
            write_private(*arguments)

        with monkeypatch.context() as patch, suppress(_Killed):
            for module in (folder, lines):
                patch.setattr(module, "write_private", write)
            yield

    return kill


def export(home, directory):
    with closing(Registry(home.env)) as registry:
        request = Request(registry, Sender(env=home.env, directory=None, ancestors=()))
        return request.export_to(str(directory), lambda *_: None)


def rules(home):
    return home.json("config", "show", "--scope", "user").get("system_prompt", "").splitlines()


def remember(home, rule):
    home.run("config", "set", "--scope", "user", "--append", rule)


def records(home):
    """Return everything that a backup would hold of the agents and their edits."""
    directory = home.path / f"look-{len(list(home.path.glob('look-*')))}"
    export(home, directory)
    found = [
        json.loads(line)["record"]
        for name in FILES[1:]
        for line in (directory / name).read_text().splitlines()
    ]
    return sorted(json.dumps(e | {"least_version": 0}, sort_keys=True) for e in found)


def work(home, session, note):
    home.run("register", session, check=False)
    home.run("annotate", session, "--summary", note, "--alias", session, "--file", f"{note}.py")


@pytest.mark.parametrize("most", range(1, 8))
@pytest.mark.parametrize("over_a_good_one", [False, True])
def test_a_killed_export_says_so_and_a_whole_one_completes_it(
    home, other, killed_after, most, over_a_good_one
):
    backup = home.path / "backup"
    for session in ("s-1", "s-2", "s-3"):
        work(home, session, "old")
    if over_a_good_one:
        export(home, backup)
    for session in ("s-1", "s-2", "s-3"):
        work(home, session, "new")
    with killed_after(most):
        export(home, backup)
    assert "is not a whole backup" in other.error("import", backup)
    assert len(other.json("discover", "--all")) == 3 or not over_a_good_one
    assert export(home, backup).problems == []
    other.run("import", backup)
    assert records(other) == records(home)


@pytest.mark.parametrize("lost", [*FILES, "by-session/s-1.json"])
def test_a_backup_that_was_copied_in_part_says_so(home, other, lost):
    work(home, "s-1", "task"), remember(home, "One.")
    export(home, backup := home.path / "backup")
    (backup / lost).unlink()
    assert "is not a whole backup" in other.error("import", backup)
    assert "is not a whole backup" in home.error("export", backup)
    other.run("import", backup)
    assert (records(other), rules(other)) == (records(home), ["One."])


def test_half_a_backup_of_format_1_says_so(home, other):
    work(home, "s-1", "task")
    export(home, backup := home.path / "backup")
    for name in ("backup.json", "details.jsonl", "edits.jsonl"):
        (backup / name).unlink()
    assert "cut short" in other.error("import", backup)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("line", ['{"format":2,"record":{"tpyo":1}}', '{"format":9,"x":1}', "{,"])
def test_export_keeps_a_line_that_it_cannot_read(home, name, line):
    (backup := home.path / "backup").mkdir()
    (backup / name).write_text(line)
    work(home, "s-1", "task"), remember(home, "One.")
    for _ in range(2):
        assert f"{name}, line 1" in home.error("export", backup)
        kept, written = (backup / name).read_text().splitlines()
        assert kept == line and json.loads(written)["record"]


def test_export_keeps_a_verdict_that_this_registry_lacks(home, other):
    home.settings('self_edit = "review"')
    home.run("register", "s-1")
    home.run("config", "set", "--scope", "user", "One.", env={"AGENT_ID_SESSION_ID": "s-1"})
    home.run("export", backup := home.path / "backup")
    other.run("import", backup), other.run("config", "reject", "1"), other.run("export", backup)
    assert "import it first" in home.error("export", backup)


def test_parted_histories_are_joined_and_what_either_removed_stays_out(home, other):
    remember(home, "Shared."), remember(home, "Outdated.")
    home.run("export", backup := home.path / "backup"), other.run("import", backup)
    remember(home, "Older."), remember(other, "Newer.")
    other.run("config", "remove", "Outdated.")
    home.run("export", backup)
    assert "joined their texts" in other.out("import", backup)
    assert rules(other) == ["Shared.", "Older.", "Newer."]
    assert other.json("import", backup)["revisions"] == 0


def test_two_full_layers_are_joined_whole_and_can_then_be_cut(home, other):
    ours, theirs = ([f"{who} {n} {'x' * 990}" for n in range(8)] for who in "ab")
    remember(home, "\n".join(ours)), remember(other, "\n".join(theirs))
    home.run("export", backup := home.path / "backup"), other.run("import", backup)
    other.run("config", "remove", "a 0")
    other.run("export", backup), home.run("import", backup)
    assert rules(home) == ours[1:] + theirs


@pytest.mark.parametrize("seed", range(6))
def test_two_registries_agree_after_any_exchanges_and_lose_nothing(home, other, killed_after, seed):
    chance, homes = random.Random(seed), {"a": home, "b": other}
    kept, sessions = set(), set()

    def backup_of(name):
        return home.path / f"backup-{name}"

    for step in range(40):
        name, peer = chance.sample("ab", 2)
        here = homes[name]
        match chance.choice(["rule", "remove", "work", "export", "killed", "import", "import"]):
            case "rule":
                remember(here, f"Rule {step}.")
                kept.add(f"Rule {step}.")
            case "remove" if own := rules(here):
                here.run("config", "remove", rule := chance.choice(own))
                kept.discard(rule)
            case "work":
                work(here, session := f"{name}-{chance.randrange(3)}", f"task-{step}")
                sessions.add(session)
            case "export":
                export(here, backup_of(name))
            case "killed":
                with killed_after(chance.randrange(1, 9)):
                    export(here, backup_of(name))
            case "import":
                here.run("import", backup_of(chance.choice([peer, peer, name])), check=False)
    for name, peer in ("ab", "ba"):
        homes[name].run("export", backup_of(name))
        homes[peer].run("import", backup_of(name))
    assert rules(home) == rules(other) and set(rules(home)) >= kept
    assert records(home) == records(other)
    assert {each["session_id"] for each in home.json("discover", "--all")} == sessions
