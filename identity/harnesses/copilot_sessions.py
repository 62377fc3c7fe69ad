"""Copilot CLI's folder for each conversation. Its log of events tells what no hook does."""

import os
import re
from contextlib import suppress
from itertools import takewhile

from identity.harnesses.common import directory, latest_records
from identity.model.agent import State, StateReason
from identity.model.clock import parse_moment
from identity.model.errors import Refused
from identity.model.events import PublishedState
from identity.model.frozen import replace
from identity.model.text import Json, parse_json, text_at
from identity.sources.files import read_start
from identity.sources.variables import Environment

_UNREPORTED: dict[str | None, tuple[State, StateReason | None]] = {
    "session.error": ("blocked", "error"),
    "abort": ("idle", "finished"),
    "permission.completed": ("working", None),
}
# From one of these on, the hooks know best.
_REPORTED = ("user.message", "assistant.turn_start", "session.resume", "permission.requested")
_AFTER_ALL_DIALOGS = ("abort", "assistant.turn_start", "assistant.turn_end", "session.resume")
_REPORTING_HOOKS = ("userPromptSubmitted", "preToolUse", "postToolUse")


class SessionFolders:
    def directory(self, env: Environment) -> str:
        return os.path.join(directory(env, "COPILOT_HOME", ".copilot"), "session-state")

    def read(self, directory: str, pid: int, session_id: str | None = None) -> PublishedState:
        if session_id is None:  # One process may hold several conversations.
            return PublishedState()
        status = _state(list(latest_records(_log(directory, session_id))))
        return replace(status, session_id=session_id, title=self.title(directory, session_id))

    def teammates_at_work(self, directory: str, pid: int) -> int | None:
        return None

    def predecessor(self, directory: str, session_id: str) -> str | None:
        return None

    def title(self, directory: str, session_id: str) -> str | None:
        """Return the name that the user has given. Any other may be a copy of the first prompt."""
        text = read_start(f"{directory}/{session_id}/workspace.yaml").decode(errors="replace")
        name = re.search(r"^name: ([^|>].*?)\r?$", text, re.MULTILINE)
        return _unquoted(name[1]) if name and "\nuser_named: true" in text else None

    def model(self, directory: str, session_id: str, agent_id: str | None) -> str | None:
        """Return the model that last answered a conversation, or one of its subagents."""
        replies = latest_records(_log(directory, session_id), b'"assistant.message"')
        own = (each for each in replies if each.get("agentId") == agent_id)
        return text_at(next(own, None), "data", "model")

    def description(self, directory: str, parent_id: str, agent_id: str | None) -> str | None:
        """Return what a subagent's parent called its task. The log may lag its start."""
        starts = latest_records(_log(directory, parent_id), b'"subagent.started"')
        own = (each for each in starts if each.get("agentId") == agent_id)
        return text_at(next(own, None), "data", "agentDescription")


def _log(directory: str, session_id: str) -> str:
    return f"{directory}/{session_id}/events.jsonl"


def _state(events: list[Json]) -> PublishedState:
    """Return a state only where the hooks have missed it. `events` are newest first."""
    if unanswered := _unanswered(events):
        return PublishedState(state="blocked", reason="permission", since=_moment(unanswered[-1]))
    has_replied = False
    for event in (each for each in events if not each.get("agentId")):
        kind, hook = text_at(event, "type"), text_at(event, "data", "hookType")
        is_cancelled = text_at(event, "data", "result", "kind") == "cancelled"  # by an abort
        if kind in _UNREPORTED and not (has_replied or is_cancelled):
            state, reason = _UNREPORTED[kind]
            return PublishedState(state=state, reason=reason, since=_moment(event))
        has_replied = has_replied or hook == "agentStop"
        if kind in _REPORTED or hook in _REPORTING_HOOKS:
            break
    return PublishedState()


def _unanswered(events: list[Json]) -> list[Json]:
    """Return the requests for approval that are open. No hook says which one has been answered."""
    own = (each for each in events if not each.get("agentId"))
    latest = list(takewhile(lambda each: each.get("type") not in _AFTER_ALL_DIALOGS, own))
    completed = (each for each in latest if each.get("type") == "permission.completed")
    answered = {text_at(each, "data", "requestId") for each in completed}
    requests = (each for each in latest if each.get("type") == "permission.requested")
    return [each for each in requests if text_at(each, "data", "requestId") not in answered]


def _moment(event: Json) -> int | None:
    with suppress(Refused):
        return parse_moment(text_at(event, "timestamp") or "", "timestamp")
    return None


def _unquoted(scalar: str) -> str | None:
    if scalar.startswith('"'):
        with suppress(Refused):
            return text_at(parse_json(scalar, "name"))
        return None
    return scalar[1:].removesuffix("'").replace("''", "'") if scalar.startswith("'") else scalar
