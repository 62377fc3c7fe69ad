"""Restore a backup, or read the Rust agent-id's data directory.

It never renames an agent and is safe to repeat. If it has to skip anything, it
says what, and exits 1.
"""

from argparse import Namespace

from identity.cli.commands.export import add_arguments as add_arguments
from identity.cli.commands.export import report
from identity.cli.progress import progress_bar
from identity.request import Request

EXAMPLES = "agent-id import backup"


def run(request: Request, args: Namespace) -> int:
    with progress_bar("Importing") as progress:
        transfer = request.import_from(args.directory, progress)
    return report("imported", transfer, args.json)
