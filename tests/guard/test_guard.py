"""Whom the guard protects, how often it refuses, and who hears of it."""

from unittest import mock

import pytest

from identity.git.run import Git, NotYet, Unanswered
from tests.support.bell import Bell
from tests.support.edits import in_turns, mine
from tests.support.home import wait_for

pytestmark = pytest.mark.posix("bash and its tools")


def is_refused(conversation, line, **changes):
    return "agent-id refused" in (conversation.run(line, **changes) or "")


@pytest.fixture
def pair(talk, shop):
    """Two agents in their turns. The second has changed pay.py."""
    ada, bob = in_turns(talk("A"), talk("B"))
    bob.edit("pay.py")
    return ada, bob


def test_it_refuses_once_in_a_turn_and_then_the_owner_and_the_user_are_told(home, machine, pair):
    (ada, bob), bell = pair, Bell(home)
    ada.edit("it's *.py")
    reason = ada.run("git stash -u")
    assert f"work of {bob.name} out of 1 file" in reason and "pay.py" not in reason
    assert home.bash(reason.partition("run: ")[2].partition("\n")[0]).returncode == 0
    assert (mine(ada), mine(bob)) == ([], ["pay.py"])
    assert is_refused(ada, "git reset --hard")
    ada.finish()
    ada.prompt()
    assert [is_refused(ada, "git reset  --hard") for _ in range(2)] == [True, False]
    assert f"{ada.name} threw it away" in bob.prompt()
    (rung,) = wait_for(lambda: bell.records)
    assert rung["summary"] == f"Threw away work of {bob.name} with git reset"
    logged = [(e.guard.outcome, e.guard.command) for e in machine.shell().desk.log("A") if e.guard]
    assert logged == [
        ("refused", "git stash"),
        *[("refused", "git reset")] * 2,
        ("repeated", "git reset"),
    ]


def test_a_refusal_that_did_not_arrive_does_not_count(pair):
    pair[0].begin_command("git reset --hard", is_taken=False)
    assert is_refused(pair[0], "git reset --hard")


@pytest.mark.parametrize(
    ("state", "line", "refused"),
    [
        ("finished", "git commit -am Done && git reset --hard", False),
        ("finished", "git reset --hard", True),
        ("finished", "git switch -c topic", True),
        ("interrupted", "git reset --hard", True),
        ("interrupted", "git add -A", False),
        ("closed", "git reset --hard", False),
        ("closed", "git switch -c topic", False),
    ],
)
def test_what_is_protected_depends_on_the_neighbours_state(pair, state, line, refused):
    ada, bob = pair
    if state != "interrupted":
        bob.finish()
    if state != "finished":
        bob.kill()
    assert is_refused(ada, line) == refused


def test_a_file_that_both_edited_may_be_committed_but_not_thrown_away(pair):
    pair[0].edit("pay.py")
    assert "None of those changes is yours alone" in pair[0].run("git checkout pay.py")
    assert not is_refused(pair[0], "git commit -am Both")


@pytest.mark.parametrize(
    "line", ["git reset --hard", "git switch -c topic", "git stash; git stash pop"]
)
def test_an_agent_with_only_its_own_line_never_meets_the_guard(home, talk, shop, line):
    home.bash("echo old > long.py; git stash")
    (ada,) = in_turns(talk("A"))
    assert not is_refused(ada, "git stash; git stash apply; git checkout .")
    ada.edit("pay.py")
    ada.clear("A2")
    ada.prompt()
    ada.start_subagent("x")
    ada.edit("long.py", agent_id="x")
    assert not is_refused(ada, line) and not is_refused(ada, "git clean -fd", agent_id="x")


@pytest.mark.parametrize("is_running", [False, True])
def test_a_stash_is_its_makers_in_every_worktree(home, talk, shop, worktree, is_running):
    ada, bob = in_turns(talk("A"), talk("B", cwd=worktree))
    ada.run("echo A > long.py; git stash")
    bob.edit("pay.py")
    bob.begin_command(line := "git stash && make test && git stash pop")
    home.bash("git stash", worktree)
    if not is_running:
        bob.end_command(line)
        bob.clear("B2")
    reason = ada.run("git stash pop")
    assert bob.name in reason and "run: git stash pop 'stash@{1}'" in reason
    assert not is_refused(ada, "git stash pop")
    assert f"{ada.name} has taken your stash, with 1 file" in bob.prompt()


def test_a_pop_is_refused_after_a_stash_that_saved_nothing(home, talk, shop):
    home.bash("echo by the user > pay.py; git stash")
    ada, _ = in_turns(talk("A"), talk("B"))
    assert not is_refused(ada, "echo A > long.py; git stash; git stash pop; git checkout long.py")
    ada.run("git stash")
    assert "your own git stash saved nothing" in ada.run("git stash pop")
    ada.prompt()
    assert not is_refused(ada, "git stash pop")


@pytest.mark.parametrize("switch", ["settings", "repository"])
def test_it_can_be_switched_off(home, pair, switch):
    if switch == "settings":
        home.settings("guard = false")
    else:
        home.git("config", "agent-id.guard", "no")
    assert not is_refused(pair[0], "git reset --hard")


@pytest.mark.parametrize("fault", [NotYet, Unanswered, ZeroDivisionError])
def test_on_any_failure_the_command_runs(pair, fault):
    with mock.patch.object(Git, "exchange", side_effect=fault):
        pair[0].begin_command("git reset --hard")
    assert not pair[0].refusal


@pytest.mark.parametrize(
    "line",
    ["git reset --hard #" + "x" * 70_000, "git reset --hard; '", "(" * 3000 + "git"],
    ids=len,
)
def test_a_line_that_is_too_long_or_malformed_runs_unjudged(home, pair, line):
    pair[0].begin_command(line)
    assert not pair[0].refusal and not (home.root / "problems.log").exists()


def test_an_agent_that_works_alone_costs_no_question_to_git(talk, shop):
    (ada := talk("A")).edit("pay.py")
    with mock.patch.object(Git, "exchange") as git:
        ada.begin_command("git commit -am Save")
    assert not git.called


def test_a_repeat_that_failed_alarms_nobody(pair):
    ada, bob = pair
    with mock.patch("identity.hooks.later.notify") as notify:
        assert is_refused(ada, "git reset --hard")
        ada.begin_command("git reset --hard")
        ada.end_command("git reset --hard", has_failed=True)
    assert (notify.called, bob.prompt()) == (False, None)


@pytest.mark.parametrize("start", ["git add -A", "git checkout -b topic", "git stash"])
def test_the_worst_harm_of_a_line_is_named(pair, start):
    end = "git stash drop" if "stash" in start else "git reset --hard"
    assert "would throw away" in pair[0].run(f"{start} && {end}")


def test_its_own_stash_is_not_dropped_with_a_neighbours_work_in_it(pair):
    assert [is_refused(pair[0], "git stash") for _ in range(2)] == [True, False]
    assert pair[1].name in pair[0].run("git stash drop")


def test_its_own_entry_may_be_popped_after_a_second_stash_saved_nothing(talk, shop, worktree):
    ada, _ = in_turns(talk("A"), talk("B", cwd=worktree))
    ada.edit("pay.py")
    assert not any(is_refused(ada, f"git stash{end}") for end in ("", "", " pop"))


@pytest.mark.parametrize(
    ("before", "line"),
    [
        ("git mv long.py short.py", "git stash"),
        ("git mv long.py short.py", "git commit -am Move"),
        ("git merge --no-ff --no-commit side; touch new", "git add -A; git commit -m Merge"),
        ("git merge --no-ff --no-commit side; sed -i 1d long.py", "git commit -am Merge"),
    ],
)
def test_an_offer_runs_after_a_rename_and_during_a_merge(home, pair, worktree, before, line):
    home.git("commit", "--allow-empty", "-m", "Side", cwd=worktree)
    ada, bob = pair
    ada.run(before)
    ada.run("echo more >> long.py" if "merge" in before else "true")
    offer = ada.run(line).partition("run: ")[2].partition("\n")[0]
    assert offer and (home.bash(offer).returncode, mine(bob)) == (0, ["pay.py"])


def test_no_stash_is_offered_that_would_hold_a_neighbours_staged_files(pair):
    ada, bob = pair
    bob.run("git add pay.py")
    ada.edit("long.py")
    assert "run: " not in (reason := ada.run("git stash")) and "changes staged" in reason


def test_a_repeat_that_dropped_no_stash_alarms_nobody(pair):
    ada, bob = pair
    bob.run("git stash")
    assert [is_refused(ada, "ls absent && git stash drop") for _ in range(2)] == [True, False]
    assert bob.prompt() is None
