"""Say what an agent is doing. Whatever is not named stays as it is.

An extension is a JSON value that a tool of yours keeps on the agent, under an owner's
name of its choice, such as `ci`. `agent-id lookup --json` shows it.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from identity.agents.annotate import FIELDS, Annotation
from identity.cli.records import add_session, print_agent
from identity.model import rules
from identity.model.agent import SIGNALLED_STATES
from identity.model.errors import Refused
from identity.model.text import Json, parse_json, quoted
from identity.request import Request

EXAMPLES = """
agent-id annotate worker-1 --summary "Fixing the parser" --state working
agent-id annotate worker-1 --alias parser --extension 'ci={"run": 17}'
agent-id annotate worker-1 --clear-summary --clear-extension ci
"""


def add_arguments(parser: ArgumentParser) -> None:
    add_session(parser, "AGENT", "agent")
    option = parser.add_argument
    option("--summary", metavar="TEXT", help=f"one line, up to {rules.SUMMARY_LIMIT} characters")
    option("--state", metavar="STATE", help=", ".join(SIGNALLED_STATES))
    option("--cwd", metavar="PATH", help="its working directory")
    option("--alias", metavar="WORD", help="a handle that no other running agent has")
    option("--waiting-on", metavar="AGENT", help="whom it waits for")
    option("--file", action="append", metavar="PATH", help="a file that it has edited")
    option("--extension", action="append", metavar="OWNER=JSON", help="replace an owner's value")
    for field in FIELDS:
        flag = f"--clear-{field.replace('_', '-')}"
        option(flag, dest="clear", action="append_const", const=field, help=f"erase {field}")
    option("--clear-extension", action="append", metavar="OWNER", help="erase an owner's value")


def run(request: Request, args: Namespace) -> int:
    annotation = Annotation(
        **{field: getattr(args, field) for field in FIELDS},
        files=tuple(args.file or ()),
        extensions=_extensions(args.extension or ()),
        clear=tuple(args.clear or ()),
        clear_extensions=tuple(args.clear_extension or ()),
    )
    named = (args.session or "").strip()
    session_id = (request.session_id_of(named) or named) if named else args.session_id
    snapshot = request.acting_as(session_id).annotate(annotation)
    return print_agent(snapshot, args.json)


def _extensions(assignments: Sequence[str]) -> Json:
    extensions = {}
    for assignment in assignments:
        owner, has_value, text = assignment.partition("=")
        if not has_value:
            raise Refused(f"--extension {quoted(assignment)} has no value; write OWNER=JSON")
        if (owner := rules.owner(owner)) in extensions:
            raise Refused(f"extension {owner} is given twice; give each owner once")
        extensions[owner] = parse_json(text, f"extension {owner}")
    return extensions
