"""Print the guide for agents, with the caller's name and instructions."""

from argparse import ArgumentParser, Namespace

from identity.cli.output import print_json
from identity.model.text import printable
from identity.request import Request

EXAMPLES = "agent-id prime --prelude"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--prelude", action="store_true", help="leave out the command reference")
    parser.add_argument("--json", action="store_true", help='print {"documentation": "..."}')


def run(request: Request, args: Namespace) -> int:
    guide = request.prime(prelude=args.prelude)
    if args.json:
        print_json({"documentation": guide})
    else:
        print(printable(guide))
    return 0
