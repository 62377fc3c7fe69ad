"""Profiles, their history and their differences, as text for people."""

import os
import sys

from identity.cli.output import print_fields
from identity.configuring import Saved
from identity.model.clock import SECOND, stamp
from identity.model.revisions import Audience, Revision
from identity.model.text import Json, one_line, pretty_json, revealed, without_empty
from identity.profiles import Profile, layer_view

_DIFF_COLOURS = {"+": "32", "-": "31", "@": "36"}


def revision_view(revision: Revision) -> Json:
    facts = {"status": revision.status, "author": revision.author, "reason": revision.reason}
    return layer_view(revision) | without_empty(facts) | {"created_at": stamp(revision.at)}


def print_profile(profile: Profile, proposals: list[Revision]) -> None:
    blocks = [
        "\n".join([_coloured(f"== {_heading(layer)}", "1"), *(_lines(layer) or ["(empty)"])])
        for layer in profile.layers
    ]
    notices = [
        _coloured(
            f"Awaiting review: {_heading(each)}; see `agent-id config diff {each.number}`", "33"
        )
        for each in proposals
    ]
    empty = 'No standing instructions apply here. Add one: agent-id config set --append "TEXT"'
    print("\n\n".join([*(blocks or [empty]), *notices]))


def print_history(revisions: list[Revision]) -> None:
    for each in revisions:
        when = stamp(each.at // SECOND * SECOND)
        print_fields(
            str(each.number), each.status, when, _layer(each), each.author, each.reason or ""
        )
    if not revisions:
        print("(no revisions)")


def print_diff(old: Revision | None, new: Revision) -> None:
    from difflib import unified_diff

    names = (_heading(old) if old else "nothing", _heading(new))
    for line in unified_diff(_lines(old) if old else [], _lines(new), *names, lineterm=""):
        print(_coloured(line, _DIFF_COLOURS.get(line[:1])))


def print_outcome(saved: Saved, here: Audience) -> None:
    if (revision := saved.revision) is None:
        print("Nothing changed: the layer is empty.")
        return
    number = revision.number
    sentences = {
        "applied": f"The {_layer(revision)} is at revision {number}. Agents receive it at their "
        "next start, resume, clear or compaction.",
        "pending": f"Revision {number} awaits review; the user applies it with "
        f"`agent-id config approve {number}`.",
        "rejected": f"Revision {number} is rejected.",
    }
    if revision.status == "applied" and not saved.is_new:
        print(f"Nothing changed: the {_layer(revision)} says that already, at revision {number}.")
    else:
        print(sentences[revision.status])
    projects = revision.audience.projects
    if revision.status == "applied" and projects and projects[0] not in here.projects:
        print(
            "That is another project than this one. To copy its text here: "
            f"agent-id config rollback {number} --scope project"
        )


def _lines(revision: Revision) -> list[str]:
    extra = f"extra_config: {pretty_json(revision.extra_config)}" if revision.extra_config else ""
    return [*revealed(revision.system_prompt).splitlines(), *extra.splitlines()]


def _layer(revision: Revision) -> str:
    audience = ", ".join(filter(None, (revision.audience.role, *revision.audience.projects[:1])))
    return one_line(f"{revision.scope} layer" + (f" ({audience})" if audience else ""))


def _heading(revision: Revision) -> str:
    return f"{_layer(revision)}, revision {revision.number} by {one_line(revision.author)}"


def _coloured(text: str, code: str | None) -> str:
    wanted = code and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    return f"\x1b[{code}m{text}\x1b[0m" if wanted else text
