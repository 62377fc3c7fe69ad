"""Notices about edited files. They hold names, counts and the reader's own paths."""

from collections import defaultdict
from collections.abc import Sequence

from identity.agents.presence import Presence
from identity.edits.recording import openable_path
from identity.model.agent import Agent
from identity.model.edits import Overlap, WorkNews
from identity.model.text import counted, without_controls
from identity.sources.texts import passage
from identity.store.store import Store
from identity.views.for_agents.start import list_names, safe_name

_NEIGHBOURS_NAMED = 3
_FILES_NAMED = 5
_LONGEST_PATH = 120


def about_editors(agents: Sequence[Agent]) -> list[str]:
    return [_text("uncommitted", names=list_names(agents))] if agents else []


def about_own_work(store: Store, news: Sequence[WorkNews], was_switched: bool) -> list[str]:
    lines = [_text("switched")] if was_switched else []
    for each in news:
        other = store.agents.get_if_readable(each.by)
        who = safe_name(other.name) if other else _text("somebody")
        files = _list(each.files, each.count) if each.files else counted(each.count, "file")
        lines.append(_text(f"work-{each.kind}", who=who, files=files))
    return lines


def about_overlaps(
    store: Store, presence: Presence, agent: Agent, overlaps: Sequence[Overlap], most_named: int
) -> list[str]:
    """Return a line for each of the first neighbours, and then one that counts the others."""
    paths: dict[tuple[str, str], list[str]] = defaultdict(list)
    for each in sorted(overlaps, key=lambda overlap: not overlap.in_one_checkout):
        paths[each.other.session_id, each.finding.verdict or ""].append(
            openable_path(each.own, agent)
        )
    named, lines = list(paths)[: min(most_named, _NEIGHBOURS_NAMED)], []
    for session_id, verdict in named:
        if other := store.agents.get_if_readable(session_id):
            name, files = safe_name(other.name), paths[session_id, verdict]
            name = name if presence.is_listed(other) else _text("stopped", name=name)
            lines.append(_text(f"overlap-{verdict}", name=name, files=_list(files, len(files))))
    if others := {session_id for session_id, _ in paths.keys() - set(named)}:
        lines.append(_text("more-overlaps", agents=counted(len(others), "more agent")))
    return lines


def _list(paths: Sequence[str], count: int) -> str:
    named = [each if len(each) <= _LONGEST_PATH else f"…{each[-_LONGEST_PATH:]}" for each in paths]
    more = count - _FILES_NAMED
    listed = without_controls(", ".join(named[:_FILES_NAMED]))
    return _text("more-files", listed=listed, count=more) if more > 0 else listed


def _text(key: str, **values: object) -> str:
    return passage("notices", key, **values)
