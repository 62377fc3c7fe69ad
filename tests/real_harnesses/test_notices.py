"""Edits are recorded and news reaches a running conversation, judged by what its model got."""

import re

import pytest

from tests.lab.driver import Edit, Shell, Subagent, Tool, Write
from tests.lab.harnesses import HARNESSES
from tests.lab.terminal import terminal

pytestmark = pytest.mark.harness

HERE = "{} has also edited pay.py in this checkout"
ELSEWHERE = "{} has also edited tax.py in another checkout"
CHANGED = "instructions have changed"
INSTRUCTION = "Answer in rhyming couplets."


@pytest.fixture(autouse=True)
def project(home):
    home.repository(home.project)
    for name in ("pay.py", "tax.py"):
        (home.project / name).write_text("one\ntwo\n")
    home.git("add", ".")
    home.git("commit", "-m", "second")


def delegated(agent, step):
    return Subagent([step]) if agent.has_subagents else step


def files_of(home, session_id):
    return home.json("lookup", session_id)["files"]


@pytest.mark.parametrize("name", HARNESSES)
def test_an_agent_is_told_of_an_overlap_and_of_new_instructions_once(home, real, listed, name):
    agent, neighbour = real(name), home.out("register", "neighbour")
    (home.project / "pay.py").write_text("one\ntwo\nthree\n")
    home.run("annotate", "neighbour", "--file", "pay.py")
    overlap = HERE.format(neighbour)
    with terminal(agent, *agent.screen_flags) as screen:
        failing, own = Edit("tax.py", "absent", "never"), Write("own.py", "mine\n")
        shared = [Edit("pay.py", "one", "1"), Edit("pay.py", "two", "2")]
        turn = screen.run([failing, own, *shared, delegated(agent, Write("child.py", "its own\n"))])
        assert (home.project / "pay.py").read_text() == "1\n2\nthree\n", turn.results
        assert [text.count(overlap) for text in turn.after] == [0, 0, 1, 1, 1]
        own, *theirs = (files_of(home, each["session_id"]) for each in listed("--all")[1:])
        if name in ("gemini", "pi"):  # Gemini's subagents act as their parent.
            assert (own, theirs) == (["child.py", "pay.py", "own.py"], [])
        else:  # The parent gets a subagent's files too, once that has ended.
            assert (set(own) - {"child.py"}, theirs) == ({"pay.py", "own.py"}, [["child.py"]])

        home.run("config", "set", INSTRUCTION)
        told, again = screen.run([]), screen.run([Shell("true")])
        for text in (told.context, again.history):
            assert [text.count(news) for news in (CHANGED, INSTRUCTION, overlap)] == [1, 1, 1]

        home.run("config", "undo")
        told, again = screen.run([]), screen.run([])
        for text in (told.context, again.history):
            assert text.count(CHANGED) == 2
            # OpenCode's system prompt is rewritten. Elsewhere the old text stays, and is revoked.
            assert INSTRUCTION not in text or "disregard" in text.rpartition(CHANGED)[2]


def test_claude_and_codex_edit_one_file_in_one_checkout_and_in_two(home, real, listed):
    home.git("worktree", "add", worktree := home.path / "worktree")
    claude, codex = real("claude"), real("codex")
    with terminal(claude, *claude.flags) as one, terminal(codex, *codex.screen_flags) as other:
        first = one.run([Edit("pay.py", "one", "1"), Edit("tax.py", "one", "1")])
        second = other.run([Edit("pay.py", "two", "2"), Tool("discover", {"file": "tax.py"})])
        with terminal(real("codex", project=worktree), *codex.screen_flags) as apart:
            third = apart.run([Edit("tax.py", "two", "2")])
            later, last = one.run([]), one.run([Tool("whoami")])
            names = [record["name"] for record in listed()]
            editors = [each["name"] for each in home.json("who", "tax.py")]
    assert "has also edited" not in first.history + second.context + third.context
    assert f"uncommitted edits by {names[0]}" in second.context
    assert second.after[0].count(HERE.format(names[0])) == 1
    assert names[0] in second.results[1]
    assert third.after[0].count(ELSEWHERE.format(names[0])) == 1
    for text in (later.context, last.history):
        assert text.count(HERE.format(names[1])) == text.count(ELSEWHERE.format(names[2])) == 1
    assert f'{{"file":"pay.py","agent":"{names[1]}","same_checkout":true}}' in last.results[0]
    assert sorted(editors) == sorted([names[0], names[2]])


def read_after_its_work(screen, steps):
    """Return all that the model has read by a later turn. A slow git may delay a notice so long."""
    screen.run(steps)
    screen.wait(lambda _: not any((screen.harness.home / ".local/share/agent-id/calls").glob("*")))
    return screen.run([]).history


@pytest.mark.parametrize("name", HARNESSES)
def test_shell_edits_are_recorded_also_a_failed_commands_and_a_subagents(home, real, listed, name):
    agent, neighbour = real(name), home.out("register", "neighbour")
    (home.project / "pay.py").write_text("one\ntwo\nthree\n")
    home.run("annotate", "neighbour", "--file", "pay.py")
    steps = [
        Shell("sed -i s/one/1/ pay.py; exit 3"),
        delegated(agent, Shell("touch child.py && agent-id whoami")),
        Shell("ls"),
    ]
    with terminal(agent, *agent.screen_flags) as screen:
        history = read_after_its_work(screen, steps)
        own = listed()[1]["session_id"]
        files = {file for each in listed("--all")[1:] for file in each.get("files", ())}
        assert "pay.py" in files_of(home, own)
    assert (history.count(HERE.format(neighbour)), files) == (1, {"pay.py", "child.py"})


def test_claude_and_codex_work_through_the_shell_in_one_checkout_and_in_two(home, real, listed):
    home.git("worktree", "add", worktree := home.path / "worktree")
    claude, codex = real("claude"), real("codex")
    with terminal(claude, *claude.flags) as one, terminal(codex, *codex.screen_flags) as other:
        read_after_its_work(other, [Shell("sed -i s/one/1/ pay.py; touch notes.txt")])
        first = read_after_its_work(
            one, [Shell("git mv tax.py taxes.py && sed -i s/two/2/ pay.py")]
        )
        with terminal(real("codex", project=worktree), *codex.screen_flags) as apart:
            third = read_after_its_work(apart, [Shell("sed -i s/two/2/ tax.py")])
            names = [record["name"] for record in listed()]
            claude_name, codex_name, _ = names
            later = read_after_its_work(one, [Shell("rm notes.txt"), Tool("whoami")])
            second = read_after_its_work(other, [])
    assert first.count(HERE.format(codex_name)) == second.count(HERE.format(claude_name)) == 1
    assert (
        third.count(ELSEWHERE.format(claude_name)) == later.count(ELSEWHERE.format(names[2])) == 1
    )
    assert second.count(f"notes.txt has gone: {claude_name} threw it away") == 1
    assert re.search(r"mine\W+pay.py\W+tax.py\W+taxes.py\W+others", later)
