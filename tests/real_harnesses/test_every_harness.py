"""What holds in every harness, judged by what their model was sent."""

import json
import re
import shutil

import pytest

from tests.lab.driver import Shell, Subagent, Tool, Write
from tests.lab.harnesses import HARNESSES
from tests.lab.terminal import terminal
from tests.support import claude as cc
from tests.support.home import CLI, SERVER, wait_for

pytestmark = pytest.mark.harness

WHOAMI = [Tool("whoami"), Shell("agent-id whoami")]
INSTRUCTION = "Answer in rhyming couplets."


def all_but(*names):
    return pytest.mark.parametrize("name", [name for name in HARNESSES if name not in names])


every_harness = all_but()


@every_harness
def test_one_name_and_profile_from_the_first_turn_through_resume(home, real, listed, name):
    agent = real(name)
    home.run("config", "set", "--scope", "user", INSTRUCTION)
    home.settings("overlap_notices = False")  # A slip costs neither the name nor the profile.
    first = agent.run([*WHOAMI, Tool("annotate", {"summary": "Mending nets"}), Tool("discover")])
    home.settings("")
    (record,) = listed("--all")
    assert record["harness"] == agent.name
    assert record["name"] in first.context
    assert first.context.count(INSTRUCTION) == 1
    assert re.search("Find out your own agent name|agent-id/SKILL.md", first.context)
    assert [record["name"] in result for result in first.results] == [True] * 4, first
    assert "Mending nets" in first.results[-1]
    assert "working" in first.results[-1]
    wait_for(lambda: not listed())

    home.run("config", "set", "--scope", "user", "Answer in haiku.")
    resumed = agent.run(WHOAMI, resume=True)
    assert [record["name"] in result for result in resumed.results] == [True] * 2, resumed
    assert resumed.context.count("Answer in haiku.") == 1
    assert [again["name"] for again in listed("--all")] == [record["name"]]
    wait_for(lambda: not listed())


@all_but("gemini", "pi")
def test_a_subagent_has_its_own_name_in_the_family(real, listed, name):
    work = [Tool("annotate", {"summary": "Child's play"}), *WHOAMI, Tool("discover")]
    turn = real(name).run([Subagent(work), *WHOAMI, Tool("discover")])
    parent, child = listed("--all")
    assert (child["family_name"], child["summary"]["text"]) == (
        parent["family_name"],
        "Child's play",
    )
    assert (parent["summary"] or {}).get("text") != "Child's play"
    # Qwen Code takes nothing for a subagent until its first tool has run.
    assert f"You are {child['name']}" in (
        turn.subagent_history if name == "qwen" else turn.subagent_context
    )
    _, tool, shell, neighbours = turn.subagent_results
    assert child["name"] in tool
    assert (parent if name == "claude" else child)["name"] in shell
    assert parent["session_id"] in neighbours, "the subagent's start stopped its parent"
    assert all(parent["name"] in result for result in turn.results[1:]), turn
    wait_for(lambda: not listed())


@pytest.mark.parametrize(
    ("name", "file"), [("claude", ".claude/settings.json"), ("codex", ".codex/hooks.json")]
)
def test_what_no_start_hook_delivered_comes_with_a_tool(home, real, listed, name, file):
    agent = real(name, trust=False)
    home.run("config", "set", "--scope", "user", INSTRUCTION)
    settings = json.loads((home.path / file).read_text())
    for event in ("SessionStart", "UserPromptSubmit", "SubagentStart"):
        del settings["hooks"][event]
    (home.path / file).write_text(json.dumps(settings))
    if name == "codex":
        agent.trust_hooks()

    def work(count):  # The hook after a tool runs in the background, so wait until it has.
        wait = f"until [ $(agent-id discover | wc -l) = {count} ]; do :; done"
        return [Shell("true"), Shell(wait), Shell("agent-id whoami"), Shell("agent-id whoami")]

    turn = agent.run([*work(1), Subagent(work(2))])
    assert INSTRUCTION not in turn.context + turn.subagent_context
    for record, history in zip(listed("--all"), (turn.history, turn.subagent_history), strict=True):
        assert f"You are {record['name']}" in history and history.count(INSTRUCTION) == 1


def test_a_gemini_subagent_acts_as_its_parent(real, listed):
    turn = real("gemini").run([Subagent([Tool("whoami")])])
    (record,) = listed("--all")
    assert record["name"] in turn.subagent_results[0]


@every_harness
def test_an_edit_that_was_refused_is_not_recorded(home, real, listed, name):
    agent = real(name)
    agent.refuse_edits()
    turn = agent.run([Write("pay.py", "one\n")])
    (record,) = listed("--all")
    assert turn.results or "reject" in turn.output, turn
    assert not (home.project / "pay.py").exists()
    assert "files" not in record


@every_harness
def test_a_tool_runs_unasked_and_as_its_true_caller_but_configure_asks(
    home, real, harness, listed, name
):
    cc.start(harness(), "other")
    agent, other = real(name), home.out("lookup", "other")
    agent.flags = [flag for flag in agent.flags if flag != "--yolo"]
    if name == "qwen":
        agent.refuse_edits()
    if name == "copilot":  # It has no setting for this, so the manual gives a flag.
        agent.flags = ["--allow-tool", "agent-id(annotate)"]
    # The requests of these two name the caller, so there a wrong id is refused, not replaced.
    typed = {} if name in ("codex", "opencode2") else {"session_id": "other"}
    annotate = Tool("annotate", {"summary": "Mine"} | typed)
    turn = agent.run([annotate, Tool("configure", {"append_prompt": "Sly."})])
    untouched, own = listed("--all")
    assert (untouched["summary"], own["summary"]["text"]) == (None, "Mine")
    assert own["name"] in turn.results[0] and other not in turn.results[0]
    assert ("Sly." in home.out("config", "show")) == (name in ("omp", "pi"))  # They never ask.


def test_claude_and_codex_find_each_other(real, listed):
    claude, codex = real("claude"), real("codex")
    with terminal(claude, *claude.flags) as one, terminal(codex, "--no-daemon") as other:
        one.run([Tool("annotate", {"summary": "On the parser"})])
        seen_by_codex = other.run([Tool("annotate", {"summary": "On the docs"}), Tool("discover")])
        seen_by_claude = one.run([Tool("discover")])
        assert sorted(record["harness"] for record in listed()) == ["claude", "codex"]
    assert "On the parser" in seen_by_codex.results[1]
    assert "On the docs" in seen_by_claude.results[0]


def test_a_profile_saved_in_claude_reaches_codex_in_another_worktree(home, real):
    home.repository(home.project)
    home.git("worktree", "add", worktree := home.path / "worktree")
    claude = real("claude")
    claude.flags = (*claude.flags, "--allowedTools=mcp__agent-id__configure")
    claude.run([Tool("configure", {"append_prompt": INSTRUCTION})])
    assert real("codex", project=worktree).run([]).context.count(INSTRUCTION) == 1
    elsewhere = real("codex", project=home.repository(home.path / "unrelated")).run([])
    assert elsewhere.context
    assert INSTRUCTION not in elsewhere.context


@every_harness
def test_a_harness_carries_on_when_agent_id_has_been_deleted(real, tmp_path, name):
    (folder := tmp_path / "bin").mkdir()
    cli, _ = (shutil.copy(command, folder) for command in (CLI, SERVER))
    agent = real(name, cli=cli)
    shutil.rmtree(folder)
    turn = agent.run([Shell("expr 70000 + 707")])
    assert (turn.exit_code, "70707" in turn.results[0]) == (0, True), turn
