"""Whole conversations, replayed through `agent-id hook` from a stand-in harness."""

import pytest

from tests.support import claude as cc
from tests.support.home import payload


def states(home):
    return {
        record["session_id"]: record["state"]["value"] for record in home.json("discover", "--all")
    }


def test_a_codex_turn_with_a_subagent(home, harness):
    codex = harness("codex")
    start = payload("codex/hook.SubagentStart.subagent")
    root, thread = start["session_id"], start["agent_id"]
    told = cc.context(codex.hook(payload("codex/hook.SessionStart.startup")))
    assert home.out("lookup", root) in told
    assert codex.hook(payload("codex/hook.UserPromptSubmit")) is None
    assert codex.hook(payload("codex/hook.PermissionRequest")) is None
    assert states(home) == {root: "blocked"}
    request = {"hook_event_name": "PreModelRequest", "session_id": root}
    codex.hook(payload("codex/hook.PostModelRequest", **request))
    told = cc.context(codex.hook(start))
    codex.hook(payload("codex/hook.UserPromptSubmit.subagent"))
    assert home.out("lookup", thread) in told
    assert states(home) == {root: "working", thread: "working"}
    codex.hook(payload("codex/hook.SubagentStop.subagent"))
    codex.hook(payload("codex/hook.Stop"))
    assert states(home) == {root: "idle", thread: "stopped"}
    codex.hook(payload("codex/hook.SessionEnd.other"))
    assert states(home)[root] == "stopped"


def test_terminals_on_codexs_daemon_do_not_stop_each_other(home, harness):
    daemon = harness("codex", client="codex-mcp-client", args=["app-server"])
    for thread in ("one", "two"):
        daemon.hook(payload("codex/hook.SessionStart.startup", session_id=thread))
    assert states(home) == {"one": "idle", "two": "idle"}
    for thread in ("one", "two"):
        assert daemon.call("whoami", {"threadId": thread})["identity"]["session_id"] == thread
    nobody = daemon.read("whoami")
    assert nobody["registered"] is False and "whoami tool" in nobody["next_step"]


def test_gemini_hears_its_new_name_once_at_the_prompt_after_clear(home, harness):
    gemini = harness("gemini")
    gemini.hook(payload("gemini/hook.SessionStart.startup", session_id="old"))
    gemini.hook(payload("gemini/hook.SessionEnd.clear", session_id="old"))
    assert gemini.hook(payload("gemini/hook.SessionStart.clear", session_id="new")) is None
    prompt = payload("gemini/hook.BeforeAgent", session_id="new")
    assert home.out("lookup", "new") in cc.context(gemini.hook(prompt))
    assert gemini.hook(prompt) is None
    assert states(home) == {"old": "stopped", "new": "working"}
    assert gemini.shell("agent-id whoami") == home.out("lookup", "new")


@pytest.mark.parametrize(
    ("name", "start", "prompt", "dialog", "end"),
    [
        ("opencode", "session.opened", "chat.message", "permission.asked", "session.idle"),
        (
            "omp",
            "session_start",
            "before_agent_start",
            "tool_approval_requested",
            "session_shutdown",
        ),
    ],
)
def test_a_plugins_subagent_leaves_its_parent_alone(
    home, harness, name, start, prompt, dialog, end
):
    agent = harness(name)
    parent, child = (
        {"session_id": "top"},
        {"session_id": "sub", "parent_id": "top", "agent": "scout"},
    )
    for session in (parent, child):
        replies = [agent.hook(session | {"event": event}) or {} for event in (start, prompt)]
        (told,) = (reply["context"] for reply in replies if "context" in reply)
        assert home.out("lookup", session["session_id"]) in told
    agent.hook(child | {"event": dialog})
    assert states(home) == {"top": "working", "sub": "blocked"}
    assert agent.read("whoami")["identity"]["session_id"] == "top"
    agent.hook(child | {"event": end})
    assert states(home) == {"top": "working", "sub": "stopped"}
    assert home.json("lookup", "sub")["role"] == "scout"


@pytest.mark.parametrize(("setting", "wanted"), [("model", True), ("off", False)])
def test_omp_keeps_its_file_state_and_summary(home, harness, setting, wanted):
    omp = harness("omp", env={"AGENT_ID_AUTO_SUMMARY": setting})
    session = {"session_id": "s", "session_file": "/sessions/s.jsonl"}
    omp.hook(session | {"event": "session_start"})
    assert omp.hook(session | {"event": "agent_end"}) == (
        {"wants_summary": True} if wanted else None
    )
    omp.hook(session | {"event": "summary", "summary": "Mending nets."})
    record = home.json("lookup", "s")
    data = record["extensions"]["omp"]["data"]
    assert (data["session_file"], data["state"]["value"]) == ("/sessions/s.jsonl", "idle")
    assert (record["summary"] or {}).get("text") == ("Mending nets" if wanted else None)


def test_a_hook_that_outlives_its_harness_leaves_no_ghost(home, harness):
    opencode, bystander = harness("opencode"), harness("opencode")
    session = {"session_id": "s", "pid": opencode.process.pid}
    opencode.hook(session | {"event": "chat.message"})
    opencode.kill()
    bystander.hook(session | {"event": "session.idle"})
    assert states(home) == {"s": "stopped"}


def test_an_opencode_conversation_finishes_its_turn_beside_the_next(home, harness):
    opencode = harness("opencode")

    def send(session, *events):
        for event in events:
            opencode.hook({"session_id": session, "event": event})
        return states(home)

    send("left", "session.opened", "chat.message", "permission.asked")
    assert send("next", "session.opened", "chat.message") == {"left": "blocked", "next": "working"}
    assert send("left", "permission.replied") == {"left": "working", "next": "working"}
    assert send("left", "session.idle") == {"left": "idle", "next": "working"}
    assert opencode.read("whoami")["identity"]["session_id"] == "next"
    assert send("next", "session.idle") == {"left": "stopped", "next": "idle"}
