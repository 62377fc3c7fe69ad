"""`resume` brings back the same agent."""

import os

import pytest

from tests.support import claude as cc
from tests.support.home import CLI, payload
from tests.support.portable import write_program


def stopped_claude(talk, mode, **env):
    (ada := talk("A", env=env)).finish(permission_mode=mode, model="sonnet")
    ada.kill()


def test_it_returns_with_its_model_mode_and_folders(machine, talk):
    stopped_claude(talk, "default", CLAUDE_CONFIG_DIR="/work/.claude", ANTHROPIC_API_KEY="secret")
    plan = machine.shell(env={"AGENT_ID_ROLE": "other"}).desk.plan_resumption("A")
    assert plan.command.argv[2:] == ("A", "--model=sonnet", "--permission-mode=default")
    assert plan.command.variables == {"CLAUDE_CONFIG_DIR": "/work/.claude"}
    assert (plan.command.unset, plan.without_approvals) == (("AGENT_ID_ROLE",), None)
    assert "secret" not in repr(plan.agent)


def test_this_terminals_own_folder_does_not_hide_the_conversation(machine, talk):
    stopped_claude(talk, "plan")
    command = (
        machine.shell(env={"CLAUDE_CONFIG_DIR": "/elsewhere"}).desk.plan_resumption("A").command
    )
    assert "env -u CLAUDE_CONFIG_DIR claude --resume A" in command.for_posix()


@pytest.mark.posix("tmux")
@pytest.mark.parametrize(("answer", "mode"), [("y", "bypassPermissions"), ("", "default")])
def test_a_mode_without_approvals_returns_only_after_a_yes(home, harness, tmux, answer, mode):
    cc.start(claude := harness(), "A")
    claude.hook(cc.event("Stop", "A", permission_mode="bypassPermissions"))
    claude.kill()
    write_program(home.path / "bin/claude", "print(sys.argv[-1]); input()")
    path = {"PATH": f"{home.path / 'bin'}{os.pathsep}{home.env['PATH']}"}
    printed = home.run("resume", "A", "--print")
    assert "mode=default" in printed.stdout and "without approvals" in printed.stderr
    pane = tmux.open("env", f"PATH={path['PATH']}", CLI, "resume", "A")
    pane.wait("[y/N]")
    pane.press(*answer, "Enter")
    pane.wait(f"--permission-mode={mode}")


def test_codex_returns_outside_its_daemon_and_is_listed_before_its_first_prompt(machine):
    def send(process, name):
        machine.hook(process, payload(f"codex/hook.{name}", session_id="C"))

    send(first := machine.start("codex --no-daemon"), "UserPromptSubmit")
    machine.kill(first)
    request = machine.shell(env={"TMUX": "/tmp/tmux,1,0", "TMUX_PANE": "%4"})
    request.desk.begin_resumption(plan := request.desk.plan_resumption("C"))
    found = machine.shell().lookup("C")
    assert "--no-daemon" in plan.command.argv
    assert (found.state.reason, found.agent.launch.terminal.pane) == ("new", "%4")
    for name in ("SessionStart.startup", "SessionEnd.other"):
        send(first := machine.start("codex") if "Start" in name else first, name)
    assert machine.state("C") == "stopped"
