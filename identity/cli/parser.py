"""Help, usage errors and every command line that is not plain, through argparse."""

from __future__ import annotations

import argparse
import sys

from identity import __version__
from identity.cli.commands import COMMANDS, load
from identity.cli.output import complain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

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
        complain(f"{message}; see `{self.prog} --help`")
        sys.exit(2)


def dispatch(argv: list[str]) -> int:
    if argv[:1] == ["help"]:
        argv = [*argv[1:], "--help"]
    if argv and argv[0] in COMMANDS:
        status: int = load(argv[0]).run(command_parser(argv[0]).parse_args(argv[1:]))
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
    module = load(name)
    parser = Parser(
        prog=f"agent-id {name}", description=module.__doc__, epilog=_examples(module.EXAMPLES)
    )
    module.add_arguments(parser)
    return parser


def _examples(lines: str) -> str:
    return "examples:\n" + "".join(f"  {line.strip()}\n" for line in lines.strip().splitlines())


def _formatter(prog: str) -> argparse.HelpFormatter:
    # Left to find the width itself, argparse imports shutil and with it three compressors.
    return argparse.RawDescriptionHelpFormatter(prog, max_help_position=30, width=80)
