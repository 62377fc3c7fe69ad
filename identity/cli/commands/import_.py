"""Read agents and profiles from an export, or from the Rust agent-id's data directory.

It never renames an agent and is safe to repeat. What it cannot take, it names.
"""

import os

from identity.caller import command_caller
from identity.cli.commands.export import add_arguments as add_arguments
from identity.cli.commands.export import report
from identity.cli.quick import Arguments
from identity.registry import Registry
from identity.standpoint import Standpoint
from identity.transfer import import_from

EXAMPLES = "agent-id import backup"


def run(args: Arguments) -> int:
    registry = Registry(os.environ)
    standpoint = Standpoint(registry, command_caller(registry))
    return report("imported", import_from(standpoint, args.directory), args.json)
