"""Who is calling, as a harness starts, switches, nests and forks conversations."""

import json
import subprocess
import sys

import pytest

from tests.support import claude as cc
from tests.support import disk, limits
from tests.support.home import payload
from tests.support.portable import WINDOWS


def names_on_every_surface(claude, session):
    status = claude.shell("agent-id statusline", stdin=json.dumps({"session_id": session}))
    return {
        claude.call("whoami")["label"],
        cc.call(claude, session, "whoami")["label"],
        claude.read("whoami")["label"],
        claude.shell("agent-id whoami"),
        claude.shell("agent-id current", env={"CLAUDE_CODE_SESSION_ID": session}),
        status.split(" · ")[0],
    }


def test_every_surface_follows_clear_and_resume_without_a_restart(home, harness):
    claude = harness()
    claude.serve({"CLAUDE_CODE_SESSION_ID": "A"})
    told = cc.start(claude, "A")
    a = home.json("lookup", "A")
    assert told.startswith(f"You are {a['name']}") and names_on_every_surface(claude, "A") == {
        a["name"]
    }

    told = cc.clear(claude, "A", "B")
    b = home.json("lookup", "B")
    assert b["name"] in told and b["name"] != a["name"] and b["family_name"] == a["family_name"]
    assert names_on_every_surface(claude, "B") == {b["name"]} and cc.running(home) == {"B"}
    assert claude.call("whoami")["source"] == "binding"

    assert a["name"] in cc.start(claude, "A", "resume")
    assert names_on_every_surface(claude, "A") == {a["name"]} and cc.running(home) == {"A"}


@pytest.mark.parametrize("hooks", [True, False])
def test_a_throwaway_id_in_the_servers_variable_is_never_used(home, harness, hooks):
    name, claude = home.out("register", "resumed"), harness()
    claude.serve({"CLAUDE_CODE_SESSION_ID": "throwaway"})
    cc.start(claude, "resumed", "resume") if hooks else cc.publish(home, claude, "resumed")
    assert claude.call("annotate", summary="Back")["name"] == name
    assert cc.running(home, "--all") == {"resumed"}


@pytest.mark.parametrize(
    "name",
    [
        cc.PROMPT,
        "PreToolUse.mcp",
        "PostToolBatch",
        "PermissionRequest.mcp",
        "Stop",
        "SubagentStart",
    ],
)
def test_without_a_start_the_next_hook_registers_and_binds(home, harness, name):
    claude = harness()
    claude.hook(cc.event(name, "A"))
    assert claude.shell("agent-id whoami") == home.out("lookup", "A")


def test_a_missed_start_context_comes_with_the_next_prompt_only(harness):
    claude = harness()
    assert "You are" in cc.context(claude.hook(cc.event(cc.PROMPT, "A")))
    assert claude.hook(cc.event(cc.PROMPT, "A")) is None


def test_a_nested_harness_or_client_is_never_taken_for_the_outer_one(home, harness):
    inherited = {"AGENT_ID_SESSION_ID": "outer", "CLAUDE_CODE_SESSION_ID": "outer"}
    outer, inner = harness(), harness(env=inherited)
    cc.start(outer, "outer")
    cc.start(inner, "inner")
    name = home.out("lookup", "inner")
    assert inner.call("whoami")["label"] == name
    assert inner.shell("agent-id whoami", env={"CLAUDE_CODE_SESSION_ID": "inner"}) == name
    other = {"AGENT_ID_SESSION_ID": "other"}
    assert inner.shell("agent-id register --json", env=other).count('"other"') == 1
    inner.hook(cc.event("SessionEnd.other", "inner"))
    assert cc.running(home) == {"outer", "other"}

    client = """if True:
        import anyio, os, mcp
        async def main():
            server = mcp.StdioServerParameters(command="agent-id-mcp", env=dict(os.environ))
            async with mcp.Client(server) as client:
                print((await client.call_tool("whoami", {})).structured_content["registered"])
        anyio.run(main)"""
    assert outer.run(sys.executable, "-c", client, env=inherited)[1] == "False\n"


def test_a_named_worker_takes_its_name_from_the_variable(home, harness):
    lead = harness()
    cc.start(lead, "lead")
    name = cc.call(lead, "lead", "register", session_id="worker")["name"]
    worker = harness("editor", env={"AGENT_ID_SESSION_ID": "worker"})
    assert worker.call("annotate", summary="On it")["name"] == name
    worker.kill()
    assert cc.running(home) == {"lead"}


def test_variables_of_two_harnesses_without_ancestry_mean_no_identity(home, harness):
    name = home.out("register", "thread")
    home.run("register", "conversation")
    sandbox = harness(prefix=limits.own_pids(), env={"CODEX_THREAD_ID": "thread"})
    assert sandbox.shell("agent-id whoami") == name
    assert sandbox.shell("CLAUDE_CODE_SESSION_ID=conversation agent-id whoami") == ""


def test_a_subagent_keeps_one_name_across_its_parents_clear(home, harness):
    claude = harness()
    cc.start(claude, "A")
    claude.hook(cc.event(cc.PROMPT, "A"))
    parent = cc.call(claude, "A", "annotate", summary="Leading")
    told = cc.context(claude.hook(cc.event("SubagentStart", "A", agent_id="x")))
    child = cc.call(claude, "A", "annotate", "x", summary="Helping", session_id="A")
    assert child["name"] in told and parent["name"] in told and "checkout" not in told
    assert (child["session_id"], child["parent"]) == ("A.x", parent["name"])
    assert (child["name"].split()[1], child["role"]) == (
        parent["name"].split()[1],
        "general-purpose",
    )
    assert claude.call("whoami")["identity"] == parent

    cc.clear(claude, "A", "B")
    assert cc.call(claude, "B", "whoami", "x")["label"] == child["name"]
    assert cc.running(home) == {"B", "A.x"}
    claude.hook(cc.event("SubagentStop", "B", agent_id="x"))
    claude.hook(cc.event("PostToolBatch.subagent", "B", agent_id="x"))
    assert cc.running(home) == {"B"} and cc.running(home, "--all") == {"A", "B", "A.x"}


def test_an_interrupted_subagent_stops_when_its_parent_has_nothing_running(home, harness):
    claude = harness()
    claude.hook(cc.event("SubagentStart", "A", agent_id="x"))
    claude.hook(cc.event("Stop.background-task", "A"))
    assert cc.running(home) == {"A", "A.x"}
    claude.hook(cc.event("Stop", "A"))
    assert cc.running(home) == {"A"}


def test_restarting_the_server_changes_nothing(harness):
    claude = harness()
    claude.serve()
    cc.start(claude, "A")
    before = claude.call("annotate", summary="Steady", state="waiting")
    claude.serve()
    assert claude.call("whoami")["identity"] == before


def test_compaction_briefs_again_and_adds_no_child(home, harness):
    claude = harness()
    home.run("config", "set", "Be concise.")
    first = cc.start(claude, "A")
    claude.hook(cc.event(cc.PROMPT, "A"))
    claude.hook(cc.event("SubagentStop.compaction", "A"))
    assert cc.start(claude, "A", "compact") == first and "Be concise." in first
    assert cc.state(home, "A") == "working" and cc.running(home, "--all") == {"A"}


def test_a_fork_leaves_the_original_running_in_its_own_process(home, harness):
    original, fork = harness(), harness()
    cc.start(original, "P")
    original.hook(cc.event(cc.PROMPT, "P"))
    cc.start(fork, "P", "resume")
    told = cc.context(fork.hook(cc.event(cc.PROMPT, "F")))
    assert home.out("lookup", "F") in told and cc.state(home, "P") == "working"
    assert original.shell("agent-id whoami") != fork.shell("agent-id whoami")
    fork.kill()
    assert cc.running(home) == {"P"}


def test_a_session_with_two_holders_stops_with_the_last(home, harness):
    one, two = harness(), harness()
    cc.start(one, "P")
    cc.start(two, "P", "resume")
    two.hook(cc.event("SessionEnd.other", "P"))
    assert cc.running(home) == {"P"}
    one.kill()
    assert cc.running(home) == set()


def test_a_switch_while_the_database_is_locked_is_never_taken_for_the_old_one(home, harness):
    claude = harness()
    cc.start(claude, "A")
    with disk.locked(home, "EXCLUSIVE"):
        assert claude.hook(cc.event("SessionStart.clear", "B")) is None
        call = cc.event(
            "PreToolUse.mcp.subagent", "B", agent_id="x", tool_name="mcp__agent-id__whoami"
        )
        assert claude.hook(call)["hookSpecificOutput"]["updatedInput"]["session_id"] == "B.x"
    assert "holds its lock" in (home.root / "problems.log").read_text()
    assert claude.shell("agent-id whoami") != home.out("lookup", "A")
    assert claude.call("whoami").get("identity", {}).get("session_id") in (None, "B")
    assert "You are" in cc.context(claude.hook(cc.event(cc.PROMPT, "B")))
    assert cc.running(home) == {"B", "B.x"}


def test_a_late_tool_event_does_not_undo_a_clear(home, harness):
    claude = harness()
    cc.start(claude, "A")
    cc.clear(claude, "A", "B")
    claude.hook(cc.event("PostToolBatch", "A"))
    assert claude.shell("agent-id whoami") == home.out("lookup", "B") and cc.running(home) == {"B"}


def test_a_late_event_that_outlives_its_harness_binds_no_bystander(home, harness):
    codex, bystander = harness("codex"), harness("codex")
    for name in ("SessionStart.startup", "SessionEnd.other"):
        codex.hook(payload(f"codex/hook.{name}", session_id="A"))
    codex.kill()
    bystander.hook(payload("codex/hook.PostToolUse.spawn_agent", session_id="A"))
    assert bystander.shell("agent-id whoami") == "" and cc.running(home) == set()


def test_a_hook_typed_by_hand_does_not_bind_the_terminal(home, harness):
    terminal = harness()
    (home.project / "event").write_text(json.dumps(cc.event(cc.START, "A")))
    terminal.run("cmd" if WINDOWS else "sh", stdin="agent-id hook claude < event\nexit\n")
    assert cc.running(home) == {"A"} and terminal.shell("agent-id whoami") == ""


def test_a_nested_harness_without_hooks_ignores_the_variable_it_inherited(home, harness):
    cc.start(harness(), "outer")
    name = home.out("register", "inner")
    env = {"AGENT_ID_SESSION_ID": "outer", "CODEX_THREAD_ID": "inner"}
    assert harness(prefix=limits.own_pids(), env=env).shell("agent-id whoami") == name


@pytest.mark.posix("a program started under another name")
def test_a_harness_without_hooks_is_still_not_the_user(home):
    home.settings('self_edit = "locked"')
    argv = ["gemini", "-c", "agent-id config set Mine.; exit $?"]
    options = {"env": home.env | {"GEMINI_CLI": "1"}, "capture_output": True, "text": True}
    assert "locked" in subprocess.run(argv, executable="/bin/sh", **options).stderr


def test_an_unregistered_session_is_not_the_holder_of_that_alias(home):
    home.run("register", "other")
    home.run("annotate", "other", "--alias", "reviewer")
    for command in ("current", "lookup"):
        assert "no identity found" in home.error(command, env={"AGENT_ID_SESSION_ID": "reviewer"})


def test_a_resume_whose_start_was_missed_is_briefed_at_its_prompt(harness):
    cc.start(first := harness(), "A")
    first.kill()
    assert "You are" in cc.context(harness().hook(cc.event(cc.PROMPT, "A")))
