"""agent-id disturbs no repository, and a slow or missing git only delays its answers."""

import shutil
from contextlib import nullcontext
from unittest import mock

import pytest

from identity.agents.discover import Query
from identity.edits import conflicts, status
from identity.git.index import tracked_folders
from identity.git.run import Git, NotYet, Unanswered
from identity.store.problem_log import read_problems
from tests.support.edits import change_line, commit, mine, overlaps, statuses, warns
from tests.support.portable import write_program

pytestmark = pytest.mark.posix("bash and its tools")


@pytest.fixture
def git_too_slow_for_hooks(monkeypatch):
    exchange = Git.exchange

    def slow(git, *arguments, **options):
        if git._seconds_left <= 60:  # Later work is given longer.
            raise NotYet
        return exchange(git, *arguments, **options)

    monkeypatch.setattr(Git, "exchange", slow)


def test_no_driver_filter_or_hook_runs_and_nothing_is_written(home, machine, talk, shop, worktree):
    ran = home.path / "ran"
    (shop / ".git/info/attributes").write_text("* merge=own filter=own diff=own\n")
    (shop / ".git/hooks").mkdir(exist_ok=True)
    program = write_program(shop / ".git/hooks/post-index-change", f"open({str(ran)!r}, 'w')")
    keys = "merge.own.driver filter.own.clean filter.own.process diff.own.textconv core.fsmonitor"
    for key in keys.split():
        home.git("config", key, program)
    home.git("config", "filter.own.required", "true")
    ada, bob = talk("A"), talk("B", cwd=worktree)

    def everything_in_git():
        return {each: each.stat().st_mtime_ns for each in (shop / ".git").rglob("*")}

    before = everything_in_git()
    ada.run("sed -i s/1/2/ long.py")  # Its size stays the same, so git must read it.
    assert warns(bob.run("sed -i s/1/3/ long.py"))
    assert statuses(machine, "long.py") == {"A": "uncommitted", "B": "uncommitted"}
    assert not ran.exists() and everything_in_git() == before


@pytest.mark.parametrize(
    "setting", ["core.autocrlf true", "core.autocrlf false", "filter.up.clean 'tr a-z A-Z'"]
)
def test_a_file_that_git_converts_is_known_to_be_committed(home, machine, talk, shop, setting):
    home.bash(f"git config {setting}; echo 'new.txt filter=up' > .git/info/attributes")
    (ada := talk("A")).run(r"printf 'one\r\n' > new.txt")
    assert mine(ada) == ["new.txt"]
    commit(home)
    assert statuses(machine, "new.txt") == {"A": "committed"}


def test_bare_repositories_may_be_forbidden(home, talk, shop, worktree):
    home.git("config", "--global", "safe.bareRepository", "explicit")
    talk("A", cwd=worktree).run("echo A > pay.py; git commit -am Pay")
    assert warns(talk("B").edit("pay.py"))


def test_a_slow_git_delays_an_edit_and_its_overlap(
    machine, talk, shop, worktree, git_too_slow_for_hooks
):
    ada, bob = talk("A"), talk("B", cwd=worktree)
    ada.edit("pay.py")
    assert bob.run("echo B > pay.py") is None
    assert bob.shell.whoami().uncommitted.incomplete
    bob.clear("B2")
    machine.work()
    assert warns(bob.prompt()) and warns(ada.prompt())
    assert bob.snapshot.files == ("pay.py",)


def test_an_overlap_that_git_was_too_slow_to_judge_is_judged_later(
    machine, talk, shop, git_too_slow_for_hooks
):
    ada, bob = talk("A"), talk("B")
    ada.edit("pay.py")
    assert not warns(bob.edit("pay.py"))
    machine.work()
    assert warns(bob.prompt()) and warns(ada.prompt())


@pytest.mark.parametrize("stub", [None, "raise SystemExit(1)"])
def test_without_git_an_overlap_is_kept_and_doctor_is_told(home, machine, talk, worktree, stub):
    ada, bob, far = talk("A"), talk("B"), talk("C", cwd=worktree)
    if stub:
        write_program(home.path / "stub/git", stub)
    with mock.patch.dict(machine.registry.env, PATH=str(home.path / "stub")):
        ada.edit("pay.py")
        assert warns(bob.edit("pay.py"))
        assert far.edit("pay.py") is None and len(overlaps(far)) == 2
    assert " git: git " in read_problems(str(home.root))[0]
    assert warns(far.prompt())


def test_an_overlap_is_listed_where_nothing_can_be_written(talk, shop, worktree):
    ada, bob = talk("A"), talk("B", cwd=worktree)
    change_line(ada, 1)
    change_line(bob, 1)
    (shop / "long.py").touch()
    conflicts.compare.cache_clear()
    with mock.patch("tempfile.mkdtemp", side_effect=FileNotFoundError):
        assert [each.conflict for each in ada.shell.whoami().overlaps] == [True]


def test_lists_run_git_only_when_something_has_changed(home, machine, talk, shop):
    for number in range(6):
        home.git("worktree", "add", folder := home.path / f"tree{number}")
        talk(f"A{number}", cwd=folder).edit("pay.py")
    conflicts.compare.cache_clear()
    status._settle_once.cache_clear()
    with mock.patch.object(Git, "exchange", autospec=True, side_effect=Git.exchange) as git:

        def runs_for_a_list():
            git.reset_mock()
            assert machine.shell().roster(Query()).shared_files == 1
            return git.call_count

        assert runs_for_a_list() == 0
        commit(home, folder)
        assert runs_for_a_list() > 0
        assert runs_for_a_list() == 0


def test_a_late_look_still_credits_a_file_that_has_changed_again(
    machine, talk, shop, git_too_slow_for_hooks
):
    ada, bob = talk("A"), talk("B")
    change_line(ada, 1)
    bob.edit("long.py")
    machine.work()
    assert warns(ada.prompt()) and warns(bob.prompt())


@pytest.fixture
def while_git_fails(home, machine):
    """Run a script that names no file while git fails. Git works again afterwards."""
    write_program(home.path / "stub/git", "raise SystemExit(1)")

    def run(conversation, script):
        (home.path / "script").write_text(script)
        with mock.patch.dict(machine.registry.env, PATH=f"{home.path}/stub:{home.env['PATH']}"):
            conversation.run("sh ~/script")
            machine.work()

    return run


def test_a_scripts_change_keeps_its_author_when_it_is_changed_again_first(
    machine, talk, shop, while_git_fails
):
    ada, bob = talk("A"), talk("B")
    (shop / ".gitignore").write_text("out/\n")
    while_git_fails(ada, "echo A >> pay.py; touch long.py; mkdir out; echo A > out/built")
    for path in ("pay.py", "long.py", "out/built"):
        bob.edit(path)
    assert warns(ada.prompt())
    assert mine(ada) == ["pay.py"] and ada.snapshot.files == ("pay.py",)


@pytest.mark.parametrize(
    ("line", "status", "news"),
    [
        ("git checkout .", "discarded", "threw it away"),
        ("git commit -am All", "committed", "commit"),
    ],
)
def test_an_author_hears_what_became_of_a_change_before_git_saw_it(
    home, machine, talk, shop, while_git_fails, line, status, news
):
    ada, bob = talk("A"), talk("B")
    while_git_fails(ada, "echo A >> pay.py")
    bob.run(line)
    assert statuses(machine, "pay.py") == {"A": status}
    told = ada.prompt()
    assert news in told and bob.name in told and "pay.py" in told


def test_a_git_that_takes_a_second_gives_the_same_answers(
    home, machine, talk, shop, worktree, monkeypatch
):
    monkeypatch.setattr("identity.edits.looking._SECONDS_IN_A_HOOK", 0.2)
    ada, bob = talk("A"), talk("B", cwd=worktree)
    ada.edit("pay.py")
    (home.path / "script").write_text("echo B > pay.py")
    # While git is thinking, the user saves the file too.
    (slow := home.path / "stub/git").parent.mkdir()
    slow.write_text(
        '#!/bin/sh\ncase "$*" in *status*) sleep 1\n'
        'grep -q user "$5/pay.py" || echo user >> "$5/pay.py"; esac\n'
        f'exec {shutil.which("git")} "$@"\n'
    )
    slow.chmod(0o755)
    with mock.patch.dict(machine.registry.env, PATH=f"{slow.parent}:{home.env['PATH']}"):
        assert bob.run("sh ~/script") is None
        machine.work()
    assert warns(bob.prompt()) and warns(ada.prompt())
    assert mine(bob) == ["pay.py"]


@pytest.mark.parametrize("git_fails", [False, True])
@pytest.mark.parametrize(
    ("script", "then", "path", "expected"),
    [
        ("echo x >> pay.py; git commit -am x", "edit", "pay.py", "committed"),
        ("mkdir out; echo x > out/o", "rm -r out", "out/o", None),
        ("rm pay.py", "git checkout .", "pay.py", "discarded"),
        ("rm pay.py", "git commit -am All", "pay.py", "committed"),
        ("mv pkg lib", "edit", "lib/a.py", "uncommitted"),
        ("echo x >> kept.gen", "edit", "kept.gen", "uncommitted"),
        ("echo x >> made.gen/kept", "edit", "made.gen/kept", "uncommitted"),
        ("git checkout side", "edit", "long.py", None),
    ],
)
def test_credit_is_the_same_whether_git_answers_now_or_later(
    home, machine, talk, shop, git_fails, script, then, path, expected
):
    home.bash(
        "mkdir pkg made.gen; touch pkg/a.py kept.gen made.gen/kept; git add .;"
        "echo '*.gen' > .gitignore; git add .;"
        "git commit -m x; mkdir -p .git/info; echo out/ > .git/info/exclude;"
        "git checkout -b side; echo side >> long.py; git commit -am side; git checkout main"
    )
    (home.path / "script").write_text(script)
    ada, bob = talk("A"), talk("B")
    failing = mock.patch.object(Git, "exchange", side_effect=Unanswered)
    with failing if git_fails else nullcontext():
        ada.run("sh ~/script")
        machine.work()
    bob.edit(path) if then == "edit" else bob.run(then)
    ada.prompt()
    assert statuses(machine, path).get("A") == expected


@pytest.mark.parametrize("hash_name", ["sha1", "sha256"])
@pytest.mark.parametrize("form", ["--index-version 3", "--index-version 4", "--split-index"])
def test_tracked_folders_are_read_from_every_form_of_index(home, hash_name, form):
    folders = {"a/", "a/b c/", f"a/{'long' * 50}/", "é/", *(f"{'n' * n}/" for n in range(1, 9))}
    for folder in folders:
        (home.project / folder).mkdir(parents=True, exist_ok=True)
        (home.project / folder / "file").touch()
    home.bash(
        f"git init --object-format={hash_name}; git add -N n; git add a é nn*;"
        f"git update-index {form}"
    )
    head = "0" * (40 if hash_name == "sha1" else 64)
    assert tracked_folders(str(home.project / ".git"), head) == folders
