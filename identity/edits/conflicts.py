"""Whether edits of one file in two checkouts would merge, or have been merged already."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache

from identity.git.checkout import Checkout
from identity.git.content import ABSENT, read_content
from identity.git.merging import Version, can_merge, holds_change
from identity.git.run import Git
from identity.model.edits import EditedFile, Verdict

Pair = tuple[EditedFile, EditedFile]


@lru_cache(maxsize=1024)
def compare(git: Git, pairs: tuple[Pair, ...], *versions: object) -> dict[Pair, Verdict]:
    """Return the verdict on each pair of settled edits, which are all in the same two checkouts.

    It is kept for as long as the `versions` stay the same. This may raise `Unanswered`.
    """
    own, other = pairs[0]
    here = Checkout(git, own.checkout, own.git_dir or "", beside=other.git_dir)
    there = Checkout(git, other.checkout, other.git_dir or "")
    our_tips = _tips(here, [each for each, _ in pairs])
    their_tips = _tips(there, [each for _, each in pairs])
    by_tips: dict[tuple[str, str], list[Pair]] = defaultdict(list)
    verdicts: dict[Pair, Verdict] = dict.fromkeys(pairs, "over")
    for pair, ours, theirs in zip(pairs, our_tips, their_tips, strict=True):
        if ours is not None and theirs is not None:
            by_tips[ours, theirs].append(pair)
    for tips, group in by_tips.items():
        comparison = _Comparison(here, tips, group)
        verdicts |= {pair: comparison.verdict(pair) for pair in group}
    return verdicts


def _tips(checkout: Checkout, edits: list[EditedFile]) -> list[str | None]:
    """Return the commit that each edit would be merged from, or None if its branch was deleted."""
    committed = [each for each in edits if not each.is_open]
    branches = checkout.object_ids(f"refs/heads/{each.branch}" for each in committed if each.branch)
    tips = {each: branches.get(f"refs/heads/{each.branch}") for each in committed}
    for tip in set(filter(None, tips.values())):  # A branch may have been moved off its commits.
        own = [each for each in committed if tips[each] == tip]
        left = checkout.commits(*{each.commit or "" for each in own} - {tip}, f"^{tip}")
        tips |= {each: None for each in own if each.commit in left}
    lost = checkout.on_no_branch({each.commit or "" for each, tip in tips.items() if not tip})
    return [
        checkout.head if e.is_open else tips[e] or (None if e.commit in lost else e.commit)
        for e in edits
    ]


class _Comparison:
    """Two commits, and pairs of edits that are in or on top of them."""

    def __init__(self, checkout: Checkout, tips: tuple[str, str], pairs: Sequence[Pair]) -> None:
        self._checkout, self._tips, self._pairs = checkout, tips, pairs
        self._paths = {own.path for own, _ in pairs}
        self._base = checkout.merge_base(*tips)
        self._unreached: dict[int, set[str]] = {}
        self._histories: dict[int, dict[str, list[Version]]] = {}

    def verdict(self, pair: Pair) -> Verdict:
        git, path = self._checkout.git, pair[0].path
        if any(self._has_reached(edit, side) for side, edit in enumerate(pair)):
            return "over"
        base = self._version(self._base, path)
        versions = [
            read_content(f"{edit.checkout}/{path}") if edit.is_open else self._version(tip, path)
            for edit, tip in zip(pair, self._tips, strict=True)
        ]
        for side, (edit, version) in enumerate(zip(pair, versions, strict=True)):
            # A squash or a cherry-pick brings a change over without its commit.
            theirs = [base, *([] if edit.is_open else self._history(1 - side)[path])]
            if version in theirs or any(holds_change(git, v, base, version) for v in theirs[1:]):
                return "over"
        merges = can_merge(git, base, *versions) or self._drivers.get(path) == "union"
        return "clean" if merges else "conflict"

    def _has_reached(self, edit: EditedFile, side: int) -> bool:
        """Return whether the other side has the commit that took an edit."""
        if edit.is_open:
            return False
        if side not in self._unreached:
            commits = {pair[side].commit or "" for pair in self._pairs}
            self._unreached[side] = set(
                self._checkout.commits(*commits, f"^{self._tips[1 - side]}")
            )
        return edit.commit not in self._unreached[side]

    def _history(self, side: int) -> dict[str, list[Version]]:
        """Return each version that a side has committed of each file since the two parted."""
        if side not in self._histories:
            checkout, found = self._checkout, defaultdict(list)
            commits = checkout.commits(self._tips[side], f"^{self._base}")
            changes = checkout.changed_by(((each, "") for each in commits), self._paths).values()
            made = {(path, files[path]) for files in changes for path in self._paths & files.keys()}
            blobs = checkout.blobs(object_id for _, object_id in made)
            for path, object_id in made:
                found[path].append(blobs[object_id])
            self._histories[side] = found
        return self._histories[side]

    def _version(self, commit: str, path: str) -> Version:
        return self._blobs[self._ids.get(f"{commit}:{path}", ABSENT)]

    @cached_property
    def _ids(self) -> dict[str, str]:
        commits = filter(None, (self._base, *self._tips))
        return self._checkout.object_ids(
            f"{each}:{path}" for each in commits for path in self._paths
        )

    @cached_property
    def _blobs(self) -> dict[str, Version]:
        return self._checkout.blobs(self._ids.values())

    @cached_property
    def _drivers(self) -> dict[str, str]:
        return self._checkout.attribute("merge", self._paths)
