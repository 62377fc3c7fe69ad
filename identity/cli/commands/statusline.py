"""Print a status line: the label, role@harness, and how many neighbours there are.

It reads the harness's JSON on standard input, and prints nothing for a session
with no identity.
"""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from functools import partial

import agent_id_client as client
from identity.callers.caller import Sender
from identity.harnesses.status_line import parse_status_line, status_line_shell, subagent_row
from identity.hooks.deadline import HOOK_LOCK_TIMEOUT, Channel, Deadline
from identity.model.errors import AgentIdError, Refused
from identity.model.text import counted, one_line, parse_json, safe_json
from identity.request import Request
from identity.sources.files import MEBIBYTE, reason
from identity.sources.launchers import is_own_command
from identity.store.problem_log import note_problem
from identity.views.for_people.status_line import StatusLine, SubagentLine

EXAMPLES = """
agent-id statusline --color
agent-id statusline --wrap 'my-status-line.sh'
"""

_BOLD, _DIM, _RED, _YELLOW = "1", "2", "31", "33"
_BROKEN_COMPOSITION = ("composition unreadable", _YELLOW)
_FAULTY_SETTINGS = ("a setting is unreadable: run agent-id doctor", _YELLOW)
_UNAVAILABLE = ("agent-id unavailable: run agent-id doctor", _YELLOW)

_WRAPPING = "_AGENT_ID_WRAPPING"
"""Set for a wrapped command. It holds that command, and each wrapped one that led to it."""
_SEPARATOR = "\x1e"  # A command may have several lines.

_Part = tuple[str | None, str]


def add_arguments(parser: ArgumentParser) -> None:
    option = parser.add_argument
    option("--subagent", action="store_true", help="a JSON row for each subagent in `tasks`")
    option("--target", metavar="DIR", help="show the name that Agent Compose set for DIR")
    option("--color", action="store_true", help="use colour, although this is not a terminal")
    option("--wrap", metavar="COMMAND", help="first print this shell command's status line")
    option(
        "--wrap-encoded",
        dest="wrap",
        type=_decode,
        metavar="COMMAND",
        help="the same, with %%XX escapes as in a URL",
    )


def _decode(command: str) -> str:
    from urllib.parse import unquote

    return unquote(command)


def run(request: Request, args: Namespace) -> int:
    channel: Channel = args.channel
    if args.wrap:
        data = channel.read(MEBIBYTE)
        # Another tool may have wrapped us in turn, so that each calls the other.
        if args.wrap not in _wrapped_commands_above(request.sender):
            _print_wrapped(args.wrap, data, request)
        if (connection := client.connect()) and client.ask(connection, sys.argv[1:], data):
            return 0
    answer(request, args, channel)
    return 0


def answer(request: Request, args: Namespace, channel: Channel) -> None:
    """Send our own part of the line. This never runs `--wrap`."""
    if _wrapped_commands_above(request.sender) and not (args.subagent or args.target):
        channel.send("")  # The outermost call prints the label.
        return
    registry = request.registry
    registry.lock_timeout, registry.warn = HOOK_LOCK_TIMEOUT, lambda _: None
    report = partial(note_problem, registry.root, "statusline")
    unavailable = "" if args.subagent else _paint([_UNAVAILABLE], args.color) + "\n"
    deadline = Deadline(channel, report)
    deadline.fallback = text = unavailable
    try:
        given = parse_status_line(_payload(channel.read(MEBIBYTE)))
        if args.subagent:
            lines = [_subagent_row(each, args.color) for each in request.subagent_lines(given)]
        else:
            lines = [_paint(_parts(request.status_line(given, target=args.target)), args.color)]
        text = "".join(f"{line}\n" for line in lines if line)
    except AgentIdError as error:
        report(str(error))
    finally:
        is_in_time = deadline.claim()
    if is_in_time:
        channel.send(text)


def _parts(status: StatusLine) -> list[_Part]:
    warning = [_BROKEN_COMPOSITION] if status.label.fault else []
    if status.label.text is None:
        return [*warning]
    neighbours = counted(status.neighbours, "neighbour")
    return [
        (status.label.text, _BOLD),
        (_position(status), _DIM),
        (f"over {neighbours}" if status.has_more_neighbours else neighbours, _DIM),
        (f"{status.blocked} blocked" if status.blocked else None, _RED),
        (
            f"{status.blocked_elsewhere} blocked elsewhere" if status.blocked_elsewhere else None,
            _RED,
        ),
        (counted(status.shared_files, "overlap") if status.shared_files else None, _YELLOW),
        (f"{counted(status.proposals, 'change')} to review" if status.proposals else None, _YELLOW),
        (_unseen(status.unseen) if status.unseen else None, _YELLOW),
        *([_FAULTY_SETTINGS] if status.has_faulty_settings else []),
        *warning,
    ]


def _unseen(numbers: tuple[int, ...]) -> str:
    changes = counted(len(numbers), "change")
    return f"{changes} for every project: agent-id config diff {numbers[0]}"


def _subagent_row(line: SubagentLine, color: bool) -> str:
    # Every subagent shares the seat, so only its name tells the rows apart.
    parts = [(line.label.seat, _BOLD), (line.label.name, _BOLD), (_position(line), _DIM)]
    return safe_json(subagent_row(line.agent_id, _paint(parts, color)))


def _position(line: StatusLine | SubagentLine) -> str:
    return "@".join(filter(None, (line.role, line.harness)))


def _paint(parts: list[_Part], color: bool) -> str:
    shown = ((one_line(text), style) for text, style in parts if text)
    return " · ".join(f"\x1b[{style}m{text}\x1b[0m" if color else text for text, style in shown)


def _payload(data: bytes) -> object:
    with suppress(Refused):  # Without a payload, the caller is found as for any command.
        return parse_json(data, "stdin")
    return None


def _wrapped_commands_above(sender: Sender) -> list[str]:
    """Return the wrapped commands that led to this call, by our variable and by ancestry."""
    commands = sender.env[_WRAPPING].split(_SEPARATOR) if _WRAPPING in sender.env else []
    for argv in (ancestor.argv for ancestor in sender.ancestors):
        for flag, read in (("--wrap", str), ("--wrap-encoded", _decode)):
            if flag in argv[:-1] and "statusline" in argv and is_own_command(argv):
                commands.append(read(argv[argv.index(flag) + 1]))
    return commands


def _print_wrapped(command: str, data: bytes, request: Request) -> None:
    import subprocess

    sender = request.sender
    running = dict.fromkeys([*_wrapped_commands_above(sender), command])
    env = {**sender.env, _WRAPPING: _SEPARATOR.join(running)}
    try:
        argv = [*status_line_shell(env), command]
        theirs = subprocess.run(argv, input=data, env=env, stdout=subprocess.PIPE).stdout
    except (OSError, ValueError) as error:
        problem = f"cannot run the wrapped command: {reason(error)}; check it and your PATH"
        note_problem(request.registry.root, "statusline", problem)
        return
    if theirs.strip():
        sys.stdout.buffer.write(theirs.rstrip(b"\r\n") + b"\n")
        sys.stdout.buffer.flush()
