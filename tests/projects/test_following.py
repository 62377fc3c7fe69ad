"""Instructions and edits follow a repository, and never pass to another."""

# ruff: noqa: F811
import random
import shutil
from itertools import count

import pytest

from identity.agents.discover import Query
from identity.model.clock import DAY, MINUTE
from identity.model.revisions import Audience, Edit, Layer, Revision
from tests.support.both_stores import connect, database, machine, postgres  # noqa: F401

OLD, NEW = "git@example.com:acme/old.git", "https://example.com/acme/new"


def save(machine, folder, rule, role=None):
    machine.shell(cwd=folder).profiles(role=role).configure(Edit(append_prompt=rule))


@pytest.fixture
def rules_in(talk):
    """Starts an agent in a folder, and returns the rules that it is given."""
    numbers = count()

    def start(folder, **env):
        agent = talk(f"s-{next(numbers)}", cwd=folder, env=env)
        agent.kill()
        return {line for line in agent.start_context.splitlines() if line.startswith("Rule ")}

    return start


@pytest.fixture
def saved(machine):
    return lambda *arguments: save(machine, *arguments)


@pytest.mark.parametrize(("first", "second"), [(OLD, None), (None, OLD), (None, None), (OLD, NEW)])
def test_repositories_at_one_path_keep_their_own_rules(home, saved, rules_in, first, second):
    path, aside = home.path / "workspace", home.path / "aside"
    saved(home.repository(path, first), "Rule 1")
    path.rename(aside)
    assert rules_in(home.repository(path, second, message="another")) == set()
    saved(path, "Rule 2")
    assert rules_in(path) == {"Rule 2"}
    path.rename(home.path / "second")
    aside.rename(path)
    assert rules_in(path) == {"Rule 1"}
    assert rules_in(home.path / "second") == {"Rule 2"}


def test_rules_follow_a_new_origin_and_other_clones_keep_theirs(home, saved, rules_in):
    renamed, left, other = (
        home.repository(home.path / name, origin)
        for name, origin in (("a", OLD), ("b", OLD), ("c", NEW))
    )
    saved(renamed, "Rule 1")
    saved(renamed, "Rule for reviewers", "reviewer")
    saved(other, "Rule 2")
    home.git("remote", "set-url", "origin", NEW, cwd=renamed)
    assert rules_in(renamed) == rules_in(other) == {"Rule 1", "Rule 2"}
    assert "Rule for reviewers" in rules_in(renamed, AGENT_ID_ROLE="reviewer")
    saved(left, "Rule 3")
    assert (rules_in(left), rules_in(renamed)) == ({"Rule 1", "Rule 3"}, {"Rule 1", "Rule 2"})


def test_a_rule_that_was_carried_over_and_then_removed_stays_removed(
    home, machine, saved, rules_in
):
    folder = home.repository(home.project, OLD)
    saved(folder, "Rule 1")
    home.git("remote", "set-url", "origin", NEW)
    machine.shell().profiles().remove("Rule 1")
    assert rules_in(folder) == set()


def test_rules_history_and_edits_follow_a_move(home, machine, talk, saved, rules_in):
    old, new = home.repository(home.path / "old"), home.path / "new"
    saved(old, "Rule 1")
    talk("ada", cwd=old).edit("a.py")
    old.rename(new)
    assert rules_in(new) == {"Rule 1"}
    assert len(machine.shell(cwd=new).profiles().history()) == 1
    editors = machine.shell(cwd=new).discover(Query(file="a.py"))
    assert [each.agent.session_id for each in editors] == ["ada"]
    assert "also edited a.py in this checkout" in talk("bob", cwd=new).edit("a.py")


def test_a_running_agent_keeps_its_rules_through_a_new_origin(home, talk, saved):
    saved(home.repository(home.project, OLD), "Rule 1")
    ada = talk("ada")
    home.git("remote", "set-url", "origin", NEW)
    assert "instructions" not in (ada.prompt() or "")
    assert ada.shell.whoami().current_config.system_prompt == "Rule 1"


def test_a_folder_keeps_its_rules_through_git_init_and_a_first_origin(home, saved, rules_in):
    saved(home.project, "Rule 1")
    assert rules_in(home.repository(home.project)) == {"Rule 1"}
    home.git("remote", "add", "origin", NEW)
    assert rules_in(home.project) == {"Rule 1"}


def test_a_restored_copy_of_a_repository_is_the_same_project(home, saved, rules_in):
    folder, copy = home.repository(home.path / "a"), home.path / "copy"
    saved(folder, "Rule 1")
    shutil.copytree(folder, copy, copy_function=shutil.copy)
    shutil.rmtree(folder, ignore_errors=True)
    copy.rename(folder)
    assert rules_in(folder) == {"Rule 1"}


def test_a_hook_runs_no_git_in_a_repository_that_has_not_changed(home, talk, saved, monkeypatch):
    folders = [home.repository(home.path / "a"), home.repository(home.path / "b", NEW)]
    ran = []
    for folder in folders:
        saved(folder, "Rule 1")
    monkeypatch.setattr("identity.git.run.Git.run", lambda *arguments, **_: ran.append(arguments))
    for folder in folders:
        agent = talk(folder.name, cwd=folder)
        agent.prompt(), agent.finish()
        assert "Rule 1" in agent.start_context
    assert ran == []


@pytest.mark.posix("it deletes repositories, whose objects Windows keeps read-only")
@pytest.mark.parametrize("seed", range(6))
def test_each_agent_gets_exactly_its_own_repositorys_rules(home, saved, rules_in, seed):
    """The model holds a set of rules for each origin, and for each repository that has none."""
    chance, paths = random.Random(seed), [home.path / name for name in "abcd"]
    project_at, rules = {}, {}

    for step in range(30):
        path, origin = chance.choice(paths), f"https://example.com/{chance.randrange(4)}"
        free = [each for each in paths if each not in project_at]
        action = chance.choice(["save", "save", "move", "clone", "origin", "replace", "delete"])
        if path in project_at and action in ("replace", "delete"):
            shutil.rmtree(path)
            del project_at[path]
        if path not in project_at and action != "delete":
            origin = chance.choice([origin, None])
            home.repository(path, origin, message=f"step {step}")
            project_at[path] = origin or step
        elif action == "save":
            saved(path, f"Rule {step}")
            rules.setdefault(project_at[path], set()).add(f"Rule {step}")
        elif action == "move" and free:
            project_at[path.rename(free[0])] = project_at.pop(path)
        elif action == "clone" and free and isinstance(project_at[path], str):
            home.git("clone", "-c", "gc.auto=0", path, free[0])
            home.git("remote", "set-url", "origin", project_at[path], cwd=free[0])
            project_at[free[0]] = project_at[path]
        elif action == "origin":
            verb = "set-url" if isinstance(project_at[path], str) else "add"
            home.git("remote", verb, "origin", origin, cwd=path)
            rules.setdefault(origin, set()).update(rules.get(project_at[path], ()))
            project_at[path] = origin
        for each in sorted(project_at, key=lambda each: each != path):
            assert rules_in(each) == rules.get(project_at[each], set()), (step, action, each)


@pytest.mark.parametrize("own", ["Rule 1", "Rule 3", None])
def test_a_first_origin_keeps_all_its_rules(home, machine, saved, rules_in, own):
    clone, folder = home.repository(home.path / "a", NEW), home.repository(home.project)
    saved(clone, "Rule 1"), saved(clone, "Rule 2"), saved(folder, own or "Oops")
    if own is None:
        machine.shell().profiles().undo()
    home.git("remote", "add", "origin", NEW)
    assert rules_in(folder) == rules_in(clone) == {"Rule 1", "Rule 2", own or "Rule 1"}
    machine.shell().profiles().undo()
    assert "Rule 1" in rules_in(clone)


def test_a_second_clone_brings_back_no_rule_that_was_removed(home, machine, saved, rules_in):
    first, second = home.repository(home.project, OLD), home.repository(home.path / "b", OLD)
    saved(first, "Rule 1"), saved(first, "Rule 2")
    home.git("remote", "set-url", "origin", NEW)
    machine.shell().profiles().remove("Rule 2")
    saved(second, "Rule 3")
    home.git("remote", "set-url", "origin", NEW, cwd=second)
    assert rules_in(second) == {"Rule 1", "Rule 3"}


@pytest.mark.parametrize(
    ("origin", "is_older", "is_kept"),
    [(None, True, True), (None, False, True), (NEW, False, True), (NEW, True, False)],
)
def test_a_rule_that_format_1_stored_under_a_path(
    home, machine, rules_in, origin, is_older, is_kept
):
    store, folder = machine.registry.store, home.repository(home.project, origin)
    layer = Layer(scope="project", audience=Audience(projects=(str(folder / ".git"),)))
    at = store.now() + (-DAY if is_older else MINUTE)
    stored = Revision(
        status="applied", layer=layer, site=store.site, system_prompt="Rule 1", author="user", at=at
    )
    with store.writing(exclusive=True):
        store.revisions.add(stored)
    assert rules_in(folder) == ({"Rule 1"} if is_kept else set())
