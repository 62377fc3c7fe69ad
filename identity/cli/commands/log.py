"""Print changes of state and of instructions, and what the guard did, oldest first.

With --turns, print a line for each turn instead: how long it took, how it ended, and
what it changed. The log goes back 30 days.
"""

import shutil
import sys
import textwrap
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from identity.agents.log import LogLine
from identity.cli.output import tab_separated
from identity.model.clock import LATEST, SECOND, local_stamp, parse_span, stamp
from identity.model.revisions import InstructionChange
from identity.model.text import one_line, safe_json
from identity.request import Request
from identity.views.for_people.turns import describe_turn, turn_json

EXAMPLES = """
agent-id log --since 2h
agent-id log --turns --since 12h
agent-id log Rowan
agent-id log --follow --json
"""


def add_arguments(parser: ArgumentParser) -> None:
    option = parser.add_argument
    option("name", nargs="?", metavar="AGENT", help="only this agent")
    option("--since", metavar="AGE", help="only so far back, such as 90s, 15m, 2h or 7d")
    option("--turns", action="store_true", help="a line for each turn that has ended")
    option("--follow", action="store_true", help="go on printing changes as they happen")
    option("--json", action="store_true", help="print one object a line")


def run(request: Request, args: Namespace) -> int:
    span = LATEST if args.since is None else parse_span(args.since, "--since")
    render = _json_line if args.json else _terminal_line if sys.stdout.isatty() else _plain_line
    is_empty = True
    with suppress(KeyboardInterrupt):
        for change in request.desk.log(args.name, span=span, follow=args.follow, turns=args.turns):
            print(render(change), flush=args.follow)
            is_empty = False
    if is_empty and not (args.json or args.follow):
        print("(no turns)" if args.turns else "(no changes)")
    return 0


def _json_line(change: LogLine) -> str:
    if isinstance(change, InstructionChange):
        return safe_json({"at": stamp(change.at)} | change.to_dict())
    if change.turn:
        return safe_json(turn_json(change))
    fields = {"at": stamp(change.at), "session_id": change.session_id, "name": change.name}
    fields["state"] = change.state
    if change.guard:
        return safe_json(fields | {"state_reason": "guard", "guard": change.guard.to_dict()})
    if change.role is not None:
        return safe_json(fields | {"state_reason": "role", "role": change.role or None})
    return safe_json(fields | {"state_reason": change.reason})


def _plain_line(change: LogLine) -> str:
    when = stamp(change.at // SECOND * SECOND)
    if isinstance(change, InstructionChange):
        fields = change.to_dict()
        columns = [fields[key] for key in ("name", "session_id", "state", "state_reason")]
        return tab_separated(when, *columns, _what_was_saved(change))
    if change.turn:
        turn = turn_json(change)
        counts = len(turn["files"]) + turn.get("files_left_out", 0), len(turn["commits"])
        words = turn["name"], turn["seconds"], turn["outcome"], turn["summary"] or "", *counts
        return tab_separated(when, *map(str, words))
    why = [change.reason or ""] if change.role is None else ["role", change.role]
    why = ["guard", f"{change.guard.outcome} {change.guard}"] if change.guard else why
    return tab_separated(when, change.name, change.session_id, change.state, *why)


def _terminal_line(change: LogLine) -> str:
    if isinstance(change, InstructionChange):
        state, who = "changed instructions", f"{change.revision.author}, {_what_was_saved(change)}"
    elif turn := change.turn:
        who = one_line(change.name.partition(" of ")[0])
        words = one_line(turn.summary.text if turn.summary else "")
        task = textwrap.indent(
            textwrap.fill(words, shutil.get_terminal_size().columns - 14), " " * 14
        )
        return f"{local_stamp(change.at)[:-3]}  {who:<18}  {describe_turn(turn)}\n{task}".rstrip()
    elif change.guard:
        state, who = f"guard: {change.guard.outcome}", f"{change.name}, {change.guard}"
    elif change.role is not None:
        state, who = "changed role", f"{change.name}, to {change.role or 'none'}"
    else:
        state, who = ": ".join(filter(None, (change.state, change.reason))), change.name
    return f"{local_stamp(change.at)}  {one_line(state):<21} {one_line(who)}"


def _what_was_saved(change: InstructionChange) -> str:
    return f"revision {change.revision.number} for {change.audience}: {change.text}"
