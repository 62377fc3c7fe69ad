"""Say what keeps agent-id from working, and how to mend it. Exits 1 if something is broken."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from identity import harnesses
from identity.cli.progress import spinner
from identity.health import Check
from identity.health.doctor import LEFT_OUT, examine
from identity.model.text import counted, one_line, pretty_json, without_empty
from identity.request import Request

EXAMPLES = """\
agent-id doctor
agent-id doctor --json
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="list the checks that passed, too")
    parser.add_argument("--json", action="store_true", help="print all the checks as JSON")


def run(request: Request, args: Namespace) -> int:
    with spinner("Checking"):
        checks = list(examine(request.registry, request.sender))
    healthy = all(check.status != "broken" for check in checks)
    if args.json:
        print(pretty_json({"ok": healthy, "checks": [without_empty(asdict(c)) for c in checks]}))
        return 0 if healthy else 1
    shown = [check for check in checks if args.all or check.status != "ok"]
    width = max((len(check.name) for check in shown), default=0)
    for check in shown:
        print(f"{check.status:8} {check.name:{width}}  {one_line(check.detail)}")
        if check.remedy:
            print(f"{'':8} {'':{width}}  {one_line(check.remedy)}")
    if not args.all:
        _sum_up([check for check in checks if check.status == "ok"], is_all=not shown)
    return 0 if healthy else 1


def _sum_up(passed: list[Check], *, is_all: bool) -> None:
    names = ", ".join(check.name for check in passed if check.name in harnesses.names())
    verdict = "All is well" if is_all else f"The other {counted(len(passed), 'check')} passed"
    print(f"{verdict}." + (f" Set up: {names}." if names else ""))
    for check in (each for each in passed if each.name == LEFT_OUT):
        print(f"Also here, but not set up: {check.detail.replace(' ', ', ')}.")
