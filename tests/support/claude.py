"""Claude Code's captured hook payloads, addressed to a session of the test's choice."""

import json

from tests.support.home import payload

START = "SessionStart.startup"
PROMPT = "UserPromptSubmit"


def event(name, session, **changes):
    return payload(f"claude/hook.{name}", session_id=session, **changes)


def context(reply):
    return reply["hookSpecificOutput"]["additionalContext"]


def start(claude, session, source="startup", **changes):
    """Returns the start context."""
    return context(claude.hook(event(f"SessionStart.{source}", session, **changes)))


def clear(claude, old, new):
    claude.hook(event("SessionEnd.clear", old))
    return start(claude, new, "clear")


def call(claude, session, tool, agent_id=None, **arguments):
    """Call one of our tools as Claude Code does: the hook first, then the server."""
    who = {"agent_id": agent_id, "agent_type": "general-purpose"} if agent_id else {}
    named = {"tool_name": f"mcp__agent-id__{tool}", "tool_input": arguments}
    reply = claude.hook(event("PreToolUse.mcp", session, **who, **named))
    return claude.call(
        tool, **(reply["hookSpecificOutput"]["updatedInput"] if reply else arguments)
    )


def state(home, session):
    return home.json("lookup", session)["state"]["value"]


def running(home, *args, **options):
    return {record["session_id"] for record in home.json("discover", *args, **options)}


def publish(home, claude, session, **changes):
    """Write the status file that Claude Code keeps for its own process."""
    (directory := home.path / ".claude/sessions").mkdir(parents=True, exist_ok=True)
    record = payload("claude/native.sessions-pid-file", sessionId=session, **changes)
    (directory / f"{claude.process.pid}.json").write_text(json.dumps(record))
