"""Write every agent and profile to a directory that `import` and the Rust agent-id read."""

import os

from identity.cli.output import complain, print_json
from identity.cli.quick import Arguments, Options
from identity.model.text import counted
from identity.presence import Presence
from identity.registry import Registry
from identity.transfer import Transfer, export_to

EXAMPLES = "agent-id export backup"


def add_arguments(parser: Options) -> None:
    parser.add_argument("directory", metavar="DIR", help="the directory that holds by-session/")
    parser.add_argument("--json", action="store_true", help="print the counts and problems")


def run(args: Arguments) -> int:
    presence = Presence(Registry(os.environ), ask_herdr=False)
    return report("exported", export_to(presence, args.directory), args.json)


def report(verb: str, transfer: Transfer, as_json: bool) -> int:
    if as_json:
        print_json(vars(transfer))
    else:
        revisions = counted(transfer.revisions, "profile revision")
        print(f"{verb} {counted(transfer.agents, 'agent')} and {revisions}", flush=True)
    for problem in transfer.problems:
        complain(f"skipped: {problem}")
    return 1 if transfer.problems else 0
