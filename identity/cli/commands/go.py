"""Show an agent's pane in tmux, zellij, WezTerm or kitty.

With no name, show the next agent that needs you, and after those the next that has
finished since you were last there.
"""

from argparse import ArgumentParser, Namespace

from identity.cli.handoff import carry_out
from identity.cli.output import complain
from identity.cli.records import AGENT_HELP
from identity.model.text import printable
from identity.request import Request

EXAMPLES = """
agent-id go
agent-id go Rowan
agent-id go reviewer --print
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="AGENT", help=AGENT_HELP)
    parser.add_argument("--print", action="store_true", help="print the command instead")


def run(request: Request, args: Namespace) -> int:
    route = request.desk.route_to_pane(args.name)
    for fault in route.passed_over:
        complain(f"passed over: {fault}")
    if args.print:
        print(printable(str(route.command)))
        return 0
    if route.command.takes_terminal:  # This process will not come back.
        request.desk.note_visit(route)
    status = carry_out(request, route.command)
    request.desk.note_visit(route)
    print(route.agent.name, flush=True)
    if route.command.caveat:
        complain(route.command.caveat)
    return status
