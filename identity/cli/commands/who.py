"""List the running agents that have edited a file, or anything in a folder.

It looks across the project's worktrees and machines. Edits that an agent made
through its shell are not seen.
"""

import sys
from argparse import ArgumentParser, Namespace

from identity.agents.discover import Query
from identity.cli.output import print_json_array
from identity.cli.records import plain_line, print_listing
from identity.model.text import one_line, pretty_json
from identity.request import Request
from identity.views.for_agents.replies import rust_record

EXAMPLES = """
agent-id who src/pay.py
agent-id who src --all --json
"""


def add_arguments(parser: ArgumentParser) -> None:
    option = parser.add_argument
    option("path", metavar="PATH", help="a file or folder")
    option("--all", action="store_true", help="stopped agents too")
    option("--json", action="store_true", help="print an array of whole records")


def run(request: Request, args: Namespace) -> int:
    query = Query(file=args.path, include_stopped=args.all, limit=0, with_extensions=args.json)
    listing = request.about_directory().discover(query)
    if args.json:
        print_json_array(pretty_json(rust_record(each)) for each in listing)
    elif not sys.stdout.isatty():
        print_listing(map(plain_line, listing))
    elif agents := list(listing):
        from identity.cli.table import agent_table, console

        console().print(agent_table(agents))
    else:
        whom, hint = ("agent", "") if args.all else ("running agent", " --all adds stopped ones.")
        print(f"No {whom} has edited {one_line(args.path)}.{hint}")
    return 0
