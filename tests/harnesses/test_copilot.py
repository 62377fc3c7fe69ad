"""Copilot CLI's hooks, and its log of events."""

import json

import pytest

from identity.harnesses import copilot
from identity.model.errors import Refused
from identity.model.events import Outcome
from tests.support import claude as cc
from tests.support.home import payload

FOLDERS = copilot.STATUS_FILES


def hook(name, **changes):
    """A payload, with the variable that names its event."""
    return payload(f"copilot/hook.{name}", **changes), {"HOOK_EVENT": name.partition(".")[0]}


def parse(name, **changes):
    return copilot.parse(*hook(name, **changes))


def respond(name, **changes):
    return copilot.reply(hook(name, **changes)[0], parse(name, **changes), Outcome(session_id="me"))


@pytest.mark.parametrize(
    ("name", "changes", "expected"),
    [
        ("sessionStart.new", {}, "start"),
        ("userPromptSubmitted", {}, "prompt"),
        ("preToolUse.bash", {"toolName": "exit_plan_mode"}, "blocked plan"),
        ("notification.permission_prompt", {}, "blocked permission"),
        ("notification.permission_prompt", {"notification_type": "shell_completed"}, None),
        ("agentStop", {}, "turn_end"),
        ("agentStop.subagent", {}, None),
        ("subagentStop", {"agentId": None}, None),
        ("sessionEnd.user_exit", {}, "end"),
    ],
)
def test_each_payload_has_its_meaning(name, changes, expected):
    event = parse(name, **changes)
    assert (event and " ".join(filter(None, (event.kind, event.reason)))) == expected


@pytest.mark.parametrize("name", ["subagentStart", "userPromptSubmitted.subagent", "subagentStop"])
def test_a_subagent_has_one_id_whichever_session_its_event_names(name):
    sent, event = hook(name)[0], parse(name)
    assert (event.subject_id, event.parent_id) == (sent["agentId"], sent["parentAgentId"])


@pytest.mark.parametrize(
    ("name", "changes", "files"),
    [
        ("postToolUse.edit", {}, ("/home/user/project/note.txt",)),
        ("postToolUse.create.subagent", {}, ("/home/user/project/sub.txt",)),
        ("postToolUse.apply_patch", {}, ("note.txt",)),
        ("postToolUse.edit", {"toolName": "view"}, ()),
        ("postToolUse.edit", {"toolResult": {"resultType": "denied"}}, ()),
    ],
)
def test_only_an_edit_that_succeeded_names_its_files(name, changes, files):
    assert parse(name, **changes).edited == files


def test_our_tools_and_a_subagents_shell_are_told_the_caller():
    assert respond("preToolUse.mcp") == {"modifiedArgs": {"summary": "a", "session_id": "me"}}
    ours = {"command": "agent-id whoami"}
    assert respond("preToolUse.bash", toolArgs=ours) is respond("preToolUse.bash.subagent") is None
    assert respond("preToolUse.bash.subagent", toolArgs=ours) == {
        "modifiedArgs": {"command": "AGENT_ID_SESSION_ID=me agent-id whoami"}
    }


def test_a_shell_goes_by_its_own_conversation_unless_no_hook_has_named_that(home, harness):
    process = harness("copilot")
    for session in ("first", "second"):
        process.hook(*hook("userPromptSubmitted", sessionId=session))
    for given, expected in (("first", "first"), ("stray", "second")):
        said = process.shell("agent-id whoami", env={"COPILOT_AGENT_SESSION_ID": given})
        assert said == home.out("lookup", expected)


def test_a_hook_that_does_not_name_its_event_says_what_to_do():
    with pytest.raises(Refused, match="agent-id setup copilot"):
        copilot.parse(hook("agentStop")[0], {})


@pytest.mark.parametrize("key", ["session_id", "sessionId"])
def test_a_chat_in_vs_code_stays_one_agent_even_if_it_runs_our_hooks(home, harness, key):
    home.run("setup", "copilot", "--yes")
    assert not (home.path / ".copilot/hooks").exists(), "VS Code reads this folder"
    editor = harness("copilot", client="Visual Studio Code")
    editor.call("register", {"vscode.conversationId": "chat"})
    sent = {key: "another-id", "timestamp": "2026-02-09T10:30:00.000Z", "cwd": "/home/user/project"}
    for event in ("sessionStart", "userPromptSubmitted", "agentStop"):
        assert editor.hook(sent, {"HOOK_EVENT": event}) is None
    assert [record["harness"] for record in home.json("discover", "--all")] == ["vscode"]
    assert cc.running(home) == {"chat"}
    assert not (home.root / "problems.log").exists()


def logged(word):
    """`agentStop` stands for that hook's start, and `sub:` marks a subagent's event."""
    agent, _, kind = word.rpartition(":")
    is_hook = kind != kind.lower()
    event = {"type": "hook.start", "data": {"hookType": kind}} if is_hook else {"type": kind}
    return json.dumps(event | ({"agentId": agent} if agent else {}))


@pytest.mark.parametrize(
    ("events", "state", "reason"),
    [
        ("user.message assistant.turn_end session.error", "blocked", "error"),
        ("session.error userPromptSubmitted", None, None),
        ("session.error session.resume", None, None),
        ("user.message sub:session.error", None, None),
        ("permission.requested permission.completed", "working", None),
        ("permission.completed preToolUse", None, None),
        ("permission.completed abort assistant.turn_end", "idle", "finished"),
        ("sub:subagent.started assistant.turn_start", None, None),
        ("sub:subagent.started agentStop sub:subagent.completed", None, None),
        ("", None, None),
    ],
)
def test_the_log_tells_only_what_no_hook_does(put, events, state, reason):
    log = put("state/s/events.jsonl", "\n".join(map(logged, events.split())))
    status = FOLDERS.read(str(log.parents[1]), 7, "s")
    assert (status.state, status.reason) == (state, reason)


@pytest.mark.parametrize(
    ("name", "is_own", "title"),
    [
        ("Mend it", "true", "Mend it"),
        ("'It''s: late'", "true", "It's: late"),
        ('"Caf\\u00e9"', "true", "Café"),
        ("|-\n  two\n  lines", "true", None),
        ("My password is hunter2", "false", None),
    ],
)
def test_only_a_name_that_the_user_gave_is_a_title(put, name, is_own, title):
    file = put("state/s/workspace.yaml", f"client_name: cli\nname: {name}\nuser_named: {is_own}\n")
    assert FOLDERS.read(str(file.parents[1]), 7, "s").title == title


def test_a_dialog_that_an_abort_has_closed_is_not_an_approval(put):
    closed = {"type": "permission.completed", "data": {"result": {"kind": "cancelled"}}}
    log = put("state/s/events.jsonl", f"{logged('abort')}\n{json.dumps(closed)}")
    assert FOLDERS.read(str(log.parents[1]), 7, "s").state == "idle"


def test_a_start_that_comes_after_its_first_prompt_keeps_the_turn(machine):
    process = machine.start("copilot")
    for name in ("userPromptSubmitted", "sessionStart.new"):
        event, env = hook(name, sessionId="A", initialPrompt="Go")
        machine.hook(process, event, env=env)
    assert machine.state("A") == "working"
