"""Taking a backup's revisions into the registry, where the same layers may have gone on."""

from hashlib import sha256

from identity.model.frozen import replace
from identity.model.projects import is_path
from identity.model.revisions import Revision, joined
from identity.model.text import same_json
from identity.store.store import Store


def take_revisions(
    store: Store, revisions: list[Revision]
) -> tuple[int, tuple[Revision, ...], tuple[Revision, ...]]:
    """Return how many were added, our own that were put out of force, and the new joins."""
    stored = store.revisions.history(None)
    added = _add_unknown(store, stored, revisions)
    history = _History(store.revisions.history(None))
    replaced, joins = [], []
    for newest in _heads([each for each in added if each.status == "applied"]):
        if (own := _head_beside(newest, stored)) is None:
            continue
        theirs = history.by_uid[(_head_beside(newest, revisions) or newest).uid]
        ours_had, theirs_had = history.leading_to(own), history.leading_to(theirs)
        if own.uid in theirs_had and own != theirs:
            head = theirs
            replaced += [] if same_json(own.content, theirs.content) else [own]
        elif theirs.uid in ours_had:
            head = own
        else:
            head = _join(own, theirs, history.newest_of(ours_had & theirs_had))
            store.revisions.save(head := replace(head, number=store.revisions.next_number()))
            joins += [] if same_json(own.content, theirs.content) else [head]
        if head.number < newest.number:  # Older revisions came late, and must not count as newest.
            reason = f"revision {head.number} stays in force after an import"
            store.revisions.add(
                replace(head, base=head.number, joins=head.uid, undoes=None, reason=reason)
            )
    return len(added), tuple(replaced), tuple(joins)


def _add_unknown(store: Store, stored: list[Revision], revisions: list[Revision]) -> list[Revision]:
    """Store the revisions that are new here, under their own numbers where those are free."""
    known = {each.uid: each for each in stored}
    numbers: dict[int, int] = {}
    added = []
    for revision in sorted(revisions, key=lambda each: each.number):
        if (here := known.get(revision.uid)) is None:
            number = max(revision.number, store.revisions.next_number())
            here = replace(revision, number=number, base=numbers.get(revision.base, 0))
            store.revisions.save(known.setdefault(here.uid, here))
            added.append(here)
        elif here.status == "pending" and revision.status != "pending":
            store.revisions.save(replace(here, status=revision.status))
        numbers[revision.number] = here.number
    return added


def _join(own: Revision, theirs: Revision, ancestor: Revision | None) -> Revision:
    """Return a revision with both texts. Each registry makes the same one, so they agree."""
    first, second = sorted((own, theirs), key=lambda each: (each.at, each.uid))
    return replace(
        joined(first, second, ancestor),
        uid=sha256(f"{first.uid} {second.uid}".encode()).hexdigest()[:24],
        base=own.number,
        joins=theirs.uid,
        author=second.author,
        author_id=None,
        at=second.at,
        reason=f"joined revisions {own.number} and {theirs.number} at an import",
        undoes=None,
    )


class _History:
    def __init__(self, revisions: list[Revision]) -> None:
        self.by_uid = {each.uid: each for each in revisions}
        self._by_number = {each.number: each for each in revisions}

    def leading_to(self, revision: Revision) -> set[str]:
        """Return the uids of a revision and of all that it was built on."""
        found: set[str] = set()
        waiting: list[Revision | None] = [revision]
        while waiting:
            if (each := waiting.pop()) and each.uid not in found:
                found.add(each.uid)
                waiting += [self._by_number.get(each.base), self.by_uid.get(each.joins or "")]
        return found

    def newest_of(self, uids: set[str]) -> Revision | None:
        """Return the one with the longest history behind it, since clocks may differ."""
        revisions = [self.by_uid[uid] for uid in uids]
        return max(revisions, key=lambda r: (len(self.leading_to(r)), r.uid), default=None)


def _heads(revisions: list[Revision]) -> list[Revision]:
    """Return the last revision of each layer."""
    heads: list[Revision] = []
    for each in reversed(revisions):
        heads += [] if _head_beside(each, heads) else [each]
    return heads


def _head_beside(revision: Revision, among: list[Revision]) -> Revision | None:
    """Return the newest applied one of the same layer, under any spelling of its project."""
    alike = [each for each in among if each.status == "applied" and _is_same_layer(each, revision)]
    return max(alike, key=lambda each: each.number, default=None)


def _is_same_layer(one: Revision, other: Revision) -> bool:
    if one.layer.key != other.layer.key:
        return False
    ours, theirs = one.layer.audience.projects, other.layer.audience.projects
    if not (ours and theirs):
        return ours == theirs
    shared = [name for name, names in ((ours[0], theirs), (theirs[0], ours)) if name in names]
    return any(one.site == other.site or not is_path(name) for name in shared)
