"""Two agents that edit one file are both told, once. A false alarm is a fault."""

import shutil
from unittest import mock

import pytest

from identity.agents.annotate import Annotation
from identity.git.run import Git
from tests.support.edits import commit, overlaps, warns


def test_the_later_is_told_with_its_edit_and_the_earlier_at_its_next_hook_each_once(talk, shop):
    ada, bob = talk("A"), talk("B")
    assert ada.edit("pay.py") is None
    assert f"{ada.name} has also edited pay.py in this checkout" in bob.edit("pay.py")
    assert f"{bob.name} has also edited pay.py in this checkout" in ada.send("PreToolUse.Bash")
    for each in (ada, bob):
        assert not warns(each.edit("pay.py")) and not warns(each.prompt())
    assert overlaps(ada) == [("pay.py", bob.name, True)]
    assert overlaps(bob) == [("pay.py", ada.name, True)]


def test_each_file_and_each_neighbour_is_news_once(talk, shop):
    ada, bob, cyd = talk("A"), talk("B"), talk("C")
    ada.edit("pay.py")
    ada.edit("tax.py")
    bob.edit("pay.py")
    told = bob.edit("tax.py")
    assert "tax.py" in told and "pay.py" not in told
    told = cyd.edit("pay.py")
    assert ada.name in told and bob.name in told
    lines = filter(warns, ada.edit("new.py").splitlines())
    assert sorted(line.count(".py") for line in lines) == [1, 2]


def test_across_checkouts_the_note_is_about_a_merge_until_the_change_is_merged(
    home, talk, shop, worktree
):
    ada, bob = talk("A"), talk("B", cwd=worktree)
    bob.edit("pay.py")
    commit(home, worktree)
    assert "would conflict in a merge" in ada.edit("pay.py")
    assert overlaps(ada) == [("pay.py", bob.name, False)]
    home.git("checkout", "pay.py")
    home.git("merge", "side")
    assert overlaps(ada) == overlaps(bob) == []


@pytest.mark.parametrize("merge", [("merge", "side"), ("merge", "--squash", "side")])
def test_a_change_that_was_merged_before_raises_no_alarm(home, talk, shop, worktree, merge):
    talk("B", cwd=worktree).edit("pay.py")
    commit(home, worktree)
    home.git(*merge)
    home.git("commit", "--allow-empty", "-m", "Merge")
    assert talk("A").edit("pay.py") is None


def test_a_committed_change_raises_no_alarm_but_a_commit_of_other_files_hides_none(
    home, talk, shop
):
    ada, bob = talk("A"), talk("B")
    ada.edit("pay.py")
    ada.edit("tax.py")
    home.git("commit", "-m", "Save", "pay.py")
    assert not warns(bob.edit("pay.py"))
    assert warns(bob.edit("tax.py"))


@pytest.mark.parametrize("undo", [("checkout", "pay.py"), ("stash",), ("reset", "--hard")])
def test_an_overlap_is_over_once_the_file_is_as_it_was_committed(home, talk, shop, undo):
    ada, bob = talk("A"), talk("B")
    ada.edit("pay.py")
    bob.edit("pay.py")
    home.git(*undo)
    assert not warns(ada.prompt())


def test_a_change_that_was_thrown_away_in_another_checkout_raises_no_alarm(
    home, talk, shop, worktree
):
    ada, bob = talk("A"), talk("B", cwd=worktree)
    for path in ("pay.py", "new/tax.py"):
        bob.edit(path)
    home.git("stash", "--include-untracked", cwd=worktree)
    assert ada.edit("pay.py") is None and ada.edit("new/tax.py") is None


@pytest.mark.parametrize("take", [("merge", "--squash", "side"), ("cherry-pick", "-n", "side")])
def test_a_squash_beside_another_change_to_the_file_raises_no_alarm_and_writes_nothing(
    home, talk, shop, take
):
    (shop / "pay.py").write_text("line\n" * 20)
    commit(home)
    home.git("worktree", "add", "-b", "side", side := home.path / "side")
    talk("B", cwd=side).edit("pay.py")
    commit(home, side)
    (shop / "pay.py").write_text("new first line\n" + "line\n" * 20)
    commit(home)
    home.git(*take)
    (shop / "other.py").touch()
    commit(home)
    objects = set((shop / ".git/objects").rglob("*"))
    assert talk("A").edit("pay.py") is None
    assert set((shop / ".git/objects").rglob("*")) == objects


def test_an_overlap_is_over_once_the_other_worktree_is_removed(home, talk, shop, worktree):
    ada, bo = talk("A", cwd=worktree), talk("B")
    ada.edit("pay.py")
    home.git("commit", "-am", "Side", cwd=worktree)
    bo.edit("pay.py")
    assert [each.agent for each in bo.shell.whoami().overlaps] == [ada.name]
    shutil.rmtree(worktree)
    assert bo.shell.whoami().overlaps == ()


def test_a_change_in_another_clone_counts_until_it_is_pulled(home, talk, shop):
    home.git("clone", shop, clone := home.path / "clone")
    talk("B", cwd=clone).edit("pay.py")
    commit(home, clone)
    ada = talk("A")
    assert warns(ada.edit("pay.py"))
    home.git("checkout", "pay.py")
    home.git("pull", clone, "main")
    ada.edit("pay.py")
    assert overlaps(ada) == []


def test_a_change_on_a_branch_that_its_checkout_has_left_is_still_to_be_merged(
    home, talk, shop, worktree
):
    home.git("switch", "-c", "feature")
    talk("A").edit("pay.py")
    commit(home)
    home.git("switch", "main")
    assert warns(talk("B", cwd=worktree).edit("pay.py"))


@pytest.mark.parametrize(
    "move", [("rebase", "--autostash", "side"), ("commit", "--amend", "-mNew")]
)
def test_somebody_elses_commit_of_the_file_hides_no_uncommitted_change(home, talk, shop, move):
    (shop / "pay.py").write_text("line\n" * 20)
    commit(home)
    home.git("worktree", "add", "-b", "side", side := home.path / "side")
    (side / "pay.py").write_text("new first line\n" + "line\n" * 20)
    commit(home, side)
    talk("A").edit("pay.py")
    home.git(*move)
    assert warns(talk("B").edit("pay.py"))


def test_a_commit_that_is_taken_back_leaves_the_overlap_standing(home, talk, shop):
    ada, bob = talk("A"), talk("B")
    ada.edit("pay.py")
    bob.edit("pay.py")
    commit(home)
    home.git("reset", "HEAD~1")
    assert overlaps(ada) == [("pay.py", bob.name, True)]


def test_a_commit_counts_without_a_reflog_and_as_a_repositorys_first(home, talk):
    home.git("init")
    home.git("config", "core.logAllRefUpdates", "false")
    for session_id in "ABC":
        assert talk(session_id).edit("pay.py") is None
        commit(home)


def test_an_overlap_that_comes_about_again_after_a_commit_is_news_again(home, talk, shop):
    ada, bob = talk("A"), talk("B")
    for _ in range(2):
        assert not warns(ada.edit("pay.py"))
        assert warns(bob.edit("pay.py")) and warns(ada.prompt())
        commit(home)


def test_an_edit_made_while_an_agent_was_stopped_overlaps_once_it_is_resumed(talk, shop):
    ada, bob = talk("A"), talk("B")
    ada.edit("pay.py")
    ada.finish()
    ada.kill()
    bob.edit("pay.py")
    assert warns(talk("A").prompt()) and warns(bob.prompt())


@pytest.mark.parametrize("end", [{"name": "SubagentStop", "agent_id": "x"}, {"name": "Stop"}])
def test_the_edits_of_a_subagent_that_has_ended_are_its_parents(talk, shop, end):
    ada, bob = talk("A"), talk("B")
    ada.start_subagent("x")
    bob.edit("tax.py")
    for path in ("pay.py", "tax.py"):
        ada.edit(path, agent_id="x")
    ada.send(**end, background_tasks=[])
    assert ada.snapshot.files == ("tax.py", "pay.py")
    assert f"{ada.name} has also edited pay.py, tax.py" in bob.edit("pay.py")


def test_git_runs_a_few_times_however_many_files_overlap(home, talk, shop, worktree):
    files = tuple(f"file{number}.py" for number in range(150))
    ada, bob = talk("A"), talk("B", cwd=worktree)
    for each in (ada, bob):
        for name in files:
            (each.cwd / name).write_text(each.id)
        each.shell.annotate(Annotation(files=files))
        commit(home, each.cwd)
    with mock.patch.object(Git, "exchange", autospec=True, side_effect=Git.exchange) as git:
        assert len(overlaps(ada)) == 150
    assert git.call_count < 30


def test_a_notice_that_a_commit_has_outdated_is_not_given(home, talk, shop):
    ada, bob = talk("A"), talk("B")
    ada.edit("pay.py")
    bob.edit("pay.py")
    commit(home)
    assert not warns(ada.prompt()) and overlaps(ada) == []


@pytest.mark.parametrize("stop", [lambda it: it.kill(), lambda it: it.send("SessionEnd.other")])
def test_a_neighbour_that_stopped_after_its_turn_raises_no_alarm(talk, shop, stop):
    ada, bob = talk("A"), talk("B")
    ada.edit("pay.py")
    ada.finish()
    stop(ada)
    assert bob.edit("pay.py") is None


def test_an_ignored_file_and_another_repositorys_file_raise_no_alarm(home, talk, shop, worktree):
    (shop / ".git/info/exclude").write_text("build/\n")
    ada, bob = talk("A"), talk("B", cwd=worktree)
    far = talk("C", cwd=home.repository(home.path / "other"))
    ada.edit("build/out.js")
    ada.edit("pay.py")
    assert bob.edit("build/out.js") is None and far.edit("pay.py") is None


def test_an_agent_never_overlaps_with_its_own_subagents_but_siblings_do(machine, talk, shop):
    ada = talk("A")
    ada.start_subagent("x")
    ada.start_subagent("y")
    ada.edit("pay.py")
    assert ada.edit("pay.py", agent_id="x") is None
    told = ada.edit("pay.py", agent_id="y")
    assert str(machine.shell().lookup("A.x").agent.name) in told and ada.name not in told
    assert ada.edit("pay.py") is None


def test_a_successor_keeps_the_files_and_overlaps_and_nobody_is_told_again(talk, shop):
    ada, bob = talk("A"), talk("B")
    ada.edit("own.py")
    ada.edit("pay.py")
    bob.edit("pay.py")
    ada.prompt()
    ada.clear("A2")
    assert ada.snapshot.files == ("pay.py", "own.py")
    assert overlaps(bob) == [("pay.py", ada.name, True)]
    assert not any(map(warns, (ada.edit("own.py"), ada.edit("pay.py"), bob.edit("pay.py"))))


def test_a_notice_that_the_harness_did_not_take_stays_owed(talk, shop):
    ada, bob = talk("A"), talk("B")
    ada.edit("pay.py")
    bob.edit("pay.py", is_taken=False)
    assert warns(bob.send("PreToolUse.Bash"))


def test_a_file_named_in_annotate_overlaps_too(talk, shop):
    ada, bob = talk("A"), talk("B")
    ada.edit("pay.py")
    bob.shell.annotate(Annotation(files=("pay.py",)))
    assert warns(ada.prompt()) and warns(bob.prompt())


def test_the_setting_silences_the_notes_but_not_whoami(home, talk, shop):
    home.settings("overlap_notices = false")
    ada, bob = talk("A"), talk("B")
    ada.edit("pay.py")
    assert not warns(bob.edit("pay.py")) and overlaps(bob) == [("pay.py", ada.name, True)]


def test_an_agent_that_works_alone_with_its_edit_tools_runs_no_git(talk, shop):
    ada = talk("A")
    with mock.patch.object(Git, "exchange") as git:
        for step in (lambda: ada.edit("pay.py"), ada.finish, ada.prompt) * 2:
            assert step() is None
    assert not git.called
