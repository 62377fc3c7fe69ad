"""Check the registry, the server and each harness's wiring. Exits 1 if something is broken."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from identity.cli.progress import spinner
from identity.health.doctor import examine
from identity.model.text import one_line, pretty_json, without_empty
from identity.request import Request

EXAMPLES = """\
agent-id doctor
agent-id doctor --json
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the checks as JSON")


def run(request: Request, args: Namespace) -> int:
    with spinner("Checking"):
        checks = list(examine(request.registry, request.sender.directory))
    healthy = all(check.status != "broken" for check in checks)
    if args.json:
        print(pretty_json({"ok": healthy, "checks": [without_empty(asdict(c)) for c in checks]}))
    else:
        width = max(len(check.name) for check in checks)
        for check in checks:
            print(f"{check.status:8} {check.name:{width}}  {one_line(check.detail)}")
            if check.remedy:
                print(f"{'':8} {'':{width}}  {one_line(check.remedy)}")
    return 0 if healthy else 1
