"""Parsing a command line, with its help and its usage errors."""

import argparse
import sys
from functools import cache
from types import ModuleType
from typing import Any, NoReturn

from identity import __version__
from identity.cli.commands import COMMANDS, load
from identity.cli.output import complain

_EXAMPLES = """\
agent-id setup                            # connect your harnesses and editors
agent-id watch                            # who is running, and who needs you
agent-id config set --append "Be brief."  # an instruction for this project
agent-id discover --help                  # more on one command
"""


class UsageError(Exception):
    pass


class _Formatter(argparse.RawDescriptionHelpFormatter):
    """argparse makes one even if no help is printed, so it must load nothing until then."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=30, width=80)  # Finding the width loads shutil.

    if sys.version_info >= (3, 14):  # Its colours load dataclasses.

        def _set_color(self, color: bool) -> None:
            pass

        def __getattr__(self, name: str) -> object:
            super()._set_color(False)
            return self.__getattribute__(name)


class Parser(argparse.ArgumentParser):
    """A parser whose help opens with the first paragraph of `about` and the examples."""

    def __init__(self, *, about: str, examples: str, **options: Any) -> None:
        self.lead, _, details = about.strip().partition("\n\n")
        self.examples = [line.strip() for line in examples.strip().splitlines()]
        super().__init__(**options, epilog=details, allow_abbrev=False, formatter_class=_Formatter)

    def format_help(self) -> str:
        examples = "".join(f"  {line}\n" for line in self.examples)
        return f"{self.lead}\n\nexamples:\n{examples}\n{super().format_help()}"

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see `{self.prog} --help`")


def parse(argv: list[str]) -> tuple[ModuleType, argparse.Namespace]:
    """Return the command and its arguments, or print help or a usage error and exit."""
    if argv[:1] == ["help"]:
        argv = [*argv[1:], "--help"]
    try:
        if argv and argv[0] in COMMANDS:
            return load(argv[0]), command_parser(argv[0]).parse_args(argv[1:])
        top_parser().parse_args(argv[:1])
        top_parser().print_help(sys.stderr)
    except UsageError as error:
        complain(str(error))
    sys.exit(2)


def parse_silently(argv: list[str]) -> argparse.Namespace | None:
    """Return a known command's arguments, or None where `parse` would print something."""
    if any(word.startswith(("-h", "--help")) for word in argv):
        return None
    try:
        return command_parser(argv[0]).parse_args(argv[1:])
    except UsageError:
        return None


def top_parser(*, with_commands: bool = False) -> Parser:
    """Return the parser of the first word. Only completion needs all the commands in it."""
    table = "".join(f"  {name:<12}{summary}\n" for name, summary in COMMANDS.items())
    parser = Parser(
        prog="agent-id",
        usage="agent-id COMMAND [OPTIONS]",
        about="Names, neighbours and standing instructions for coding agents.",
        examples=_EXAMPLES,
        description=f"commands:\n{table}",
    )
    parser.add_argument("-V", "--version", action="version", version=f"agent-id {__version__}")
    if with_commands:
        commands = parser.add_subparsers()
        for name, summary in COMMANDS.items():
            module = load(name)
            module.add_arguments(commands.add_parser(name, help=summary, about="", examples=""))
    else:
        parser.add_argument("command", nargs="?", choices=COMMANDS, help=argparse.SUPPRESS)
    return parser


@cache
def command_parser(name: str) -> Parser:
    module = load(name)
    parser = Parser(prog=f"agent-id {name}", about=module.__doc__ or "", examples=module.EXAMPLES)
    module.add_arguments(parser)
    return parser
