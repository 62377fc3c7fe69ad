"""Deciding what each overlap amounts to now. This only reads."""

import os
from binascii import crc32
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from identity.edits.conflicts import compare
from identity.edits.neighbours import Authors
from identity.edits.status import CurrentEdits
from identity.git.content import changed_at
from identity.git.refs import head_commit, refs_version
from identity.git.run import Git, NotYet, Unanswered
from identity.model.edits import EditedFile, Finding, Overlap, OverlapKey, Verdict
from identity.model.frozen import replace

_GRAVEST_FIRST = ("shared", "conflict", "remote", None, "clean", "over")


class OverlapCheck:
    """Checks overlaps for one request, since git's time limit is for all its questions together."""

    def __init__(self, git: Git, site: str, authors: Authors) -> None:
        self.fault: Unanswered | None = None
        """Why some overlap has no verdict."""
        self._git, self._site, self._authors = git, site, authors
        self._refs_version = cache(refs_version)

    def judge(self, overlaps: Sequence[Overlap]) -> list[Overlap]:
        """Return one overlap for each file and pair of agents, the gravest, with its finding.

        A finding has no verdict if git has not answered.
        """
        versions: dict[OverlapKey, int] = defaultdict(int)
        for each in overlaps:
            versions[each.key] += self._version(each.own) + self._version(each.other)
        verdicts = [self._known_verdict(each, f"{versions[each.key]:x}") for each in overlaps]
        asked = [number for number, verdict in enumerate(verdicts) if verdict is None]
        answers = self._ask_git([overlaps[number] for number in asked])
        for number, verdict in zip(asked, answers, strict=True):
            verdicts[number] = verdict
        judged = zip(overlaps, verdicts, strict=True)
        gravest: dict[OverlapKey, Overlap] = {}
        for each, verdict in sorted(judged, key=lambda pair: _GRAVEST_FIRST.index(pair[1])):
            finding = Finding(verdict=verdict, version=f"{versions[each.key]:x}")
            gravest.setdefault(each.key, replace(each, finding=finding))
        return list(gravest.values())

    def _known_verdict(self, overlap: Overlap, version: str) -> Verdict | None:
        own, other, finding = overlap.own, overlap.other, overlap.finding
        if not self._authors.neighbour(own.session_id, other.session_id, overlap.in_one_checkout):
            return "over"
        if self._is_removed(own) or self._is_removed(other):
            return "over"  # A worktree is removed once its work is merged or given up.
        is_same_kind = (finding.verdict == "shared") == overlap.in_one_checkout
        return finding.verdict if finding.version == version and is_same_kind else None

    def _ask_git(self, overlaps: Sequence[Overlap]) -> list[Verdict | None]:
        edits = (edit for each in overlaps for edit in (each.own, each.other))
        current = CurrentEdits(self._git, self._site, edits)
        verdicts: list[Verdict | None] = [None] * len(overlaps)
        to_compare: dict[tuple[str, str], dict[int, tuple[EditedFile, EditedFile]]] = {}
        for number, each in enumerate(overlaps):
            own, other = pair = current.of(each.own), current.of(each.other)
            faults = (current.faults.get(e.checkout) for e in pair if e.site == self._site)
            fault = next(filter(None, faults), None)
            if fault and (isinstance(fault, NotYet) or not _is_plainly_shared(each)):
                self.fault = fault
            elif each.in_one_checkout:
                verdicts[number] = "shared" if own.is_open and other.is_open else "over"
            elif not all(edit.is_open or (edit.commit and not edit.is_ignored) for edit in pair):
                verdicts[number] = "over"
            elif all(edit.git_dir and edit.site == self._site for edit in pair):
                to_compare.setdefault((own.checkout, other.checkout), {})[number] = pair
            else:
                is_alike = own.contents[:1] == other.contents[:1] != ()
                verdicts[number] = "clean" if is_alike else "remote"
        for pairs in to_compare.values():
            versions = [self._version(edit) for pair in pairs.values() for edit in pair]
            try:
                found = compare(self._git, tuple(pairs.values()), *versions)
            except Unanswered as error:
                self.fault = error
            else:
                for number, pair in pairs.items():
                    verdicts[number] = found[pair]
        return verdicts

    def _version(self, edit: EditedFile) -> int:
        """Return a number that changes whenever an edit's file or checkout does."""
        parts: list[object] = [edit.at]
        if edit.git_dir and edit.site == self._site:
            parts += [self._refs_version(edit.git_dir), changed_at(f"{edit.checkout}/{edit.path}")]
        else:
            parts += [edit.status, edit.stash]
        return crc32(repr(parts).encode())

    def _is_removed(self, edit: EditedFile) -> bool:
        is_local = edit.git_dir and edit.site == self._site
        return bool(is_local) and not os.path.exists(f"{edit.checkout}/.git")


def _is_plainly_shared(overlap: Overlap) -> bool:
    """Return whether, without git, two edits are known to be uncommitted in one checkout."""
    edits = overlap.own, overlap.other
    head = head_commit(overlap.own.git_dir or "")
    now = changed_at(f"{overlap.own.checkout}/{overlap.own.path}")
    is_untouched = now == max(each.changed_at for each in edits)
    return overlap.in_one_checkout and is_untouched and all(each.base == head for each in edits)
