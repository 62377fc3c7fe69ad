"""Read, change and review the standing instructions that apply in this directory.

A change applies to this project, unless you add --scope user for every project.
With --role it reaches only the agents that have that role, and with --agent
only that one and its subagents.
"""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from identity.cli import profile_text
from identity.cli.output import print_json
from identity.model import rules
from identity.model.errors import Refused
from identity.model.revisions import Edit
from identity.model.text import Json, parse_json
from identity.profiles import views
from identity.profiles.edit import content_of
from identity.profiles.layers import NoProject
from identity.profiles.verbs import Profiles
from identity.request import Request
from identity.sources.files import MEBIBYTE, decode, read_text

EXAMPLES = """
agent-id config set --append "Run the tests before you commit."
agent-id config set --scope user --file instructions.md
agent-id config set --agent Rowan --append "Only touch the tests."
agent-id config show --raw >> AGENTS.md
agent-id config remove "Run the tests"
agent-id config undo
agent-id config history
"""

_ACTION_EXAMPLES = {
    "show": "agent-id config show --role reviewer",
    "set": """
        agent-id config set --append "Run the tests before you commit."
        agent-id config set --role reviewer "Never edit files."
        agent-id config set --extra-config '{"tone": "brief"}'
    """,
    "edit": "agent-id config edit --scope user",
    "remove": 'agent-id config remove "Run the tests"',
    "undo": "agent-id config undo",
    "history": "agent-id config history --all",
    "diff": "agent-id config diff 2",
    "rollback": "agent-id config rollback 1",
    "approve": "agent-id config approve 3",
    "reject": "agent-id config reject 4",
}

_SCOPE_HELP = "user (every project), project (this one), role (yours here) or agent (you)"

_Action = Callable[[Profiles, Namespace], None]


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(prog=parser.prog, required=True, metavar="ACTION")

    def action(
        name: str, function: _Action, summary: str, *, writes: bool = False
    ) -> ArgumentParser:
        about, example = f"{summary[0].upper()}{summary[1:]}.", _ACTION_EXAMPLES[name]
        child: ArgumentParser = actions.add_parser(
            name, help=summary, about=about, examples=example
        )
        child.set_defaults(action=function)
        child.add_argument("--scope", help=_SCOPE_HELP)
        child.add_argument("--role", help="for agents with this role")
        child.add_argument("--agent", metavar="AGENT", help="for this one agent")
        child.add_argument("--json", action="store_true", help="print JSON")
        if writes:
            child.add_argument("--reason", metavar="TEXT", help="why, for the history")
        return child

    option = action(
        "show", _show, "print each layer, and any change that awaits review"
    ).add_argument
    option("--raw", action="store_true", help="print the text alone, as agents get it")
    option = action(
        "set", _set, "save an instruction, or replace those of one layer", writes=True
    ).add_argument
    option(
        "text",
        nargs="?",
        metavar="TEXT",
        help="the text, which replaces the layer's unless you --append",
    )
    option("--file", metavar="PATH", help="read the text from a file, or - for standard input")
    option("--append", action="store_true", help="add the text as a line instead")
    option(
        "--extra-config",
        metavar="JSON",
        help="merged into the layer's JSON object; null deletes a key",
    )
    option("--clear", action="append", metavar="FIELD", help="system_prompt or extra_config")
    option("--expected-revision", type=int, metavar="REV", help="refuse if it changed since")
    action("edit", _edit, "change a layer's instructions in $VISUAL or $EDITOR", writes=True)
    option = action("remove", _remove, "take one line out", writes=True).add_argument
    option("text", metavar="TEXT", help="the line, or a part that no other line has")
    action("undo", _undo, "take back the newest change that applies here", writes=True)
    option = action("history", _history, "list the revisions, newest first").add_argument
    option("--all", action="store_true", help="of every project and role")
    option = action("diff", _diff, "show what a revision changed or would change").add_argument
    option("revision", nargs="?", type=int, metavar="REV", help="default: the newest")
    option("other", nargs="?", type=int, metavar="TO", help="compare REV with this one instead")
    option = action("rollback", _rollback, "restore a revision", writes=True).add_argument
    option(
        "revision",
        type=int,
        metavar="REV",
        help="0 empties the layer; with --scope, the text goes to that layer here",
    )
    option = action("approve", _approve, "apply a change that awaits review").add_argument
    option("revision", type=int, metavar="REV", help="the proposal")
    option("--force", action="store_true", help="even if it overwrites a later change")
    option = action("reject", _reject, "turn down a change that awaits review").add_argument
    option("revision", type=int, metavar="REV", help="the proposal")


def run(request: Request, args: Namespace) -> int:
    try:
        profiles = request.about_directory().profiles(args.scope, args.role, agent=args.agent)
        args.action(profiles, args)
    except NoProject:
        raise Refused(
            "there is no project in this directory; run this in the project's folder, or add "
            "--scope user for every project"
        ) from None
    return 0


def _show(profiles: Profiles, args: Namespace) -> None:
    report = profiles.report()
    if args.json:
        waiting = [profile_text.revision_json(proposal) for proposal in report.proposals]
        more = {"pending": waiting, "other_roles": report.other_roles}
        print_json(views.config(report.profile).to_dict() | more)
    elif args.raw:
        profile_text.print_raw(report.profile.system_prompt)
    else:
        profile_text.print_profile(report)


def _set(profiles: Profiles, args: Namespace) -> None:
    if args.text is not None and args.file is not None:
        raise Refused("give TEXT or --file, not both")
    text = args.text if args.file is None else _read(args.file)
    edit = Edit(
        system_prompt=None if args.append else text,
        append_prompt=text if args.append else None,
        extra_config=_patch(args.extra_config),
        clear=tuple(args.clear or ()),
    )
    _report(profiles.configure(edit, args.expected_revision, args.reason), args)


def _edit(profiles: Profiles, args: Namespace) -> None:
    from identity.cli.editor import editing

    current, revision = profiles.text_to_edit()
    with editing(current, os.environ) as text:
        edit = Edit(system_prompt=text) if text.strip() else Edit(clear=("system_prompt",))
        _report(profiles.configure(edit, revision, args.reason), args)


def _remove(profiles: Profiles, args: Namespace) -> None:
    _report(profiles.remove(args.text, args.reason), args)


def _undo(profiles: Profiles, args: Namespace) -> None:
    _report(profiles.undo(reason=args.reason), args)


def _history(profiles: Profiles, args: Namespace) -> None:
    revisions = profiles.history(everyone=args.all)
    if args.json:
        print_json([profile_text.revision_json(revision) for revision in revisions])
    elif revisions and sys.stdout.isatty():
        from identity.cli.history_table import print_history_table

        print_history_table(revisions)
    else:
        profile_text.print_history(revisions)


def _diff(profiles: Profiles, args: Namespace) -> None:
    old, new = profiles.diff(args.revision, args.other)
    if args.json:
        print_json({"from": content_of(old), "to": content_of(new)})
    else:
        profile_text.print_diff(old, new)


def _rollback(profiles: Profiles, args: Namespace) -> None:
    _report(profiles.rollback(args.revision, args.reason), args)


def _approve(profiles: Profiles, args: Namespace) -> None:
    _report(profiles.approve(args.revision, force=args.force), args)


def _reject(profiles: Profiles, args: Namespace) -> None:
    _report(profiles.reject(args.revision), args)


def _report(update: views.ProfileUpdate, args: Namespace) -> None:
    if args.json:
        print_json(views.configured(update).to_dict())
    else:
        profile_text.print_outcome(update)


def _read(path: str) -> str:
    text = _read_standard_input() if path == "-" else read_text(path)
    if text is None:
        raise Refused(f"there is no file {path}; check the path")
    return text.strip("\n")


def _read_standard_input() -> str:
    data = sys.stdin.buffer.read(MEBIBYTE + 1)
    if len(data) > MEBIBYTE:
        raise Refused(f"the text is far past the limit of {rules.PROMPT_LIMIT:,} characters")
    return decode(data, "standard input")


def _patch(text: str | None) -> Json | None:
    patch = None if text is None else parse_json(text, "--extra-config")
    if text is not None and not isinstance(patch, dict):
        raise Refused('--extra-config must be a JSON object, such as {"tone": "brief"}')
    return patch
