"""OMP, whose events arrive through `plugins/omp.js`."""

import os
from typing import TYPE_CHECKING

from identity.harnesses.common import (
    BRACED_VARIABLE,
    asking,
    directory,
    own_tool,
    reading,
    records_at,
    session_of,
    shell_call,
    with_caller,
    with_session_id,
)
from identity.model.agent import StateReason, Task
from identity.model.errors import Refused
from identity.model.events import Event, Kind, Outcome
from identity.model.rules import AUTO_SUMMARY_LIMIT
from identity.model.text import Json, compact_json, one_line, parse_json, text_at, without_empty
from identity.model.tools import SERVER
from identity.sources.variables import SESSION_ID, Environment, home, variable

if TYPE_CHECKING:
    from identity.setup.install import Install
    from identity.setup.wiring import Wiring

STATUS_FILES = None

_TOOL_PREFIX = f"mcp__{SERVER.replace('-', '_')}_"

_KINDS: dict[str | None, Kind] = {
    "session_start": "start",
    "session_switch": "start",
    "session_branch": "start",
    "session_tree": "start",
    "session_compact": "compact",
    "before_agent_start": "prompt",
    "agent_start": "prompt",
    "tool_call": "tool_call",
    "tool_result": "tool_done",
    "tool_approval_requested": "blocked",
    "tool_approval_resolved": "tool_done",
    "agent_end": "turn_end",
    "session_shutdown": "end",
    # The extension's own:
    "question": "blocked",
    "plan": "blocked",
    "summary": "activity",
    "title": "activity",
}
_REASONS: dict[str | None, StateReason] = {
    "tool_approval_requested": "permission",
    "question": "question",
    "plan": "plan",
}
_IN_A_TURN = ("before_agent_start", "tool_call", "tool_result")  # A request follows each of them.


def parse(payload: Json, env: Environment) -> Event | None:
    name = text_at(payload, "event")
    if (kind := _KINDS.get(name)) is None:
        return None
    parent_id, paths = text_at(payload, "parent_id"), payload.get("edited")
    # A subagent's failure goes to its parent, not to the user.
    has_failed = payload.get("stop_reason") == "error" and not parent_id
    return Event(
        kind=kind,
        session_id=session_of(payload),
        parent_id=parent_id,
        reason="error" if has_failed else _REASONS.get(name),
        about=tuple(filter(None, [text_at(payload, "call")])),
        asking=asking(text_at(payload, "dialog", "tool"), payload.get("dialog")),
        tasks=tuple(
            Task(
                kind="agent" if job.get("type") == "task" else "shell", id=text_at(job, "id") or ""
            )
            for job in records_at(payload, "jobs")
        ),
        is_cancelled=payload.get("stop_reason") == "aborted",
        edited=tuple(filter(None, map(text_at, paths))) if isinstance(paths, list) else (),
        shell=shell_call(
            payload.get("input") if payload.get("tool") == "bash" else None,
            text_at(payload, "call"),
            has_ended=kind == "tool_done",
            directory=text_at(payload, "input", "cwd"),
        ),
        cwd=text_at(payload, "cwd"),
        role=text_at(payload, "agent"),
        prompt=text_at(payload, "prompt"),
        summary=_summary(text_at(payload, "summary") or ""),
        title=text_at(payload, "title"),
        session_file=text_at(payload, "session_file"),
        reading=reading(text_at(payload, "model"), percent=payload.get("context_percent")),
        is_resumed=payload.get("reason") == "resume",
        is_fork=name == "session_branch" or payload.get("reason") == "fork",
        takes_context=name in (*_IN_A_TURN, "session_compact"),
        takes_notice=name in _IN_A_TURN,
        may_be_late=name == "tool_approval_resolved" or kind == "activity",
        harness_pid=pid if isinstance(pid := payload.get("pid"), int) else None,
    )


def _summary(answer: str) -> str | None:
    """Return a small model's answer without the quotes and afterthoughts that it tends to add."""
    line = one_line(answer.strip().partition("\n")[0]).strip("\"'`*. ")
    if len(line) > AUTO_SUMMARY_LIMIT:
        line = line[: AUTO_SUMMARY_LIMIT + 1].rsplit(" ", 1)[0][:AUTO_SUMMARY_LIMIT]
    return line or None


def reply(payload: Json, event: Event, outcome: Outcome) -> Json | None:
    fields = {
        "refusal": outcome.refusal,
        "context": outcome.text,
        "input": _tool_input(payload, outcome) if event.kind == "tool_call" else None,
        "wants_summary": (event.kind == "turn_end" and outcome.wants_summary) or None,
        "summary": event.summary,
    }
    return without_empty(fields) or None


def _tool_input(payload: Json, outcome: Outcome) -> Json | None:
    tool, given = text_at(payload, "tool"), payload.get("input")
    if tool == "bash" and isinstance(given, dict):
        return _shell_input(given, outcome)
    if tool == "write" and isinstance(given, dict):
        return _device_input(given, outcome)
    return with_caller(own_tool(tool, _TOOL_PREFIX), given, outcome)


def _shell_input(given: Json, outcome: Outcome) -> Json | None:
    """Return a shell call that names its session. From 18.2.7 on, OMP refuses an `env` argument."""
    if isinstance(env := given.get("env"), dict) and SESSION_ID in env:
        return None
    return with_session_id(given, outcome.session_id)


def _device_input(given: Json, outcome: Outcome) -> Json | None:
    """Return the `write` that starts an MCP call, with its caller in it.

    A change at any later step would need a second approval.
    """
    tool = own_tool(text_at(given, "path"), f"xd://{_TOOL_PREFIX}")
    try:
        typed = parse_json(text_at(given, "content") or "", "content")
    except Refused:  # A request for help, or a mistake that OMP will explain.
        return None
    arguments = with_caller(tool, typed, outcome) if isinstance(typed, dict) else None
    return arguments and given | {"content": compact_json(arguments)}


def wiring(env: Environment, install: "Install") -> "Wiring":
    from identity.harnesses.plugins import plugin
    from identity.setup.entries import Server
    from identity.setup.wiring import SettingsFile, Wiring, skill
    from identity.sources import texts

    folder = _agent_directory(env)
    server = Server(("mcpServers", SERVER), {"command": install.server, "args": []})
    extension = plugin(
        "omp",
        os.path.join(folder, "extensions"),
        install,
        TOOL_PREFIX=_TOOL_PREFIX,
        SUMMARY_PROMPT=texts.document("summariser").format(limit=AUTO_SUMMARY_LIMIT),
    )
    files = (SettingsFile(os.path.join(folder, "mcp.json"), [server]), extension, skill(folder))
    return Wiring("omp", "OMP", folder, files, program="omp", placeholders=[BRACED_VARIABLE])


def _agent_directory(env: Environment) -> str:
    root = variable(env, "PI_CONFIG_DIR") or ".omp"
    profile = variable(env, "OMP_PROFILE" if "OMP_PROFILE" in env else "PI_PROFILE")
    if profile and profile != "default":
        return os.path.join(home(env), root, "profiles", profile, "agent")
    return directory(env, "PI_CODING_AGENT_DIR", os.path.join(root, "agent"))
