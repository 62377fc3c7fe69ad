"""Find one agent by session ID, full name, slug or alias, and print its name."""

import os

from identity.cli.quick import Arguments, Options
from identity.cli.records import add_session, own_record, print_agent
from identity.registry import Registry

EXAMPLES = """
agent-id lookup worker-1 --json
agent-id lookup "Rowan Oak of Darkwood"
"""


def add_arguments(parser: Options) -> None:
    add_session(parser, "IDENTIFIER", "agent")


def run(args: Arguments) -> int:
    registry = Registry(os.environ)
    given = (args.session or args.session_id or "").strip()
    agent = registry.lookup(given) if given else own_record(registry)
    return print_agent(registry, agent, args.json)
