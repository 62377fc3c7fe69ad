"""What has become of edits since they were made: committed, merged or thrown away.

Git is asked only if a checkout or a file has changed since, and then about all its files at once.
"""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from itertools import takewhile

from identity.edits.history import Move, changed_by, head_moves, uncommitted, unmerged
from identity.git.refs import head_commit, head_moved_at
from identity.git.run import Git, Unanswered
from identity.model.clock import SECOND
from identity.model.edits import EditedFile
from identity.sources.files import upwards


class EditStatuses:
    """What has become of the given edits. A method raises `Unanswered` if git cannot say."""

    def __init__(self, git: Git, site: str, edits: Iterable[EditedFile]) -> None:
        local: dict[tuple[str, str], list[EditedFile]] = defaultdict(list)
        for edit in edits:
            if edit.git_dir and edit.site == site:
                local[edit.checkout, edit.git_dir].append(edit)
        self._git = git
        self._known = {(site, *where): _Checkout(git, *where, own) for where, own in local.items()}

    def is_uncommitted(self, edit: EditedFile) -> bool:
        own = self._checkout_of(edit)
        return own is not None and not own.tip_with(edit) and not own.has_lost(edit)

    def is_settled(self, edit: EditedFile, beside: EditedFile) -> bool:
        """Return whether `edit` is gone, or committed in the checkout of the edit `beside` it."""
        own, other = self._checkout_of(edit), self._checkout_of(beside)
        if own is None:
            return False  # There is no history, or it is on another machine.
        if not os.path.isdir(own.root):
            return True  # A worktree is removed once its work is merged or given up.
        if (tip := own.tip_with(edit)) is None:
            return own.has_lost(edit)
        if other is None or other.head == "":
            return False
        if other is own:
            return True
        head = other.head or self._git.run(other.git_dir, "rev-parse", "HEAD").strip()
        return edit.path not in unmerged(self._git, own.git_dir, tip, other.git_dir, head)

    def _checkout_of(self, edit: EditedFile) -> "_Checkout | None":
        return self._known.get((edit.site, edit.checkout, edit.git_dir or ""))


class _Checkout:
    def __init__(self, git: Git, root: str, git_dir: str, edits: list[EditedFile]) -> None:
        self.root, self.git_dir, self.head = root, git_dir, head_commit(git_dir)
        self._git, self._edits, self._moved_at = git, edits, head_moved_at(git_dir)

    def tip_with(self, edit: EditedFile) -> str | None:
        """Return the newest commit of the branch that took an edit, or None if none has.

        A commit that `git reset` has taken back does not count.
        """
        if self.head is not None and self.head == edit.base and self._moved_at <= edit.at:
            return None
        moves = self._moves_since(edit)
        for index, move in reversed(list(enumerate(moves))):
            if move.takes_edits and edit.path in self._committed.get(move.to, ()):
                on_branch = list(takewhile(lambda each: each.action != "checkout", moves[index:]))
                earlier = {each.start for each in moves[: index + 1]}
                if not any(each.action == "reset" and each.to in earlier for each in on_branch):
                    return on_branch[-1].to
        return None

    def has_lost(self, edit: EditedFile) -> bool:
        """Return whether the file is as it was committed, although this edit never was."""
        if self._touched_at[edit.path] <= edit.at:
            return False
        try:
            return edit.path not in self._changed
        except Unanswered:
            return False  # Few edits are thrown away.

    def _moves_since(self, edit: EditedFile) -> list[Move]:
        moves = head_moves(self._git, self.root, version=(self.head, self._moved_at))
        if not moves:  # The reflog is switched off.
            has_moved = self.head and self.head != edit.base
            return [Move(at=edit.at, start=edit.base, to=self.head or "")] if has_moved else []
        # Moves are dated to the second, so within the edit's second go by where HEAD was.
        second = edit.at // SECOND * SECOND
        later = [each for each in moves if each.at >= second]
        for index, move in enumerate(later):
            if move.at > second or edit.base in (None, move.start or ""):
                return later[index:]
        return []

    @cached_property
    def _committed(self) -> dict[str, set[str]]:
        moves = {
            (m.to, m.start) for e in self._edits for m in self._moves_since(e) if m.takes_edits
        }
        return changed_by(self._git, self.root, frozenset(moves))

    @cached_property
    def _touched_at(self) -> dict[str, int]:
        return {e.path: _last_touched(os.path.join(self.root, e.path)) for e in self._edits}

    @cached_property
    def _changed(self) -> set[str]:
        version = (self.head, *self._touched_at.values())
        return uncommitted(self._git, self.root, tuple(self._touched_at), version=version)


def _last_touched(path: str) -> int:
    """Return when a file changed or, if it is gone, when the folder around it did."""
    for each in upwards(path):
        with suppress(OSError):
            return os.lstat(each).st_mtime_ns
    return 0
