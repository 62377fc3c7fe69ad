"""Taking something out of a profile again: the newest change, or one line."""

from identity.model.errors import Refused
from identity.model.revisions import Edit, Revision
from identity.model.text import quoted
from identity.profiles.edit import CLEARABLE

_LINES_NAMED = 5


def newest_change(applied: list[Revision]) -> tuple[Revision, Edit]:
    """Return the newest change that has not been undone, and the edit that takes it back.

    `applied` is oldest first. Undoing again and again goes further back, as in an editor.
    """
    undone = {each.undoes for each in applied}
    # A revision that only carried a text over to an empty layer is nobody's change.
    changes = [each for each in applied if each.base or not each.joins]
    changes = [each for each in changes if each.undoes is None and each.uid not in undone]
    if not changes:
        raise Refused(
            "there is no change to undo here; to drop a line, use `agent-id config remove`"
        )
    change = changes[-1]
    before = next((each for each in applied if each.number == change.base), None)
    return change, restoring(before)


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
