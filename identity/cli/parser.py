"""The table of commands, and the parser of each.

A command is a module in `commands/`: its docstring, `EXAMPLES`, `add_arguments` and `run`.
"""

from __future__ import annotations

import argparse
import sys
from types import ModuleType

from identity import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

COMMANDS = {
    "setup": "connect agent-id to your harnesses and editors",
    "doctor": "check the installation and say how to mend it",
    "demo": "watch three agents find each other, in a scratch registry",
    "whoami": "print the caller's label",
    "current": "print the caller's registered identity",
    "register": "give a session its permanent name",
    "annotate": "say what a session is doing",
    "lookup": "find one agent",
    "discover": "list agents",
    "watch": "keep a live table of agents on screen",
    "config": "read, change and review standing instructions",
    "prime": "print the guide for agents",
    "prune": "forget old agents and free their names",
    "import": "read agents and profiles from a directory",
    "export": "write agents and profiles to a directory",
    "statusline": "print a harness's status line",
    "hook": "handle one event from a harness",
}

_EXAMPLES = """\
agent-id setup claude                     connect Claude Code
agent-id discover                         who is running, and on what
agent-id config set --append "Be brief."  an instruction for this project
agent-id COMMAND --help                   more on one command
"""


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options, allow_abbrev=False, formatter_class=_formatter)

    def error(self, message: str) -> NoReturn:
        from identity.cli.output import complain

        complain(f"{message}; see `{self.prog} --help`")
        sys.exit(2)


def dispatch(argv: list[str]) -> int:
    if argv[:1] == ["help"]:
        argv = [*argv[1:], "--help"]
    if argv and argv[0] in COMMANDS:
        status: int = _module(argv[0]).run(command_parser(argv[0]).parse_args(argv[1:]))
        return status
    parser = top_parser()
    parser.parse_args(argv[:1])
    parser.print_help(sys.stderr)
    return 2


def top_parser() -> Parser:
    table = "".join(f"  {name:<12}{summary}\n" for name, summary in COMMANDS.items())
    parser = Parser(
        prog="agent-id",
        usage="agent-id COMMAND [OPTIONS]",
        description=f"Names, neighbours and standing instructions for coding agents.\n\n"
        f"commands:\n{table}",
        epilog=_examples(_EXAMPLES),
    )
    parser.add_argument("-V", "--version", action="version", version=f"agent-id {__version__}")
    parser.add_argument("command", nargs="?", choices=COMMANDS, help=argparse.SUPPRESS)
    return parser


def command_parser(name: str) -> Parser:
    module = _module(name)
    parser = Parser(
        prog=f"agent-id {name}", description=module.__doc__, epilog=_examples(module.EXAMPLES)
    )
    module.add_arguments(parser)
    return parser


def _module(command: str) -> ModuleType:
    name = f"identity.cli.commands.{'import_' if command == 'import' else command}"
    __import__(name)
    return sys.modules[name]


def _examples(lines: str) -> str:
    return "examples:\n" + "".join(f"  {line.strip()}\n" for line in lines.strip().splitlines())


def _formatter(prog: str) -> argparse.HelpFormatter:
    # Left to find the width itself, argparse imports shutil and with it three compressors.
    return argparse.RawDescriptionHelpFormatter(prog, max_help_position=30, width=80)
