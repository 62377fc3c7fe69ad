"""Find one agent, and print its name.

Give its first or full name, its alias, branch or folder, or its session ID or the
first six characters of that.
"""

from argparse import ArgumentParser, Namespace

from identity.cli.output import complain
from identity.cli.records import add_session, print_agent
from identity.request import Request

EXAMPLES = """
agent-id lookup worker-1 --json
agent-id lookup Rowan
"""


def add_arguments(parser: ArgumentParser) -> None:
    add_session(parser, "AGENT", "agent")


def run(request: Request, args: Namespace) -> int:
    given = (args.session or args.session_id or "").strip()
    snapshot = request.lookup(given) if given else request.current()
    if snapshot.state.value == "stopped" and not args.json:
        successor = snapshot.successor_name and f"; {snapshot.successor_name} took its place"
        complain(f"{snapshot.agent.name} has stopped{successor or ''}")
    return print_agent(snapshot, args.json)
