"""Finding which files changed while shell commands ran, and whose each change is."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from identity.edits.calls import LONG, Call, checksum
from identity.git.checkout import Change, Checkout, Files, Move
from identity.git.content import changed_at, object_ids
from identity.model.edits import EditedFile
from identity.model.frozen import Frozen
from identity.model.rules import is_file_path
from identity.model.text import NO_KEYS
from identity.sources.files import MEBIBYTE, write_private
from identity.store import codec
from identity.store.codec import read_stored


class LastLook(Frozen):
    """What a checkout was like at the last look. It is a local file."""

    files: Mapping[str, tuple[int, str]] = NO_KEYS
    """When each file that git listed had changed, and its object id."""
    log_size: int | None = None
    is_slow: bool = False
    """A look takes too long for a hook."""


class Found(Frozen):
    """A change that a command made."""

    call: Call
    path: str
    contents: tuple[str, ...]


class Credit(Frozen):
    found: list[Found]
    undecided: list[Call]
    """The calls with a change that may yet turn out to be that of a shorter one, still running."""
    files: dict[str, tuple[int, str]]
    """For the next `LastLook`."""


def read_last_look(root: str, checkout: str) -> LastLook:
    return read_stored(LastLook, _file(root, checkout), 64 * MEBIBYTE) or LastLook()


def write_last_look(root: str, checkout: str, look: LastLook) -> None:
    with suppress(OSError):
        write_private(_file(root, checkout), codec.dumps(look))


def _file(root: str, checkout: str) -> str:
    return os.path.join(root, "looks", f"{checksum(checkout):x}")


def credit(
    checkout: Checkout,
    calls: Sequence[Call],
    changes: Mapping[str, Change],
    last: LastLook,
    known: Sequence[EditedFile],
) -> Credit:
    """Return what the ended calls have changed. `known` are the checkout's uncommitted edits."""
    ended = [each for each in calls if each.ended and not each.is_a_reminder]
    committed = {each.file: _committed_by(checkout, each) for each in ended}
    reported = {(each.path, each.contents[0]) for each in known if each.contents}
    listed = {*changes, *_hidden_changes(checkout, ended, changes)}
    found, undecided, files = [], [], dict[str, tuple[int, str]]()
    for path in sorted(listed.union(*committed.values())):
        at, before = changed_at(checkout.absolute(path)), last.files.get(path)
        is_untouched = before is not None and before[0] == at
        ids = (
            before[1:]
            if before and is_untouched
            else object_ids(checkout.absolute(path), checkout.head)
        )
        running = [each for each in calls if each.was_running_at(at)]
        is_new = (path, ids[0]) not in reported and not (before and before[1] == ids[0])
        able = [
            call
            for call in running
            if is_new and is_file_path(path)
            if _can_have_made(call, path, changes.get(path), path in committed.get(call.file, ()))
        ]
        author = min(able, key=lambda each: each.duration, default=None)
        is_open = not author.ended if author else is_new and not all(c.ended for c in running)
        if is_open:  # A later look will decide, and must still see it as changed.
            undecided += [each for each in able if each.ended]
            files |= {path: before} if before else {}
            continue
        if author and (path in listed or path in committed[author.file]):
            contents = ids if path in listed else (committed[author.file][path], *ids)
            found.append(Found(call=author, path=path, contents=tuple(dict.fromkeys(contents))))
        if path in listed:
            files[path] = at, ids[0]
    return Credit(found=found, undecided=undecided, files=files)


def _can_have_made(call: Call, path: str, change: Change | None, is_committed: bool) -> bool:
    """Return whether a change made while a command ran may be its own, not git's or the user's."""
    if call.ended and not (change or is_committed or path in call.files):
        return False
    if call.names(path):
        return True
    if call.put_by_git != "nothing":
        is_unstaged = change and not (change.is_staged or change.is_unmerged)
        if call.put_by_git == "any" or not is_unstaged:
            return False
    return is_committed or call.duration <= LONG


def _committed_by(checkout: Checkout, call: Call) -> Files:
    """Return the files that were committed since a command began, as they were committed."""
    moves = checkout.moves_since(call.log_size)
    if moves is None and call.runs_git and call.base != checkout.head:
        since = f"--max-age={call.began // 10**9}"
        commits = checkout.commits(checkout.head, f"^{call.base or ''}", options=[since])
        moves = [Move(start="", to=each, action="commit") for each in commits]
    steps = ((each.to, each.start) for each in moves or () if each.commits)
    return {p: id for files in checkout.changed_by(steps).values() for p, id in files.items()}


def _hidden_changes(
    checkout: Checkout, calls: Sequence[Call], changes: Mapping[str, Change]
) -> set[str]:
    """Return the named files that have changed although git was told not to look at them."""
    touched = {
        path
        for call in calls
        for path in call.files
        if path not in changes and call.was_running_at(changed_at(checkout.absolute(path)))
    }
    files, hidden = checkout.indexed(touched) if touched else ({}, set())
    return {
        path
        for path in touched & hidden
        if files[path] not in object_ids(checkout.absolute(path), checkout.head)
    }
