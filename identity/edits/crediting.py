"""Finding which files changed while shell commands ran, and whose each change is."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from identity.edits.calls import LONG, Call, checksum, steps_to
from identity.edits.overtaken import overtaken_changes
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
    vanished: tuple[EditedFile, ...] = ()
    """Edits that have just gone while no agent's command ran. A commit hook may hold them."""


class Found(Frozen):
    """A change that a command made."""

    call: Call
    path: str
    contents: tuple[str, ...]
    is_overtaken: bool = False
    """The file has been changed again or committed since the command ended."""


class Credit(Frozen):
    found: list[Found]
    undecided: list[Call]
    """The calls with a change that may yet turn out to be that of a shorter one, still running."""
    files: dict[str, tuple[int, str]]
    """For the next `LastLook`."""
    commits: Sequence[tuple[Call, Move]] = ()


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
    paths = sorted(filter(is_file_path, listed.union(*committed.values())))
    times = {path: changed_at(checkout.absolute(path)) for path in paths}
    present = {path for path in paths if os.path.lexists(checkout.absolute(path))}
    found, undecided, files = [], [], dict[str, tuple[int, str]]()
    busy_folders = {
        (call.file, path.rpartition("/")[0])
        for call in calls
        for path in present
        if call.was_running_at(times[path])
    }

    def may_have_made(call: Call, path: str) -> bool:
        if path in present or path not in listed:
            is_its = call.was_running_at(times[path]) or _was_moved_in(checkout, call, path)
        else:
            is_its = call.was_running_at(times[path]) and _was_deleted(
                checkout, call, path, busy_folders
            )
        is_committed = path in committed.get(call.file, ())
        return is_its and _is_its_own(checkout, call, path, changes.get(path), is_committed)

    for path in paths:
        before = last.files.get(path)
        ids = (
            before[1:]
            if before and before[0] == times[path]
            else object_ids(checkout.absolute(path), checkout.head)
        )
        is_new = (path, ids[0]) not in reported and not (before and before[1] == ids[0])
        suspects = [call for call in calls if is_new and may_have_made(call, path)]
        author = min(suspects, key=lambda each: each.duration, default=None)
        may_be_author = [author] if author else [c for c in calls if c.was_running_at(times[path])]
        if is_new and not all(each.ended for each in may_be_author):
            undecided += [each for each in suspects if each.ended]
            files |= {path: before} if before else {}  # A later look must still see it as changed.
            continue
        if author:
            contents = ids if path in listed else (committed[author.file].get(path, ids[0]), *ids)
            found.append(Found(call=author, path=path, contents=tuple(dict.fromkeys(contents))))
        if path in listed:
            files[path] = times[path], ids[0]
    seen = reported | {(path, object_id) for path, (_, object_id) in last.files.items()}
    seen |= {(each.path, each.contents[0]) for each in found}
    for call in ended:
        overtaken = overtaken_changes(checkout, call, calls, committed[call.file])
        found += [
            Found(call=call, path=path, contents=ids, is_overtaken=True)
            for path, ids in overtaken.items()
            if (path, ids[0]) not in seen
        ]
    scripts = {each.call.file for each in found if each.path in committed.get(each.call.file, ())}
    committers = (each for each in ended if each.git_use.commits or each.file in scripts)
    commits = [(c, move) for c in committers for move in _moves_during(checkout, c) if move.is_new]
    return Credit(found=found, undecided=undecided, files=files, commits=commits)


def _was_moved_in(checkout: Checkout, call: Call, path: str) -> bool:
    """Return whether a file came with a moved folder, which leaves its own time as it was."""
    new = next((each for each in steps_to(path)[1:-1] if call.had(each) is False), None)
    return new is not None and call.was_running_at(changed_at(checkout.absolute(new)))


def _was_deleted(
    checkout: Checkout, call: Call, path: str, busy_folders: set[tuple[str, str]]
) -> bool:
    """Return whether a missing file went during a command, in which its folder changed."""
    steps = steps_to(path)[1:]
    gone = next((each for each in steps if not os.path.lexists(checkout.absolute(each))), path)
    if (had := call.had(gone)) is not None:
        return had
    # Saving another file there changes the folder too.
    return call.names(gone) or (call.file, gone.rpartition("/")[0]) not in busy_folders


def _is_its_own(
    checkout: Checkout, call: Call, path: str, change: Change | None, is_committed: bool
) -> bool:
    """Return whether a change made while a command ran may be its own, not git's or the user's."""
    git = call.git_use
    if call.ended and not (change or is_committed or path in call.files):
        return False
    if call.names(path) or call.is_cut_off:
        return call.names(path)
    if is_committed and not change:
        return not git.merges and git.puts != "any"
    if git.puts != "nothing":
        is_unstaged = change and not (change.is_staged or change.is_unmerged)
        if git.puts == "any" or not is_unstaged or checkout.stashes_by_itself:
            return False
    return is_committed or call.duration <= LONG or call.names_around(path)


def _committed_by(checkout: Checkout, call: Call) -> Files:
    """Return the files that were committed while a command ran, as they were committed."""
    return checkout.committed_in(_moves_during(checkout, call))


def _moves_during(checkout: Checkout, call: Call) -> list[Move]:
    moves = checkout.moves_since(call.log_size)
    if moves and (later := checkout.moves_since(call.end_log_size)):
        moves = moves[: -len(later)]
    if moves is None and call.git_use.acts and call.base != checkout.head:
        since = f"--max-age={call.began // 10**9}"
        commits = checkout.commits(checkout.head, f"^{call.base or ''}", options=[since])
        moves = [Move(start="", to=each, action="commit") for each in commits]
    return moves or []


def _hidden_changes(
    checkout: Checkout, calls: Sequence[Call], changes: Mapping[str, Change]
) -> set[str]:
    """Return the named files that have changed although git was told not to look at them."""
    touched = {path for call in calls for path in call.files if path not in changes}
    files, hidden = checkout.indexed(touched) if touched else ({}, set())
    return {
        path
        for path in touched & hidden
        if files[path] not in object_ids(checkout.absolute(path), checkout.head)
    }
