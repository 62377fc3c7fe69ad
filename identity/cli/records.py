"""Arguments and output in the Rust agent-id's form, which several commands share."""

import sys
from argparse import ArgumentParser
from collections.abc import Iterable

from identity.agents.snapshot import Snapshot
from identity.cli.output import print_json, tab_separated

AGENT_HELP = "a name, alias, branch, folder or session ID"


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
        from identity.views.for_agents.replies import rust_record

        print_json(rust_record(snapshot))
    else:
        print(snapshot.agent.name)
    return 0


def plain_line(snapshot: Snapshot) -> str:
    agent = snapshot.agent
    fields = [str(agent.name), agent.session_id, f"state:{snapshot.state.value}"]
    if snapshot.edit:
        fields.append(f"edit:{snapshot.edit.status}")
    if snapshot.summary:
        fields.append(f"summary:{snapshot.summary.text}")
    if agent.cwd:
        fields.append(f"cwd:{agent.cwd}")
    for pane in snapshot.panes:
        workspace = pane.get("workspace_label", pane["workspace_id"])
        fields.append(f"herdr:{pane['agent_status']} pane:{pane['pane_id']} workspace:{workspace}")
    return tab_separated(*fields) + "\n"


def print_listing(lines: Iterable[str]) -> None:
    rest = iter(lines)
    sys.stdout.write(next(rest, "(no identities)\n"))
    sys.stdout.writelines(rest)
