"""Give a session its permanent name, and print it.

A session that has a name already keeps it.
"""

from argparse import ArgumentParser, Namespace

from identity.cli.records import add_session, print_agent
from identity.request import Request

EXAMPLES = """
agent-id register worker-1
agent-id register worker-2 --family Oak --json
"""


def add_arguments(parser: ArgumentParser) -> None:
    add_session(parser)
    parser.add_argument("--family", metavar="NAME", help="the family name, for a new session")
    parser.add_argument("--realm", metavar="NAME", help="default: AGENT_REALM, or this machine's")
    parser.add_argument("--cwd", metavar="PATH", help="the session's working directory")


def run(request: Request, args: Namespace) -> int:
    request = request.acting_as(args.session or args.session_id)
    realm = (args.realm or "").strip() or None
    return print_agent(request.register(family=args.family, realm=realm, cwd=args.cwd), args.json)
