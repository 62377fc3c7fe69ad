"""Taking something out of a profile again: the newest change, or one line."""

from identity.model.errors import Refused
from identity.model.frozen import replace
from identity.model.revisions import Edit, Revision, joined
from identity.model.text import quoted, same_json
from identity.profiles.edit import CLEARABLE

_LINES_NAMED = 5


def newest_change(applied: list[Revision], author: str | None) -> tuple[Revision, Edit]:
    """Return the change to undo, and the edit that takes it back and keeps what came later.

    That is the author's newest that is in force, or else anybody's. `applied` is oldest first.
    Undoing again and again goes further back, as in an editor.
    """
    changes, by_number = not_undone(applied), {each.number: each for each in applied}
    own = [each for each in changes if each.author == author and not each.joins]
    for change in (*reversed(own), *reversed(changes)):
        head = next(each for each in reversed(applied) if each.layer.rank == change.layer.rank)
        if edit := _taking_back(change, by_number.get(change.base), head):
            return change, edit
    raise Refused("there is no change to undo here; to drop a line, use `agent-id config remove`")


def not_undone(applied: list[Revision]) -> list[Revision]:
    undone = {each.undoes for each in applied}
    # A revision that only carried a text over to an empty layer is nobody's change.
    changes = [each for each in applied if each.base or not each.joins]
    return [each for each in changes if each.undoes is None and each.uid not in undone]


def _taking_back(change: Revision, before: Revision | None, head: Revision) -> Edit | None:
    """Return the edit that takes a change out of a layer, or None if nothing of it is left."""
    if same_json(head.content, change.content):
        return restoring(before)
    before = before or replace(change, system_prompt="", extra_config={})
    old, new, now = (each.system_prompt.split("\n") for each in (before, change, head))
    was, made, has = (each.extra_config for each in (before, change, head))
    keys = [key for key in was | made if not same_json(was.get(key), made.get(key))]
    still_so = [line in now for line in new if line.strip() and line not in old]
    still_so += [line not in now for line in old if line.strip() and line not in new]
    still_so += [same_json(has.get(key), made.get(key)) for key in keys]
    if not any(still_so):
        return None
    if not all(still_so):
        raise Refused(
            f"revision {change.number} cannot be undone by itself, since {head.author} has changed "
            "the same text since; give the layer's whole new text instead"
        )
    return restoring(joined(head, before, change))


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
