"""Back up every agent and all standing instructions to a directory.

`agent-id import` reads it, and so does the Rust agent-id.
"""

import sys
from argparse import ArgumentParser, Namespace

from identity.backup.folder import NOT_WHOLE, Transfer
from identity.cli.output import complain, print_json
from identity.cli.profile_text import layer_title
from identity.cli.progress import progress_bar
from identity.model.frozen import fields_set
from identity.model.text import counted, without_empty
from identity.profiles.views import layer_info
from identity.request import Request

EXAMPLES = "agent-id export backup"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("directory", metavar="DIR", help="the directory that holds by-session/")
    parser.add_argument("--json", action="store_true", help="print the counts and problems")


def run(request: Request, args: Namespace) -> int:
    with progress_bar("Exporting") as progress:
        transfer = request.export_to(args.directory, progress)
    return report("exported", transfer, args.json)


def report(verb: str, transfer: Transfer, as_json: bool) -> int:
    if as_json:
        layers = {"replaced": transfer.replaced, "joined": transfer.joined}
        shown = {key: [layer_info(each).to_dict() for each in layers[key]] for key in layers}
        print_json(fields_set(transfer) | without_empty(shown))
    else:
        revisions = counted(transfer.revisions, "profile revision")
        print(f"{verb} {counted(transfer.agents, 'agent')} and {revisions}")
        for revision in transfer.replaced:
            print(
                f"It replaced the text of the {layer_title(revision)}. To get yours back: "
                f"agent-id config rollback {revision.number}"
            )
        for revision in transfer.joined:
            print(
                f"Both had changed the {layer_title(revision)}, so it joined their texts. See "
                f"agent-id config diff {revision.number}"
            )
    sys.stdout.flush()
    for problem in transfer.problems:
        complain(problem if NOT_WHOLE in problem else f"skipped: {problem}")
    return 1 if transfer.problems else 0
