"""List running agents, newest first: a table on a terminal, tab-separated in a pipe.

Inside Herdr it lists only the agents in Herdr's panes, unless you pass --all.
"""

import os
import sys

from identity.caller import command_caller
from identity.cli.filters import add_filters, query_from
from identity.cli.output import complain, print_json
from identity.cli.plain_listing import print_listing
from identity.cli.quick import Arguments, Options
from identity.discovery import DEFAULT_LIMIT, discover
from identity.presence import Presence
from identity.registry import Registry
from identity.standpoint import Standpoint
from identity.views import listing_view, record_view

EXAMPLES = """
agent-id discover --scope repo
agent-id discover --state blocked --json
agent-id discover --all --recent 24 --limit 0
"""


def add_arguments(parser: Options) -> None:
    add_filters(parser)
    limit = f"at most so many; 0 for all (default: {DEFAULT_LIMIT})"
    parser.add_argument("--limit", type=int, default=DEFAULT_LIMIT, metavar="N", help=limit)
    parser.add_argument("--json", action="store_true", help="print an array of whole records")


def run(args: Arguments) -> int:
    registry = Registry(os.environ)
    presence, caller = Presence(registry), command_caller(registry)
    query = query_from(args, limit=args.limit, only_in_herdr=not args.all)
    listing = discover(presence, Standpoint(registry, caller), query)
    if args.json:
        print_json([record_view(presence, agent) for agent in listing.agents])
    elif sys.stdout.isatty():
        from identity.cli.table import agent_table, console

        agents = listing_view(presence, listing, caller.session_id)["agents"]
        console().print(agent_table(agents, presence.now))
    else:
        print_listing(presence, listing)
    if listing.truncated:
        sys.stdout.flush()
        complain(f"there are more than these {args.limit}; pass --limit 0 to list all")
    return 0
