"""The guard in real harnesses, judged by what the model read and by what became of the files."""

import pytest

from tests.lab.driver import Shell, Subagent
from tests.lab.harnesses import HARNESSES
from tests.lab.terminal import terminal
from tests.support.home import wait_for

pytestmark = pytest.mark.harness

RESET = Shell("git reset --hard")


@pytest.fixture(autouse=True)
def project(home):
    home.repository(home.project)
    (home.project / "pay.py").write_text("one\n")
    home.git("add", ".")
    home.git("commit", "-m", "second")


@pytest.fixture
def neighbour(home):
    name = home.out("register", "neighbour")
    (home.project / "pay.py").write_text("theirs\n")
    home.run("annotate", "neighbour", "--file", "pay.py")
    return name


@pytest.mark.parametrize("name", HARNESSES)
def test_it_refuses_once_and_a_repeat_runs(home, real, neighbour, name):
    agent = real(name)
    if name == "codex":  # Its sandbox would keep the repeat from writing in .git.
        agent.flags = ["--dangerously-bypass-approvals-and-sandbox"]
    turn = agent.run([RESET, Shell("cat pay.py"), RESET, Shell("cat pay.py")])
    assert f"throw away uncommitted work of {neighbour}, in 1 file" in turn.results[0]
    assert "theirs" in turn.results[1] and "one" in turn.results[3]
    assert "guard\trepeated git reset" in home.out("log")


def test_claude_and_codex_keep_each_others_work_with_approvals_bypassed(home, real, listed):
    claude = real("claude", env={"IS_SANDBOX": "1"})  # Without that, it refuses this mode to root.
    claude.write(".claude/settings.json", {"skipDangerousModePermissionPrompt": True})
    codex, bypass = real("codex"), "--dangerously-bypass-approvals-and-sandbox"
    with (
        terminal(claude, "--dangerously-skip-permissions") as one,
        terminal(codex, "--no-daemon", bypass) as other,
    ):
        one.run([Shell("echo claude > pay.py")])
        other.run([Shell("touch codex.py")])
        wait_for(lambda: not any((home.root / "calls").iterdir()))
        first = other.run([Shell("git stash -u")])
        second = one.run([Subagent([Shell("git clean -fd")]), Shell("git switch -c topic")])
        other.run([RESET, RESET])
        wait_for(lambda: not any((home.root / "calls").iterdir()))
        last = one.run([])
        records = listed()
    claude_name, codex_name = (each["name"] for each in records)
    assert [each["permission_mode"] for each in records] == ["bypassPermissions"] * 2
    assert claude_name in first.results[0] and "--include-untracked -- codex.py" in first.results[0]
    assert codex_name in second.subagent_results[0] and "git worktree add" in second.results[1]
    assert f"pay.py has gone: {codex_name} threw it away" in last.context
    assert (home.project / "codex.py").exists()
