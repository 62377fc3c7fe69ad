"""List the running agents that have edited a file, or anything in a folder.

It looks across the project's worktrees and machines, and says of each edit whether it
is uncommitted, committed or discarded.
"""

import sys
from argparse import ArgumentParser, Namespace

from identity.agents.discover import Query
from identity.cli.output import complain, print_json_array
from identity.cli.records import plain_line, print_listing
from identity.model.frozen import replace
from identity.model.text import counted, one_line, pretty_json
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
    agents = list(listing)
    if args.json:
        print_json_array(pretty_json(rust_record(each)) for each in agents)
    elif not sys.stdout.isatty():
        print_listing(map(plain_line, agents))
    elif agents:
        from identity.cli.table import agent_table, console

        console().print(agent_table(agents))
    stopped = (
        []
        if agents or args.all
        else list(request.about_directory().discover(replace(query, include_stopped=True)))
    )
    if stopped:
        who = counted(len(stopped), "agent")
        complain(
            f"no running agent has edited {one_line(args.path)}; --all shows {who} that stopped"
        )
    elif not (agents or args.json) and sys.stdout.isatty():
        print(f"No agent has edited {one_line(args.path)}.")
    return 0
