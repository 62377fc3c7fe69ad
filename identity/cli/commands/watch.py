"""Keep a live list of agents on screen, with those who need you first.

The arrows choose one, Enter goes to it or resumes it, d shows its details and q quits.
In a pipe it prints the list as `discover` does, again at each change.
"""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from identity.agents.discover import COUNTED_UP_TO, Query
from identity.agents.presence import RECHECK_SECONDS
from identity.agents.snapshot import Snapshot
from identity.cli.filters import add_filters, is_filtered, query_from
from identity.cli.output import complain
from identity.cli.records import plain_line, print_listing
from identity.model.errors import Unavailable
from identity.model.frozen import replace
from identity.model.text import safe_json
from identity.request import Request
from identity.views.for_agents.replies import agent_info, rust_record
from identity.views.roster import describe_calls

EXAMPLES = """
agent-id watch
agent-id watch --scope repo --no-bell
agent-id watch --state blocked --json
agent-id watch --count
"""


def add_arguments(parser: ArgumentParser) -> None:
    add_filters(parser)
    option = parser.add_argument
    option("--no-bell", action="store_true", help="stay silent when an agent comes to need you")
    option(
        "--count", action="store_true", help="print how many need you or have finished, and exit"
    )
    option("--json", action="store_true", help="print an array of whole records at each change")


def run(request: Request, args: Namespace) -> int:
    request.registry.lock_timeout = RECHECK_SECONDS
    query = replace(query_from(args, limit=COUNTED_UP_TO), with_extensions=args.json)
    if args.count:
        print(describe_calls(request.about_directory().roster(query)))
        return 0
    with suppress(KeyboardInterrupt):
        if args.json or not _has_screen():
            _print_changes(request, query, _print_json if args.json else _print_plain)
        else:
            from identity.cli.screen.app import keep_watch
            from identity.cli.screen.feed import Feed

            feed = Feed(request, query)
            return keep_watch(feed, is_filtered=is_filtered(args), rings=not args.no_bell)
    return 0


def _has_screen() -> bool:
    """Textual reads its keys from standard input, and draws on standard error."""
    streams = (sys.stdin, sys.stdout, sys.stderr)
    return all(each and each.isatty() for each in streams) and os.environ.get("TERM") != "dumb"


def _print_changes(request: Request, query: Query, show: Callable[[list[Snapshot]], None]) -> None:
    request.registry.warn = cache(request.registry.warn)  # It would come again each second.

    def read(now: Request) -> list[Snapshot]:
        listing, agents = now.with_the_blocked(query)
        if listing.truncated:
            now.registry.warn(
                f"there are more than these {query.limit}; add a filter to see others"
            )
        return agents

    shown: object = None
    for look in request.watch(read, list):
        current = str(look) if isinstance(look, Unavailable) else list(map(agent_info, look))
        if current == shown:
            continue
        shown = current
        if isinstance(look, Unavailable):
            complain(str(look))
        else:
            show(look)


def _print_plain(agents: list[Snapshot]) -> None:
    print_listing(map(plain_line, agents))
    print(flush=True)


def _print_json(agents: list[Snapshot]) -> None:
    print(safe_json([rust_record(each) for each in agents]), flush=True)
