"""Print the guide for agents, with the caller's name and standing instructions."""

import os

from identity.caller import command_caller
from identity.cli.output import print_json
from identity.cli.quick import Arguments, Options
from identity.introspection import prime
from identity.model.text import printable
from identity.registry import Registry

EXAMPLES = "agent-id prime --prelude"


def add_arguments(parser: Options) -> None:
    parser.add_argument("--prelude", action="store_true", help="leave out the command reference")
    parser.add_argument("--json", action="store_true", help='print {"documentation": "..."}')


def run(args: Arguments) -> int:
    registry = Registry(os.environ)
    guide = prime(registry, lambda: command_caller(registry), prelude=args.prelude)
    if args.json:
        print_json({"documentation": guide})
    else:
        print(printable(guide))
    return 0
