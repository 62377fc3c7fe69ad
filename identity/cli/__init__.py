"""The `agent-id` command: argument parsing and rendering. It loads only the command it runs."""

import gc
import os
import sys

from identity.cli.commands import COMMANDS, load
from identity.cli.quick import parse_plain
from identity.model.errors import AgentIdError


def main() -> None:
    gc.disable()  # Nearly every run is over before a collection could pay for itself.
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        status = _run([_as_utf8(argument) for argument in sys.argv[1:]])
        sys.stdout.flush()
    except BrokenPipeError:  # `agent-id discover | head -1`
        status = 0
    except KeyboardInterrupt:
        status = 130
    sys.stderr.flush()
    os._exit(status)  # Every write is committed, and tearing Python down takes as long as the work.


def _run(argv: list[str]) -> int:
    try:
        if argv[:1] == ["hook"] and not {"-h", "--help"} & set(argv):
            # Past the parser, which exits with 2 on a bad flag: harnesses read that as "block".
            from identity.cli.commands.hook import handle

            return handle(argv[1:])
        if argv and argv[0] in COMMANDS:
            command = load(argv[0])
            if args := parse_plain(command.add_arguments, argv[1:]):
                return int(command.run(args))
        from identity.cli.parser import dispatch

        return dispatch(argv)
    except AgentIdError as error:
        from identity.cli.output import complain

        complain(str(error))
        return 1


def _as_utf8(argument: str) -> str:
    """Under an ASCII locale, Python hands over UTF-8 bytes as escapes."""
    if argument.isascii() or sys.getfilesystemencoding() != "ascii":
        return argument
    return os.fsencode(argument).decode(errors="surrogateescape")
