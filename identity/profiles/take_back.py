"""Taking something out of a profile again: the newest change, or one line."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from identity.model.errors import Refused
from identity.model.frozen import replace
from identity.model.revisions import Edit, Revision, not_undone
from identity.model.text import Json, quoted, same_json
from identity.profiles.edit import CLEARABLE

_LINES_NAMED = 5


class _ChangedSince(Exception):
    """A later change has altered what the one to be undone wrote."""


def newest_change(applied: list[Revision], author: str | None) -> tuple[Revision, Edit]:
    """Return the change to undo, and the edit that takes it back and keeps what came later.

    That is the author's newest or, if it has made none, anybody's. `applied` is oldest first.
    Undoing again and again goes further back, as in an editor.
    """
    changes, by_number = not_undone(applied), {each.number: each for each in applied}
    own = [each for each in changes if each.author == author and not each.joins]
    for change in reversed(own or changes):
        head = next(each for each in reversed(applied) if each.layer.rank == change.layer.rank)
        if edit := _taking_back(change, by_number.get(change.base), head):
            return change, edit
    if own:
        raise Refused(f"nothing is left of your revision {own[-1].number}, so nothing was undone")
    raise Refused("there is no change to undo here; to drop a line, use `agent-id config remove`")


def _taking_back(change: Revision, before: Revision | None, head: Revision) -> Edit | None:
    """Return the edit that takes a change out of a layer, or None if nothing of it is left."""
    if same_json(head.content, change.content):
        return restoring(before)
    before = before or replace(change, system_prompt="", extra_config={})
    try:
        lines = _lines_without(*(each.system_prompt.split("\n") for each in (before, change, head)))
        config = _keys_without(before.extra_config, change.extra_config, head.extra_config)
    except _ChangedSince:
        raise Refused(
            f"revision {change.number} cannot be undone by itself, since {head.author} has changed "
            "the same text since; give the layer's whole new text instead"
        ) from None
    undone = replace(head, system_prompt="\n".join(lines).strip("\n"), extra_config=config)
    return None if same_json(undone.content, head.content) else restoring(undone)


def _lines_without(old: list[str], new: list[str], now: list[str]) -> list[str]:
    """Return `now` without the change from `old` to `new`. Lines are known by their places."""
    places: dict[int, int] = {}
    reworded: set[int] = set()
    for tag, start, end, now_start, _ in _differences(new, now):
        if tag == "equal":
            places |= {at: now_start + at - start for at in range(start, end)}
        elif tag == "replace":
            reworded.update(range(start, end))
    lines = list(now)
    for tag, old_start, old_end, start, end in reversed(_differences(old, new)):
        if tag == "equal":
            continue
        if reworded.intersection(range(start, end)):
            raise _ChangedSince
        after = max((places[at] + 1 for at in places if at < start), default=0)
        for at in sorted((places[at] for at in range(start, end) if at in places), reverse=True):
            del lines[(after := at)]
        dropped = old[old_start:old_end]
        if dropped != [""] and lines[after : after + len(dropped)] != dropped:
            lines[after:after] = dropped
    return lines


def _differences(old: list[str], new: list[str]) -> Sequence[tuple[str, int, int, int, int]]:
    return SequenceMatcher(None, old, new, autojunk=False).get_opcodes()


def _keys_without(old: Json, new: Json, now: Json) -> Json:
    """Return `now` without the change from `old` to `new`, at any depth."""
    undone = dict(now)
    for key in old | new:
        was, made, has = old.get(key), new.get(key), now.get(key)
        if same_json(was, made) or same_json(was, has):
            continue
        if same_json(made, has):
            undone[key] = was
        elif isinstance(made, dict) and isinstance(has, dict):
            undone[key] = _keys_without(was if isinstance(was, dict) else {}, made, has)
        elif has is not None:
            raise _ChangedSince
    return {key: value for key, value in undone.items() if value is not None}


def restoring(revision: Revision | None) -> Edit:
    """Return the edit that gives a layer this revision's content, or with None empties it."""
    if revision is None:
        return Edit(clear=CLEARABLE)
    prompt = revision.system_prompt or None
    return Edit(clear=CLEARABLE, system_prompt=prompt, extra_config=revision.extra_config)


def without_line(heads: list[Revision], text: str) -> tuple[Revision, Edit]:
    """Return the layer with the one line that is this text, or else holds it, and the edit."""
    if not (wanted := text.strip().casefold()):
        raise Refused("the text to remove is empty; give a line, or part of one")
    lines = [
        (head, number, line)
        for head in heads
        for number, line in enumerate(head.system_prompt.split("\n"))
        if wanted in line.casefold()
    ]
    found = [each for each in lines if each[2].strip().casefold() == wanted] or lines
    if not found:
        raise Refused(
            f"no line that applies here holds {quoted(text)}; see `agent-id config show`, and add "
            "--role for a role's own line"
        )
    if len({(head.number, line) for head, _, line in found}) > 1:
        named = ", ".join(
            f"{quoted(line)} ({head.layer.scope})" for head, _, line in found[:_LINES_NAMED]
        )
        raise Refused(
            f"{len(found)} lines hold {quoted(text)}: {named}; give a whole line, or a scope"
        )
    head, number, _ = found[0]
    kept = head.system_prompt.split("\n")
    del kept[number]
    rest = "\n".join(kept).strip("\n")
    return head, Edit(system_prompt=rest) if rest.strip() else Edit(clear=("system_prompt",))
