"""Print the caller's label on one line, or nothing if it has no identity.

The label is the Agent Compose seat if a composition applies, else the registered
name, and then the short session id if there is one.
"""

import os

from identity.caller import command_caller
from identity.cli.output import print_json
from identity.cli.quick import Arguments, Options
from identity.model.text import without_empty
from identity.registry import Registry
from identity.standpoint import Standpoint, label_at

EXAMPLES = """
agent-id whoami
agent-id whoami --json
agent-id whoami --target ../other-worktree
"""


def add_arguments(parser: Options) -> None:
    option = parser.add_argument
    option("--composed", action="store_true", help="the seat or nothing; never the name")
    option("--target", metavar="DIR", help="the seat projected at DIR, whatever the variables say")
    option("--json", action="store_true", help="print what the whoami tool returns")


def run(args: Arguments) -> int:
    registry = Registry(os.environ)
    standpoint = Standpoint(registry, command_caller(registry))
    if args.target:
        label = label_at(args.target, registry.env)
    else:
        label = standpoint.label(composed=args.composed)
    if args.json:
        from identity.introspection import whoami
        from identity.presence import Presence

        print_json(without_empty(whoami(Presence(registry), standpoint) | {"label": label}))
    elif label:
        print(label)
    return 0
