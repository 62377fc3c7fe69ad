"""Wait until an agent finishes its turn, needs you or stops.

With several agents, wait until all have finished, or one needs you or has stopped.
The exit status is 0 for finished, 3 for blocked or stopped, and 124 if the time ran out.
"""

import signal
from argparse import ArgumentParser, Namespace

from identity.agents.wait import Wait, overall_outcome
from identity.cli.output import print_json, tab_separated
from identity.cli.records import AGENT_HELP
from identity.model.clock import SECOND, parse_span
from identity.request import Request
from identity.views.for_agents.replies import agent_info

EXAMPLES = """
agent-id wait worker-1 && make test
agent-id wait worker-1 worker-2 --any
agent-id wait reviewer --next-turn --timeout 600 --json
"""

_EXIT_STATUS = {"finished": 0, "blocked": 3, "stopped": 3, "timeout": 124}


def add_arguments(parser: ArgumentParser) -> None:
    option = parser.add_argument
    option("names", nargs="+", metavar="AGENT", help=AGENT_HELP)
    option("--any", action="store_true", help="end as soon as one of them has finished")
    option("--next-turn", action="store_true", help="ignore a turn that it has finished already")
    option("--timeout", metavar="SECONDS", help="or a span such as 10m (default: no limit)")
    option("--json", action="store_true", help="print what the wait tool returns")


def run(request: Request, args: Namespace) -> int:
    # As for Ctrl-C, so that the caller is no longer shown as waiting.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    seconds = None if args.timeout is None else _seconds(args.timeout)
    if seconds is not None:  # A locked registry must not stretch a short wait far.
        request.registry.lock_timeout = min(request.registry.lock_timeout, max(1, seconds))
    awaited = Wait(
        identifiers=tuple(args.names),
        ends_at_first=args.any,
        next_turn=args.next_turn,
        timeout_seconds=seconds,
    )
    endings = request.wait(awaited)
    outcome = overall_outcome(endings, ends_at_first=args.any)
    results = [(each.outcome or "pending", agent_info(each.snapshot)) for each in endings]
    if args.json:
        objects = [{"outcome": own, "agent": agent.to_dict()} for own, agent in results]
        print_json({"outcome": outcome, "agents": objects} if args.names[1:] else objects[0])
    else:
        for own, agent in results:
            why = agent.state_reason if own == agent.state else None
            print(tab_separated(*filter(None, (agent.name, own, why))))
    return _EXIT_STATUS[outcome]


def _seconds(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return parse_span(text, "--timeout") / SECOND
