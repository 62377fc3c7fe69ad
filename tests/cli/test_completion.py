"""Tab completion, typed into real shells."""

import os

import pytest

from identity.model.agent import Summary
from tests.support import seeding
from tests.support.terminal import run_on_terminal

pytestmark = pytest.mark.shells

START = {
    "bash": (["--norc"], 'eval "$(agent-id completion bash)"'),
    "zsh": (["-f"], 'autoload compinit; compinit -uD; eval "$(agent-id completion zsh)"'),
    "fish": (["--no-config"], "agent-id completion fish | source"),
}
COMPLETED = {
    "disc": "discover",
    "discover --sta": "discover --state",
    "discover --state bl": "discover --state blocked",
    "config und": "config undo",
    "setup cod": "setup codex",
    "who pa": "who pay.py",
    "wait ro": "wait rowan",
    "go Ro": "go Rowan",
    "lookup rev": "lookup reviewer",
    "wait ni": "wait nightly",
    "log levi-m": "log levi-moss-test",
    "resume w": "resume wren-fir-test",
}


@pytest.mark.parametrize("shell", START)
def test_tab_completes_commands_flags_values_and_names(home, shell):
    (home.project / "pay.py").touch()
    hostile = Summary(text="$(touch owned) `touch owned`: \x1b[2J", at=1)
    people = [
        {"first": "Rowan", "alias": "reviewer", "summary": hostile},
        {"first": "Levi", "family": "Denim", "session_id": "nightly"},
        {"first": "Levi", "family": "Moss"},
        {"first": "Wren", "family": "Fir", "ended": seeding.STOPPED},
    ]
    seeding.seed(home, [seeding.agent(number, **each) for number, each in enumerate(people)])
    options, enable = START[shell]
    with run_on_terminal(home, ["setsid", "--ctty", shell, *options], {"TERM": "vt100"}) as screen:
        screen.type(f"{enable}\r")
        for typed in COMPLETED:
            # Ctrl-A goes to the start of the line, where `echo` turns it into a report.
            screen.type(f"agent-id {typed}\t\x01echo >>../typed \r")
        screen.type("exit\r")
        screen.read_until()
    lines = (home.path / "typed").read_text().splitlines()
    assert lines == [f"agent-id {each}" for each in COMPLETED.values()]
    assert os.listdir(home.project) == ["pay.py"]
