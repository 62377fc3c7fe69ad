"""The events that the extensions for pi and for OMP, which descends from it, both send."""

from collections.abc import Container

from identity.harnesses.common import reading, records_at, session_of, shell_call
from identity.harnesses.dialogs import asking
from identity.model.agent import StateReason, Task
from identity.model.events import Event, Kind
from identity.model.rules import AUTO_SUMMARY_LIMIT
from identity.model.text import Json, one_line, text_at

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


def parse_event(payload: Json, heard: Container[str | None]) -> Event | None:
    """`heard` are the events whose reply the extension can give to the model."""
    name = text_at(payload, "event")
    if (kind := _KINDS.get(name)) is None:
        return None
    parent_id, paths = text_at(payload, "parent_id"), payload.get("edited")
    # A subagent's failure goes to its parent, not to the user.
    has_failed = payload.get("stop_reason") == "error" and not parent_id
    is_replaced = kind == "end" and payload.get("reason") in ("new", "resume", "fork")
    return Event(
        kind=kind,
        session_id=session_of(payload),
        parent_id=parent_id,
        reason="error" if has_failed else "replaced" if is_replaced else _REASONS.get(name),
        about=tuple(filter(None, [text_at(payload, "call")])),
        asking=asking(text_at(payload, "dialog", "tool"), payload.get("dialog"))
        if kind == "blocked"
        else None,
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
        takes_context=name in heard,
        takes_notice=name in heard and kind != "compact",
        may_be_late=name == "tool_approval_resolved" or kind == "activity",
        harness_pid=pid if isinstance(pid := payload.get("pid"), int) else None,
    )


def _summary(answer: str) -> str | None:
    """Return a small model's answer without the quotes and afterthoughts that it tends to add."""
    line = one_line(answer.strip().partition("\n")[0]).strip("\"'`*. ")
    if len(line) > AUTO_SUMMARY_LIMIT:
        line = line[: AUTO_SUMMARY_LIMIT + 1].rsplit(" ", 1)[0][:AUTO_SUMMARY_LIMIT]
    return line or None
