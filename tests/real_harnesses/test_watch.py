"""Real harnesses in tmux, seen through `watch`, reached with Enter, and brought back."""

import json
import re

import pytest

from tests.lab.driver import Ask, Shell
from tests.lab.terminal import Terminal
from tests.support.home import CLI, wait_for
from tests.support.tmux import running_tmux

pytestmark = pytest.mark.harness


def start(tmux, agent, *argv, ready=None):
    """Run the harness in the window that is in view. Returns its pane and its interface."""
    pane = tmux.open(*argv, size=(160, 50))
    tmux("select-window", "-t", pane.id)
    pane.wait(ready or agent.ready, timeout=90)
    return pane, Terminal(agent, tmux.socket)


def test_a_question_shows_in_watch_notifies_once_and_enter_lands_in_its_pane(home, real):
    heard = home.path / "heard"
    heard.touch()
    home.settings(f"notify_command = {json.dumps(['tee', '-a', str(heard)])}")
    agent = real("claude")

    def reasons():
        return re.findall(r'"state_reason":"(\w+)"', heard.read_text())

    with running_tmux(agent.env, agent.project) as tmux:
        watch = tmux.watch()
        pane, claude = start(tmux, agent, "claude", *agent.flags)
        turn = claude.begin([Ask("Which colour?")])
        pane.wait("Which colour?")
        tmux("select-window", "-t", watch.id)
        terminal = tmux.attach()
        (record,) = home.json("discover")
        row = rf"▌ {record['first_name']} .* blocked: question .* work:2\.0"
        watch.wait(lambda text: "1 needs you" in text and re.search(row, text))
        assert tmux.in_view() == {terminal: watch.id}

        watch.press("Enter")
        wait_for(lambda: tmux.in_view() == {terminal: pane.id})
        wait_for(reasons)
        claude.answer("Enter", until=lambda _: turn[0].finished)
        assert "Red" in claude.finish(turn).results[0]
        watch.wait(lambda text: "idle: finished" in text and "needs you" not in text)
        wait_for(lambda: "finished" in reasons())
    assert reasons() == ["question", "finished"]


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_killed_agent_comes_back_under_its_name(home, real, listed, name):
    agent = real(name)
    flags = ["--no-daemon"] if name == "codex" else agent.flags
    with running_tmux(agent.env, agent.project) as tmux:
        watch = tmux.watch(size=(120, 24))
        _, first = start(tmux, agent, name, *flags)
        (earlier,) = scripts = first.begin([])
        first.finish(scripts)
        watch.wait("idle: finished")
        (endless,) = first.begin([Shell("tail -f /dev/null")])
        first.wait(lambda _: endless.context)
        watch.wait("working")
        (record,) = listed()
        first.kill()
        watch.wait(lambda text: "stopped: interrupted" in text and "enter resume" in text)

        argv = ("-C", "/", CLI, "resume", record["slug"])  # from another folder
        pane, second = start(tmux, agent, *argv, ready=earlier.marker)
        pane.wait(agent.ready)
        assert earlier.marker in second.run([]).context
        watch.wait(lambda text: "idle: finished" in text and "interrupted" not in text)
        (back,) = listed()
        assert back["name"] == record["name"]
        assert back["terminal"]["pane"] == pane.id
