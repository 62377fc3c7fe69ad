"""What people see: the table, coloured diffs and the demo."""

import subprocess

import pytest

from tests.support import claude as cc
from tests.support.home import CLI
from tests.support.terminal import on_terminal, uncoloured

HOSTILE = "\x1b]0;t\x07\x9b2J\u202e[bold]a[/x]\t</b>"
CONTROLS = ("\x1b]", "\x07", "\x9b", "\u202e")


def test_the_table_fits_80_columns_with_children_under_parents(home, harness):
    home.git("init", "-b", "a-branch-with-a-very-long-name")
    parent, other = harness(), harness()
    cc.start(parent, "A")
    cc.start(other, "B")
    parent.hook(cc.event("SubagentStart", "A", agent_id="x"))
    other.hook(cc.event("PermissionRequest.mcp", "B"))
    home.run("annotate", "A", "--summary", "word " * 40)
    screen = on_terminal(home, "discover")
    plain = uncoloured(screen)
    names = (home.out("lookup", each).partition(" of ")[0] for each in ("A", "A.x", "B"))
    a, child, b = (plain.index(f"{name}  ") for name in names)
    assert a < child < b and plain[child - 2 : child] == "└ "
    assert max(map(len, plain.splitlines())) <= 80 and plain.count("word") == 40
    assert "\x1b[1;31mblocked: permission" in screen
    assert "\x1b" not in on_terminal(home, "discover", env={"NO_COLOR": "1"})


def test_an_empty_list_says_whether_the_filters_emptied_it(home):
    assert "New here?" in on_terminal(home, "discover")
    home.run("register", "A")
    assert (
        on_terminal(home, "discover", "--query", "zzzz").strip() == "No agent fits these filters."
    )


def test_an_agents_text_reaches_a_terminal_as_plain_text(home):
    home.run("register", "s")
    home.run("annotate", "s", "--summary", HOSTILE, "--extension", 'x="\\u009b\\u202e"')
    home.run("config", "set", HOSTILE, "--reason", HOSTILE)
    for command in ("discover", "config show", "config diff", "config history", "prime"):
        screen = on_terminal(home, *command.split())
        assert "[bold]a[/x]" in screen and not any(each in screen for each in CONTROLS), command
    for printed in (
        home.out("discover"),
        home.out("lookup", "s", "--json"),
        home.error("lookup", HOSTILE),
    ):
        assert not any(each in printed for each in CONTROLS)
    assert home.json("lookup", "s")["extensions"]["x"]["data"] == "\x9b\u202e"


def test_a_diff_is_coloured_only_on_a_terminal(home):
    home.run("config", "set", "Old.")
    home.run("config", "set", "New.")
    assert home.out("config", "diff").splitlines()[-2:] == ["-Old.", "+New."]
    assert "\x1b[32m+New." in on_terminal(home, "config", "diff")


@pytest.mark.processes("the demo")
def test_the_demo_tells_its_story_and_leaves_the_users_data_alone(home):
    mine = {"AGENT_ID_HOME": str(home.path / "mine"), "AGENT_ID_SESSION_ID": "me"}
    story = home.out("demo", env=mine)
    before, after = story.split("exits without a word")
    assert all(f", on {branch}" in before for branch in ("main", "fix-parser", "docs"))
    assert before.count("also edited dates.py, in another checkout") == 2
    assert "Waits for" in before and "Fixing dates" in before and "has finished" in before
    assert "Cutting a release" in after and "parser" not in after
    assert [path.name for path in home.path.rglob("*")] == ["project"]


def test_the_demo_ends_quietly_when_its_reader_has_gone(home):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([CLI, "demo"], env=home.env, cwd=home.project, **pipes) as demo:
        demo.stdout.close()
        assert demo.stderr.read() == b""
