"""Bring a stopped agent back, under its name, in the folder where it was started."""

from argparse import ArgumentParser, Namespace

from identity.cli.handoff import carry_out
from identity.model.text import printable
from identity.request import Request

EXAMPLES = """
agent-id resume Rowan
agent-id resume reviewer --print
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="AGENT", help="a name, alias or session ID")
    parser.add_argument("--print", action="store_true", help="print the command instead")


def run(request: Request, args: Namespace) -> int:
    command = request.route_to_resume(args.name).command
    if args.print:
        print(printable(str(command)))
        return 0
    return carry_out(request, command)
