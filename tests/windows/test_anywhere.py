"""Rules that exist for Windows' or macOS's sake, and can be tested on any system."""

import json
import os
import subprocess

import pytest

from identity import harnesses
from identity.model.clock import parse_moment, stamp
from identity.model.projects import short_name
from identity.setup.install import Install
from identity.sources.launchers import is_interactive_shell
from tests.support.home import CLI, Home
from tests.support.seeding import stored

WINDOWS_CLI = "C:/Users/Ada O'Neil/bin/agent-id.exe"


def claude_settings(home, *, on_windows):
    install = Install(WINDOWS_CLI, "", on_windows=on_windows)
    return harnesses.wirings(home.env, install)["claude"].files[1]


def test_claude_codes_hooks_need_no_shell_and_replace_those_that_did(home):
    for_bash, file = (claude_settings(home, on_windows=each) for each in (False, True))
    theirs = {"statusLine": {"command": 'node "C:\\my line.js"'}}
    earlier = for_bash.wired(json.dumps(theirs))
    for text in (file.wired(json.dumps(theirs)), file.wired(earlier)):
        written = json.loads(text)
        ((hook,),) = (group["hooks"] for group in written["hooks"]["Stop"])
        assert (hook["command"], hook["args"]) == (WINDOWS_CLI, ["hook", "claude"])
        assert file.wired(text) == text
        assert json.loads(file.unwired(text)) == theirs
    status_line = json.loads(file.wired(json.dumps(theirs)))["statusLine"]["command"]
    assert status_line.startswith("C:/'Users/Ada O'\"'\"'Neil/bin/")
    assert json.loads(for_bash.wired(file.wired(None)))["hooks"] == json.loads(earlier)["hooks"]


@pytest.mark.parametrize(
    ("command", "prompts"),
    [
        ("cmd.exe", True),
        ("cmd.exe /k init.bat", True),
        ("CMD.EXE /d /s /C agent-id", False),
        ("cmd.exe /q/c agent-id", False),
        ("powershell.exe", True),
        ("pwsh.exe -NoLogo -WorkingDirectory ~ -ExecutionPolicy Bypass", True),
        ("pwsh.exe -noexit -command . shellIntegration.ps1", True),
        ("powershell.exe -NoProfile -Command agent-id -noexit", False),
        ("powershell.exe -ExecutionPolicy Bypass -File claude.ps1", False),
        ("pwsh -e ZQBjAGgAbwA=", False),
        ("pwsh hook.ps1", False),
    ],
)
def test_a_windows_shell_at_its_prompt_is_a_terminal(command, prompts):
    assert is_interactive_shell(command.split()) is prompts


@pytest.mark.parametrize(
    "project",
    [r"C:\code\shop\.git", r"\\server\code\shop", "C:/shop", "/code/shop/.git", "example.com/shop"],
)
def test_a_project_from_any_system_has_its_short_name(project):
    assert short_name(project) == "shop"


def test_a_backup_keeps_ids_that_some_disks_take_for_a_device_or_for_each_other(home, tmp_path):
    ids, backup = {"nul", "CON", "com1.x", "s1", "S1"}, tmp_path / "backup"
    for session_id in ids:
        home.run("register", session_id)
    for _ in range(2):
        home.run("export", backup)
        assert len(os.listdir(backup / "by-session")) == len(ids)
    (other := Home(tmp_path / "other")).run("import", backup)
    assert {each["session_id"] for each in other.json("discover", "--all")} == ids


@pytest.mark.parametrize("command", ["--help", "discover", "discover --json", "log", "doctor"])
def test_a_closed_pipe_is_no_error(home, command):
    reading, writing = os.pipe()
    os.close(reading)
    options = {"env": home.env, "cwd": home.project, "stderr": subprocess.PIPE}
    done = subprocess.run([CLI, *command.split()], stdout=writing, **options)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("text", ["1900-01-01T00:00:00Z", "9999-12-31T23:59:59.500Z"])
def test_a_moment_outside_the_years_of_windows_clock_has_a_stamp(text):
    assert stamp(parse_moment(text, "time")) == text


@pytest.mark.processes("the demo")
def test_the_demo_writes_utf8_to_a_pipe(home):
    assert " · " in home.out("demo")


def test_a_folder_in_other_letters_is_the_same_project_where_the_disk_says_so(home):
    (home.path / "Shop").mkdir()
    (home.path / "shop").mkdir(exist_ok=True)
    home.run("register", "A", "--cwd", home.path / "Shop")
    home.run("register", "B", "--cwd", home.path / "shop")
    projects = {stored(home, each).location.project for each in "AB"}
    assert len(projects) == len(list(home.path.glob("[Ss]hop")))
