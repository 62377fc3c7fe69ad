"""Show one agent: its task, what it asks, its files, its last turns and how to reach it."""

from argparse import ArgumentParser, Namespace

from identity.cli.output import print_json
from identity.cli.records import AGENT_HELP
from identity.request import Request

EXAMPLES = """
agent-id show Rowan
agent-id show Rowan --json
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="AGENT", help=AGENT_HELP)
    parser.add_argument("--json", action="store_true", help="print it as one object")


def run(request: Request, args: Namespace) -> int:
    found = request.desk.details(args.name)
    if args.json:
        print_json(found.to_json())
    else:
        from identity.cli.details import details_page
        from identity.cli.table import console

        with (screen := console()).capture() as page:
            screen.print(details_page(found))
        print("\n".join(line.rstrip() for line in page.get().splitlines()))
    return 0
