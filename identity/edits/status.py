"""What has become of edits, going by git's object ids. This only reads."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from itertools import chain, takewhile

from identity.git.checkout import Change, Checkout, Files, Move
from identity.git.content import ABSENT, changed_at, object_ids, read_content
from identity.git.merging import holds_change
from identity.git.refs import current_branch, is_rebasing, newest_stash, refs_version
from identity.git.run import Git, NotYet, Unanswered
from identity.model.clock import SECOND
from identity.model.edits import EditedFile
from identity.model.frozen import replace
from identity.model.text import NO_KEYS

_CONTENTS_KEPT = 8


class CurrentEdits:
    """Edits as they stand now. Git is asked only about those whose file or checkout has changed."""

    def __init__(self, git: Git, site: str, edits: Iterable[EditedFile]) -> None:
        self.faults: dict[str, Unanswered] = {}
        """Why git has not answered, by checkout. The edits there are as they were stored."""
        local: dict[tuple[str, str], dict[EditedFile, None]] = defaultdict(dict)
        for edit in edits:
            if edit.git_dir and edit.site == site:
                local[edit.checkout, edit.git_dir][edit] = None
        self._current: dict[object, EditedFile] = {}
        for (root, git_dir), own in local.items():
            times = tuple(changed_at(os.path.join(root, each.path)) for each in own)
            try:
                settled = _settle_once(git, root, git_dir, tuple(own), refs_version(git_dir), times)
            except Unanswered as error:
                self.faults[root] = error
            else:
                self._current |= {each.key: each for each in settled}

    def of(self, edit: EditedFile) -> EditedFile:
        return self._current.get(edit.key, edit)


@lru_cache(maxsize=256)
def _settle_once(
    git: Git, root: str, git_dir: str, edits: tuple[EditedFile, ...], *versions: object
) -> list[EditedFile]:
    """Return `settle`'s answer, which is kept for as long as the `versions` stay the same."""
    if not os.path.exists(os.path.join(root, ".git")):  # The checkout has been removed.
        return _after_removal(git, git_dir, edits)
    return settle(Checkout(git, root, git_dir), edits)


def _after_removal(git: Git, git_dir: str, edits: Sequence[EditedFile]) -> list[EditedFile]:
    """Return the edits of a worktree that has gone. They may have been committed first."""
    shared, lost = (
        os.path.dirname(os.path.dirname(git_dir)),
        [e for e in edits if e.is_open and e.base],
    )
    found: dict[tuple[str, str], str] = {}
    if lost and os.path.exists(os.path.join(shared, "HEAD")):
        main = Checkout(git, shared.removesuffix(".git"), shared)
        commits = main.commits(*(f"^{each.base}" for each in lost), options=["--branches"])
        changes = main.changed_by(((each, "") for each in commits), {each.path for each in lost})
        found = {version: commit for commit, files in changes.items() for version in files.items()}

    def settled(edit: EditedFile) -> EditedFile:
        commits = (found.get((edit.path, each)) for each in edit.contents)
        return _gone(replace(edit, commit=next(filter(None, commits), edit.commit)))

    return [settled(each) if each.is_open else each for each in edits]


def settle(
    checkout: Checkout,
    edits: Sequence[EditedFile],
    changes: Mapping[str, Change] | None = None,
    *,
    checks_new: bool = True,
    restored: Collection[str] = (),
    changed_since: Mapping[str, int] = NO_KEYS,
) -> list[EditedFile]:
    """Return one checkout's edits with their present status. This may raise `Unanswered`.

    `changes` is what `git status` lists, if it has been run. Without `checks_new`, an edit is
    taken to be uncommitted until something happens to it. Git has thrown away the changes to the
    `restored` files. `changed_since` has when files had last changed before `changes` was read.
    """
    if is_rebasing(checkout.git_dir):  # Its files and commits are on their way back.
        return list(edits)
    times = {each.path: changed_at(checkout.absolute(each.path)) for each in edits}
    times.update(changed_since)

    def is_stale(edit: EditedFile) -> bool:
        has_moved = edit.refs_version != checkout.version
        if edit.status == "uncommitted":
            is_new = checks_new and not edit.is_checked
            return has_moved or is_new or edit.changed_at != times[edit.path]
        return (
            edit.status == "committed" and has_moved and may_have_dropped(checkout, edit.log_size)
        )

    if not (stale := list(filter(is_stale, edits))):
        return list(edits)
    evidence = _Evidence(checkout, stale, edits, changes, restored)
    answers, settled, stash = evidence.settled(), {}, newest_stash(checkout.git_dir)
    if refs_version(checkout.git_dir) != checkout.version:
        raise NotYet(f"{checkout.root} changed while git was being asked")
    for before, edit in zip(stale, answers, strict=True):
        if times[edit.path] == changed_at(checkout.absolute(edit.path)):  # or else at the next look
            settled[before] = replace(
                edit,
                is_checked=True,
                base=checkout.head,
                log_size=checkout.log_size,
                newest_stash=stash,
                refs_version=checkout.version,
                changed_at=times[edit.path],
            )
    return [settled.get(each, each) for each in edits]


def may_have_dropped(checkout: Checkout, log_size: int | None) -> bool:
    """Return whether commits may have been taken back since the reflog had this length."""
    moves = checkout.moves_since(log_size)
    return moves is None or any(each.may_drop_commits for each in moves)


def _gone(edit: EditedFile) -> EditedFile:
    """Return an edit that has been thrown away. An earlier one that was committed still counts."""
    return replace(edit, status="committed" if edit.commit else "discarded", stash=None)


class _Evidence:
    """What git says about some edits. Each question is asked once, for all of them."""

    def __init__(
        self,
        checkout: Checkout,
        edits: list[EditedFile],
        beside_them: Sequence[EditedFile],
        changes: Mapping[str, Change] | None,
        restored: Collection[str],
    ) -> None:
        self._restored = restored
        self._checkout, self._edits, self._given_changes = checkout, edits, changes
        self._paths = {each.path for each in edits}
        self._left_by = {
            (each.path, each.contents[0]): each
            for each in sorted(beside_them, key=lambda edit: -edit.at)
            if each.is_open and each.contents
        }
        """The earliest open edit that left each version of a file."""
        self._ids = cache(lambda path: object_ids(checkout.absolute(path), checkout.head))
        self._moves = cache(checkout.moves_since)
        self._commits_since = cache(self._read_commits)

    def settled(self) -> list[EditedFile]:
        return [self._settle(self._without_old_stashes(e)).as_still_stashed() for e in self._edits]

    def _without_old_stashes(self, edit: EditedFile) -> EditedFile:
        """Return the edit without entries that have gone, or as the one that has come back."""
        if not edit.earlier_stashes:
            return edit
        held = [*edit.earlier_stashes, *filter(None, [edit.stash])]
        for stash in reversed(held) if edit.stash else ():
            if self._is_back(replace(edit, stash=stash, contents=())):
                held.remove(stash)
                edit = replace(edit, stash=stash)
                break
        rest = (each for each in held if each in self._stashes and each != edit.stash)
        return replace(edit, earlier_stashes=tuple(rest))

    def _settle(self, edit: EditedFile) -> EditedFile:
        if edit.status == "committed":
            return self._after_its_commit(edit) if edit.commit in self._dropped else edit
        if edit.stash and not self._is_back(edit):
            return edit if edit.stash in self._stashes else _gone(edit)
        path, now = edit.path, self._ids(edit.path)
        contents = (*edit.contents, *now) if edit.stash else edit.contents
        edit = replace(edit, stash=None, is_ignored=False)
        taking = self._commits_that_change(edit)
        exact = [commit for commit, object_id in taking if object_id in contents]
        is_dirty = self._is_dirty(path)
        stash = None if exact or now[0] in contents else self._stash_with(edit)
        if stash and not (is_dirty and self._is_back(replace(edit, stash=stash))):
            return replace(edit, stash=stash)
        # A file that is as the agent left it, and still differs, was committed only in part.
        is_in_part = is_dirty and now[0] in contents and not (taking and path in self._filtered)
        if exact or (taking and not is_in_part):
            kept = [commit for commit, _ in taking if commit not in self._dropped]
            commit = next((each for each in exact if each in kept), (kept or [taking[-1][0]])[-1])
            taken = self._committed(edit, commit)
            return taken if kept else self._after_its_commit(taken, edit)
        if is_dirty:
            return _gone(edit) if self._is_undone(edit) else self._open(edit)
        if now[0] != ABSENT and path not in self._index[0]:
            return replace(edit, is_ignored=True)
        is_old_news = edit.source == "report" and not edit.is_checked and now[0] != ABSENT
        return self._committed(edit, self._checkout.head) if is_old_news else _gone(edit)

    def _after_its_commit(self, edit: EditedFile, before: EditedFile | None = None) -> EditedFile:
        """Return an edit whose commit no branch has any more. `before` is as it was until then."""
        moves, head = self._moves(edit.log_size), self._checkout.head
        again = [c for c, _ in self._commits_that_change(edit) if c not in self._dropped]
        if again:
            return self._committed(edit, again[-1])
        if moves is not None and not any(each.action == "reset" for each in moves):
            is_rewritten = edit.branch == self._branch
            return self._committed(edit, head) if is_rewritten else edit
        earlier = before.commit if before and before.commit not in self._dropped else None
        undone = replace(edit, commit=earlier, branch=before.branch if before and earlier else None)
        if self._is_dirty(edit.path):
            return self._open(undone)
        if self._index[0].get(edit.path, ABSENT) in edit.contents or self._was_squashed(edit):
            return self._committed(edit, head)
        if stash := self._stash_with(edit):
            return replace(undone, status="uncommitted", stash=stash)
        return _gone(undone)

    def _was_squashed(self, edit: EditedFile) -> bool:
        """Return whether the file has what the edit's commit changed in it."""
        checkout, path = self._checkout, edit.path
        base, made = checkout.object_ids(f"{edit.commit}{up}:{path}" for up in ("^", "")).values()
        blobs, now = checkout.blobs((base, made)), read_content(checkout.absolute(path))
        return base != made and holds_change(checkout.git, now, blobs[base], blobs[made])

    def _open(self, edit: EditedFile) -> EditedFile:
        first, *later = dict.fromkeys((*edit.contents, *self._ids(edit.path)))
        return replace(edit, status="uncommitted", contents=(first, *later[-_CONTENTS_KEPT:]))

    def _committed(self, edit: EditedFile, commit: str) -> EditedFile:
        """Return the edit as taken by a commit, on the branch that HEAD was then on."""
        moves = self._moves(edit.log_size) or []
        made = next((n for n, m in enumerate(moves) if m.commits and m.to == commit), len(moves))
        branch = next((each.leaves for each in moves[made:] if each.leaves), self._branch)
        return replace(edit, status="committed", commit=commit, branch=branch)

    def _is_undone(self, edit: EditedFile) -> bool:
        """Return whether a file that still has changes has lost this one."""
        if edit.path in self._restored and edit.refs_version is not None:
            return self._ids(edit.path)[0] not in edit.contents
        other = self._left_by.get((edit.path, self._ids(edit.path)[0]))
        return bool(other and other.at < edit.began_at and edit.source != "report")

    def _is_dirty(self, path: str) -> bool:
        if change := self._changes.get(path):
            return change.ours not in self._ids(path)
        files, hidden = self._index
        return path in hidden and files[path] not in self._ids(path)

    def _is_back(self, edit: EditedFile) -> bool:
        """Return whether a stashed edit is in its file again."""
        checkout, path, change = self._checkout, edit.path, self._changes.get(edit.path)
        if self._ids(path)[0] in edit.contents or (change and change.is_unmerged):
            return True
        if edit.changed_at == changed_at(checkout.absolute(path)):
            return False
        base, stashed = self._in_stash(edit.stash or "", path)
        blobs, now = checkout.blobs((base, stashed)), read_content(checkout.absolute(path))
        return base != stashed and holds_change(checkout.git, now, blobs[base], blobs[stashed])

    def _stash_with(self, edit: EditedFile) -> str | None:
        """Return the entry that has the file as it was known, or else a new one that changes it."""
        changing: dict[str, str] = {}
        for stash in self._stashes:
            base, stashed = self._in_stash(stash, edit.path)
            changing |= {stash: stashed} if stashed != base else {}
        newer = takewhile(lambda each: each != edit.newest_stash, self._stashes)
        is_known = not edit.newest_stash or edit.newest_stash in self._stashes
        alike = [stash for stash, stashed in changing.items() if stashed in edit.contents]
        since = (
            s for s in newer if is_known and s in changing and self._stashes[s] >= edit.at // SECOND
        )
        made_here = (each for each in since if self._stashed[f"{each}^1"] == edit.base)
        return next(iter(alike), None) or next(made_here, None)

    def _in_stash(self, stash: str, path: str) -> tuple[str, str]:
        """Return a file's object ids before the stashed change, and with it."""
        before, tracked, untracked = (self._stashed[name] for name in _stash_names(stash, path))
        return before, tracked or untracked

    def _commits_that_change(self, edit: EditedFile) -> list[tuple[str, str]]:
        """Return each commit made here since the last look that changes the file, and to what."""
        known = self._moves(edit.log_size) is not None
        since = edit.at // SECOND if edit.base is None and not known else None
        commits = self._commits_since(edit.log_size, edit.base, since).items()
        return [(commit, files[edit.path]) for commit, files in commits if edit.path in files]

    def _read_commits(
        self, log_size: int | None, base: str | None, since: int | None
    ) -> dict[str, Files]:
        checkout, moves = self._checkout, self._moves(log_size)
        if moves is None and base != checkout.head:  # With no reflog, any new commit may be it.
            options = [f"--max-age={since}"] if since else []
            commits = checkout.commits(checkout.head, f"^{base or ''}", options=options)
            moves = [Move(start="", to=each, action="commit") for each in commits]
        steps = ((each.to, each.start) for each in moves or () if each.commits)
        return checkout.changed_by(steps, self._paths)

    @cached_property
    def _dropped(self) -> set[str]:
        commits = {each.commit for each in self._edits if each.commit}
        commits |= {commit for each in self._edits for commit, _ in self._commits_that_change(each)}
        return self._checkout.on_no_branch(commits)

    @cached_property
    def _changes(self) -> Mapping[str, Change]:
        given = self._given_changes
        return self._checkout.changes(self._paths) if given is None else given

    @cached_property
    def _index(self) -> tuple[Files, set[str]]:
        return self._checkout.indexed(self._paths)

    @cached_property
    def _filtered(self) -> Mapping[str, str]:
        """The files that git stores through a filter. With that off, they may seem changed."""
        return self._checkout.attribute("filter", self._paths)

    @cached_property
    def _stashes(self) -> dict[str, int]:
        return self._checkout.stashes()

    @cached_property
    def _stashed(self) -> dict[str, str]:
        stashes = {
            *self._stashes,
            *(s for e in self._edits for s in (e.stash, *e.earlier_stashes) if s),
        }
        names = (_stash_names(stash, path) for stash in stashes for path in self._paths)
        parents = (f"{stash}^1" for stash in stashes)
        return self._checkout.object_ids(chain(parents, *names))

    @cached_property
    def _branch(self) -> str | None:
        return current_branch(self._checkout.git_dir) or None


def _stash_names(stash: str, path: str) -> tuple[str, str, str]:
    """Return git's names for a file before a stash, in it, and among its untracked files."""
    return f"{stash}^1:{path}", f"{stash}:{path}", f"{stash}^3:{path}"
