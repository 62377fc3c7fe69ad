"""What a running agent is told unasked: what has changed since it was last told, and no more."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from identity.agents.presence import Presence
from identity.model.agent import Agent
from identity.model.events import KnownToAgent
from identity.model.frozen import replace
from identity.model.revisions import Revision
from identity.model.text import without_controls
from identity.profiles.layers import Profile
from identity.sources.texts import passage
from identity.store.registry import Registry
from identity.store.store import Store
from identity.views.for_agents.start import list_names, safe_name, start_context

if TYPE_CHECKING:
    from identity.edits.check import CurrentOverlap

_FILES_NAMED = 5
_LONGEST_PATH = 120
_MOST_EDITORS = 50


def has_news_in(store: Store, agent: Agent, told: KnownToAgent, profile: Profile) -> bool:
    """Return whether somebody else has made the instructions differ from what the agent knows."""
    unchanged, authors = set(told.revisions), set[str]()
    for head in profile.heads:
        revision: Revision | None = head
        while revision and revision.number not in told.revisions and len(authors) < 2:
            authors.add("agent" if revision.author_id == agent.session_id else "others")
            revision = store.revisions.get(revision.base) if revision.base else None
        unchanged.discard(revision.number if revision else 0)
    if "agent" in authors:  # It knows its own change, even if the text is now as it was told.
        return "others" in authors or bool(unchanged)  # or a layer applies no more
    return profile.checksum != told.instructions


def changed_instructions(profile: Profile, limit: int) -> str:
    heading = _text("instructions")
    text = start_context([], profile, limit - len(heading) - 1)
    return f"{heading} {text or _text('no-instructions')}"


def new_role(role: str | None) -> str:
    return _text("role", role=role) if role else _text("no-role")


def instructions_replaced() -> str:
    """Return the notice for a harness in which the new start context has replaced the old."""
    return _text("instructions-replaced")


def neighbours_now(now: str) -> str:
    return _text("neighbours", now=now)


def about_editors(
    registry: Registry, presence: Presence, agent: Agent, told: KnownToAgent
) -> tuple[str, KnownToAgent]:
    """Name the neighbours that have left edits uncommitted in its checkout, each of them once."""
    checkout, known = agent.location.checkout or "", {agent.session_id, *told.editors}
    edits = registry.store.edits.made_in(checkout, after=told.edits_seen_in(checkout))
    told = replace(told, checkout=checkout, edits_seen=edits[0].at) if edits else told
    if not (edits := [each for each in edits if each.session_id not in known]):
        return "", told
    from identity.edits.check import OverlapCheck

    check = OverlapCheck(registry.store, presence, registry.env)
    if not (new := check.with_uncommitted(agent.session_id, edits)):
        return "", told
    editors = (*told.editors, *(each.session_id for each in new))[-_MOST_EDITORS:]
    return _text("uncommitted", names=list_names(new)), replace(told, editors=editors)


def about_waiters(waiters: Sequence[Agent], told: KnownToAgent) -> tuple[str, KnownToAgent]:
    new = [each for each in waiters if each.session_id not in told.waiters]
    told = replace(told, waiters=tuple(sorted(each.session_id for each in waiters)))
    return _text("waited-for", names=list_names(new)) if new else "", told


def about_overlaps(overlaps: Sequence["CurrentOverlap"]) -> list[str]:
    """Return a line for each neighbour. The paths are the agent's own."""
    paths: dict[tuple[str, bool], list[str]] = defaultdict(list)
    for each in overlaps:
        whose = safe_name(each.neighbour.name), each.overlap.in_one_checkout
        paths[whose].append(each.overlap.own.path)
    return [
        _text("overlap-here" if is_here else "overlap-elsewhere", name=name, files=_list(files))
        for (name, is_here), files in paths.items()
    ]


def _list(paths: list[str]) -> str:
    named = [each if len(each) <= _LONGEST_PATH else f"…{each[-_LONGEST_PATH:]}" for each in paths]
    more = len(paths) - _FILES_NAMED
    listed = without_controls(", ".join(named[:_FILES_NAMED]))
    return _text("more-files", listed=listed, count=more) if more > 0 else listed


def _text(key: str, **values: object) -> str:
    return passage("notices", key, **values)
