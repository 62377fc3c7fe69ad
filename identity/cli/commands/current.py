"""Print the registered name of the calling session. It never registers one."""

import os

from identity.cli.quick import Arguments, Options
from identity.cli.records import add_json, own_record, print_agent
from identity.registry import Registry

EXAMPLES = "AGENT_ID_SESSION_ID=worker-1 agent-id current --json"


def add_arguments(parser: Options) -> None:
    add_json(parser)


def run(args: Arguments) -> int:
    registry = Registry(os.environ)
    agent = own_record(registry)
    return print_agent(registry, agent, args.json)
