"""Print the name of the agent that runs this command.

It prints nothing if it cannot tell who is calling, as in your own shell.

Agent Compose is a separate launcher, which names agents too. If it has given this one
a name, which it calls a seat, that is printed instead, with the short session id if
there is one.
"""

from argparse import ArgumentParser, Namespace

from identity.hooks.deadline import Channel
from identity.model.errors import Refused
from identity.model.frozen import replace
from identity.model.text import pretty_json
from identity.request import Request

EXAMPLES = """
agent-id whoami
agent-id whoami --json
agent-id whoami --target ../other-worktree
"""


def add_arguments(parser: ArgumentParser) -> None:
    option = parser.add_argument
    option("--composed", action="store_true", help="print only an Agent Compose seat, if any")
    option("--target", metavar="DIR", help="print the Agent Compose seat for this directory")
    option("--json", action="store_true", help="print what the whoami tool returns")


def run(request: Request, args: Namespace) -> int:
    answer(request, args, args.channel)
    return 0


def answer(request: Request, args: Namespace, channel: Channel) -> None:
    label = request.label(seat_only=args.composed, target=args.target)
    if label.fault:
        raise Refused(label.fault)
    if args.json:
        channel.send(pretty_json(replace(request.whoami(), label=label.text).to_dict()) + "\n")
    else:
        channel.send(f"{label.text}\n" if label.text else "")
