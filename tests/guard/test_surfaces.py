"""What `setup`, `doctor` and `log` say of the guard."""

import pytest

from tests.support import claude as cc


def guard_line(home):
    lines = home.run("doctor", "--all", check=False).stdout.splitlines()
    return next(line for line in lines if " guard " in line or " guard:" in line)


def test_setup_announces_it_and_doctor_says_whether_it_is_on(home):
    home.repository(home.project)
    assert "The guard will be on" in home.out("setup", "claude", "--dry-run")
    assert guard_line(home).endswith(" on")
    home.git("config", "agent-id.guard", "false")
    assert "off here" in guard_line(home)
    home.settings("guard = false")
    assert "guard = false" in guard_line(home)
    assert "The guard" not in home.out("setup", "claude", "--dry-run")


@pytest.mark.posix("a shell command")
def test_the_log_shows_a_refusal(home, harness):
    home.repository(home.project)
    neighbour = home.out("register", "B")
    (home.project / "new.py").touch()
    home.run("annotate", "B", "--file", "new.py")
    cc.start(claude := harness(), "A")
    claude.hook(
        cc.event(
            "PreToolUse.Bash",
            "A",
            tool_input={"command": "git clean -f # secret"},
            cwd=str(home.project),
        )
    )
    assert f"guard\trefused git clean, over the work of {neighbour}" in home.out("log")
    assert '"guard":{"outcome":"refused","command":"git clean"' in home.out("log", "--json")
