"""Forget the agents last updated before a moment, which frees their names.

An agent whose process is still running is kept, and of standing instructions
only those for a pruned agent alone go.
"""

import json
import sqlite3
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import closing
from itertools import chain

from identity.agents.prune import Kept, Pruned, PrunedDamaged, Verdict
from identity.cli.output import print_json_array, tab_separated
from identity.cli.progress import progress_bar
from identity.model.agent import Agent
from identity.model.clock import parse_moment, stamp
from identity.model.errors import AgentIdError
from identity.model.text import Json, pretty_json
from identity.request import Request
from identity.views.for_agents.replies import rust_record

EXAMPLES = """
agent-id prune --before 2026-08-01 --dry-run
agent-id prune --before 2026-08-01T10:00:00+02:00
"""


def add_arguments(parser: ArgumentParser) -> None:
    before = "RFC 3339, or a date for its midnight in UTC"
    parser.add_argument("--before", required=True, metavar="TIMESTAMP", help=before)
    parser.add_argument("--dry-run", action="store_true", help="list them and delete nothing")
    parser.add_argument("--json", action="store_true", help="print a report")


def run(request: Request, args: Namespace) -> int:
    cutoff = parse_moment(args.before, "--before")
    with closing(_Report(cutoff, args.dry_run, args.json)) as report:
        try:
            with progress_bar("Pruning") as progress:
                for verdict in request.prune(cutoff, dry_run=args.dry_run, progress=progress):
                    report.add(verdict)
        except (AgentIdError, KeyboardInterrupt):
            if report.count:  # Those are gone, and the user should know.
                report.print()
            raise
        report.print()
    return 0


class _Report:
    """The report. It begins with a count, so its lists wait in temporary files until the end."""

    def __init__(self, cutoff: int, dry_run: bool, as_json: bool) -> None:
        self.count = 0
        self._cutoff, self._dry_run, self._as_json = cutoff, dry_run, as_json
        self._lists = {key: _Spool() for key in ("candidates", "removed", "kept", "errors")}

    def add(self, verdict: Verdict) -> None:
        lists = self._lists
        match verdict:
            case Pruned(snapshot=snapshot):
                self.count += 1
                agent = snapshot.agent
                if not self._as_json:
                    updated = f"updated:{_spoken(agent.updated_at)}"
                    lists["candidates"].add(
                        tab_separated(str(agent.name), agent.session_id, updated)
                    )
                    return
                lists["candidates"].add(rust_record(snapshot))
                if not self._dry_run:
                    lists["removed"].add(_brief(agent) | {"claim_removed": True})
            case Kept(agent=agent):
                line = f"kept {agent.name} ({agent.session_id}): it is still running"
                lists["kept"].add(_brief(agent) if self._as_json else line)
            case PrunedDamaged(session_id=session_id):
                lists["errors"].add(f"{self._verb} the damaged record of session {session_id}")

    def print(self) -> None:
        if not self._as_json:
            print(f"{self._verb} {self.count} identities before {_spoken(self._cutoff)}")
            for line in chain.from_iterable(self._lists.values()):
                print(line)
            return
        head = pretty_json({"cutoff": stamp(self._cutoff), "dry_run": self._dry_run})
        print(head.removesuffix("\n}"), end="")
        for key, items in self._lists.items():
            print(f',\n  "{key}": ', end="")
            print_json_array(map(pretty_json, items), indent="  ", end="")
        print("\n}")

    def close(self) -> None:
        for each in self._lists.values():
            each.close()

    @property
    def _verb(self) -> str:
        return "would prune" if self._dry_run else "pruned"


def _brief(agent: Agent) -> Json:
    names = {"session_id": agent.session_id, "name": str(agent.name), "slug": agent.name.slug}
    return names | {"updated_at": stamp(agent.updated_at)}


def _spoken(moment: int) -> str:
    return stamp(moment).replace("T", " ").replace("Z", " UTC")


class _Spool:
    """A list of JSON values that may be too long for the memory."""

    def __init__(self) -> None:
        self._scratch = sqlite3.connect("")  # It moves to a temporary file as it grows.
        self._scratch.execute("PRAGMA cache_size = 32")
        self._scratch.execute("CREATE TABLE items (item TEXT)")

    def add(self, item: object) -> None:
        self._scratch.execute("INSERT INTO items VALUES (?)", [json.dumps(item)])

    def __iter__(self) -> Iterator[object]:
        rows = self._scratch.execute("SELECT item FROM items ORDER BY rowid")
        return (json.loads(item) for (item,) in rows)

    def close(self) -> None:
        self._scratch.close()
