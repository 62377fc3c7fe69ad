"""Print or change the role of an agent.

A running agent gets the role, and the role's instructions, with its next tool
result or prompt.
"""

from argparse import ArgumentParser, Namespace

from identity.model.errors import Refused
from identity.model.text import one_line
from identity.request import Request

EXAMPLES = """
agent-id role Rowan
agent-id role Rowan reviewer
agent-id role Rowan --clear
"""


def add_arguments(parser: ArgumentParser) -> None:
    option = parser.add_argument
    option("name", metavar="AGENT", help="a name, alias or session ID")
    option("role", nargs="?", metavar="ROLE", help="its new role")
    option("--clear", action="store_true", help="go back to the role that it was launched with")


def run(request: Request, args: Namespace) -> int:
    if args.clear and args.role is not None:
        raise Refused("give ROLE or --clear, not both")
    if not args.clear and args.role is None:
        if role := request.lookup(args.name).agent.launch.role:
            print(one_line(role))
        return 0
    found = request.set_role(args.name, args.role)
    role = found.agent.launch.role
    told = " It will be told with its next tool result or prompt." if found.has_yet_to_hear else ""
    print(one_line(f"{found.agent.name} has {f'the role {role}' if role else 'no role'}.{told}"))
    return 0
