"""Profiles, their history and their differences, as text for people."""

import os
import shlex
import sys

from identity.cli.output import tab_separated
from identity.model.clock import SECOND, stamp
from identity.model.projects import shown_project
from identity.model.revisions import Revision
from identity.model.text import (
    Json,
    counted,
    one_line,
    pretty_json,
    reveal_invisible,
    without_empty,
)
from identity.profiles.verbs import ProfileReport
from identity.profiles.views import ProfileUpdate, layer_info, note

_DIFF_COLOURS = {"+": "32", "-": "31", "@": "36"}


def revision_json(revision: Revision) -> Json:
    facts = {"status": revision.status, "author": revision.author, "reason": revision.reason}
    return (
        layer_info(revision).to_dict() | without_empty(facts) | {"created_at": stamp(revision.at)}
    )


def print_profile(report: ProfileReport) -> None:
    blocks = [
        "\n".join([_colour(f"== {_heading(layer)}", "1"), *(_lines(layer) or ["(empty)"])])
        for layer in report.profile.heads
    ]
    notices = [
        _colour(
            f"Awaiting review: {_heading(each)}; see `agent-id config diff {each.number}`", "33"
        )
        for each in report.proposals
    ]
    notices += [
        f"The role {one_line(role)} has instructions of its own; see "
        f"`agent-id config show --role {shlex.quote(one_line(role))}`"
        for role in report.other_roles
    ]
    empty = 'No standing instructions apply here. Add one: agent-id config set --append "TEXT"'
    print("\n\n".join([*(blocks or [empty]), *notices]))


def print_raw(text: str) -> None:
    if text:
        print(reveal_invisible(text) if sys.stdout.isatty() else text)


def print_history(revisions: list[Revision]) -> None:
    for each in revisions:
        when = stamp(each.at // SECOND * SECOND)
        facts = (each.status, when, layer_title(each), each.author, each.reason or "")
        print(tab_separated(str(each.number), *facts))
    if not revisions:
        print("(no revisions)")


def print_diff(old: Revision | None, new: Revision) -> None:
    from difflib import unified_diff

    names = (_heading(old) if old else "nothing", _heading(new))
    for line in unified_diff(_lines(old) if old else [], _lines(new), *names, lineterm=""):
        print(_colour(line, _DIFF_COLOURS.get(line[:1])))


def print_outcome(update: ProfileUpdate) -> None:
    if (revision := update.revision) and (update.is_new or revision.status == "pending"):
        _print_new_revision(update, revision)
    if remark := note(update):
        print(one_line(remark))
    if revision and revision.status == "applied":
        _print_if_elsewhere(update, revision)
    if update.has_changed:
        agents = counted(update.to_be_told, "running agent")
        when = ", at the next tool result or prompt" if update.to_be_told else ""
        print(f"{agents} will be told{when}.")


def _print_new_revision(update: ProfileUpdate, revision: Revision) -> None:
    number, earlier = revision.number, update.earlier
    drops_text = earlier and not set(_lines(earlier)) <= set(_lines(revision))
    if revision.status != "rejected" and (drops_text or revision.undoes):
        print_diff(earlier, revision)
    sentences = {
        "applied": f"The {layer_title(revision)} is at revision {number}.",
        "pending": f"Revision {number} awaits review; the user applies it with "
        f"`agent-id config approve {number}`.",
        "rejected": f"Revision {number} is rejected.",
    }
    print(sentences[revision.status])


def _print_if_elsewhere(update: ProfileUpdate, revision: Revision) -> None:
    number, projects = revision.number, revision.layer.audience.projects
    if projects and projects[0] not in update.audience.projects:
        print(
            "That is another project than this one. To copy its text here: "
            f"agent-id config rollback {number} --scope project"
        )


def _lines(revision: Revision) -> list[str]:
    extra = f"extra_config: {pretty_json(revision.extra_config)}" if revision.extra_config else ""
    return [*reveal_invisible(revision.system_prompt).splitlines(), *extra.splitlines()]


def layer_title(revision: Revision) -> str:
    layer = revision.layer
    project = map(shown_project, layer.audience.projects[:1])
    audience = ", ".join(filter(None, (layer.agent, layer.audience.role, *project)))
    return one_line(f"{layer.scope} layer" + (f" ({audience})" if audience else ""))


def _heading(revision: Revision) -> str:
    return f"{layer_title(revision)}, revision {revision.number} by {one_line(revision.author)}"


def _colour(text: str, code: str | None) -> str:
    wanted = code and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    return f"\x1b[{code}m{text}\x1b[0m" if wanted else text
