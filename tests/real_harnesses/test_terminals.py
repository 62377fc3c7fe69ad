"""The other harnesses' interactive interfaces, where one server outlives a conversation."""

import pytest

from tests.lab.driver import Shell, Tool
from tests.lab.terminal import Terminal, terminal
from tests.support.home import wait_for
from tests.support.tmux import Pane, running_tmux

pytestmark = pytest.mark.harness


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("gemini", "/clear"),
        ("opencode", "/new"),
        ("omp", "/new"),
        ("pi", "/new"),
        ("copilot", "/clear"),
        ("qwen", "/clear"),
    ],
)
def test_the_new_conversation_is_told_its_new_name(real, listed, standing, name, command):
    agent = real(name)
    with terminal(agent, *agent.flags) as screen:
        (script,) = scripts = screen.begin([])
        screen.finish(scripts)
        screen.wait(lambda _: standing() == ["idle finished"])
        screen.type(command)
        screen.wait(lambda text: script.marker not in text)
        turn = screen.run([Tool("whoami"), Shell("agent-id whoami")])
        old, new = listed("--all")
        assert [record["name"] for record in listed()] == [new["name"]]
    assert all(new["name"] in text for text in (turn.context, *turn.results)), turn
    assert old["name"] not in turn.context
    assert old["family_name"] == new["family_name"]
    screen.wait(lambda _: not listed())


@pytest.mark.parametrize(
    ("name", "flags", "command", "done"),
    [
        ("codex", ["--no-daemon"], "/compact", "compacted"),
        ("gemini", [], "/compress", "compression was not beneficial"),
        ("opencode", [], "/compact", "compaction"),
        ("copilot", [], "/compact", "compaction completed"),
        ("qwen", [], "/compress", "history compressed"),
    ],
)
def test_name_and_profile_are_told_again_after_compaction(
    home, real, listed, standing, name, flags, command, done
):
    agent = real(name)
    with terminal(agent, *flags) as screen:
        screen.run([])
        screen.wait(lambda _: standing() == ["idle finished"])
        home.run("config", "set", "--scope", "user", "Told again.")
        already = len(agent.model.requests)
        screen.type(command)
        screen.wait(lambda text: agent.model.requests[already:] and done in text.lower())
        screen.wait(lambda text: not agent.busy.search(text))
        context = screen.run([]).context
        (record,) = listed()
    assert record["name"] in context
    assert context.count("Told again.") == 1


@pytest.mark.parametrize(
    ("name", "flags", "dialog"),
    [
        ("codex", ["--no-daemon"], "Allow"),
        ("gemini", [], "Allow once"),
        ("opencode", [], "Allow once"),
        ("opencode2", [], "Allow once"),
        ("omp", ["--approval-mode", "always-ask"], "Approve"),
        ("copilot", [], "Do you want to use this tool"),
        ("qwen", ["--approval-mode", "default"], "allow once"),
    ],
)
def test_a_dialog_shows_as_blocked_until_it_is_answered(real, standing, name, flags, dialog):
    with terminal(real(name), *flags) as screen:
        scripts = screen.begin([Tool("configure", {"append_prompt": "Be brief."})])
        screen.wait(lambda text: dialog in text and standing() == ["blocked permission"])
        screen.answer("Enter", lambda _: scripts[0].finished)
        assert "applied" in screen.finish(scripts).results[0]
        screen.wait(lambda _: standing() == ["idle finished"])


def test_a_closed_tmux_comes_back_with_resume_all(home, real, listed):
    agents = [real(name) for name in ("claude", "qwen", "codex")]
    agents[1].refuse_edits()  # A mode without approvals would need a yes.
    env = {name: value for each in agents for name, value in each.env.items()}
    with running_tmux(env, home.project) as tmux:
        for agent in (agents[0], *agents):
            pane = tmux.open(agent.name, *agent.screen_flags, size=(160, 50))
            tmux("select-window", "-t", pane.id)
            pane.wait(agent.ready)
            (screen := Terminal(agent, tmux.socket)).run([])
            if len(tmux("list-windows").splitlines()) == 2:
                screen.type("/exit")
                wait_for(lambda: not listed())
        names = sorted(each["name"] for each in listed())
    wait_for(lambda: not listed())
    with running_tmux(env, home.project) as tmux:
        tmux("set-option", "-g", "default-command", "sh")  # A login shell would reset PATH.
        opened = home.out("resume", "--all", env=env | {"TMUX": f"{tmux.socket},1,0"})
        assert all(name in opened for name in names) and opened.count("window") == 3
        for pane in tmux("list-panes", "-a", "-F", "#D").split()[1:]:
            Pane(tmux, pane).wait("done")  # the model's last word
        wait_for(lambda: sorted(each["name"] for each in listed()) == names)
