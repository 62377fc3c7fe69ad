"""Asking git what has happened in a checkout. Nothing in the repository is changed.

Lists are read again and again, so answers are cached. A `version` is any value that changes
whenever the answer may.
"""

import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from identity.git.refs import common_dir
from identity.git.run import Git, Unanswered
from identity.model.clock import SECOND
from identity.model.frozen import Frozen

_MOST_MOVES = 500
_NAMES = ("-z", "--name-only", "--no-renames", "-r")
# These bring in commits from elsewhere, and leave the work in the checkout uncommitted.
_NOT_COMMITTING = ("checkout", "cherry-pick", "clone", "merge", "pull", "rebase", "reset", "revert")


class Move(Frozen):
    """HEAD going from one commit to another."""

    at: int
    start: str | None
    to: str
    action: str = "commit"

    @property
    def takes_edits(self) -> bool:
        return "(continue)" in self.action or not self.action.startswith(_NOT_COMMITTING)


def ignored(git: Git, checkout: str, paths: Sequence[str]) -> set[str]:
    listed = "".join(f"./{path}\0" for path in paths)  # A leading ":" would be magic.
    output = git.run(checkout, "check-ignore", "-z", "--stdin", given=listed)
    return {path.removeprefix("./") for path in output.split("\0")}


@lru_cache
def uncommitted(git: Git, checkout: str, paths: tuple[str, ...], version: object) -> set[str]:
    status = ("status", "--porcelain", "-z", "--no-renames", "-uall", "--")
    output = git.run(checkout, *status, *(f":(literal){each}" for each in paths))
    return {line[3:] for line in output.split("\0")}


@lru_cache
def head_moves(git: Git, checkout: str, version: object) -> list[Move]:
    """Return the latest moves in the reflog, oldest first."""
    log = ("log", "-g", f"-{_MOST_MOVES}", "--no-show-signature", "--date=unix")
    output = git.run(checkout, *log, "--format=%H %gd %gs", "HEAD", "--")
    moves: list[Move] = []
    for line in filter(None, reversed(output.split("\n"))):
        commit, selector, message = line.split(" ", 2)
        at = int(selector.removeprefix("HEAD@{").removesuffix("}")) * SECOND
        start = moves[-1].to if moves else None
        moves.append(Move(at=at, start=start, to=commit, action=message.partition(":")[0]))
    return moves


@lru_cache
def changed_by(
    git: Git, checkout: str, steps: frozenset[tuple[str, str | None]]
) -> dict[str, set[str]]:
    """Return the files in which each commit differs from the one that is given with it."""
    lines = "".join(f"{commit} {start or ''}".strip() + "\n" for commit, start in steps)
    output = git.run(checkout, "diff-tree", "--stdin", "--root", *_NAMES, given=lines)
    changed, files = {commit: set[str]() for commit, _ in steps}, set[str]()
    for word in output.split("\0"):
        if word in changed:
            files = changed[word]
        else:
            files.add(word)
    return changed


@lru_cache
def unmerged(git: Git, git_dir: str, commit: str, into_git_dir: str, into: str) -> set[str]:
    """Return the files that merging one checkout's commit would change in another's."""

    def run(*arguments: str) -> str:
        return git.run(into_git_dir, *arguments, env={"GIT_OBJECT_DIRECTORY": objects})

    def differing(one: str, other: str) -> set[str]:
        return set(run("diff-tree", *_NAMES, one, other).split("\0")) - {""}

    # A store of its own takes what the trial merge writes, and sees both clones' commits.
    with tempfile.TemporaryDirectory() as objects:
        os.mkdir(info := os.path.join(objects, "info"))
        with open(os.path.join(info, "alternates"), "wb") as file:
            for each in map(common_dir, (git_dir, into_git_dir)):
                file.write(os.fsencode(os.path.join(each, "objects")) + b"\n")
        files = differing(into, commit)
        with suppress(Unanswered):  # They may share no history, and git before 2.38 cannot try.
            files &= differing(run("merge-base", into, commit).strip(), commit)
            if files:  # After a squash, only a merge shows that the change is there already.
                merged = run("merge-tree", "--write-tree", into, commit).partition("\n")[0]
                files &= differing(into, merged)
    if git.is_out_of_time:
        raise Unanswered
    return files
