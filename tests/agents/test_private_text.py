"""What is taken from a harness passes one filter, and our files are the user's alone."""

import os
from types import SimpleNamespace

import pytest

from identity.model.agent import Summary
from identity.model.frozen import replace
from tests.support import claude as cc

KEY = "sk-ant-" + "api03-Zq8Lm2Xv9Rt4Kp7Wn3Bd"


def everything_shown(home):
    home.run("export", backup := home.path / "backup")
    commands = (["discover", "--all"], ["discover", "--json"], ["lookup", "ada", "--json"], ["log"])
    files = [each.read_text() for each in backup.rglob("*") if each.is_file()]
    return "\n".join([*(home.out(*each) for each in commands), *files])


def publish(home, ada, name):
    cc.publish(home, SimpleNamespace(process=ada.process), "ada", name=name, nameSource="user")


def test_a_key_in_a_title_is_in_no_field_and_no_file(home, talk):
    ada = talk("ada")
    publish(home, ada, f"Rotate {KEY}")
    ada.prompt(prompt=f"Rotate {KEY}", session_title=f"Rotate {KEY}")
    assert (ada.snapshot.summary, ada.snapshot.address) == (None, None)
    assert KEY not in everything_shown(home)
    assert not [e for e in home.root.rglob("*") if e.is_file() and KEY.encode() in e.read_bytes()]
    publish(home, ada, "Rotate the keys")
    assert ada.snapshot.summary.text == ada.snapshot.address == "Rotate the keys"


def test_a_key_that_was_stored_earlier_is_not_shown(home, machine, talk):
    store, stored = machine.registry.store, Summary(text=f"Rotate {KEY}", at=1, automatic=True)
    agent = talk("ada").snapshot.agent
    with store.writing():
        store.agents.save(replace(agent, title=stored, summary=stored), agent)
    assert KEY not in everything_shown(home)
    assert "ada" not in home.out("discover", "--all", "--query", KEY[:12])


def test_off_hides_what_was_taken_before(home, machine, talk):
    home.settings('auto_summary = "prompt"')
    ada = talk("ada")
    publish(home, ada, "Merger with Acme")
    ada.prompt(prompt="Plan the Acme layoffs", session_title="Merger with Acme")
    assert "Acme" in everything_shown(home)
    home.settings('auto_summary = "off"')
    assert "Acme" not in everything_shown(home) and ada.snapshot.address is None
    ada.finish()
    stored = machine.registry.store.agents.get("ada")
    assert (stored.summary, stored.title) == (None, None)


def test_a_bug_leaves_no_text_of_the_event_in_the_problem_log(home, talk, monkeypatch):
    ada = talk("ada")
    monkeypatch.setattr("identity.harnesses.claude.parse", lambda payload, _: {}[payload["prompt"]])
    ada.prompt(prompt=KEY)
    logged = (home.root / "problems.log").read_text()
    assert "KeyError" in logged and KEY not in logged


@pytest.mark.posix("it reads the modes of files")
@pytest.mark.parametrize("first", ["hook", "command", "setup"])
def test_all_that_we_make_is_private_whoever_makes_it_first(home, talk, warm_cache, first):
    usual = os.umask(0)
    try:
        if first == "command":
            home.run("register", "bob")
        elif first == "setup":
            home.run("setup", "claude", "--yes")
        talk("ada").prompt()
        home.run("export", backup := home.path / "deep/er/backup")
    finally:
        os.umask(usual)
    ours = [home.root, *home.root.rglob("*"), *backup.parents[:2], backup, *backup.rglob("*")]
    assert [each for each in ours if each.stat().st_mode & 0o077] == []
