"""The names that harnesses give to conversations and to subagents' tasks."""

import json
import sqlite3
from contextlib import closing

import pytest

from identity.harnesses import claude, codex, gemini, omp, opencode
from tests.support.home import payload
from tests.support.portable import WINDOWS


@pytest.mark.parametrize(
    ("source", "title"), [("user", "mine"), ("auto", "mine"), ("derived", None)]
)
def test_claudes_name_is_always_an_address_but_a_title_only_if_chosen(tmp_path, source, title):
    record = payload("claude/native.sessions-pid-file.renamed", nameSource=source)
    (tmp_path / "sessions").mkdir()
    (tmp_path / "sessions/48.json").write_text(json.dumps(record))
    status = claude.STATUS_FILES.read(str(tmp_path / "sessions"), 48)
    assert (status.title, status.address) == (title, "mine")

    env = {"CLAUDE_CONFIG_DIR": str(tmp_path), "CLAUDE_PID": "48"}
    own = payload("claude/hook.Stop", session_id=record["sessionId"])
    assert claude.parse(own, env).title == title
    assert claude.parse(payload("claude/hook.Stop"), env).title is None


def test_claude_sends_a_rename_with_the_prompt():
    assert claude.parse(payload("claude/hook.UserPromptSubmit.renamed"), {}).title == "mine"


def test_a_claude_subagent_has_its_description_and_never_its_parents_title(tmp_path):
    changes = {"transcript_path": f"{tmp_path}/s.jsonl", "agent_id": "a", "session_title": "Top"}
    message = payload("claude/hook.PreToolUse.Bash.subagent", **changes)
    assert claude.parse(message, {}).title is None
    (folder := tmp_path / "s/subagents").mkdir(parents=True)
    (folder / "agent-a.meta.json").write_text('{"description": "Find the leak"}')
    assert claude.parse(message, {}).title == "Find the leak"


@pytest.mark.parametrize(
    ("name", "title"),
    [("Mend uploads", "Mend uploads"), ("Please fix the flaky…", None), ("", None), (None, None)],
)
def test_codex_has_a_title_unless_it_copied_the_prompt(tmp_path, name, title):
    (folder := tmp_path / ("what#%41" if WINDOWS else "what?#%41")).mkdir()
    stop, env = payload("codex/hook.Stop"), {"CODEX_HOME": str(folder)}
    assert (codex.parse(stop, env).title, list(folder.iterdir())) == (None, [])
    with closing(sqlite3.connect(folder / "state_5.sqlite")) as database, database:
        database.execute("CREATE TABLE threads (id, name, first_user_message)")
        rows = [("other", "Other", ""), (stop["session_id"], name, "Please  fix\nthe flaky upload")]
        database.executemany("INSERT INTO threads VALUES (?, ?, ?)", rows)
    assert codex.parse(stop, env).title == title
    assert codex.parse(payload("codex/hook.PostToolUse", agent_id="a"), env).title is None


def test_geminis_topic_is_its_title():
    topic = payload("gemini/hook.AfterTool.update_topic")
    assert gemini.parse(topic, {}).title == "Mending nets"
    assert gemini.parse(topic | {"tool_name": "mcp_github_create_issue"}, {}).title is None


@pytest.mark.parametrize(
    ("sent", "title"),
    [
        ("Mend uploads", "Mend uploads"),
        ("Find the leak (@general subagent)", "Find the leak"),
        ("New session - 2026-12-25T10:34:30.163Z", None),
    ],
)
def test_opencode_has_a_title_unless_it_is_a_placeholder(sent, title):
    message = {"event": "session.updated", "session_id": "s", "agent": "general", "title": sent}
    event = opencode.parse(message, {})
    assert (event.kind, event.title) == ("activity", title)


def test_omp_reports_a_rename_at_once():
    event = omp.parse({"event": "title", "session_id": "s", "title": "Mine"}, {})
    assert (event.kind, event.title) == ("activity", "Mine")
