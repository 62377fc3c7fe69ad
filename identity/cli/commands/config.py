"""Read, change and review the standing instructions that apply in this directory.

They come in three layers, joined in this order: user, project and role. A change
goes to one of them: by default the role's if there is a role, else the project's,
else the user's.
"""

import os
import sys
from collections.abc import Callable

from identity import configuring, profiles, review
from identity.caller import command_caller
from identity.cli import profile_text
from identity.cli.output import print_json
from identity.cli.quick import Arguments, Options
from identity.configuring import Saved
from identity.introspection import configured
from identity.model import rules
from identity.model.errors import Refused
from identity.model.files import MEBIBYTE, decode, read_text
from identity.model.frozen import replace
from identity.model.revisions import SCOPES, Audience, Edit, Revision
from identity.model.text import Json, parse_json
from identity.registry import Registry
from identity.standpoint import Standpoint

EXAMPLES = """
agent-id config set --append "Run the tests before you commit."
agent-id config set --scope user --file instructions.md
agent-id config show --role reviewer
agent-id config history
agent-id config rollback 1
"""

_Action = Callable[[Standpoint, Audience, Arguments], None]


def add_arguments(parser: Options) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def action(name: str, function: _Action, summary: str, *, writes: bool = False) -> Options:
        child: Options = actions.add_parser(name, help=summary, description=summary)
        child.set_defaults(action=function)
        child.add_argument("--scope", help=f"one layer: {', '.join(SCOPES)}")
        child.add_argument("--role", help="as an agent with this role")
        child.add_argument("--json", action="store_true", help="print JSON")
        if writes:
            child.add_argument("--reason", metavar="TEXT", help="why, for the history")
        return child

    action("show", _show, "print each layer, and any change that awaits review")
    option = action("set", _set, "change a layer", writes=True).add_argument
    option("text", nargs="?", metavar="TEXT", help="the layer's new prompt")
    option("--file", metavar="PATH", help="read the text from a file, or - for standard input")
    option("--append", action="store_true", help="add the text as a line instead")
    option("--extra-config", metavar="JSON", help="a merge patch; null deletes a key")
    option("--clear", action="append", metavar="FIELD", help="system_prompt or extra_config")
    option("--expected-revision", type=int, metavar="REV", help="refuse if it changed since")
    action("edit", _edit, "change a layer's prompt in $VISUAL or $EDITOR", writes=True)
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


def run(args: Arguments) -> int:
    registry = Registry(os.environ)
    standpoint = Standpoint(registry, command_caller(registry))
    audience = standpoint.audience
    if args.role is not None:
        audience = replace(audience, role=rules.role(args.role))
    if args.scope is not None:
        args.scope = configuring.chosen_scope(audience, args.scope)
    args.action(standpoint, audience, args)
    return 0


def _show(standpoint: Standpoint, audience: Audience, args: Arguments) -> None:
    registry = standpoint.registry
    profile = profiles.Profile(layers=_in_scope(profiles.current(registry, audience).layers, args))
    proposals = _in_scope(profiles.pending(registry, audience), args)
    if args.json:
        waiting = [profile_text.revision_view(proposal) for proposal in proposals]
        print_json(profiles.config_view(profile) | {"pending": waiting})
    else:
        profile_text.print_profile(profile, proposals)


def _set(standpoint: Standpoint, audience: Audience, args: Arguments) -> None:
    if args.text is not None and args.file is not None:
        raise Refused("give TEXT or --file, not both")
    text = args.text if args.file is None else _read(args.file)
    edit = Edit(
        system_prompt=None if args.append else text,
        append_prompt=text if args.append else None,
        extra_config=_patch(args.extra_config),
        clear=tuple(args.clear or ()),
    )
    _write(standpoint, audience, args, edit, args.expected_revision)


def _edit(standpoint: Standpoint, audience: Audience, args: Arguments) -> None:
    from identity.cli.editor import editing

    configuring.authority(standpoint)
    profile = profiles.current(standpoint.registry, audience)
    layer = profile.layer(configuring.chosen_scope(audience, args.scope))
    with editing(layer.system_prompt if layer else "", standpoint.registry) as text:
        edit = Edit(system_prompt=text) if text.strip() else Edit(clear=("system_prompt",))
        _write(standpoint, audience, args, edit, profile.revision)


def _history(standpoint: Standpoint, audience: Audience, args: Arguments) -> None:
    revisions = standpoint.registry.store.revisions(None if args.all else audience)
    newest_first = _in_scope(revisions, args)[::-1]
    if args.json:
        print_json([profile_text.revision_view(revision) for revision in newest_first])
    else:
        profile_text.print_history(newest_first)


def _diff(standpoint: Standpoint, audience: Audience, args: Arguments) -> None:
    registry, number = standpoint.registry, args.revision
    if number is None:
        revisions = _in_scope(registry.store.revisions(audience), args)
        if not revisions:
            raise Refused("no revision applies here; `agent-id config history --all` lists all")
        number = revisions[-1].number
    if args.other is None:
        old, new = review.before_and_after(standpoint, number)
    else:
        old = review.revision_numbered(registry, number) if number else None
        new = review.revision_numbered(registry, args.other)
    if args.json:
        print_json({"from": configuring.content(old), "to": configuring.content(new)})
    else:
        profile_text.print_diff(old, new)


def _rollback(standpoint: Standpoint, audience: Audience, args: Arguments) -> None:
    saved = review.rollback(standpoint, args.revision, audience, args.scope, args.reason)
    _report(standpoint, audience, args, saved)


def _approve(standpoint: Standpoint, audience: Audience, args: Arguments) -> None:
    _report(
        standpoint,
        audience,
        args,
        Saved(revision=review.approve(standpoint, args.revision, force=args.force)),
    )


def _reject(standpoint: Standpoint, audience: Audience, args: Arguments) -> None:
    _report(standpoint, audience, args, Saved(revision=review.reject(standpoint, args.revision)))


def _write(
    standpoint: Standpoint, audience: Audience, args: Arguments, edit: Edit, expected: int | None
) -> None:
    saved = configuring.configure(
        standpoint, edit, audience=audience, scope=args.scope, expected=expected, reason=args.reason
    )
    _report(standpoint, audience, args, saved)


def _report(standpoint: Standpoint, audience: Audience, args: Arguments, saved: Saved) -> None:
    if args.json:
        print_json(configured(standpoint, saved.revision, audience))
    else:
        profile_text.print_outcome(saved, audience)


def _in_scope(revisions: list[Revision], args: Arguments) -> list[Revision]:
    return [revision for revision in revisions if args.scope in (None, revision.scope)]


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
