"""The files in which Claude Code describes its processes and its teams."""

import os
from contextlib import suppress
from functools import lru_cache

from identity.harnesses.common import MOST_BYTES, directory, parse_record, read_record, records_at
from identity.model.agent import State, StateReason
from identity.model.clock import LATEST
from identity.model.events import PublishedState
from identity.model.text import text_at
from identity.sources.files import read_start
from identity.sources.variables import Environment

_STATES: dict[str | None, State] = {
    "busy": "working",
    "idle": "idle",
    "shell": "idle",  # with a command running in the background
    "waiting": "blocked",
}
# By `waitingFor`, else by `status`. A "permission prompt" may be for a plan: only a hook can tell.
_REASONS: dict[str | None, StateReason] = {"input needed": "question", "shell": "background"}
_OPEN_MENU = "dialog open"  # such as /model, which says nothing about the agent
_TITLE_SOURCES = ("user", "auto", "hook")  # Any other name is made up from the folder's.


class SessionFiles:
    """Claude Code keeps `sessions/<pid>.json` for each process, and a folder for each team."""

    def directory(self, env: Environment) -> str:
        return os.path.join(config_folder(env), "sessions")

    def read(self, directory: str, pid: int, session_id: str | None = None) -> PublishedState:
        return _status_in(read_start(f"{directory}/{pid}.json", MOST_BYTES))

    def teammates_at_work(self, directory: str, pid: int) -> int | None:
        teams = os.path.join(os.path.dirname(directory), "teams")
        with suppress(OSError):
            found = (read_record(f"{teams}/{name}/config.json") for name in os.listdir(teams))
            led = (
                t
                for t in found
                if isinstance(p := t.get("leadProcess"), dict) and p.get("pid") == pid
            )
            # A team that was left behind may name an earlier process with this pid.
            team = max(led, key=lambda each: moment(each.get("createdAt")) or 0, default={})
            members = records_at(team, "members")
            if in_panes := [each for each in members if each.get("backendType") != "in-process"]:
                return sum(each.get("isActive") is not False for each in in_panes)
        return None

    def predecessor(self, directory: str, session_id: str) -> str | None:
        with suppress(OSError):
            for name in os.listdir(directory):
                record = read_record(f"{directory}/{name}") if name.endswith(".json") else {}
                if (job := text_at(record, "parkedJobId")) and session_id.startswith(job):
                    return text_at(record, "sessionId")
        return None


def config_folder(env: Environment) -> str:
    return directory(env, "CLAUDE_CONFIG_DIR", ".claude")


def moment(milliseconds: object) -> int | None:
    """Return one of Claude Code's times in nanoseconds, or None if it is not a time."""
    if isinstance(milliseconds, int | float) and 0 < milliseconds <= LATEST / 10**6:
        return int(milliseconds) * 10**6
    return None


@lru_cache(maxsize=600)  # A server or `watch` reads the same files again and again.
def _status_in(data: bytes) -> PublishedState:
    record = parse_record(data)
    status, waiting_for = text_at(record, "status"), text_at(record, "waitingFor")
    name = text_at(record, "name")
    return PublishedState(
        session_id=text_at(record, "sessionId"),
        state=None if waiting_for == _OPEN_MENU else _STATES.get(status),
        reason=_REASONS.get(waiting_for or status),
        since=moment(record.get("statusUpdatedAt")),
        title=name if record.get("nameSource") in _TITLE_SOURCES else None,
        titled_at=moment(record.get("nameSince")),
        address=name,
        # Started ahead of need, or its conversation went on in the background under a new id.
        is_vacant=record.get("spare") is True or bool(record.get("parkedJobId")),
    )
