"""The arguments and output that the Rust agent-id's commands about one session share."""

from argparse import ArgumentParser

from identity.agents.snapshot import Snapshot
from identity.cli.output import print_json


def add_session(parser: ArgumentParser, name: str = "SESSION_ID", what: str = "session") -> None:
    either = parser.add_mutually_exclusive_group()
    either.add_argument(
        "session", nargs="?", metavar=name, help=f"the {what} (default: the caller)"
    )
    either.add_argument("--session-id", metavar="ID", help="the same, as an option")
    add_json(parser)


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the whole record")


def print_agent(snapshot: Snapshot, as_json: bool) -> int:
    if as_json:
        from identity.agents.views import rust_record

        print_json(rust_record(snapshot))
    else:
        print(snapshot.agent.name)
    return 0
