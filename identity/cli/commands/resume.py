"""Bring a stopped agent back, with its name, role, model and mode, in its own folder.

With no name, list the agents that were lost together, as to a reboot or a closed tmux.
"""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from identity.agents.resume import Resumption
from identity.agents.snapshot import Snapshot
from identity.cli.handoff import carry_out, resume_in_tmux
from identity.cli.output import complain
from identity.cli.records import AGENT_HELP, plain_line
from identity.model.errors import Refused
from identity.model.text import one_line, printable
from identity.request import Request

EXAMPLES = """
agent-id resume
agent-id resume --all
agent-id resume Rowan --print
"""


def add_arguments(parser: ArgumentParser) -> None:
    either = parser.add_mutually_exclusive_group()
    either.add_argument("name", nargs="?", metavar="AGENT", help=AGENT_HELP)
    either.add_argument("--all", action="store_true", help="open a tmux window for each lost agent")
    parser.add_argument("--print", action="store_true", help="print the commands instead")


def run(request: Request, args: Namespace) -> int:
    if args.name is not None:
        return _resume(request, request.desk.plan_resumption(args.name), only_prints=args.print)
    if not (lost := request.desk.lost()):
        complain("no agent was lost; `agent-id discover --all` lists all that have stopped")
        return 0
    if args.all or args.print:
        return max(_resume_apart(request, each, only_prints=args.print) for each in lost)
    if sys.stdout.isatty():
        from identity.cli.table import agent_table, console

        console().print(agent_table(lost))
        print("\nBring them all back with `agent-id resume --all`, or name one.")
    else:
        sys.stdout.writelines(map(plain_line, lost))
    return 0


def _resume(request: Request, plan: Resumption, *, only_prints: bool) -> int:
    command = plan.command
    if plan.without_approvals:
        mode = plan.agent.reading.permission_mode
        fact = f"{plan.agent.name} last ran without approvals ({mode})"
        if only_prints or not request.sender.has_terminal:
            complain(f"{fact}; it returns with them, unless you run this in a terminal and say yes")
        elif _confirm(f"{fact}. Resume it so? [y/N] "):
            command = plan.without_approvals
    if only_prints:
        print(printable(str(command)), flush=True)
        return 0
    request.desk.begin_resumption(plan)
    return carry_out(request, command)


def _resume_apart(request: Request, lost: Snapshot, *, only_prints: bool) -> int:
    """Resume one of several. One that cannot be resumed does not keep the others."""
    try:
        plan = request.desk.plan_resumption(lost.agent.session_id)
        if only_prints or not resume_in_tmux(plan.agent, request.sender.env, shows=False):
            return _resume(request, plan, only_prints=True)
    except Refused as error:
        complain(str(error))
        return 1
    print(f"Opened a window for {plan.agent.name}", flush=True)
    return 0


def _confirm(question: str) -> bool:
    with suppress(EOFError):
        return input(one_line(question) + " ").strip().lower() in ("y", "yes")
    return False
