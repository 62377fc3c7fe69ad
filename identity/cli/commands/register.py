"""Give a session its permanent name, and print it. A known session keeps its name."""

import os

from identity.cli.quick import Arguments, Options
from identity.cli.records import add_session, identified_caller, print_agent
from identity.enrolment import register
from identity.registry import Registry

EXAMPLES = """
agent-id register worker-1
agent-id register worker-2 --family Oak --json
"""


def add_arguments(parser: Options) -> None:
    add_session(parser)
    parser.add_argument("--family", metavar="NAME", help="the family name, for a new session")
    parser.add_argument("--realm", metavar="NAME", help="default: AGENT_REALM, or this machine's")
    parser.add_argument("--cwd", metavar="PATH", help="the session's working directory")


def run(args: Arguments) -> int:
    registry = Registry(os.environ)
    caller = identified_caller(registry, args.session or args.session_id)
    realm = (args.realm or "").strip() or None
    agent = register(registry, caller, family=args.family, realm=realm, cwd=args.cwd)
    return print_agent(registry, agent, args.json)
