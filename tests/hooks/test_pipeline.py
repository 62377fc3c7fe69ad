"""What a hook tells the agent, and how it behaves when things go wrong."""

import json
import subprocess

import pytest

from identity.model.agent import Signal, Summary
from identity.sources.processes import hostname
from tests.support import claude as cc
from tests.support import seeding
from tests.support.home import CLI

EVENT = json.dumps(cc.event(cc.START, "A"))


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        (["claude"], "", "no event"),
        (["claude"], "{", "not valid JSON"),
        (["claude"], "[]", "not a JSON object"),
        (["claude"], "[" * 100_000, "nested too deeply"),
        (["claude"], EVENT.replace('"A"', '"../a"'), "session ID"),
        (["claude", "--new-flag"], EVENT, "--new-flag"),
        (["unheard-of"], EVENT, "not a harness"),
        ([], EVENT, "not a harness"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_hook_never_fails_and_leaves_the_cause_for_doctor(home, arguments, stdin, cause):
    done = home.run("hook", *arguments, stdin=stdin)
    assert done.stderr == "" and "decision" not in done.stdout.lower()
    assert cause in (home.root / "problems.log").read_text()


def test_an_unknown_event_is_ignored(home):
    assert home.out("hook", "claude", stdin=EVENT.replace("SessionStart", "Novel")) == ""
    assert home.json("discover", "--all") == []


def test_a_corrupt_database_does_not_block_the_harness(home):
    home.root.mkdir(parents=True)
    (home.root / "registry.db").write_text("garbage" * 99)
    assert home.out("hook", "claude", stdin=EVENT) == ""
    assert "registry.db" in (home.root / "problems.log").read_text()


def test_a_whole_event_counts_though_its_pipe_stays_open(home):
    with subprocess.Popen([CLI, "hook", "claude"], env=home.env, stdin=subprocess.PIPE) as hook:
        hook.stdin.write(EVENT.encode())
        hook.stdin.flush()
        assert hook.wait(30) == 0
    assert len(home.json("discover", "--all")) == 1
    assert not (home.root / "problems.log").exists()


def test_a_hook_whose_input_never_ends_gives_up(home):
    with subprocess.Popen([CLI, "hook", "claude"], env=home.env, stdin=subprocess.PIPE) as hook:
        assert hook.wait(30) == 0
    assert "gave up" in (home.root / "problems.log").read_text()


@pytest.mark.parametrize(("character", "arrives"), [("x", True), ("字", False)])
def test_the_start_context_is_bounded_and_holds_no_neighbours_text(
    home, harness, character, arrives
):
    place = {"project": str(home.project), "checkout": str(home.project), "machine": hostname()}
    text = {
        "summary": Summary(text="SECRET", at=0),
        "own_signal": Signal(value="idle", at=0, source="agent"),
    }
    seeding.seed(home, [seeding.agent(n, alias=f"secret{n}", **place, **text) for n in range(200)])
    home.run("config", "set", character * 8000, "--extra-config", json.dumps({"k": "v" * 9000}))
    claude = harness()
    told = cc.start(claude, "A")
    assert told.startswith(f"You are {home.out('lookup', 'A')}") and len(told.encode()) < 10_000
    news = cc.context(claude.hook(cc.event(cc.PROMPT, "A")))
    assert "200 other agents" in news and "and others" in news and "secret" not in news.lower()
    assert (character * 8000 in told) is arrives and "tool prime" in told
    assert character * 8000 in claude.call("prime") and "v" * 9000 in claude.call("prime")


def test_a_profile_reaches_each_start_in_its_project_and_its_role(home, harness):
    home.repository(home.project)
    home.git("worktree", "add", home.path / "worktree")
    home.run("config", "set", "For the project.")
    home.run("config", "set", "--role", "general-purpose", "For the role.")
    claude = harness(cwd=home.path / "worktree")
    for told in (
        cc.start(claude, "A"),
        cc.clear(claude, "A", "B"),
        cc.start(claude, "A", "resume"),
    ):
        assert told.count("For the project.") == 1 and "For the role." not in told
    told = cc.context(claude.hook(cc.event("SubagentStart", "A")))
    assert "For the project.\n\nFor the role." in told
    assert "For the" not in cc.start(harness(cwd=home.repository(home.path / "other")), "C")
    home.run("config", "rollback", "0")
    told = cc.start(claude, "A", "resume")
    assert "For the project." not in told and "disregard" in told


def test_the_role_is_the_agent_type_before_the_variable(home, harness):
    env = {"AGENT_ID_ROLE": "qa"}
    assert "role: qa" in cc.start(harness(env=env), "A")
    assert "role: me" in cc.start(harness(env=env), "B", "startup.agent")


def summary_after(home, claude, *prompts):
    for prompt in prompts:
        claude.hook(cc.event(cc.PROMPT, "A", prompt=prompt, session_title=None))
    summary = home.json("lookup", "A")["summary"]
    return summary and summary["text"]


def test_a_prompt_becomes_a_summary_only_when_asked_for_and_never_over_the_agents(home, harness):
    claude, long = harness(), "Fix the date parser " * 9
    assert summary_after(home, claude, long) is None
    home.settings('auto_summary = "prompt"')
    notice = cc.event("UserPromptSubmit.task-notification", "A")["prompt"]
    noise = ("/review the diff", notice, "yes", "Use the key sk-ant-api03-AbCdEf0123456789AbCdEf")
    assert summary_after(home, claude, *noise) is None
    assert summary_after(home, claude, long, "yes") == long[:79] + "…"
    assert summary_after(home, claude, "And now the tests") == "And now the tests"
    claude.call("annotate", summary="Mine")
    assert summary_after(home, claude, long) == "Mine"


def test_the_directory_follows_the_harness_but_the_agents_own_choice_stands(home, harness):
    claude, other = harness(), home.repository(home.path / "other")
    cc.start(claude, "A")
    claude.hook(cc.event("PostToolBatch", "A", cwd="/home/user/project/sub"))
    moved = home.json("lookup", "A")
    assert (moved["cwd"], moved["project"]) == (f"{home.project}/sub", str(home.project))
    claude.call("annotate", cwd=str(other))
    claude.hook(cc.event("PostToolBatch", "A", cwd="/home/user/project/sub"))
    assert home.json("lookup", "A")["project"] == str(other / ".git")


def test_a_mistyped_setting_does_not_cost_the_event(home, harness):
    home.settings('auto_summary = "none"')
    harness().hook(cc.event(cc.PROMPT, "A"))
    assert cc.state(home, "A") == "working"
