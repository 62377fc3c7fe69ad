"""`go` and `resume`: in real tmux, and the commands for other terminals and for each harness."""

import json
import os
import re
import shlex
import signal
import subprocess

import pytest

from identity import harnesses
from identity.model.errors import Refused
from identity.sources import panes
from tests.support import claude as cc
from tests.support import seeding
from tests.support.home import CLI, wait_for
from tests.support.machine import Channel
from tests.support.portable import write_program
from tests.support.tmux import running_tmux

KITTY = {"KITTY_WINDOW_ID": "7", "KITTY_LISTEN_ON": "unix:/run/kitty 1"}
ZELLIJ = {"ZELLIJ_PANE_ID": "3", "ZELLIJ_SESSION_NAME": "-my work"}
WEZTERM = {"WEZTERM_PANE": "5", "WEZTERM_UNIX_SOCKET": "/run/gui-1"}


def test_go_shows_the_pane_of_the_agent_blocked_longest_or_of_the_one_named(home, tmux):
    tmux("new-session", "-d", "-s", "other", "cat")
    terminal, agents = tmux.attach(), {"A": tmux.harness(), "B": tmux.harness(session="other")}
    tmux("split-window", "-t", agents["B"].pane.id, "cat")
    for session, claude in agents.items():
        cc.start(claude, session)
    assert "no agent needs you" in home.error("go")
    for session in "BA":
        agents[session].hook(cc.event("PermissionRequest.mcp", session))

    line = home.out("go", "A", "--print")
    assert tmux.in_view() == {terminal: "%0"}
    subprocess.run(line, shell=True, env=home.env, check=True)
    assert tmux.in_view() == {terminal: agents["A"].pane.id}
    assert home.out("go") == home.out("lookup", "B")
    assert tmux.in_view() == {terminal: agents["B"].pane.id}


def test_go_says_which_blocked_agent_it_has_passed_over(home, tmux, harness):
    tmux.attach()
    for session, claude in {"paneless": harness(), "B": tmux.harness()}.items():
        cc.start(claude, session)
        claude.hook(cc.event("PermissionRequest.mcp", session))
    done = home.run("go")
    assert done.stdout.strip() == home.out("lookup", "B")
    assert f"passed over: {home.out('lookup', 'paneless')} is in no known pane" in done.stderr


def test_from_outside_it_leaves_a_terminal_on_another_session_alone(home, tmux):
    tmux("new-session", "-d", "-s", "other", "cat")
    cc.start(claude := tmux.harness(), "A")
    on_work, on_other = tmux.attach(), tmux.attach("other")
    home.run("go", "A")
    assert tmux.in_view() == {on_work: claude.pane.id, on_other: "%1"}
    home.run("go", "A", env={"TMUX": f"{tmux.socket},1,1"})  # as from a key binding there
    assert tmux.in_view() == {on_work: claude.pane.id, on_other: claude.pane.id}


def test_a_detached_tmux_is_attached_or_the_user_is_told_how(home, tmux):
    cc.start(claude := tmux.harness(), "A")
    assert "attach-session" in home.run("go", "A").stderr
    assert claude.pane.ask("window_active") == "1"
    tmux("select-window", "-t", "%0")
    with running_tmux(home.env, home.project) as outer:
        outer.open("-u", "TMUX", "-u", "TMUX_PANE", CLI, "go", "A")
        assert list(wait_for(tmux.in_view).values()) == [claude.pane.id]


def test_a_pane_that_is_not_the_agents_is_refused(home, tmux, harness):
    cc.start(harness(env={"TMUX": f"{tmux.socket},1,0", "TMUX_PANE": "%0"}), "moved")
    assert "no longer in tmux pane %0" in home.error("go", "moved")
    cc.start(harness(env={"TMUX": f"{home.path}/gone,1,0", "TMUX_PANE": "%0"}), "orphan")
    assert "tmux refused" in home.error("go", "orphan")
    assert "put it on your PATH" in home.error("go", "moved", env={"PATH": str(home.path)})


@pytest.mark.parametrize(
    ("env", "line"),
    [
        (KITTY, "kitty @ '--to=unix:/run/kitty 1' focus-window --match=id:7"),
        (ZELLIJ, "zellij '--session=-my work' action focus-pane-id 3"),
        (KITTY | ZELLIJ, "zellij '--session=-my work' action focus-pane-id 3"),
        (
            KITTY | WEZTERM | {"TERM_PROGRAM": "WezTerm"},
            "WEZTERM_UNIX_SOCKET=/run/gui-1 wezterm cli --no-auto-start activate-pane --pane-id=5",
        ),
    ],
)
def test_other_terminals_are_asked_through_their_own_commands(machine, talk, env, line):
    talk("A", env=env)
    assert machine.shell().desk.route_to_pane("A").command.for_posix() == line


def test_the_nearest_terminal_above_the_harness_wins(machine):
    env = KITTY | {"TMUX_PANE": "%1", "TERM_PROGRAM": "tmux"}
    above = [machine.start(each) for each in ("claude", "-bash", "/usr/bin/kitty", "tmux")]
    agent = machine.shell(*above, env=env, session_id="A")
    agent.hook("claude", Channel(cc.event(cc.START, "A")))
    assert machine.shell().lookup("A").agent.launch.terminal.kind == "kitty"


@pytest.mark.parametrize(
    "env",
    [{}, {"TMUX_PANE": "%1", "TERM_PROGRAM": "vscode"}, {"TMUX_PANE": "%1; kill-server"}],
    ids=["none", "inherited", "malformed"],
)
def test_an_agent_in_no_known_pane_is_refused_with_its_folder(home, machine, talk, env):
    talk("A", env=env)
    with pytest.raises(
        Refused, match=f"no known pane.*look for it in {re.escape(str(home.project))}"
    ):
        machine.shell().desk.route_to_pane("A")


@pytest.mark.parametrize("listening", [{}, {"KITTY_LISTEN_ON": "fd:9"}])
@pytest.mark.posix("kitty")
def test_a_kitty_without_a_socket_is_reached_only_from_inside_it(home, harness, listening):
    cc.start(harness(env={"KITTY_WINDOW_ID": "2"} | listening), "A")
    inside, another = ({"KITTY_PID": str(pid)} for pid in (os.getpid(), harness().process.pid))
    assert home.out("go", "A", "--print", env=inside) == "kitty @ focus-window --match=id:2"
    assert "listen_on" in home.error("go", "A", env=another)


def test_zellij_is_content_with_a_pane_in_focus_and_an_old_one_is_named(home, machine, talk):
    talk("A", env=ZELLIJ)
    command = machine.shell().desk.route_to_pane("A").command
    write_program(home.path / "bin/zellij", "sys.stderr.write(os.environ['SAYS']); sys.exit(2)")
    env = home.env | {"PATH": str(home.path / "bin")}
    panes.run(command, env | {"SAYS": "Pane Terminal(3) is already focused"})
    with pytest.raises(Refused, match=r"expected; this needs zellij 0\.44\.1"):
        panes.run(command, env | {"SAYS": "error: 'focus-pane-id' wasn't expected\n\nUSAGE:"})


def test_go_and_resume_point_to_each_other(machine, talk):
    ada = talk("A")
    slug = ada.snapshot.agent.name.slug
    with pytest.raises(Refused, match=f"still running; run `agent-id go {slug}`"):
        machine.shell().desk.plan_resumption("A")
    ada.kill()
    with pytest.raises(Refused, match=f"has stopped; run `agent-id resume {slug}`"):
        machine.shell().desk.route_to_pane("A")


def test_go_follows_a_conversation_through_a_clear(home, tmux):
    terminal = tmux.attach()
    cc.start(claude := tmux.harness(), "A")
    cc.clear(claude, "A", "B")
    assert home.out("go", "A") == home.out("lookup", "B")
    assert tmux.in_view() == {terminal: claude.pane.id}


def test_a_bare_go_works_through_the_blocked_and_then_the_finished(home, tmux, harness):
    terminal, agents = tmux.attach(), {session: tmux.harness() for session in "ABCD"}
    agents["E"] = harness()  # It is in no pane, which must not hold up the rest.
    events = {"E": "Stop", "A": "Stop", "B": "Stop", "C": "PermissionRequest.mcp", "D": cc.PROMPT}
    for session, event in events.items():
        cc.start(agents[session], session)
        agents[session].hook(cc.event(cc.PROMPT, session))
        agents[session].hook(cc.event(event, session))
    assert home.out("watch", "--count") == "1 needs you, 3 finished"
    home.run("go", "A", "--print")
    for session in "CABC":
        assert home.out("go") == home.out("lookup", session)
        assert tmux.in_view() == {terminal: agents[session].pane.id}
    assert home.out("watch", "--count") == "1 needs you, 1 finished"


@pytest.mark.posix("exec, and a line for sh")
@pytest.mark.processes("exec")
def test_resume_runs_the_harness_where_the_agent_was_started(home, put, harness):
    (folder := home.path / "it's $(here)").mkdir()
    cc.start(claude := harness(cwd=folder), "A")
    claude.kill()
    put("bin/claude", '#!/bin/sh\necho "$(pwd)|$*|$AGENT_ID_SESSION_ID"\nexit 7\n').chmod(0o755)
    env = {"PATH": str(home.path / "bin"), "AGENT_ID_SESSION_ID": "somebody-else"}
    done = home.run("resume", "A", env=env, check=False)
    assert (done.returncode, done.stdout) == (7, f"{folder}|--resume A --model=claude-opus-5-6|\n")
    line = home.out("resume", "A", "--print")
    assert shlex.split(line)[:-1] == ["cd", str(folder), "&&", "claude", "--resume", "A"]
    assert "cannot run claude" in home.error("resume", "A", env={"PATH": str(folder)})
    folder.rmdir()
    assert "restore that folder" in home.error("resume", "A")


@pytest.mark.parametrize("name", [*filter(harnesses.program_named, harnesses.names())])
def test_every_harness_is_resumed_by_id(home, machine, name):
    stopped = {"ended": seeding.STOPPED, "launch_dir": str(home.project)}
    seeding.seed(home, [seeding.agent(0, harness=name, **stopped)])
    argv = machine.shell().desk.plan_resumption("seed-0").command.argv
    assert (argv[0], argv[2]) == (name, "seed-0")


@pytest.mark.parametrize(
    ("fields", "refusal"),
    [
        ({"parent": "seed-1"}, "a subagent.*agent-id resume nb-seed-test"),
        ({"harness": "vscode"}, "no conversation"),
        ({"session_id": "--dangerously-skip-permissions"}, "no conversation"),
        ({"site": "far", "machine": "build-3"}, "is on build-3"),
    ],
)
def test_what_cannot_be_resumed_is_refused(home, machine, fields, refusal):
    usual = {"ended": seeding.STOPPED, "launch_dir": str(home.project), "harness": "claude"}
    seeding.seed(home, [seeding.agent(0, **usual | fields), seeding.agent(1)])
    with pytest.raises(Refused, match=refusal):
        machine.shell().desk.plan_resumption("Na Seed of Test")


@pytest.mark.posix("exec, and signals")
@pytest.mark.processes("exec")
@pytest.mark.parametrize("name", ["SIGPIPE", "SIGXFSZ"])
def test_a_resumed_harness_has_the_default_handling_of_signals(home, put, harness, name):
    cc.start(claude := harness(), "A")
    claude.kill()
    put("bin/claude", f"#!/bin/sh\nulimit -c 0; kill -s {name[3:]} $$\n").chmod(0o755)
    done = home.run("resume", "A", env={"PATH": str(home.path / "bin")}, check=False)
    assert done.returncode == -getattr(signal, name)


def test_resume_starts_in_the_first_folder_and_not_in_the_last(home, machine, talk):
    ada = talk("A")
    (later := home.project / "src").mkdir()
    ada.cwd = later
    ada.prompt()
    ada.kill()
    assert ada.snapshot.agent.cwd == str(later)
    assert machine.shell().desk.plan_resumption("A").command.directory == str(home.project)


def test_a_tmux_inside_a_hidden_window_of_another_is_brought_into_view(home, tmux):
    cc.start(claude := tmux.harness(), "A")
    with running_tmux(home.env, home.project) as outer:
        terminal, hidden = outer.attach(), outer.open("tmux", "-S", tmux.socket, "attach")
        (viewer,) = wait_for(tmux.in_view)
        assert home.run("go", "A").stderr == ""
        assert (outer.in_view(), tmux.in_view()) == (
            {terminal: hidden.id},
            {viewer: claude.pane.id},
        )


def test_what_is_left_to_do_in_wezterm_and_zellij_is_said(home, machine, talk):
    talk("W", env=WEZTERM)
    talk("Z", env=ZELLIJ)
    windows = [
        {"pane_id": n, "window_id": n, "window_title": "pay", "workspace": "w"} for n in (4, 5)
    ]
    write_program(home.path / "bin/wezterm", f"print({json.dumps(windows)!r})")
    write_program(home.path / "bin/zellij", "print(os.environ.get('SESSIONS', '-my work'))")

    def left(name, **env):
        request = machine.shell(env={"PATH": str(home.path / "bin"), **env})
        return request.desk.route_to_pane(name).command.caveat

    assert re.search("window .pay., in the workspace .w. to the front", left("W", WEZTERM_PANE="4"))
    assert "zellij attach" in left("Z")
    assert left("W", WEZTERM_PANE="5") is left("Z", **ZELLIJ) is None
    with pytest.raises(Refused, match="find its new name"):
        left("Z", SESSIONS="renamed")
