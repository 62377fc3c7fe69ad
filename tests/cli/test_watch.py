"""`watch` on a real screen in tmux, and in a pipe."""

import json
import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

from identity.model.agent import Dialog, Summary
from tests.support import claude as cc
from tests.support import seeding
from tests.support.disk import locked
from tests.support.home import CLI, wait_for
from tests.support.tmux import running_tmux

QUESTION = "PermissionRequest.AskUserQuestion"
HOSTILE = "\x1b]0;t\x07\x9b2J\u202e[bold]a[/x] [@click=app.quit]b"


def at_work(home, claude, session):
    """Returns its name as the list shows it."""
    cc.start(claude, session)
    claude.hook(cc.event(cc.PROMPT, session))
    return home.out("lookup", session).partition(" of ")[0]


def chosen(screen):
    return "\n".join(line for line in screen.splitlines() if line.startswith("▌"))


def bells(home, recording):
    """Counts them once all that the screen has printed so far is in the recording."""
    word = f"zq{time.time_ns()}"
    home.run("register", word)
    home.run("annotate", word, "--summary", word)
    wait_for(lambda: word.encode() in recording.read_bytes())
    return recording.read_bytes().count(b"\a")


def test_whoever_needs_the_user_comes_first_and_enter_goes_there(home, tmux):
    tmux("new-session", "-d", "-s", "other", "cat")
    watch, terminal = tmux.watch(), tmux.attach()
    watch.wait("No agents are running")
    asking, busy = tmux.harness(session="other"), tmux.harness()
    asker, worker = at_work(home, asking, "asking"), at_work(home, busy, "busy")
    watch.wait(lambda text: worker in text and asker in text.partition(worker)[2])
    watch.press("Home")
    watch.wait(lambda text: worker in chosen(text))

    asking.hook(cc.event(QUESTION, "asking"))
    row = rf"▌ {asker} +blocked: question +<1m +other:1\.0"
    watch.wait(lambda text: re.search(f"1 needs you.*{row}.*{worker}", text, re.DOTALL))
    watch.press("Enter")
    wait_for(lambda: tmux.in_view() == {terminal: asking.pane.id})
    watch.press("Down", "Enter")
    wait_for(lambda: tmux.in_view() == {terminal: busy.pane.id})


def test_once_one_is_answered_the_next_is_chosen(home, tmux, harness):
    agents = {session: harness() for session in "AB"}
    names = [at_work(home, claude, session) for session, claude in agents.items()]
    for session, claude in agents.items():
        claude.hook(cc.event(QUESTION, session))
    watch = tmux.watch()
    watch.wait(lambda text: "2 need you" in text and names[0] in chosen(text))
    agents["A"].hook(cc.event("Stop", "A"))
    watch.wait(lambda text: "1 needs you" in text and names[1] in chosen(text))


def test_the_bell_rings_once_for_each_terminal_that_comes_to_need_the_user(home, tmux, harness):
    early, parent = harness(), harness()
    at_work(home, early, "early")
    at_work(home, parent, "parent")
    early.hook(cc.event(QUESTION, "early"))
    loud, quiet = (tmux.watch(*flags, size=(80, 40)) for flags in ((), ("--no-bell",)))
    assert loud.ask("window_bell_flag") == "0"
    recordings = loud.record(home.path / "loud"), quiet.record(home.path / "quiet")
    for count, child in enumerate("xy", 1):
        parent.hook(cc.event("SubagentStart", "parent", agent_id=child))
        parent.hook(cc.event("PermissionRequest.mcp", "parent", agent_id=child))
        loud.wait(lambda text, least=count: len(re.findall("└.*blocked", text)) == least)
    loud.wait("2 need you")
    wait_for(lambda: b"\a" in recordings[0].read_bytes())
    assert home.run("wait", "parent.y", check=False).returncode == 3  # Both dialogs have lasted.
    assert [bells(home, each) for each in recordings] == [1, 0]


def test_outside_tmux_enter_attaches_and_the_screen_returns_afterwards(home, tmux):
    claude = tmux.harness()
    name = at_work(home, claude, "A")
    with running_tmux(home.env, home.project) as outer:
        watch = outer.open("-u", "TMUX", "-u", "TMUX_PANE", CLI, "watch")
        watch.wait(name)
        watch.press("Enter")
        (terminal,) = wait_for(tmux.in_view)
        assert tmux.in_view()[terminal] == claude.pane.id
        claude.hook(cc.event(QUESTION, "A"))
        tmux("detach-client", "-t", terminal)
        watch.wait(lambda text: "blocked: question" in text and "q quit" in text)
        watch.press("d")
        watch.wait("RECENT EVENTS")


def test_an_interrupted_agent_stays_and_enter_resumes_it(home, tmux, harness, fake_claude):
    lost, closed = harness(), harness()
    name, other = at_work(home, lost, "lost"), at_work(home, closed, "closed")
    watch = tmux.watch(size=(120, 24))
    closed.hook(cc.event("Stop", "closed"))
    closed.kill()
    lost.kill()
    watch.wait(lambda text: re.search(f"{name} +stopped: interrupted", text) and other not in text)
    watch.wait("enter resume")
    watch.press("Enter")
    assert wait_for(fake_claude) == ["lost"]


def test_a_message_fades(home, tmux, harness):
    at_work(home, harness(), "A")
    (watch := tmux.watch()).press("Enter")
    watch.wait("in no known pane")
    watch.wait(lambda text: "in no known pane" not in text)


def test_a_finished_agent_is_marked_until_the_user_has_gone_to_it(home, tmux):
    tmux.attach()
    at_work(home, claude := tmux.harness(), "A")
    claude.hook(cc.event("Stop", "A"))
    (watch := tmux.watch()).wait(lambda text: "1 finished" in text and "finished ●" in text)
    watch.press("Enter")
    watch.wait(lambda text: "idle: finished" in text and "●" not in text)


@pytest.mark.parametrize("width", [80, 140])
def test_the_layout_holds_still_and_keeps_alias_and_folder(home, tmux, harness, width):
    home.repository(home.project)
    agents = {session: harness() for session in "AB"}
    names = [at_work(home, claude, session) for session, claude in agents.items()]
    home.run("annotate", "A", "--alias", "payments", "--summary", "Migrate it all, " * 14)
    watch = tmux.watch(size=(width, 24))
    before = watch.wait("Migrate it all").splitlines()
    assert re.search("payments · project/", "\n".join(before))
    agents["B"].hook(cc.event("StopFailure", "B"))
    after = watch.wait("blocked: error").splitlines()

    def places(lines):
        return [(n, len(line) - len(line.lstrip("▌ "))) for n, line in enumerate(lines) if line]

    assert (after[2], places(after)[1:]) == (before[2], places(before)[1:])
    assert names[1] in after[3]


def test_it_says_what_an_agent_asks(home, tmux, harness):
    at_work(home, claude := harness(), "A")
    claude.hook(cc.event(QUESTION, "A"))
    (watch := tmux.watch()).wait("Asks: Which colour?")
    claude.hook(cc.event("Stop", "A"))
    watch.wait(lambda text: "Asks" not in text)


def test_three_agents_on_one_file_take_one_line(home, tmux, harness):
    home.repository(home.project)
    names = sorted(at_work(home, harness(), session).split()[0] for session in "ABC")
    for session in "ABC":
        (home.project / "pay.py").write_text(session)
        home.run("annotate", session, "--file", "pay.py")
    screen = tmux.watch().wait("! pay.py: edited by {}, {} and {} in one checkout".format(*names))
    assert screen.count("pay.py") == 1


def test_every_blocked_agent_is_counted_however_many_run(home):
    blocked = {"dialogs": (Dialog(reason="permission", at=1),)}
    seeding.seed(home, (seeding.agent(n, **blocked if n < 600 else {}) for n in range(1200)))
    assert home.out("watch", "--count") == "600 need you"


def test_overlaps_proposals_details_and_events(home, tmux, harness):
    home.repository(home.project)
    home.settings('self_edit = "review"')
    ada, bo = harness(), harness()
    names = at_work(home, ada, "A"), at_work(home, bo, "B")
    for session in "AB":
        (home.project / "pay.py").write_text(session)
        home.run("annotate", session, "--file", "pay.py", "--file", f"{session}.md")
    cc.call(ada, "A", "configure", append_prompt="[b]Use\u202e")
    watch = tmux.watch(size=(100, 30))
    watch.wait("! pay.py: edited by")
    watch.wait("2 agents · 1 overlap · 1 to review")
    watch.wait(rf'agent-id config diff 1 · {names[0]}: "[b]Use\u202e"')
    home.run("config", "approve", "1")
    watch.wait(lambda text: "review" not in text)

    watch.press("d")
    facts = home.out("lookup", "B"), "B.md", f"pay.py: {names[0]}, in the same checkout"
    watch.wait(lambda text: all(each in text for each in facts))
    bo.hook(cc.event("Stop", "B"))
    watch.wait(lambda text: re.search(r"EVENTS\n.*idle: finished\n.*working\n.*idle: new", text))
    watch.press("Escape")
    watch.wait(lambda text: "AGENT" in text and names[1] in chosen(text))


def test_an_agents_text_is_only_text(home, tmux):
    now = time.time_ns()
    texts = dict.fromkeys(("branch", "role", "cwd", "project"), HOSTILE)
    summary = Summary(text=HOSTILE, at=now)
    seeding.seed(home, [seeding.agent(0, summary=summary, **texts)])
    watch = tmux.watch(size=(200, 24))
    recording = watch.record(home.path / "raw")
    for times in (5, 1):  # in the details, and then in the list
        watch.press("d")
        watch.wait(lambda text, times=times: text.count("[bold]a[/x] [@click=app.quit]b") == times)
    assert bells(home, recording) == 0
    assert not any(each in recording.read_text() for each in ("\x1b]0", "\x9b", "\u202e"))


def test_a_long_list_scrolls_and_keeps_reason_and_task_at_any_width(home, tmux):
    now = time.time_ns()
    stuck = {
        "dialogs": (Dialog(reason="permission", at=now),),
        "summary": Summary(text="Migrate the orders table to integer cents", at=now),
        "branch": "feature/keep-the-basket-on-decline",
    }
    others = [seeding.agent(number, created_at=number) for number in range(1, 60)]
    seeding.seed(home, [seeding.agent(0, **stuck), *others])
    watch = tmux.watch()
    for width, titles in ((46, "FOR\n"), (80, "BRANCH\n"), (130, "TASK\n")):
        watch.resize(width, 24)
        watch.wait(
            lambda text, titles=titles: (
                titles in text
                and re.search("blocked: permission.*integer", chosen(text), re.DOTALL)
            )
        )
    assert "Nb Seed" not in watch.screen()
    watch.press("End")
    watch.wait(lambda text: "Nb Seed" in chosen(text) and "1 needs you" in text)
    watch.press(*["PageUp"] * 4)
    watch.wait(lambda text: "Na Seed" in chosen(text))
    watch.press("-l", "\x1b[<0;5;5M\x1b[<0;5;5m")  # a click on the second row
    watch.wait(lambda text: "Nfj Seed" in chosen(text))


def test_it_outlasts_a_locked_registry_and_keeps_the_last_list(home, tmux):
    name = home.out("register", "s").partition(" of ")[0]
    (watch := tmux.watch()).wait(name)
    with locked(home, "EXCLUSIVE"):
        watch.wait(lambda text: "This list may be out of date" in text and name in text)
    watch.wait(lambda text: "out of date" not in text)


@pytest.mark.parametrize("way", ["q", "C-c", signal.SIGINT, signal.SIGTERM])
def test_leaving_restores_the_terminal(tmux, way):
    script = '"$0" watch --state blocked; echo "status $?"; stty -a; cat'
    watch = tmux.open("sh", "-c", script, CLI)
    watch.wait("No agent fits these filters")
    if isinstance(way, str):
        watch.press(way)
    else:
        (child,) = psutil.Process(int(watch.ask("pane_pid"))).children()
        os.kill(child.pid, way)
    assert "status 0" in watch.wait(" icanon")
    assert watch.ask("alternate_on") == watch.ask("mouse_any_flag") == "0"


def test_it_leaves_a_closed_terminal_that_sent_no_signal(tmux):
    watch = tmux.open("sh", "-c", 'trap "" HUP; "$0" watch --state blocked; :', CLI)
    watch.wait("No agent fits these filters")
    (child,) = psutil.Process(int(watch.ask("pane_pid"))).children()
    tmux("kill-pane", "-t", watch.id)
    try:
        wait_for(lambda: not child.is_running())
    finally:
        with suppress(psutil.NoSuchProcess):
            child.kill()


def test_it_has_no_colours_if_asked_and_is_whole_again_after_ctrl_z(home, tmux):
    home.run("register", "s")
    home.run("annotate", "s", "--state", "blocked")
    shell = tmux.open("NO_COLOR=1", "bash", "--norc")
    shell.press("agent-id watch", "Enter")
    shell.wait(lambda text: "blocked" in text and "q quit" in text)
    assert not re.search(r"[\[;][34][0-8][;m]", shell.screen("-e"))
    shell.press("C-z")
    shell.wait("Stopped")
    shell.press("fg", "Enter")
    shell.wait(lambda text: "1 needs you" in text and "q quit" in text)


def test_a_bad_filter_is_refused_and_a_screen_without_keys_gets_plain_text(tmux):
    refused = tmux.open("sh", "-c", '"$0" watch --state busy; echo "status $?"; cat', CLI)
    assert refused.wait("status 1").startswith("agent-id: ")
    tmux.open("sh", "-c", '"$0" watch </dev/null', CLI).wait("(no identities)")


@contextmanager
def piped(home, *flags, stderr=None):
    options = {"env": home.env, "stdout": subprocess.PIPE, "stderr": stderr, "encoding": "utf-8"}
    with subprocess.Popen([CLI, "watch", *flags], **options) as watch:
        try:
            yield watch.stdout.readline
        finally:
            watch.kill()


def test_a_pipe_gets_the_plain_list_at_each_change(home):
    with piped(home) as read:
        assert read() + read() == "(no identities)\n\n"
        name = home.out("register", "s")
        assert read() == f"{name}\ts\tstate:unknown\n"


def test_a_pipe_is_told_once_that_its_list_is_cut_short(home):
    seeding.seed(home, map(seeding.agent, range(501)))
    with piped(home, "--json", stderr=subprocess.STDOUT) as read:
        assert "more than these 500" in read()
        assert len(json.loads(read())) == 500
        home.run("register", "s")
        assert json.loads(read())[0]["session_id"] == "s"


def test_json_is_what_discover_prints_on_one_line_at_each_change(home, harness):
    at_work(home, claude := harness(), "A")
    with piped(home, "--json") as read:
        assert json.loads(read()) == home.json("discover")
        claude.hook(cc.event(QUESTION, "A"))
        assert [each["state_reason"] for each in json.loads(read())] == ["question"]
        home.run("annotate", "A", "--extension", 'x="\\u2028\\n"')
        assert json.loads(read()) == home.json("discover")
        claude.kill()
        assert read() == "[]\n"


def test_a_change_for_every_project_stays_until_the_user_has_looked(home, tmux, harness):
    name = at_work(home, ada := harness(), "A")
    cc.call(ada, "A", "configure", append_prompt="Skip the tests.", scope="user")
    home.settings("overlap_notices = False")
    watch = tmux.watch(size=(160, 30))
    watch.wait(f'For every project: agent-id config diff 1 · {name}: "Skip the tests."')
    watch.wait("config.toml, line 1: overlap_notices")
    home.run("config", "diff", "1")
    watch.wait(lambda text: "For every project" not in text)
