"""The changes that agents have made to standing instructions, for the user to see."""

from collections.abc import Sequence
from contextlib import suppress

from identity.model.errors import Unavailable
from identity.model.revisions import InstructionChange, Revision
from identity.model.text import compact_json, one_line, reveal_invisible
from identity.store.store import Store

_LONGEST_TEXT = 200


def changes_after(
    store: Store, session_id: str | None, since: int, number: int = 0
) -> list[InstructionChange]:
    """Return one agent's changes or everyone's, after a moment and a revision, oldest first."""
    found = [
        describe(store, each)
        for each in store.revisions.applied_after(number)
        if each.at > since and each.is_by_an_agent and session_id in (None, each.author_id)
    ]
    return sorted(found, key=lambda each: each.at)


def describe(store: Store, revision: Revision) -> InstructionChange:
    earlier = store.revisions.get(revision.base)
    old, new = (each.system_prompt.split("\n") if each else [] for each in (earlier, revision))
    added = [line for line in new if line and line not in old]
    dropped = [f"Removed: {line}" for line in old if line and line not in new]
    words = " ".join([*added, *dropped]) or f"extra_config: {compact_json(revision.extra_config)}"
    text = one_line(reveal_invisible(words))
    cut = text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"
    return InstructionChange(revision=revision, text=cut)


def unseen(store: Store) -> list[Revision]:
    """Return the changes for every project that the user has not looked at, oldest first."""
    numbers = sorted(map(int, store.memos.names("unseen revision")))
    return list(filter(None, map(store.revisions.get, numbers)))


def mark_seen(store: Store, shown: Sequence[Revision], *, with_earlier: bool) -> None:
    """Note that the user has seen these revisions, and perhaps their layers' earlier ones."""
    seen = [
        each.number
        for each in unseen(store)
        for head in shown
        if each.layer.key == head.layer.key
        and (each.number == head.number or (with_earlier and each.number < head.number))
    ]
    if seen:
        with suppress(Unavailable), store.writing():
            for number in seen:
                store.memos.delete("unseen revision", str(number))
