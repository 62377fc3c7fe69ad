"""Keep a live table of agents on screen, blocked ones first. Ctrl-C ends it.

In a pipe it prints the list as `discover` does, again at each change.
"""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cache

from rich.live import Live
from rich.text import Text

from identity.caller import command_caller
from identity.cli.filters import add_filters, query_from
from identity.cli.output import complain
from identity.cli.plain_listing import print_listing
from identity.cli.quick import Arguments, Options
from identity.cli.table import agent_table, console
from identity.discovery import COUNTED_UP_TO, Listing, discover
from identity.model.errors import Unavailable
from identity.model.text import one_line
from identity.presence import RECHECK_SECONDS, Presence
from identity.registry import Registry, warn_on_stderr
from identity.standpoint import Standpoint
from identity.views import listing_view

EXAMPLES = """
agent-id watch
agent-id watch --scope repo
"""

_Look = tuple[Presence, Listing] | Unavailable


def add_arguments(parser: Options) -> None:
    add_filters(parser)


def run(args: Arguments) -> int:
    gc.enable()
    with suppress(KeyboardInterrupt):
        (_draw if sys.stdout.isatty() else _print_changes)(_looks(args))
    return 0


def _looks(args: Arguments) -> Iterator[_Look]:
    # A warning that came again each second would tear the screen.
    registry = Registry(os.environ, patience=RECHECK_SECONDS, warn=cache(warn_on_stderr))
    caller, query = command_caller(registry), query_from(args, limit=COUNTED_UP_TO)
    with closing(registry.watcher()) as watcher:
        while True:
            registry.recheck()
            presence = Presence(registry)
            try:
                yield presence, discover(presence, Standpoint(registry, caller), query)
            except Unavailable as error:
                yield error
            watcher.wait(RECHECK_SECONDS)


def _draw(looks: Iterator[_Look]) -> None:
    with Live(console=console(), screen=True, auto_refresh=False) as live:
        for look in looks:
            if isinstance(look, Unavailable):
                live.update(Text(one_line(str(look)), style="red"), refresh=True)
            else:
                agents = listing_view(*look, me=None)["agents"]
                live.update(
                    agent_table(agents, look[0].now, height=live.console.height), refresh=True
                )


def _print_changes(looks: Iterator[_Look]) -> None:
    shown: object = None
    for look in looks:
        current = str(look) if isinstance(look, Unavailable) else listing_view(*look, me=None)
        if current == shown:
            continue
        shown = current
        if isinstance(look, Unavailable):
            complain(str(look))
        else:
            print_listing(*look)
            print(flush=True)
