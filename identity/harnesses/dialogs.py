"""Putting a harness's dialog in a few words."""

import os
import re

from identity.harnesses.common import files_in_patch, records_at
from identity.model.events import Asking
from identity.model.text import Json, text_at

_WITH_SUBCOMMANDS = r"(git|gh|npm|pnpm|yarn|bun|uv|pip|cargo|go|docker|kubectl|terraform) [a-z-]+\Z"
_LONGEST_COMMAND = 4096


def asking(tool: str | None, arguments: object) -> Asking:
    given = arguments if isinstance(arguments, dict) else {}
    questions = [text_at(each, "question") for each in records_at(given, "questions")]
    if any(questions):
        return Asking(words=" ".join(filter(None, questions)))
    if plan := text_at(given, "plan"):
        return Asking(words=plan.strip().partition("\n")[0].lstrip("# "))
    paths = (text_at(given, key) for key in ("file_path", "filePath", "notebook_path", "path"))
    command = text_at(given, "command") or ""
    files = ", ".join(map(os.path.basename, filter(None, (*paths, *files_in_patch(command)))))
    host = re.match(r"\w+://(?:[^/]*@)?([\w.-]+)", text_at(given, "url") or "")
    words = text_at(given, "description") or files or (host and host[1]) or _programs_in(command)
    return Asking(tool=tool, words=words or None)


def asking_about_call(payload: Json) -> Asking:
    return asking(text_at(payload, "tool_name"), payload.get("tool_input"))


def _programs_in(line: str) -> str:
    """Return only what a command line runs. An argument may be a secret that looks like a word."""
    if not 0 < len(line) <= _LONGEST_COMMAND:
        return ""
    from identity.sources.shell import simple_commands

    starts = ((each.words[0], " ".join(each.words[:2])) for each in simple_commands(line))
    names = (
        two if re.match(_WITH_SUBCOMMANDS, two) else os.path.basename(one) for one, two in starts
    )
    return ", ".join(dict.fromkeys(names))
