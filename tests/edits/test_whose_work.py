"""What becomes of an agent's work, and who hears of it."""

import shutil
from unittest import mock

import pytest

from identity.agents.discover import Query
from identity.model.clock import DAY
from tests.support.edits import change_line, commit, in_turns, mine, overlaps, statuses, warns

pytestmark = pytest.mark.posix("bash and its tools")


def conflicts(conversation):
    return {each.file: each.conflict for each in conversation.shell.whoami().overlaps}


def test_a_rename_conflicts_with_a_change_in_another_worktree(talk, shop, worktree):
    ada, bob = in_turns(talk("A"), talk("B", cwd=worktree))
    ada.run("git mv pay.py payments.py && sed -i s/pay/paid/ payments.py")
    assert "pay.py in another checkout, and the two versions would conflict" in bob.edit("pay.py")
    assert warns(ada.prompt())


def test_only_a_real_conflict_makes_a_notice_and_it_is_judged_again(machine, talk, shop, worktree):
    ada, bob = in_turns(talk("A"), talk("B", cwd=worktree))
    assert [change_line(ada, 1), change_line(bob, 20), ada.prompt()] == [None] * 3
    assert conflicts(ada) == conflicts(bob) == {"long.py": False}
    assert machine.shell().roster(Query()).shared_files == 0
    assert warns(change_line(bob, 1)) and warns(ada.prompt())
    assert conflicts(ada) == {"long.py": True}
    assert [each.run("git commit -am Save") for each in (ada, bob, ada)] == [None] * 3
    assert conflicts(ada) == {"long.py": True}


@pytest.mark.parametrize(("setting", "told"), [("", "pay.py"), ('["p*.py"]', "uv.lock")])
def test_lock_files_or_those_that_the_user_names_make_no_overlap(
    home, talk, shop, worktree, setting, told
):
    home.settings(setting and f"overlap_ignore = {setting}")
    for each in (talk("A"), bob := talk("B", cwd=worktree)):
        each.run(f"mkdir app; echo {each.id} | tee app/uv.lock pay.py")
    assert [each.rpartition("/")[2] for each in conflicts(bob)] == [told]


def test_a_crashed_agents_work_is_still_its_own_but_a_closed_ones_is_carried_on(talk, shop):
    ada, bob, closed = talk("A"), talk("B"), talk("closed")
    ada.prompt()
    ada.run("touch one two; echo A >> pay.py")
    closed.edit("long.py")
    closed.finish()
    closed.send("SessionEnd.other")
    ada.kill()
    assert f"{ada.name}, who has stopped, has also edited pay.py" in bob.edit("pay.py")
    assert not warns(bob.edit("long.py"))
    told = talk("C").prompt()
    assert ada.name in told and closed.name not in told


@pytest.mark.parametrize("work", ["", "git commit -am Done"])
def test_a_worker_that_has_exited_counts_in_another_worktree_for_a_day(
    machine, talk, shop, worktree, work
):
    (ada := talk("A", cwd=worktree)).run(f"echo A > pay.py; {work}")
    ada.send("SessionEnd.other")
    assert warns((bob := talk("B")).edit("pay.py"))
    store = machine.registry.store
    with mock.patch.object(store, "now", return_value=store.now() + DAY):
        assert overlaps(bob) == []


def test_who_names_a_stopped_editor_and_says_how_to_see_it(home, shop):
    home.run("register", "A")
    (shop / "pay.py").write_text("changed")
    home.run("annotate", "A", "--file", "pay.py", "--state", "stopped")
    assert "--all shows 1 agent that stopped" in home.run("who", "pay.py").stderr
    (found,) = home.json("who", "pay.py", "--all")
    assert (list(found["edit"]), found["edit"]["status"]) == (["at", "status"], "uncommitted")


def test_uncommitted_work_is_news_in_mid_turn_and_again_after_a_commit(home, talk, shop):
    ada, bob = in_turns(talk("A"), talk("B"))
    for _ in range(2):
        ada.edit("pay.py")
        assert f"uncommitted edits by {ada.name}" in bob.send("PostToolBatch")
        ada.edit("new.py")
        assert bob.send("PostToolBatch") is None
        commit(home)


@pytest.mark.parametrize(
    ("line", "news", "status"),
    [
        ("git commit -am Sweep", "pay.py went into a commit by {}", "committed"),
        ("git stash", "pay.py has gone: {} stashed it", "uncommitted"),
        ("git reset --hard", "pay.py has gone: {} threw it away", "discarded"),
        ("echo pay > pay.py", "pay.py has gone: {} threw it away", "discarded"),
        ("git switch -c other", "branch of your checkout has been switched", "uncommitted"),
    ],
)
@pytest.mark.parametrize("by", ["neighbour", "itself", "user"])
def test_an_agent_hears_once_what_somebody_else_did_to_its_work(
    home, machine, talk, shop, line, news, status, by
):
    ada, bob = in_turns(talk("A"), talk("B"))
    ada.edit("pay.py")
    if by == "user":
        home.bash(line)
    else:
        assert "has gone" not in ((bob if by == "neighbour" else ada).run(line) or "")
    told = ada.prompt()
    if by == "itself" or (by, status) == ("user", "committed"):
        assert told is None
    else:
        assert news.format(bob.name if by == "neighbour" else "somebody else") in told
    assert (ada.prompt(), statuses(machine, "pay.py")) == (None, {"A": status})


def test_a_stash_that_is_popped_in_time_is_no_news_and_a_dropped_one_is_discarded(
    machine, talk, shop
):
    ada, bob = in_turns(talk("A"), talk("B"))
    ada.edit("pay.py")
    bob.run("git stash")
    bob.run("git stash pop")
    assert (ada.prompt(), mine(ada), mine(bob)) == (None, ["pay.py"], [])
    ada.run("git stash")
    ada.run("git stash drop")
    assert statuses(machine, "pay.py") == {"A": "discarded"}


def test_an_edit_that_comes_back_from_the_stash_overlaps_again(talk, shop, worktree):
    ada, bob = in_turns(talk("A"), talk("B", cwd=worktree))
    change_line(ada, 1)
    ada.run("git stash; sed -i '$d' long.py; git commit -am Shorter")
    assert change_line(bob, 1) is None
    assert warns(ada.run("git stash pop")) and warns(bob.prompt())


@pytest.mark.parametrize("is_changed_already", [False, True])
def test_a_line_that_is_added_and_removed_again_is_no_edit(talk, shop, is_changed_already):
    ada, bob = in_turns(talk("A"), talk("B"))
    if is_changed_already:
        bob.edit("pay.py")
    text = (shop / "pay.py").read_text()
    ada.edit("pay.py")
    (shop / "pay.py").write_text(text)
    ada.send("PostToolUse.Edit", tool_input={"file_path": str(shop / "pay.py")})
    assert (bob.prompt(), ada.prompt(), mine(ada), overlaps(bob)) == (None, None, [], [])


def test_a_conflict_that_is_resolved_as_ours_is_no_edit(home, talk, shop, worktree):
    ada, bob = in_turns(talk("A"), talk("B"))
    home.bash("echo side > pay.py; git commit -am Side", worktree)
    home.bash("echo main > pay.py; git commit -am Main")
    ada.run("git merge side")
    ada.run("echo main > pay.py")
    assert (mine(ada), bob.prompt()) == ([], None)


def test_a_squashed_branch_is_over_for_good(home, talk, shop, worktree):
    ada, bob = in_turns(talk("A", cwd=worktree), talk("B"))
    change_line(ada, 5)
    ada.run("git commit -am Five")
    home.bash("sed -i 20d long.py; git commit -am Other; git merge --squash side; git commit -m S")
    told = [change_line(bob, 5), bob.run("git commit -am Again"), change_line(bob, 6)]
    assert (told, overlaps(bob), ada.prompt()) == ([None] * 3, [], None)


def test_clearing_often_leaves_one_editor_and_one_copy_of_each_edit(machine, talk, shop):
    (ada := talk("A")).run("touch f{1..200}; git add .; git commit -m Many")
    for number in range(30):
        ada.clear(f"A{number}")
    assert statuses(machine, "f7") == {"A29": "committed"}
    assert machine.registry.store.database.query("SELECT COUNT(*) FROM edits") == [(200,)]


def test_each_of_thirty_agents_knows_of_the_other_twenty_nine(home, talk, shop):
    agents = []
    for number in range(30):
        home.git("worktree", "add", folder := home.path / f"tree{number}")
        agents.append(talk(f"A{number}", cwd=folder))
        told = agents[-1].edit("pay.py")
    for each in (told, agents[0].prompt()):
        assert each.count("has also edited") == 3 and "26 more agents" in each
    assert len(overlaps(agents[7])) == 29


def test_no_number_of_edits_or_commits_hides_one(home, machine, talk, shop):
    ada, bob = in_turns(talk("A"), talk("B"))
    ada.edit("pay.py")
    ada.edit("long.py")
    home.bash("git commit -m Long long.py")
    with (shop / ".git/logs/HEAD").open("r+") as log:
        head = log.readlines()[-1].split()[1]
        log.write(
            f"{head} {head} T <t@example.com> 1 +0000\tcheckout: moving from main to main\n" * 520
        )
    ada.run("touch f{1..1100}")
    machine.work()
    assert warns(bob.edit("pay.py")) and not warns(bob.edit("long.py"))
    assert (len(mine(ada)), statuses(machine, "long.py")["A"]) == (1101, "committed")
    brief = ada.shell.whoami(brief=True).uncommitted
    assert (len(brief.mine), brief.mine_left_out) == (20, 1081)


def test_a_commit_that_a_rebase_has_yet_to_replay_still_counts(home, talk, shop, worktree):
    ada, bob = in_turns(talk("A", cwd=worktree), talk("B"))
    ada.run("sed -i 1s/.*/A/ long.py; git commit -am One; echo A > pay.py; git commit -am Two")
    home.bash("sed -i 1s/.*/main/ long.py; git commit -am Main")
    ada.run("git rebase main")
    assert (ada.snapshot.branch, (worktree / "pay.py").read_text()) == ("side", "pay\n")
    assert warns(bob.edit("pay.py")) and warns(ada.prompt())
    ada.run("sed -i '/^[<=>]/d' long.py; git add .; git rebase --continue")
    assert (conflicts(bob), mine(ada)) == ({"pay.py": True}, [])


def test_work_in_a_submodule_is_seen_from_inside_and_from_the_top(home, talk, shop):
    library = home.repository(home.path / "library", "git@example.com:team/library.git")
    home.git("-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
    commit(home)
    (ada := talk("A")).run("echo A > lib/util.py")
    bob, cyd = talk("B", cwd=shop / "lib"), talk("C")
    assert {each.agent.session_id for each in bob.shell.discover(Query())} == {"A", "B"}
    assert f"uncommitted edits by {ada.name}" in cyd.prompt()
    assert "has also edited lib/util.py" in cyd.edit("lib/util.py")
    assert mine(ada) == ["lib/util.py"]


@pytest.mark.parametrize(
    "move", ["mv project new", "mv side new", "git -C project worktree move ../side ../new"]
)
def test_work_is_remembered_when_its_checkout_is_renamed(home, talk, shop, worktree, move):
    ada = talk("A", cwd=worktree if "side" in move else shop)
    ada.edit("pay.py")
    name = ada.name
    assert home.bash(move, shop.parent).returncode == 0
    assert f"uncommitted edits by {name}" in talk("B", cwd=home.path / "new").prompt()


def test_a_file_that_git_was_told_not_to_look_at_overlaps(home, talk, shop):
    home.git("update-index", "--assume-unchanged", "pay.py")
    talk("A").edit("pay.py")
    assert warns(talk("B").edit("pay.py"))


def test_branches_with_no_common_ancestor_overlap(home, talk, shop, worktree):
    home.bash("git checkout --orphan fresh; git commit -m Fresh", worktree)
    talk("A", cwd=worktree).run("echo A > pay.py; git commit -am Pay")
    assert warns(talk("B").edit("pay.py"))


def test_a_commit_of_part_of_a_file_leaves_the_edit_uncommitted(machine, talk, shop):
    ada = talk("A")
    ada.run("sed -i 1d long.py; git add long.py; sed -i '$d' long.py")
    ada.run("git commit -m Part")
    assert statuses(machine, "long.py") == {"A": "uncommitted"}


def test_work_that_was_thrown_away_stays_so_when_another_edits_the_file(machine, talk, shop):
    ada, bob = in_turns(talk("A"), talk("B"))
    ada.edit("pay.py")
    bob.run("git checkout pay.py")
    assert not warns(bob.edit("pay.py"))
    assert statuses(machine, "pay.py") == {"A": "discarded", "B": "uncommitted"}


def test_whoami_tells_its_own_files_from_the_others(talk, shop, worktree):
    ada, bob = in_turns(talk("A"), talk("B"))
    ada.start_subagent("x")
    ada.edit("pay.py", agent_id="x")
    ada.run("touch new.py")
    bob.run("touch one two")
    talk("C", cwd=worktree).edit("far.py")
    others = [{"agent": bob.name, "count": 2}]
    assert ada.shell.whoami().to_dict()["uncommitted"] == {
        "mine": ["new.py", "pay.py"],
        "others": others,
    }


def test_an_edit_in_a_removed_worktree_is_discarded(machine, talk, shop, worktree):
    talk("A", cwd=worktree).edit("pay.py")
    shutil.rmtree(worktree)
    assert statuses(machine, "pay.py") == {"A": "discarded"}


def test_an_edit_that_the_user_added_to_and_stashed_is_not_lost(home, talk, shop):
    (ada,) = in_turns(talk("A"))
    change_line(ada, 1)
    home.bash("sed -i 20d long.py; git stash")
    assert "somebody else stashed it" in ada.prompt()
    home.bash("git stash pop")
    assert mine(ada) == ["long.py"]


@pytest.mark.parametrize("by", ["neighbour", "user"])
def test_an_edit_that_a_commit_hook_puts_aside_stays_its_authors(home, talk, shop, by):
    ada, bob = in_turns(talk("A"), talk("B"))
    ada.edit("pay.py")
    if by == "neighbour":
        bob.begin_command("git commit")
    home.bash("git diff > ../patch; git checkout -- .")
    told = ada.prompt()
    home.bash("git apply ../patch")
    if by == "neighbour":
        bob.end_command("git commit")
        assert told is None
    assert (ada.prompt(), mine(ada), mine(bob)) == (None, ["pay.py"], [])


def test_work_that_is_thrown_away_and_written_over_by_one_command_has_gone(machine, talk, shop):
    ada, bob = in_turns(talk("A"), talk("B"))
    change_line(ada, 1)
    assert not warns(bob.run("git checkout long.py && sed -i 20d long.py"))
    assert f"{bob.name} threw it away" in ada.prompt()
    assert statuses(machine, "long.py") == {"A": "discarded", "B": "uncommitted"}


@pytest.mark.parametrize("line", ["gh run watch", "git push"])
def test_a_command_that_merely_runs_meanwhile_is_not_blamed(home, talk, shop, line):
    ada, bob = in_turns(talk("A"), talk("B"))
    ada.run("touch one two")
    bob.begin_command(line)
    assert ada.run("rm one") is None
    home.bash("rm two")
    assert "two has gone: somebody else" in ada.prompt()


def test_a_switch_by_its_own_subagent_or_script_is_no_news(talk, shop):
    (ada,) = in_turns(talk("A"))
    ada.start_subagent("x")
    ada.run("git switch -c one", agent_id="x")
    assert [ada.prompt(), ada.run("perl -e 'system(\"git switch -c two\")'")] == [None, None]


def test_merged_work_is_committed_after_its_worktree_or_branch_has_gone(
    home, machine, talk, shop, worktree
):
    talk("A", cwd=worktree).edit("pay.py")
    home.bash("git -C ../side commit -am Pay; git merge side; git worktree remove ../side")
    (bob := talk("B")).run("git switch -c topic; sed -i 1d long.py; git commit -am One")
    home.bash(
        "git switch -c upstream main; sed -i '1d; $d' long.py; git commit -am Squash; git switch -"
    )
    bob.run("git switch main && git reset --hard upstream && git branch -D topic")
    assert statuses(machine, ".") == {"A": "committed", "B": "committed"}


def test_a_commit_that_was_moved_to_another_branch_still_conflicts(talk, shop, worktree):
    change_line(ada := talk("A"), 1)
    ada.run("git commit -am One")
    ada.run("git branch topic && git reset --hard HEAD~1 && git switch topic")
    assert warns(change_line(talk("B", cwd=worktree), 1))


def test_many_losses_before_its_next_hook_are_one_notice_that_counts_them_all(talk, shop):
    ada, bob = in_turns(talk("A"), talk("B"))
    ada.run("touch f{1..12}")
    for number in range(1, 13):
        bob.run(f"rm f{number}")
    told = ada.prompt()
    assert told.count("has gone") == 1 and "f5 and 7 more" in told
