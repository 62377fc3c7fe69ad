"""Which files an agent is known to have edited, and asking who edited one."""

import pytest

from identity.agents.annotate import Annotation
from identity.agents.discover import Query
from identity.model.clock import LATEST
from identity.model.errors import Refused
from tests.support import claude as cc
from tests.support.home import Home


def editors(machine, path, cwd=None, **filters):
    listing = machine.shell(cwd=cwd).discover(Query(file=str(path), **filters))
    return {each.agent.session_id for each in listing}


def report(conversation, path):
    return conversation.send("PostToolUse.Edit", tool_input={"file_path": str(path)})


def test_a_listing_shows_the_last_five_files_and_lookup_the_last_two_hundred(machine, talk, shop):
    (ada := talk("A")).shell.annotate(Annotation(files=tuple(f"f{n}" for n in range(200))))
    for path in ("pay.py", "src/new.py", "pay.py"):
        ada.edit(path)
    (listed,) = machine.shell().discover(Query())
    assert listed.files == ("pay.py", "src/new.py", "f199", "f198", "f197")
    assert ada.snapshot.files == ("pay.py", "src/new.py", *(f"f{n}" for n in range(199, 1, -1)))
    ada.shell.annotate(Annotation(files=tuple(f"g{n}" for n in range(20))))
    assert editors(machine, "f0") == {"A"}


@pytest.mark.posix("symbolic links")
def test_a_path_is_recorded_from_the_top_of_the_checkout_that_holds_the_file(
    home, machine, talk, shop, worktree
):
    (shop / "src").mkdir()
    (home.path / "link").symlink_to(shop / "src")
    ada = talk("A", cwd=shop / "src")
    for path in ("near.py", "../top.py", home.path / "link/linked.py", worktree / "far.py"):
        report(ada, path)
    assert ada.snapshot.files == ("far.py", "src/linked.py", "top.py", "src/near.py")
    checkouts = [each.checkout for each in machine.registry.store.edits.of("A")]
    assert checkouts == [str(worktree), *[str(shop)] * 3]


@pytest.mark.parametrize("path", ["../notes.txt", ".git/config", "x" * 5000, "\0"])
def test_a_file_that_cannot_be_recorded_costs_a_hook_nothing_and_is_refused_to_annotate(
    home, talk, shop, path
):
    ada = talk("A")
    report(ada, path)
    assert ada.snapshot.files == () and not (home.root / "problems.log").exists()
    with pytest.raises(Refused, match="not a path in a project"):
        ada.shell.annotate(Annotation(summary="Lost?", files=("pay.py", path)))
    assert (ada.snapshot.files, ada.snapshot.summary) == ((), None)


def test_annotate_refuses_a_folder_and_too_many_files(talk, shop):
    (ada := talk("A")).edit("src/a.py")
    with pytest.raises(Refused, match="is a folder"):
        ada.shell.annotate(Annotation(files=("src",)))
    with pytest.raises(Refused, match="limit is 200"):
        ada.shell.annotate(Annotation(files=("a",) * 201))


def test_an_edit_is_filed_under_a_repository_inside_the_checkout_or_a_new_origin(
    home, machine, talk, shop
):
    ada = talk("A")
    home.repository(shop / "vendor", "git@example.com:team/vendor.git")
    ada.edit("vendor/lib.py")
    home.git("remote", "set-url", "origin", "git@example.com:team/moved.git")
    ada.edit("pay.py")
    filed = [(each.project, each.path) for each in machine.registry.store.edits.of("A")]
    assert filed == [("example.com/team/moved", "pay.py"), ("example.com/team/vendor", "lib.py")]


def test_a_project_without_git_has_edits_too(machine, talk):
    talk("A").edit("notes/plan.txt")
    assert editors(machine, "notes/plan.txt") == {"A"}


def test_a_subagents_edit_is_its_own(machine, talk, shop):
    (ada := talk("A")).start_subagent("x")
    ada.edit("pay.py", agent_id="x")
    assert editors(machine, "pay.py") == {"A.x"}


def test_who_edited_a_file_or_folder_is_asked_across_worktrees_but_not_repositories(
    home, machine, talk, shop, worktree
):
    talk("A").edit("src/pay.py")
    talk("B", cwd=worktree).edit("src/pay.py")
    talk("C").edit("src/deep/tax.py")
    talk("D").edit("src-old/pay.py")
    talk("E", cwd=home.repository(home.path / "other")).edit("src/pay.py")
    talk("F").edit("s%c/pay.py")
    assert editors(machine, "src/pay.py") == editors(machine, worktree / "src/pay.py") == {"A", "B"}
    assert editors(machine, "src") == editors(machine, "src/") == {"A", "B", "C"}
    assert editors(machine, "pay.py", shop / "src") == {"A", "B"}
    assert editors(machine, "src/deep/tax.py", shop / "src") == {"C"}  # as replies give it
    assert editors(machine, "s%c") == {"F"}
    assert editors(machine, ".") == {"A", "B", "C", "D", "F"}


def test_a_stopped_editor_is_listed_only_on_request_until_it_is_pruned(machine, talk, shop):
    (ada := talk("A")).edit("pay.py")
    ada.kill()
    assert editors(machine, "pay.py") == set()
    assert editors(machine, "pay.py", include_stopped=True) == {"A"}
    list(machine.shell().prune(LATEST, dry_run=False, progress=lambda *_: None))
    assert machine.registry.store.edits.of("A") == []


def test_the_command_lists_editors_and_the_tool_takes_files(home, harness, shop):
    cc.start(claude := harness(), "A")
    assert claude.call("annotate", files=["pay.py"])["files"] == ["pay.py"]
    assert [each["files"] for each in home.json("who", "pay.py")] == [["pay.py"]]
    assert len(claude.call("discover", file="pay.py")["agents"]) == 1
    assert claude.call("discover", file="tax.py")["agents"] == home.json("who", "tax.py") == []
    assert "not a path in a project" in home.error("who", home.path / "elsewhere.py")


def test_edits_travel_in_a_backup_and_importing_twice_changes_nothing(home, tmp_path, shop):
    home.run("register", "A")
    for path in ("one.py", "two.py", "three.py", "four.py", "five.py", "six.py"):
        home.run("annotate", "A", "--file", path)
    home.run("export", tmp_path / "out")
    other = Home(tmp_path / "other")
    for _ in range(2):
        other.run("import", tmp_path / "out")
        assert other.json("lookup", "A")["files"] == home.json("lookup", "A")["files"]
    assert len(other.json("lookup", "A")["files"]) == 6
