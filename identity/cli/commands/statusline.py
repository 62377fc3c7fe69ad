"""Print a status line: the label, role@harness, and how many neighbours there are.

It reads the harness's JSON on standard input, and prints nothing for a session
with no identity.
"""

import os
import sys
from contextlib import suppress

from identity import discovery, journal, profiles
from identity.caller import Caller, command_caller
from identity.cli.deadline import PATIENCE, Deadline
from identity.cli.output import read_stdin
from identity.cli.quick import Arguments, Options
from identity.model import lean_json
from identity.model.errors import AgentIdError, Refused
from identity.model.files import MEBIBYTE, decode
from identity.model.frozen import replace
from identity.model.text import Json, counted, is_unicode, one_line, parse_json, text_at
from identity.presence import Presence
from identity.registry import Registry
from identity.standpoint import Standpoint, label_at

EXAMPLES = """
agent-id statusline --color
agent-id statusline --wrap 'my-status-line.sh'
"""

_BOLD, _DIM, _RED, _YELLOW = "1", "2", "31", "33"
_BROKEN_COMPOSITION = ("composition unreadable", _YELLOW)

_Part = tuple[str | None, str]


def add_arguments(parser: Options) -> None:
    option = parser.add_argument
    option("--subagent", action="store_true", help="a JSON row for each subagent in `tasks`")
    option("--target", metavar="DIR", help="label it with the seat projected at DIR")
    option("--color", action="store_true", help="use colour, although this is not a terminal")
    option("--wrap", metavar="COMMAND", help="first print this shell command's status line")


def run(args: Arguments) -> int:
    data = read_stdin(MEBIBYTE)
    if args.wrap:
        _print_wrapped(args.wrap, data)
    registry = Registry(os.environ, patience=PATIENCE, warn=lambda _: None)

    def give_up(problem: str) -> None:
        journal.note_problem(registry.root, "statusline", problem)
        if not args.subagent:
            print(_painted([("agent-id unavailable: run agent-id doctor", _YELLOW)], args.color))

    deadline = Deadline(give_up)
    try:
        lines = _lines(registry, _payload(data), args)
    except AgentIdError as error:
        deadline.finish()
        give_up(str(error))
    else:
        deadline.finish()
        print(*lines, sep="\n", end="\n" if lines else "")
    registry.close()
    return 0


def _lines(registry: Registry, payload: Json, args: Arguments) -> list[str]:
    caller = command_caller(registry, text_at(payload, "session_id"))
    directory = text_at(payload, "workspace", "current_dir") or text_at(payload, "cwd")
    caller = replace(caller, directory=directory or caller.directory)
    if not args.subagent:
        parts = _status(Standpoint(registry, caller), args.target)
        return [_painted(parts, args.color)] if parts else []
    tasks = payload.get("tasks")
    keys = (text_at(task, "id") for task in (tasks if isinstance(tasks, list) else ()))
    rows = ((key, _row(registry, caller, key)) for key in keys if key and is_unicode(key))
    return [
        lean_json.dumps({"id": key, "content": _painted(row, args.color)})
        for key, row in rows
        if row
    ]


def _status(standpoint: Standpoint, target: str | None) -> list[_Part]:
    label, fault = standpoint.lenient_label()
    if target:
        try:
            label, fault = label_at(target, standpoint.env), None
        except Refused as error:
            label, fault = None, str(error)
    warning = [_BROKEN_COMPOSITION] if fault else []
    if not label:
        return [*warning]
    presence = Presence(standpoint.registry)
    others = discovery.neighbours(presence, standpoint)
    blocked = sum(presence.state(agent).value == "blocked" for agent in others.agents)
    proposals = len(profiles.pending(standpoint.registry, standpoint.audience))
    return [
        (label, _BOLD),
        (_position(standpoint), _DIM),
        (("over " if others.truncated else "") + counted(len(others.agents), "neighbour"), _DIM),
        (f"{blocked} blocked" if blocked else None, _RED),
        (f"{counted(proposals, 'change')} to review" if proposals else None, _YELLOW),
        *warning,
    ]


def _row(registry: Registry, parent: Caller, agent_id: str) -> list[_Part]:
    found = registry.store.find("agent_key", f"claude:{one_line(agent_id)}")
    caller = replace(parent, session_id=found[0].session_id if found else None)
    standpoint = Standpoint(registry, caller)
    label = standpoint.lenient_label(short_id=False)[0]
    # Every subagent shares the seat, so only its name tells the rows apart.
    name = found[0].name if found and found[0].name != label else None
    return [(label, _BOLD), (name, _BOLD), (_position(standpoint), _DIM)] if label else []


def _position(standpoint: Standpoint) -> str:
    harness = (standpoint.agent and standpoint.agent.harness) or standpoint.caller.harness
    return "@".join(part for part in (standpoint.role, harness) if part)


def _painted(parts: list[_Part], color: bool) -> str:
    shown = ((one_line(text), style) for text, style in parts if text)
    return " · ".join(f"\x1b[{style}m{text}\x1b[0m" if color else text for text, style in shown)


def _payload(data: bytes) -> Json:
    with suppress(Refused):  # Without a payload, the caller is found as for any command.
        if isinstance(payload := parse_json(decode(data, "stdin"), "stdin"), dict):
            return payload
    return {}


def _print_wrapped(command: str, data: bytes) -> None:
    import subprocess

    # On Windows too, Claude Code runs status lines in a POSIX shell: Git Bash.
    shell = "bash" if sys.platform == "win32" else "/bin/sh"
    theirs = subprocess.run([shell, "-c", command], input=data, stdout=subprocess.PIPE).stdout
    if theirs.strip():
        sys.stdout.buffer.write(theirs.rstrip(b"\r\n") + b"\n")
        sys.stdout.buffer.flush()
