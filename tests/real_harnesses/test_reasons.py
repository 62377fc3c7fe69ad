"""What the list says of a real agent, and how others wait for it or bring it back."""

import json

import pytest

from tests.lab.driver import Ask, Shell, Tool
from tests.lab.harnesses import HARNESSES
from tests.lab.model import OUTAGE, TITLE, Call
from tests.lab.terminal import terminal
from tests.support.home import CLI

pytestmark = pytest.mark.harness

# The scripted model answers "done" to a request for a title as plain text.
TITLES = {"opencode": "done", "opencode2": "done", "omp": "done"}
TOPIC = Call("update_topic", {"title": TITLE, "strategic_intent": "lab"})


@pytest.mark.parametrize("name", HARNESSES)
def test_a_question_a_failure_and_a_crash_are_told_apart(home, real, listed, standing, name):
    agent = real(name)
    with terminal(agent, *agent.screen_flags) as screen:
        first = screen.begin([TOPIC] if name == "gemini" else [])
        screen.finish(first)
        screen.wait(lambda _: standing() == ["idle finished"])

        if name in ("copilot", "qwen", "pi"):  # These make up no title with the lab's settings.
            screen.type(f"/{'name' if name == 'pi' else 'rename'} {TITLE}")
            screen.run([])

        assert bool(listed()[0].get("address")) == (name in ("claude", "codex", "qwen"))

        screen.begin([OUTAGE])
        screen.wait(lambda _: standing() == ["blocked error"])

        if agent.plan_mode:
            screen.type(agent.plan_mode)
        asking = screen.begin([Ask("Which colour?"), Shell("touch begun; sleep 600")])
        screen.wait(lambda text: "Blue" in text and standing() == ["blocked question"])
        screen.answer("Enter", lambda _: (home.project / "begun").exists())
        screen.wait(lambda _: standing() == ["working"])
        assert "Red" in asking[0].results[0]
        screen.kill()
        screen.wait(lambda _: standing() == ["stopped interrupted"])

    (record,) = listed("--all")
    ready = "without approvals (yolo)" if name == "qwen" else "RUN-"
    with terminal(agent, "resume", record["first_name"], program=CLI, ready=ready) as screen:
        if name == "qwen":
            screen.type("y")
            screen.wait(lambda text: "RUN-" in text)
        turn = screen.run([Tool("whoami")])
        assert [each["name"] for each in listed()] == [record["name"]]
    assert first[0].marker in turn.context
    assert record["name"] in turn.results[0]
    assert record["summary"]["text"] == TITLES.get(name, TITLE)


def test_codex_waits_for_claude_in_one_call(home, real, listed, standing):
    claude, codex = real("claude"), real("codex")
    with terminal(claude, *claude.flags) as one, terminal(codex, *codex.screen_flags) as other:
        working = one.begin([Shell("touch begun; until [ -e go ]; do sleep 0.1; done")])
        one.wait(lambda _: (home.project / "begun").exists())
        (target,) = listed()
        waiting = other.begin([Tool("wait", {"identifier": target["first_name"]})])
        other.wait(lambda _: standing() == ["working", "waiting"])
        assert waiting[0].results == []
        (home.project / "go").touch()
        one.finish(working)
        (result,) = other.finish(waiting).results
        other.wait(lambda _: standing() == ["idle finished"] * 2)
    reply = json.loads(result[result.index("{") :])
    assert (reply["outcome"], reply["agent"]["name"]) == ("finished", target["name"])
