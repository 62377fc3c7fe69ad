"""Show an agent's pane in tmux, zellij, WezTerm or kitty.

With no name, show the agent that has needed you longest.
"""

from argparse import ArgumentParser, Namespace

from identity.cli.handoff import carry_out
from identity.cli.output import complain
from identity.model.text import printable
from identity.request import Request

EXAMPLES = """
agent-id go
agent-id go Rowan
agent-id go reviewer --print
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="AGENT", help="a name, alias or session ID")
    parser.add_argument("--print", action="store_true", help="print the command instead")


def run(request: Request, args: Namespace) -> int:
    route = request.route_to_pane(args.name)
    if args.print:
        print(printable(str(route.command)))
        return 0
    status = carry_out(request, route.command)
    print(route.agent.name, flush=True)
    if route.command.caveat:
        complain(route.command.caveat)
    return status
