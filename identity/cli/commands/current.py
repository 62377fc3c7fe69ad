"""Print the registered name of the calling session. It never registers one."""

import os
from argparse import ArgumentParser, Namespace

from identity.cli.records import add_json, identified_caller, print_agent
from identity.registry import Registry

EXAMPLES = "AGENT_ID_SESSION_ID=worker-1 agent-id current --json"


def add_arguments(parser: ArgumentParser) -> None:
    add_json(parser)


def run(args: Namespace) -> int:
    registry = Registry(os.environ)
    agent = registry.lookup(identified_caller(registry).session_id or "")
    return print_agent(registry, agent, args.json)
