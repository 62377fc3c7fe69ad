import pytest

from tests.lab.driver import Shell, Tool
from tests.lab.terminal import terminal

pytestmark = pytest.mark.harness


def test_a_wait_outlasts_its_limit_for_a_call(home, real):
    agent = real("pi")
    agent.write(".pi/agent/mcp.json", {"mcpServers": {"agent-id": {"timeout": 8}}})
    home.run("register", "other")
    (result,) = agent.run([Tool("wait", {"identifier": "other", "timeout_seconds": 12})]).results
    assert '"outcome":"timeout"' in result


def test_name_and_instructions_outlast_a_reload_and_a_compaction(home, real, listed):
    agent = real("pi")
    agent.write(".pi/agent/settings.json", {"compaction": {"keepRecentTokens": 1}})
    home.run("config", "set", "Be brief.")
    with terminal(agent) as screen:
        screen.run([Shell("true")])
        screen.run([])
        for command, done in (("/reload", "Reloaded"), ("/compact", "Compacted")):
            screen.type(command)
            screen.wait(lambda text, done=done: done in text)
        context = screen.run([]).context
        (record,) = listed("--all")
    assert record["name"] in context and context.count("Be brief.") == 1


def test_it_can_share_a_folder_with_omp(home, real, listed):
    omp, pi = real("omp", setup=False), real("pi", setup=False)
    for name in ("models.json", "settings.json"):
        (home.path / ".pi/agent" / name).rename(home.path / ".omp/agent" / name)
    shared = {"PI_CODING_AGENT_DIR": str(home.path / ".omp/agent")}
    home.run("setup", "omp", "pi", "--yes", env=shared)
    for agent in (omp, pi):
        agent.env |= shared
        assert agent.run([]).context.count("(agent-id).") == 1
    assert [each["harness"] for each in listed("--all")] == ["omp", "pi"]
