"""What the adapters share. In a harness's own files, anything unexpected reads as nothing."""

import json
import os
import re
from binascii import crc32
from collections.abc import Iterator
from contextlib import suppress
from typing import cast

from identity.harnesses.protocol import call_key
from identity.model.agent import Reading, Task
from identity.model.errors import Refused
from identity.model.events import Outcome, ShellCall
from identity.model.text import Json, text_at, without_empty
from identity.model.tools import SERVER, TOOLS
from identity.sources.files import read_start
from identity.sources.variables import SESSION_ID, Environment, home, path_in

MOST_BYTES = 1 << 16
_LONGEST_WORD = 200
# The `apply_patch` tool's format, which several harnesses give to OpenAI's models.
_HEADERS = ("*** Add File:", "*** Update File:", "*** Move to:", "*** Delete File:")
# How harnesses write a variable in the command of an MCP server.
BRACED_VARIABLE = r"\$\{(?P<name>\w+)\}"
BARE_VARIABLE = r"\$(?P<name>\w+)"

HOOK_SECONDS = 10
"""A hook gives up by itself before this; the limit is for a machine that has stalled."""


def directory(env: Environment, name: str, default: str) -> str:
    """Return the folder that a variable names, else its default under the home folder."""
    return os.path.abspath(path_in(env, name) or os.path.join(home(env), default))


def session_of(payload: Json) -> str:
    if session_id := text_at(payload, "session_id"):
        return session_id
    raise Refused("the hook's input has no session_id; check the harness's version")


def own_tool(name: str | None, prefix: str) -> str | None:
    """Return which of our tools a harness means by this name, if any."""
    return next((tool for tool in TOOLS if name == prefix + tool), None)


def with_caller(tool: str | None, arguments: object, outcome: Outcome) -> Json | None:
    """Return a tool's arguments with the true caller in them, or None if they can stay."""
    given = arguments if isinstance(arguments, dict) else {}
    typed = _typed_id(given)
    if tool is None or typed == outcome.session_id or registers_a_worker(tool, given):
        return None
    if typed and outcome.is_worker and outcome.is_worker(typed):
        return None
    return given | {"session_id": outcome.session_id}


def with_session_id(arguments: Json, session_id: str) -> Json | None:
    """Return a shell tool's arguments with `agent-id` told who runs it, or None if they can stay.

    Only `agent-id` gets the variable. Any other program would pass it to the agents that it starts.
    """
    told = line = text_at(arguments, "command") or ""
    if SERVER not in line or SESSION_ID in line:
        return None
    from identity.sources.shell import simple_commands

    commands = simple_commands(line)
    starts = [c.start for c in commands if c.words[0].strip("'\"").rpartition("/")[2] == SERVER]
    for start in sorted(starts, reverse=True):
        told = f"{told[:start]}{SESSION_ID}={session_id} {told[start:]}"
    return arguments | {"command": told} if starts else None


def registers_a_worker(tool: str, arguments: object) -> bool:
    """Return whether a call names a worker that the agent will start, and not the agent itself."""
    return tool == "register" and bool(_typed_id(arguments))


def _typed_id(arguments: object) -> str:
    return (text_at(arguments, "session_id") or "").strip()


def about_call(payload: Json) -> tuple[str, ...]:
    """Return the key that a tool call has both in its dialog's event and in its result's."""
    if (tool := text_at(payload, "tool_name")) is None:
        return ()
    given = payload.get("tool_input")
    # A shell call gains a description in its dialog.
    return (call_key(tool, text_at(given, "command") or given),)


def shell_call(
    arguments: object,
    call_id: str | None,
    *,
    has_ended: bool,
    directory: str | None = None,
    milliseconds: object = None,
) -> ShellCall | None:
    """Return a shell tool's call. Without an id it is known by its text, as the model wrote it."""
    if (line := text_at(arguments, "command")) is None:
        return None
    is_number = isinstance(milliseconds, int | float) and 0 <= milliseconds < 10**9
    return ShellCall(
        line=line,
        key=call_id or re.sub(rf"{SESSION_ID}=\S+ ", "", line),
        directory=directory,
        has_ended=has_ended,
        milliseconds=cast(float, milliseconds) if is_number else None,
    )


def scheduled_prompt(prompt: str | None, due_at: int | None = None) -> Task:
    """Return the task of a schedule, which is known by its prompt's first words."""
    key = (
        crc32(ascii((prompt or "").strip()[:200]).encode()) % 4096
    )  # too few bits to give any away
    return Task(kind="scheduled", id=f"{key:x}", due_at=due_at)


def reading(model: str | None, mode: str | None = None, percent: object = None) -> Reading:
    """Return a reading without any value that is not what it claims to be."""

    def word(text: str | None) -> str | None:
        is_fit = text and len(text) <= _LONGEST_WORD and text.isprintable() and " " not in text
        return text if is_fit else None

    used = round(min(percent, 100)) if isinstance(percent, int | float) and percent >= 0 else None
    return Reading(model=word(model), permission_mode=word(mode), context_percent=used)


def records_at(payload: Json, key: str) -> list[Json]:
    """Return the objects in one of a payload's lists."""
    items = payload.get(key)
    return [each for each in items if isinstance(each, dict)] if isinstance(items, list) else []


def hook_output(payload: Json, outcome: Outcome, **fields: object) -> Json | None:
    """Return the reply that Claude Code and those like it read, or None if it is empty."""
    if outcome.refusal:
        fields = {"permissionDecision": "deny", "permissionDecisionReason": outcome.refusal}
    said = {name: value for name, value in fields.items() if value}
    specific = said and {"hookEventName": payload["hook_event_name"], **said}
    return without_empty({"systemMessage": outcome.warning, "hookSpecificOutput": specific}) or None


def files_in_patch(patch: str) -> tuple[str, ...]:
    """Return each file that a patch touches, as it is written there. A move touches two."""
    # A file's own lines begin with a space, "+" or "-", so none is taken for a header.
    headers = (line for line in patch.split("\n") if line.startswith(_HEADERS))
    paths = (header.partition(":")[2].strip() for header in headers)
    return tuple(dict.fromkeys(filter(None, paths)))


def read_record(path: str) -> Json:
    """Return a small file's JSON object."""
    return parse_record(read_start(path, MOST_BYTES))


def latest_records(path: str | None, containing: bytes = b"") -> Iterator[Json]:
    """Yield the objects near the end of a file that has one on each line, the newest first."""
    lines = []
    with suppress(OSError, ValueError):
        if path and os.path.isfile(path):
            with open(path, "rb") as file:
                file.seek(max(0, os.path.getsize(path) - MOST_BYTES))
                lines = file.read(MOST_BYTES).split(b"\n")
    return filter(None, (parse_record(line) for line in reversed(lines) if containing in line))


def parse_record(data: bytes) -> Json:
    try:
        record = json.loads(data)
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}
