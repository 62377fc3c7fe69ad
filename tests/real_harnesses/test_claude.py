import json
import subprocess

import pytest

from tests.lab.driver import Shell, Subagent, Tool
from tests.lab.terminal import terminal
from tests.support.home import SERVER

pytestmark = pytest.mark.harness

WHOAMI = [Tool("whoami"), Shell("agent-id whoami")]


def state(record):
    return record["state"]["value"]


def test_every_surface_follows_clear_compact_and_resume(home, real, listed):
    agent = real("claude", setup=False)
    agent.write(
        ".claude/settings.json", {"statusLine": {"type": "command", "command": "echo my-line"}}
    )
    real("claude")

    def says(screen, record):
        screen.wait(
            lambda text: record["name"] in text.rpartition("my-line")[2] and "my-line" in text
        )
        turn = screen.run(WHOAMI)
        assert all(record["name"] in text for text in (turn.context, *turn.results)), turn
        assert [live["name"] for live in listed()] == [record["name"]]
        return turn

    with terminal(agent, *agent.flags) as screen:
        screen.wait(lambda _: listed())
        (first,) = listed()
        says(screen, first)

        screen.type("/clear")
        screen.wait(lambda _: len(listed("--all")) == 2)
        second = listed("--all")[1]
        assert second["family_name"] == first["family_name"]
        assert first["name"] not in says(screen, second).context

        home.run("config", "set", "--scope", "user", "Told again.")
        screen.type("/compact")
        screen.wait(lambda text: "Compacted" in text)
        assert says(screen, second).context.count("Told again.") == 1

        screen.type(f"/resume {first['session_id']}")
        says(screen, first)
        assert len(listed("--all")) == 2
    screen.wait(lambda _: not listed())


def test_a_permission_dialog_shows_as_blocked_on_a_neighbours_screen(real, listed):
    agent = real("claude")
    with terminal(agent, *agent.flags) as asking, terminal(agent, *agent.flags) as watching:
        turn = asking.begin([Tool("configure", {"append_prompt": "Be brief."})])
        asking.wait(lambda text: "Do you want to proceed" in text)
        watching.wait(lambda text: "· claude · 1 neighbour · 1 blocked" in text)
        asking.answer("Enter", lambda _: turn[0].finished)
        assert "applied" in asking.finish(turn).results[0]
        asking.wait(lambda _: [state(record) for record in listed()] == ["idle", "idle"])


def test_a_background_subagent_is_named_and_then_gone(real, listed):
    agent = real("claude")
    with terminal(agent, *agent.flags) as screen:
        turn = screen.run([Subagent([Tool("whoami")])])
        parent, child = listed("--all")
        assert child["name"] in turn.subagent_results[0]
        screen.wait(lambda _: [record["name"] for record in listed()] == [parent["name"]])


def test_whoami_needs_no_tool_search(real):
    agent = real("claude", env={"ENABLE_TOOL_SEARCH": "true"})
    already = len(agent.model.requests)
    agent.run([])
    tools = next(body["tools"] for _, body in agent.model.requests[already:] if body.get("tools"))
    loaded = {tool["name"] for tool in tools if not tool.get("defer_loading")}
    assert {"ToolSearch", "mcp__agent-id__whoami"} <= loaded


def test_a_fork_and_a_nested_run_are_other_agents(real, listed):
    agent = real("claude")
    (inner,) = agent.load([Tool("whoami")])
    outer = agent.run([Shell(f"claude -p {inner.marker}"), *WHOAMI])
    first, nested = listed("--all")
    assert nested["name"] in inner.results[0]
    assert all(first["name"] in result for result in outer.results[1:])

    agent.flags = (*agent.flags, "--resume", first["session_id"], "--fork-session")
    forked = agent.run(WHOAMI)
    _, _, fork = listed("--all")
    assert all(fork["name"] in text for text in (forked.context, *forked.results))


def test_with_only_the_server_an_agent_registers_itself(real, listed):
    agent = real("claude", setup=False)
    agent.write(
        ".claude.json", {"mcpServers": {"agent-id": {"command": SERVER, "alwaysLoad": True}}}
    )
    subprocess.run(["claude", "mcp", "list"], env=agent.env, cwd=agent.project, check=True)
    assert listed("--all") == []
    agent.flags = (*agent.flags, "--allowedTools=mcp__agent-id")
    turn = agent.run([Tool("register"), *WHOAMI])
    (record,) = listed("--all")
    assert [record["name"] in result for result in turn.results] == [True] * 3, turn


def test_an_agent_can_change_its_instructions_from_whoami_alone(home, real):
    instruction = "Sign off with a proverb."

    def follow_the_example(whoami):
        example = json.loads(whoami)["self_modification"]["example_arguments"]
        (field,) = (name for name in example if name.endswith("prompt"))
        return example | {field: instruction}

    agent = real("claude")
    agent.flags = (*agent.flags, "--allowedTools=mcp__agent-id__configure")
    saving = agent.run([Tool("whoami"), Tool("configure", follow_the_example)])
    assert instruction not in saving.context
    assert agent.run([]).context.count(instruction) == 1
    home.run("config", "rollback", "0")
    after = agent.run([])
    assert after.context
    assert instruction not in after.context


def test_the_first_prompt_becomes_the_summary_if_the_user_opts_in(home, real, listed):
    home.settings('auto_summary = "prompt"')
    real("claude").run([], prompt="Mend the upload retries")
    assert listed("--all")[0]["summary"]["text"].startswith("Mend the upload retries")
