"""One repository is one project however it was cloned, and a home folder is not one project."""

import os
import shutil
import subprocess

import pytest

from identity.agents.annotate import Annotation
from identity.agents.discover import Query
from identity.git.project import locate
from identity.model.revisions import Edit
from identity.sources import programs
from tests.support import claude as cc
from tests.support.portable import WINDOWS, write_program

AZURE = "dev.azure.com/acme/web/_git/app"
SSH_SETTINGS = """\
Host github.com-work Work
    HostName github.com
Host personal.github.com
    HostName ssh.github.com
    Port 443
Host azure
    HostName ssh.dev.azure.com
Host corp git.corp.example-two
    HostName git.corp.example
Host git.corp.example
    HostName gateway.corp.example
Host numbered
    HostName 192.0.2.1
Host tunnel
    HostName localhost
"""
GIT_SETTINGS = """\
[url "https://someone:hunter2@github.com/"]
    insteadOf = gh:
    insteadOf = g:
    insteadOf = hub://
[url "git@github.com-work:o/"]
    insteadOf = ours/
[url "https://mirror.example/cache/"]
    insteadOf = git@gitlab.com:
    insteadOf = git@mirrored.example:
"""

needs_ssh = pytest.mark.skipif(not shutil.which("ssh", path=os.defpath), reason="needs ssh")


@pytest.fixture(autouse=True)
def settings(put, monkeypatch):
    monkeypatch.setattr(programs, "TIMEOUT_SECONDS", 60)
    put(".ssh/config", SSH_SETTINGS)
    put(".gitconfig", GIT_SETTINGS)


@pytest.fixture
def programs_run(monkeypatch):
    names, run = [], subprocess.run

    def spy(argv, **options):
        names.append(argv[0])
        return run(argv, **options)

    monkeypatch.setattr(subprocess, "run", spy)
    return names


def project_of(home, directory=None, launch_dir=None, **env):
    directory = str(directory or home.project)
    return locate(directory, str(launch_dir or directory), str(home.path), home.env | env).project


@pytest.mark.parametrize(
    ("origin", "project"),
    [
        ("ssh://git@ssh.github.com:443/o/r.git", "github.com/o/r"),
        ("https://www.github.com/O/R/", "github.com/o/r"),
        ("ssh://git@altssh.gitlab.com:443/o/sub/r.git", "gitlab.com/o/sub/r"),
        ("ssh://git@altssh.bitbucket.org:443/o/r.git", "bitbucket.org/o/r"),
        ("https://bitbucket.corp.example/scm/o/r.git", "bitbucket.corp.example/o/r"),
        ("ssh://git@bitbucket.corp.example:7999/o/r.git", "bitbucket.corp.example/o/r"),
        ("https://acme@dev.azure.com/acme/Web/_git/app", AZURE),
        ("https://dev.azure.com/acme/Web/_git/_optimized/app", AZURE),
        ("git@ssh.dev.azure.com:v3/acme/Web/app", AZURE),
        ("https://acme.visualstudio.com/Web/_git/app", AZURE),
        ("https://acme.visualstudio.com/DefaultCollection/Web/_git/app", AZURE),
        ("acme@vs-ssh.visualstudio.com:v3/acme/Web/app", AZURE),
        ("https://dev.azure.com/acme/_git/app", "dev.azure.com/acme/app/_git/app"),
        ("https://dev.azure.com/unheard/of", "dev.azure.com/unheard/of"),
        ("gh:o/r", "github.com/o/r"),
        ("g:o/r", "github.com/o/r"),
        ("hub://o/r", "github.com/o/r"),
        pytest.param("ours/r", "github.com/o/r", marks=needs_ssh),
        pytest.param("git@github.com-work:o/r.git", "github.com/o/r", marks=needs_ssh),
        pytest.param("ssh://Work/o/r", "github.com/o/r", marks=needs_ssh),
        pytest.param("git@personal.github.com:o/r", "github.com/o/r", marks=needs_ssh),
        pytest.param("git@azure:v3/acme/Web/app", AZURE, marks=needs_ssh),
        pytest.param("corp:o/r", "git.corp.example/o/r", marks=needs_ssh),
        pytest.param("git.corp.example-two:o/r", "git.corp.example/o/r", marks=needs_ssh),
    ],
)
def test_every_address_of_a_repository_gives_its_usual_name(home, origin, project):
    home.repository(home.project, origin)
    assert project_of(home) == project


@pytest.mark.parametrize(
    "host", ["gitlab.com", "mirrored.example", "git.corp.example", "numbered", "tunnel"]
)
def test_a_mirror_gateway_or_tunnel_does_not_rename_a_project(home, host):
    home.repository(home.project, f"git@{host}:o/r")
    assert project_of(home) == f"{host}/o/r"


@pytest.mark.parametrize("origin", ["gh:o/r", "g:o/r", "ssh://git@ssh.github.com:443/o/r"])
def test_what_was_stored_under_an_older_spelling_still_applies(home, machine, monkeypatch, origin):
    home.repository(home.project, origin)
    with monkeypatch.context() as as_written:
        as_written.setattr("identity.git.project.may_be_alias", lambda *_: False)
        as_written.setattr("identity.git.project.spellings", lambda name: (name,))
        machine.hook(machine.start("claude"), cc.event(cc.START, "old"))
        machine.shell().profiles().configure(Edit(system_prompt="One."))
    claude = machine.start("claude")
    assert "One." in cc.context(machine.hook(claude, cc.event(cc.START, "new")))
    listed = [each.agent for each in machine.server(claude).discover(Query())]
    assert {agent.session_id for agent in listed} == {"old", "new"}

    machine.server(claude).profiles().configure(Edit(append_prompt="Two."))
    clone = home.repository(home.path / "clone", "https://github.com/o/r")
    assert home.json("config", "show", cwd=clone)["system_prompt"] == "One.\nTwo."


def test_an_edit_in_an_aliased_clone_is_found_from_a_plain_one(home, machine, put):
    home.repository(home.project, "gh:o/r")
    clone = home.repository(home.path / "clone", "https://github.com/o/r")
    machine.hook(claude := machine.start("claude"), cc.event(cc.START, "A"))
    machine.server(claude).annotate(Annotation(files=(str(put("project/a.py", "")),)))
    assert [each["session_id"] for each in home.json("who", "a.py", cwd=clone)] == ["A"]


def test_an_older_spelling_outlasts_the_removal_of_a_worktree(home, machine, monkeypatch):
    home.repository(home.project, "gh:o/r")
    home.git("worktree", "add", worktree := home.path / "worktree")
    with monkeypatch.context() as as_written:
        as_written.setattr("identity.git.project.may_be_alias", lambda *_: False)
        machine.shell().profiles().configure(Edit(system_prompt="One."))
    machine.hook(claude := machine.start("claude"), cc.event(cc.START, "A"), cwd=worktree)
    home.git("worktree", "remove", worktree)
    assert machine.server(claude, cwd=worktree).whoami().current_config.system_prompt == "One."


@pytest.mark.parametrize("origin", ["git@github.com:o/r", "https://git.corp.example/o/r", None])
def test_a_usual_repository_runs_no_program(home, programs_run, origin):
    (folder := home.repository(home.project, origin) / "src").mkdir()
    programs_run.clear()
    assert project_of(home, folder)
    assert programs_run == [] and not home.root.exists()


@needs_ssh
def test_an_alias_is_asked_about_again_only_when_its_settings_change(home, put, programs_run):
    home.repository(home.project, "Work:o/r")
    programs_run.clear()
    assert project_of(home) == project_of(home) == "github.com/o/r"
    assert programs_run == ["git", "ssh"]
    put(".ssh/config", "Host Work\nHostName gitlab.com\n")
    assert project_of(home) == "gitlab.com/o/r"
    put(".gitconfig", '[url "https://bitbucket.org/"]\ninsteadOf = Work:\n')
    assert project_of(home) == "bitbucket.org/o/r"


def test_without_git_the_last_answer_stands_or_else_the_address_as_written(home, put):
    home.repository(home.project, "gh:o/r")
    assert project_of(home, PATH=str(home.project)) == "gh/o/r"
    put(".gitconfig", GIT_SETTINGS + "\n")
    assert project_of(home) == "github.com/o/r"
    put(".gitconfig", GIT_SETTINGS)
    assert project_of(home, PATH=str(home.project)) == "github.com/o/r"


def test_a_program_that_hangs_is_given_up_on_and_not_run_again_at_once(
    home, monkeypatch, programs_run
):
    home.repository(home.project, "gh:o/r")
    write_program(home.path / "bin/git", "import time; time.sleep(600)")
    monkeypatch.setattr(programs, "TIMEOUT_SECONDS", 0.05)
    for _ in range(2):
        programs_run.clear()
        assert project_of(home, PATH=str(home.path / "bin")) == "gh/o/r"
    assert programs_run == []


def test_answers_are_private_hold_no_credentials_and_survive_damage(home):
    home.repository(home.project, "gh:o/r")
    assert project_of(home) == "github.com/o/r"
    (answer,) = (home.root / "answers").iterdir()
    assert "hunter2" not in answer.read_text()
    assert WINDOWS or home.root.stat().st_mode & 0o077 == 0
    answer.write_text("[")
    assert project_of(home) == "github.com/o/r"


def test_a_host_that_reads_as_an_option_never_reaches_ssh(home, programs_run):
    home.repository(home.project, "ssh://-v/o/r")
    assert project_of(home) == "-v/o/r"
    assert "ssh" not in programs_run


@pytest.fixture
def dotfiles(home, put):
    home.repository(home.path, "https://example.com/me/dotfiles")
    home.git("add", put(".config/editor/init.lua", ""))
    home.git("commit", "-m", "Add settings")
    return "example.com/me/dotfiles"


def test_plain_folders_under_a_repository_of_dotfiles_are_projects_of_their_own(
    home, machine, dotfiles
):
    for name in ("notes", "site"):
        (folder := home.path / name).mkdir()
        machine.hook(claude := machine.start("claude"), cc.event(cc.START, name), cwd=folder)
        me = machine.server(claude, cwd=folder).whoami()
        assert (me.identity.project, me.identity.branch) == (str(folder), None)
        assert me.current_config.system_prompt == ""
        machine.server(claude, cwd=folder).profiles().configure(Edit(system_prompt=name))
        assert len(list(machine.server(claude, cwd=folder).discover(Query()))) == 1


def test_the_dotfiles_themselves_are_still_their_repositorys_project(home, put, dotfiles):
    assert project_of(home, home.path) == project_of(home, home.path / ".config/editor") == dotfiles
    assert project_of(home) == str(home.project)
    home.git("add", put("project/file", ""))
    home.git("commit", "-m", "Add the project")
    assert project_of(home) == dotfiles


def test_a_visit_to_a_plain_folder_does_not_move_an_agent_into_the_dotfiles(home, dotfiles):
    home.repository(home.project, "https://example.com/o/r")
    (downloads := home.path / "Downloads").mkdir()
    assert project_of(home, downloads, launch_dir=home.project) == "example.com/o/r"


def test_the_instructions_under_two_spellings_both_apply(home, machine, monkeypatch):
    home.repository(home.project, "ssh://git@ssh.github.com:443/o/r")
    clone = home.repository(home.path / "clone", "https://github.com/o/r")
    with monkeypatch.context() as as_written:
        as_written.setattr("identity.git.project.spellings", lambda name: (name,))
        as_written.setattr("identity.store.store.Store.is_empty", lambda _: True)
        as_written.setattr("identity.profiles.edit.follow_repository", lambda *_: None)
        for folder, rule in ((home.project, "One."), (clone, "Two.")):
            machine.shell(cwd=folder).profiles().configure(Edit(system_prompt=rule))
    assert home.json("config", "show")["system_prompt"] == "Two.\nOne."
    home.run("config", "remove", "One.")
    assert home.json("config", "show")["system_prompt"] == "Two."
