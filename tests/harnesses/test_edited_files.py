"""Which files an event says were edited, and which replies can carry a notice."""

import json
from pathlib import Path

import pytest

from identity import harnesses
from identity.harnesses.common import files_in_patch
from identity.model.events import Outcome
from tests.support.home import payload

PROJECT = "/home/user/project/"
SEVERAL = "codex/hook.PostToolUse.apply_patch.several-files"


def parse(name, **changes):
    return harnesses.adapter(name.partition("/")[0]).parse(payload(name, **changes), {})


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("claude/hook.PostToolUse.Edit", ["note.txt"]),
        ("claude/hook.PostToolUse.NotebookEdit", ["n.ipynb"]),
        ("claude/hook.PostToolUse.Write.subagent", ["sub.txt"]),
        (SEVERAL, ["sub.txt", "moved/a b.txt", "abs.txt", "note.txt"]),
        ("codex/hook.PostToolUse.apply_patch.subagent", ["sub.txt"]),
        ("codex/hook.PostToolUse.apply_patch.via-shell-cd", ["d/shell.txt"]),
        ("gemini/hook.AfterTool.replace", ["note.txt"]),
    ],
)
def test_an_edit_names_its_files_and_is_waited_for(name, files):
    event = parse(name)
    assert [Path(each) for each in event.edited] == [Path(PROJECT, file) for file in files]
    assert (event.cwd, event.takes_notice, event.may_be_late) == (PROJECT[:-1], True, False)
    assert bool(event.parent_session_id) == name.endswith("subagent")


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("claude/hook.PreToolUse.Edit", {}),
        ("claude/hook.PostToolBatch.Edit", {}),  # It lists refused edits too.
        ("claude/hook.PostToolUse.Edit", {"hook_event_name": "PostToolUseFailure"}),
        ("claude/hook.PostToolUse.Edit", {"tool_name": "Read"}),
        ("claude/hook.PostToolUse.NotebookEdit", {"tool_response": {"error": "No such cell"}}),
        ("codex/hook.PreToolUse.apply_patch", {}),
        (SEVERAL, {"tool_response": "Exit code: 1\nOutput:\nFailed to write file"}),
        (SEVERAL, {"tool_target_is_remote": True}),
        (SEVERAL, {"tool_name": "Bash"}),
        ("gemini/hook.AfterTool.write_file.failed", {}),
    ],
)
def test_nothing_else_counts_as_an_edit(name, changes):
    assert parse(name, **changes).edited == ()


def test_a_patch_within_a_patch_is_only_text():
    lines = ["*** Update File: a: b.md", "@@", " *** Add File: x", "+*** Delete File: y"]
    lines += ["+\u2028*** Add File: z", "*** Update File: a: b.md", "*** Add File:"]
    assert files_in_patch("\r\n".join(lines)) == ("a: b.md",)


@pytest.mark.parametrize(
    ("harness", "message", "files"),
    [
        ("opencode", {"event": "tool.execute.after", "file": "a.py"}, ("a.py",)),
        ("opencode", {"event": "tool.execute.after", "patch": "*** Delete File: b"}, ("b",)),
        ("omp", {"event": "tool_result", "edited": ["/a", None, "b"]}, ("/a", "b")),
    ],
)
def test_a_plugin_reports_an_edit(harness, message, files):
    event = harnesses.adapter(harness).parse(message | {"session_id": "s"}, {})
    assert (event.edited, event.takes_notice, event.may_be_late) == (files, True, False)


@pytest.mark.parametrize(
    "name",
    [
        "claude/hook.UserPromptSubmit",
        "claude/hook.PreToolUse.Bash.subagent",
        "claude/hook.PostToolUse.Edit",
        "codex/hook.UserPromptSubmit",
        SEVERAL,
        "gemini/hook.BeforeAgent",
        "gemini/hook.AfterTool.replace",
        "claude/hook.PostToolBatch",
        "claude/hook.PostToolBatch.subagent",
        "codex/hook.PostToolUse",
    ],
)
def test_a_notice_follows_the_context_in_the_reply(name):
    adapter, event = harnesses.adapter(name.partition("/")[0]), parse(name)
    reply = adapter.reply(payload(name), event, Outcome(session_id="s", context="A", notice="B"))
    assert event.takes_notice
    assert reply["hookSpecificOutput"]["additionalContext"] == "A\n\nB"


@pytest.mark.parametrize(
    "name",
    [
        "claude/hook.Stop",
        "codex/hook.PreToolUse.request_user_input",
        "gemini/hook.BeforeTool.mcp",
    ],
)
def test_no_notice_is_entrusted_to_a_reply_that_may_go_astray(name):
    assert not parse(name).takes_notice


def test_opencode_gets_the_notice_apart_from_the_context_that_it_holds():
    adapter, message = harnesses.adapter("opencode"), {"event": "chat.message", "session_id": "s"}
    outcome = Outcome(session_id="s", context="A", notice="B")
    reply = adapter.reply(message, adapter.parse(message, {}), outcome)
    assert reply == {"context": "A", "notice": "B"}


def test_codex_waits_for_every_tools_hook_and_the_users_hook_keeps_its_place(home):
    theirs = {"hooks": [{"type": "command", "command": "notify"}]}
    file = home.path / ".codex/hooks.json"
    file.parent.mkdir()
    file.write_text(json.dumps({"hooks": {"PostToolUse": [theirs]}}))
    for _ in range(2):
        home.run("setup", "codex", "--yes")
    kept, ours = json.loads(file.read_text())["hooks"]["PostToolUse"]
    assert kept == theirs
    assert ours.keys() == {"hooks"} and "async" not in ours["hooks"][0]
