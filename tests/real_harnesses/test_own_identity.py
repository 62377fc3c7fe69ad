"""What a real agent knows of itself, and how it becomes another, judged by what its model read."""

import re

import pytest

from tests.lab.driver import Shell, Subagent, Tool
from tests.lab.harnesses import HARNESSES
from tests.lab.terminal import terminal
from tests.support.home import CLI

pytestmark = pytest.mark.harness

RULE = "Do not edit README.md."
REVIEW = "Never edit files."
MODELS = {"claude": "claude-", "gemini": "gemini-2.5-pro"}


def held(name):
    """A command that runs until the test lets it go."""
    return Shell(f"touch {name}.begun; until [ -e {name}.go ]; do sleep 0.1; done")


@pytest.mark.parametrize("name", HARNESSES)
def test_it_names_its_model_and_hears_a_new_rule_within_the_turn(home, real, listed, name):
    agent = real(name)
    with terminal(agent, *agent.screen_flags) as screen:
        scripts = screen.begin([held("a"), Shell("true"), Tool("whoami", {"brief": True})])
        screen.wait(lambda _: (home.project / "a.begun").exists())
        assert "1 running agent will be told" in home.out("config", "set", RULE)
        assert listed()[0]["instructions_pending"]
        (home.project / "a.go").touch()
        turn = screen.finish(scripts)
        (record,) = listed()
    assert [each.count(RULE) for each in (turn.context, *turn.after)] == [0, 1, 1, 1]
    assert re.search(f"model\\W+{MODELS.get(name, 'lab')}", turn.results[2])
    assert "instructions_pending" not in record
    assert ("permission_mode" in record) == (name in ("claude", "codex", "qwen"))


@pytest.mark.parametrize("name", [name for name in HARNESSES if name != "pi"])
def test_a_running_subagent_hears_a_new_rule_and_so_does_its_parent(home, real, name):
    agent = real(name)
    with terminal(agent, *agent.screen_flags) as screen:
        scripts = screen.begin([Subagent([held("a")]), Shell("true")])
        screen.wait(lambda _: (home.project / "a.begun").exists())
        home.run("config", "set", RULE)
        (home.project / "a.go").touch()
        turn = screen.finish(scripts)
    assert (turn.subagent_history.count(RULE), turn.history.count(RULE)) == (1, 1)


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_it_becomes_the_reviewer_and_is_so_after_a_clear_and_a_resume(
    home, real, listed, standing, name
):
    moved = {"CLAUDE_CONFIG_DIR": str(home.path / "own")} if name == "claude" else {}
    if moved:
        (home.path / "own").mkdir()
        (home.path / "own/.claude.json").symlink_to(home.path / ".claude.json")
    agent = real(name, env=moved)
    home.run("config", "set", "--role", "reviewer", REVIEW)
    model = "claude-sonnet-4-5" if name == "claude" else "lab"
    with terminal(agent, *agent.screen_flags, f"--model={model}") as screen:
        scripts = screen.begin([Tool("configure", {"become": "reviewer"}), Shell("true")])
        screen.wait(lambda _: standing() == ["blocked permission"])
        screen.answer("Enter", lambda _: scripts[0].results)
        turn = screen.finish(scripts)
        assert REVIEW in turn.results[0] and "given you the role" not in turn.history
        screen.type("/clear")
        screen.wait(lambda text: scripts[0].marker not in text)
        assert REVIEW in screen.run([]).context
        screen.wait(lambda _: standing()[-1] == "idle finished")
        (record,) = listed()
    screen.wait(lambda _: not listed())
    agent.env = {key: value for key, value in agent.env.items() if key not in moved}
    with terminal(agent, "resume", record["slug"], program=CLI, ready="RUN-") as screen:
        screen.wait(lambda _: [each.get("terminal", {}).get("pane") for each in listed()] == ["%0"])
        turn = screen.run([Tool("whoami", {"brief": True})])
        (again,) = listed()
    assert "disregard" not in turn.context and turn.context.count(REVIEW) >= 1
    kept = ("name", "role", "model", "permission_mode")
    assert [again[key] for key in kept] == [record["name"], "reviewer", model, "default"]


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_worker_takes_over_the_name_that_was_reserved_for_it(home, real, listed, name):
    home.run("register", "job-w1")
    home.run("annotate", "job-w1", "--alias", "w1")
    real(name, env={"AGENT_ID_SESSION_ID": "job-w1"}).run([])
    for identifier in ("w1", "job-w1"):
        assert home.json("wait", identifier)["agent"]["harness"] == name
    assert listed() == []


@pytest.mark.parametrize("name", ["claude", "omp", "qwen", "pi"])
def test_the_context_is_the_harnesss_own_percentage(real, listed, name):
    agent = real(name)
    with terminal(agent, *agent.screen_flags) as screen:
        screen.run([])
        screen.wait(lambda _: 0 <= listed()[0].get("context_percent", -1) <= 100)


def test_claude_code_reports_a_switch_of_model_at_once(real, listed):
    with terminal(claude := real("claude"), *claude.flags) as screen:
        screen.run([])
        screen.type("/model sonnet")
        screen.answer("Enter", lambda _: "sonnet" in listed()[0]["model"])


def test_a_fork_in_codex_keeps_the_agents_own_instructions(home, real, listed):
    (codex := real("codex")).run([])
    session_id = listed("--all")[0]["session_id"]
    home.run("config", "set", "--agent", session_id, RULE)
    codex.commands = (f"codex exec fork {session_id}", "")
    assert RULE in codex.run([]).context
