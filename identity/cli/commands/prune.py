"""Forget the agents last updated before a moment, which frees their names.

An agent that is still running is kept, and profiles are never touched.
"""

import os

from identity.cli.output import print_fields, print_json
from identity.cli.quick import Arguments, Options
from identity.model.clock import parse_moment, stamp
from identity.model.records import Agent
from identity.model.text import Json
from identity.presence import Presence
from identity.pruning import prune
from identity.registry import Registry
from identity.views import record_view

EXAMPLES = """
agent-id prune --before 2026-08-01 --dry-run
agent-id prune --before 2026-08-01T10:00:00+02:00
"""


def add_arguments(parser: Options) -> None:
    before = "RFC 3339, or a date for its midnight in UTC"
    parser.add_argument("--before", required=True, metavar="TIMESTAMP", help=before)
    parser.add_argument("--dry-run", action="store_true", help="list them and delete nothing")
    parser.add_argument("--json", action="store_true", help="print a report")


def run(args: Arguments) -> int:
    cutoff = parse_moment(args.before, "--before")
    presence = Presence(Registry(os.environ), ask_herdr=False)
    result = prune(presence, cutoff, dry_run=args.dry_run)
    if args.json:
        removed = [] if args.dry_run else result.pruned
        print_json(
            {
                "cutoff": stamp(cutoff),
                "dry_run": args.dry_run,
                "candidates": [record_view(presence, agent) for agent in result.pruned],
                "removed": [_brief(agent) | {"claim_removed": True} for agent in removed],
                "kept": [_brief(agent) for agent in result.kept],
                "errors": [],
            }
        )
        return 0
    verb = "would prune" if args.dry_run else "pruned"
    print(f"{verb} {len(result.pruned)} identities before {_spoken(cutoff)}")
    for agent in result.pruned:
        print_fields(agent.name, agent.session_id, f"updated:{_spoken(agent.updated_at)}")
    for agent in result.kept:
        print(f"kept {agent.name} ({agent.session_id}): it is still running")
    return 0


def _brief(agent: Agent) -> Json:
    names = {"session_id": agent.session_id, "name": agent.name, "slug": agent.slug}
    return names | {"updated_at": stamp(agent.updated_at)}


def _spoken(moment: int) -> str:
    return stamp(moment).replace("T", " ").replace("Z", " UTC")
