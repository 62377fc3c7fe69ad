"""Wait until an agent finishes its turn, needs you or stops.

The exit status is 0 if it finished, 3 if it is blocked or has stopped, and 124 if
the time ran out.
"""

import signal
from argparse import ArgumentParser, Namespace

from identity.agents.wait import Wait
from identity.cli.output import print_json, tab_separated
from identity.model.clock import SECOND, parse_span
from identity.request import Request
from identity.views.for_agents.replies import waited

EXAMPLES = """
agent-id wait worker-1 && make test
agent-id wait reviewer --next-turn --timeout 600 --json
"""

_EXIT_STATUS = {"finished": 0, "blocked": 3, "stopped": 3, "timeout": 124}


def add_arguments(parser: ArgumentParser) -> None:
    option = parser.add_argument
    option("name", metavar="AGENT", help="a name, alias or session ID")
    option("--next-turn", action="store_true", help="ignore a turn that it has finished already")
    option("--timeout", metavar="SECONDS", help="or a span such as 10m (default: no limit)")
    option("--json", action="store_true", help="print what the wait tool returns")


def run(request: Request, args: Namespace) -> int:
    # As for Ctrl-C, so that the caller is no longer shown as waiting.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    seconds = None if args.timeout is None else _seconds(args.timeout)
    if seconds is not None:  # A locked registry must not stretch a short wait far.
        request.registry.lock_timeout = min(request.registry.lock_timeout, max(1, seconds))
    awaited = Wait(identifier=args.name, next_turn=args.next_turn, timeout_seconds=seconds)
    reply = waited(request.wait(awaited))
    if args.json:
        print_json(reply.to_dict())
    else:
        why = reply.agent.state_reason if reply.outcome == reply.agent.state else None
        print(tab_separated(*filter(None, (reply.agent.name, reply.outcome, why))))
    return _EXIT_STATUS[reply.outcome]


def _seconds(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return parse_span(text, "--timeout") / SECOND
