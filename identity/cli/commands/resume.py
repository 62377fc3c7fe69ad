"""Bring a stopped agent back, with its name, role, model and mode, in its own folder."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress

from identity.cli.handoff import carry_out
from identity.cli.output import complain
from identity.model.text import one_line, printable
from identity.request import Request

EXAMPLES = """
agent-id resume Rowan
agent-id resume reviewer --print
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="AGENT", help="a name, alias or session ID")
    parser.add_argument("--print", action="store_true", help="print the command instead")


def run(request: Request, args: Namespace) -> int:
    plan = request.plan_resumption(args.name)
    command = plan.command
    if plan.without_approvals:
        fact = (
            f"{plan.agent.name} last ran without approvals ({plan.agent.reading.permission_mode})"
        )
        if args.print or not request.sender.has_terminal:
            complain(f"{fact}; it returns with them, unless you run this in a terminal and say yes")
        elif _confirm(f"{fact}. Resume it so? [y/N] "):
            command = plan.without_approvals
    if args.print:
        print(printable(str(command)))
        return 0
    request.begin_resumption(plan)
    return carry_out(request, command)


def _confirm(question: str) -> bool:
    with suppress(EOFError):
        return input(one_line(question) + " ").strip().lower() in ("y", "yes")
    return False
