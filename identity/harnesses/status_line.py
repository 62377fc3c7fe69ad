"""The input and output of a status line command. Only Claude Code runs one."""

import os
import sys

from identity.harnesses.common import reading
from identity.harnesses.programs import CLAUDE
from identity.model.agent import Reading
from identity.model.frozen import Frozen
from identity.model.text import Json, is_unicode, text_at
from identity.sources.variables import Environment, variable

HARNESS = CLAUDE.name


class StatusLineInput(Frozen):
    """What a harness gives its status line command."""

    session_id: str | None = None
    directory: str | None = None
    subagent_ids: tuple[str, ...] = ()
    reading: Reading = Reading()


def parse_status_line(payload: object) -> StatusLineInput:
    tasks = payload.get("tasks") if isinstance(payload, dict) else None
    ids = (text_at(task, "id") for task in (tasks if isinstance(tasks, list) else ()))
    window = payload.get("context_window") if isinstance(payload, dict) else None
    percent = window.get("used_percentage") if isinstance(window, dict) else None
    return StatusLineInput(
        reading=reading(text_at(payload, "model", "id"), percent=percent),
        session_id=text_at(payload, "session_id"),
        directory=text_at(payload, "workspace", "current_dir") or text_at(payload, "cwd"),
        subagent_ids=tuple(each for each in ids if each and is_unicode(each)),
    )


def status_line_shell(env: Environment) -> list[str]:
    """Return the shell that Claude Code runs a status line in, ready for the command."""
    if sys.platform != "win32":
        return ["/bin/sh", "-c"]
    from identity.sources.programs import find_git_bash, find_program

    chosen = variable(env, "CLAUDE_CODE_GIT_BASH_PATH")
    if bash := chosen if chosen and os.path.isfile(chosen) else find_git_bash(env):
        return [bash, "-c"]
    for name in ("pwsh", "powershell"):
        if powershell := find_program(name, env.get("PATH")):
            return [powershell, "-NoProfile", "-NonInteractive", "-Command"]
    raise FileNotFoundError("found neither Git Bash nor PowerShell")


def subagent_row(agent_id: str, text: str) -> Json:
    return {"id": agent_id, "content": text}
