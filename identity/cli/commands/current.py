"""Print the calling agent's name, or with --json its whole record.

Unlike `whoami`, it fails if the caller has no name. It never registers one.
"""

from argparse import ArgumentParser, Namespace

from identity.cli.records import add_json, print_agent
from identity.request import Request

EXAMPLES = "AGENT_ID_SESSION_ID=worker-1 agent-id current --json"


def add_arguments(parser: ArgumentParser) -> None:
    add_json(parser)


def run(request: Request, args: Namespace) -> int:
    return print_agent(request.current(), args.json)
