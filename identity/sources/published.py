"""What a harness publishes about its own processes: Claude Code's `sessions/<pid>.json`.

The file is internal to Claude Code, so anything unexpected reads as nothing published.
"""

import os
from collections.abc import Mapping
from contextlib import suppress

from identity.model import lean_json
from identity.model.clock import LATEST
from identity.model.files import read_bytes
from identity.model.frozen import Frozen
from identity.model.text import text_at

_STATES = {"busy": "working", "idle": "idle", "waiting": "blocked"}


class Published(Frozen):
    session_id: str | None = None
    state: str | None = None
    since: int | None = None
    spare: bool = False
    """A process started ahead of need, with a conversation that nobody has begun."""
    moved_to: str | None = None
    """How the id begins of the background session in which the conversation went on."""


def status_dir(harness: str | None, env: Mapping[str, str], home: str) -> str | None:
    if harness != "claude":
        return None
    return os.path.join(env.get("CLAUDE_CONFIG_DIR") or os.path.join(home, ".claude"), "sessions")


def published(directory: str, pid: int) -> Published:
    try:
        record = lean_json.loads(read_bytes(os.path.join(directory, f"{pid}.json"), 1 << 16))
        milliseconds = record.get("statusUpdatedAt")
    except (OSError, ValueError, AttributeError, RecursionError):
        return Published()
    since = milliseconds * 10**6 if isinstance(milliseconds, int) else 0
    return Published(
        session_id=text_at(record, "sessionId"),
        state=_STATES.get(text_at(record, "status") or ""),
        since=since if 0 < since <= LATEST else None,
        spare=record.get("spare") is True,
        moved_to=text_at(record, "parkedJobId"),
    )


def predecessor(directory: str, session_id: str) -> str | None:
    """The conversation that was sent to the background to become this one."""
    with suppress(OSError):
        for name in os.listdir(directory):
            if (pid := name.removesuffix(".json")).isdecimal():
                status = published(directory, int(pid))
                if status.moved_to and session_id.startswith(status.moved_to):
                    return status.session_id
    return None
