"""List running agents, newest first: a table on a terminal, tab-separated in a pipe.

Inside the terminal multiplexer Herdr, it lists only the agents in Herdr's panes,
unless you pass --all.
"""

import sys
from argparse import ArgumentParser, Namespace

from identity.agents.discover import DEFAULT_LIMIT
from identity.agents.snapshot import Snapshot
from identity.cli.filters import add_filters, is_filtered, query_from
from identity.cli.output import complain, print_json_array
from identity.cli.records import plain_line, print_listing
from identity.model.frozen import replace
from identity.model.text import pretty_json
from identity.request import Request

EXAMPLES = """
agent-id discover --scope repo
agent-id discover --state blocked --json
agent-id discover --all --recent 24 --limit 0
"""


def add_arguments(parser: ArgumentParser) -> None:
    add_filters(parser)
    limit = f"at most so many; 0 for all (default: {DEFAULT_LIMIT})"
    parser.add_argument("--limit", type=int, default=DEFAULT_LIMIT, metavar="N", help=limit)
    parser.add_argument("--json", action="store_true", help="print an array of whole records")


def run(request: Request, args: Namespace) -> int:
    query = replace(
        query_from(args, limit=args.limit), only_in_herdr=not args.all, with_extensions=args.json
    )
    listing = request.about_directory().discover(query)
    if sys.stdout.isatty() and not args.json:
        _print_table(request, list(listing), args)
    elif args.json:
        from identity.views.for_agents.replies import rust_record

        print_json_array(pretty_json(rust_record(each)) for each in listing)
    else:
        print_listing(map(plain_line, listing))
    if listing.truncated:
        sys.stdout.flush()
        complain(f"there are more than these {args.limit}; pass --limit 0 to list all")
    return 0


def _print_table(request: Request, agents: list[Snapshot], args: Namespace) -> None:
    from identity.cli.table import agent_table, console, describe_lost

    if agents:
        console().print(agent_table(agents))
    elif is_filtered(args):
        print("No agent fits these filters.")
    elif lost := request.desk.lost():
        print(f"No agents are running. {describe_lost(len(lost))}")
    else:
        print("No agents to list. New here? Try `agent-id demo` or `agent-id setup`.")
