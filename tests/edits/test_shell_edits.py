"""Which agent is credited with a file that changed during a shell command."""

import os
from unittest import mock

import pytest

from identity.git.run import Git
from tests.support.conversation import let_the_file_clock_tick
from tests.support.edits import commit, mine, statuses, warns

pytestmark = pytest.mark.posix("bash and its tools")


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("sed -i s/pay/paid/ pay.py", ["pay.py"]),
        ("echo x > new.py; exit 3", ["new.py"]),
        ("rm pay.py", ["pay.py"]),
        ("git mv pay.py payments.py", ["pay.py", "payments.py"]),
        ("sh -c 'mkdir src; cd src; touch gen.py \"odd name\"'", ["src/gen.py", "src/odd name"]),
        ("chmod +x pay.py", ["pay.py"]),
        ("touch pay.py; mkdir build; touch build/out", []),
        ("git checkout -b topic && echo x | tee -a p*.py", ["pay.py"]),
        ("git update-index --assume-unchanged pay.py; sed -i s/p/q/ pay.py", ["pay.py"]),
    ],
)
def test_what_a_command_changes_is_its_agents(home, talk, shop, line, files):
    (shop / ".git/info/exclude").write_text("build/\n")
    (shop / "by-the-user.txt").touch()
    (ada := talk("A")).run(line)
    assert mine(ada) == sorted(ada.snapshot.files) == files


def test_a_file_changed_and_committed_by_one_command_is_a_committed_edit(machine, talk, shop):
    (shop / "long.py").write_text("by the user")
    talk("A").run("echo x >> pay.py && git commit -qam Both")
    assert (statuses(machine, "pay.py"), statuses(machine, "long.py")) == ({"A": "committed"}, {})


@pytest.mark.parametrize(
    "line",
    [
        "git checkout side",
        "git checkout side -- pay.py",
        "git restore --source side pay.py",
        "git merge side",
        "git merge --squash side && git commit -m Squash",
        "git cherry-pick -n side",
        "git stash && make test; git stash pop",
        "git pull --rebase --autostash . side",
    ],
)
def test_what_git_puts_there_is_no_edit(home, talk, shop, line):
    home.bash("git switch -c side; echo side > pay.py; git commit -am Side; git switch main")
    (shop / "long.py").write_text("by the user")
    (ada := talk("A")).run(line)
    assert ada.snapshot.files == ()


def test_a_command_reaches_other_checkouts_and_a_subagents_is_its_own(machine, talk, worktree):
    (ada := talk("A")).start_subagent("x")
    ada.run(f"cd {worktree} && echo x >> pay.py", agent_id="x")
    ada.run("sed -i 1d ../side/long.py")
    assert statuses(machine, "pay.py") == {"A.x": "uncommitted"}
    assert statuses(machine, "long.py") == {"A": "uncommitted"}


@pytest.mark.parametrize("is_reported_first", [True, False])
def test_a_file_that_a_neighbours_tool_reported_is_the_neighbours(
    machine, talk, shop, is_reported_first
):
    ada, bob = talk("A"), talk("B")
    ada.begin_command("make")
    (shop / "pay.py").write_text("by B")
    steps = [
        lambda: bob.send("PostToolUse.Edit", tool_input={"file_path": str(shop / "pay.py")}),
        lambda: ada.end_command("make"),
    ]
    assert not any(warns(step()) for step in (steps if is_reported_first else steps[::-1]))
    assert statuses(machine, "pay.py") == {"B": "uncommitted"}


@pytest.mark.parametrize("first_to_end", ["long", "short"])
def test_of_two_commands_the_shorter_gets_the_change(machine, talk, shop, first_to_end):
    agents = {"long": talk("long"), "short": talk("short")}
    agents["long"].begin_command("make")
    (note,) = (machine.home.root / "calls").iterdir()
    began = note.stat().st_mtime - 8
    os.utime(note, (began, began))
    agents["short"].begin_command("make")
    (shop / "pay.py").write_text("changed")
    agents.pop(first_to_end).end_command("make")
    agents.popitem()[1].end_command("make")
    machine.work()
    assert statuses(machine, "pay.py") == {"short": "uncommitted"}


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("make", ()),
        ("cd src && make", ()),
        ("format src", ("src/a.py",)),
        ("generate > src/a.py", ("src/a.py",)),
        ("git add . && git commit -m Slow", ("src/a.py",)),
    ],
)
def test_a_long_command_gets_only_what_it_names_or_commits(home, talk, shop, line, files):
    (ada := talk("A")).begin_command(line)
    home.bash("mkdir src; echo x > src/a.py")
    if "commit" in line:
        commit(home)
    with mock.patch("identity.edits.crediting.LONG", 0):
        ada.end_command(line)
    assert ada.snapshot.files == files


def test_a_file_saved_while_a_command_awaited_approval_is_nobodys(talk, shop):
    (ada := talk("A")).begin_command("make")
    (shop / "pay.py").write_text("by the user")
    let_the_file_clock_tick(shop.parent)
    with mock.patch("identity.edits.calls._HOOK_DELAY", 0):
        ada.end_command("make", duration_ms=0.001)
    assert ada.snapshot.files == ()


def test_rewriting_a_changed_file_as_it_is_makes_no_edit(talk, shop):
    ada, bob = talk("A"), talk("B")
    bob.edit("pay.py")
    (shop / "long.py").write_text("by the user")
    ada.run("make")
    ada.run("sed -i s/nothing/else/ *.py")
    assert ada.snapshot.files == ()


@pytest.mark.parametrize(
    "line",
    [
        "ls -la && cat pay.py | head -3",
        "rg 'rm -rf' . 2>/dev/null; git diff HEAD 2>&1",
        "cd src; sed -n 1,5p ../pay.py; git -C .. log --oneline",
        "find . -name '*.py' | sort | uniq -c",
    ],
)
def test_a_command_that_only_reads_runs_no_git(talk, shop, line):
    ada = talk("A")
    with mock.patch.object(Git, "exchange") as git:
        ada.run(line)
    assert not git.called


def test_no_word_of_a_command_is_stored(home, talk, shop):
    (ada := talk("A")).begin_command("deploy --token hunter2 hunter2")
    ada.send("PostToolBatch")
    files = [each for each in home.root.rglob("*") if each.is_file()]
    assert [each for each in files if "calls" in each.parts]
    assert not [each for each in files if b"hunter2" in each.read_bytes()]
    ada.finish()
    assert not list((home.root / "calls").iterdir())


def test_one_notice_covers_all_the_files_of_one_command(talk, shop):
    ada, bob = talk("A"), talk("B")
    ada.run("for n in 1 2 3 4 5 6 7; do echo A > f$n; done")
    told = bob.run("sed -i s/A/B/ f*")
    assert told.count("has also edited") == 1 and "and 2 more" in told


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("sed -i s/p/q/ pay.py", ["pay.py"]),
        ("sed -i s/a/b/ src/deep/a.py", ["src/deep/a.py"]),
        ('perl -e \'unlink "pay.py"; open F, ">new"\'', ["new", "pay.py"]),
        ("mv src lib", ["lib/deep/a.py", "src/deep/a.py"]),
        ("git worktree add ../t && cd ../t && sed -i s/p/q/ pay.py", ["pay.py"]),
        ('git worktree add ../t; W=../t; cd "$W" && touch new', ["new"]),
    ],
)
def test_a_deletion_or_move_is_the_agents_only_if_its_command_made_it(
    home, talk, shop, line, files
):
    home.bash("mkdir -p src/deep; echo a > src/deep/a.py; git add .; git commit -m Src; rm long.py")
    (ada := talk("A")).run(line)
    assert sorted(ada.snapshot.files) == files


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("git merge --squash side && lint .", ()),
        ("git stash && lint . ; git stash pop", ()),
        ("git config rebase.autoStash true; git rebase side", ()),
        (
            "perl -e 'open F, \">new\"' && git add new && git commit -m New && git checkout -",
            ("new",),
        ),
        ("perl -e 'open F, \">new\"'; git restore --staged .", ("new",)),
    ],
)
def test_in_one_line_with_git_only_the_agents_own_changes_are_edits(home, talk, shop, line, files):
    home.bash("git switch -c side; echo side > pay.py; git commit -am Side; git switch main")
    (shop / "long.py").write_text("by the user")
    (ada := talk("A")).run(line)
    assert ada.snapshot.files == files


@pytest.mark.parametrize("end", ["kill", "prompt", "finish"])
def test_a_command_that_never_reports_its_end_keeps_the_files_that_it_names(
    home, machine, talk, shop, end
):
    (ada := talk("A")).begin_command("sed -i s/p/q/ pay.py && pytest")
    home.bash("sed -i s/p/q/ pay.py; touch by-the-user")
    getattr(ada, end)()
    talk("B").prompt()
    assert (statuses(machine, "pay.py"), ada.snapshot.files) == ({"A": "uncommitted"}, ("pay.py",))


def test_a_file_that_keeps_changing_holds_up_no_other(monkeypatch, talk, shop):
    ada, bob = talk("A"), talk("B")
    ada.edit("dev.log")
    exchange = Git.exchange

    def while_the_log_grows(*arguments, **options):
        with (shop / "dev.log").open("a") as log:
            log.write("more")
        return exchange(*arguments, **options)

    monkeypatch.setattr(Git, "exchange", while_the_log_grows)
    bob.run("echo B > pay.py")
    assert bob.snapshot.files == ("pay.py",)
