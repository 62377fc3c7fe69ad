"""A command's changes that were changed again, or committed, before git could look at them."""

from collections.abc import Sequence

from identity.edits.calls import LONG, Call, Version, checksum, steps_to
from identity.git.checkout import Checkout, Files
from identity.git.content import ABSENT, changed_at
from identity.model.rules import is_file_path


def overtaken_changes(
    checkout: Checkout, call: Call, calls: Sequence[Call], own_commits: Files
) -> dict[str, tuple[str, ...]]:
    """Return the object ids that an ended command left such files with."""
    head = call.end_head or call.base or ""
    later = checkout.moves_since(call.end_log_size) or []
    versions = {**_deleted(checkout, call, head, has_moved=bool(later)), **call.left}
    committed_later = checkout.committed_in(later) if versions else {}

    def author(path: str) -> Call | None:
        running = (each for each in calls if each.was_running_at(versions[path].changed_at))
        suspects = (each for each in running if _may_have_made(each, path, path in own_commits))
        return min(suspects, key=lambda each: each.duration, default=None)

    own = {
        path: left.contents
        for path, left in versions.items()
        if path in committed_later or changed_at(checkout.absolute(path)) != left.changed_at
        if is_file_path(path) and author(path) is call
    }
    in_head, ignored = (
        checkout.object_ids(f"{head}:{path}" for path in own if head),
        checkout.ignored(own),
    )
    return {
        path: ids
        for path, ids in own.items()
        if path not in ignored
        if path in own_commits or in_head.get(f"{head}:{path}") not in ids
    }


def _may_have_made(call: Call, path: str, is_committed: bool) -> bool:
    """Return whether a change may be a command's own, now that git cannot say what it was like."""
    git = call.git_use
    may_be_gits = git.puts == "any" or (git.merges and is_committed)
    is_in_reach = is_committed or call.duration <= LONG or call.names_around(path)
    return call.names(path) or (is_in_reach and not (call.is_cut_off or may_be_gits))


def _deleted(checkout: Checkout, call: Call, head: str, *, has_moved: bool) -> dict[str, Version]:
    """Return the committed files that went from a folder while the command ran."""
    folders = call.folders_left or {}
    times = ((checkout.absolute(folder), left.changed_at) for folder, left in folders.items())
    if not (has_moved or any(changed_at(folder) != at for folder, at in times)):
        return {}
    names = {folder: set(left.names) for folder, left in folders.items()}
    busy, found = {path.rpartition("/")[0] for path in call.left}, {}
    for path in checkout.files_in(head) if folders else ():
        for step in steps_to(path)[1:]:
            folder, _, name = step.rpartition("/")
            if folder in names and checksum(name) not in names[folder]:
                # Saving another file there changes the folder too.
                had = call.had(step)
                if had or (had is None and (call.names(step) or folder not in busy)):
                    found[path] = Version(changed_at=folders[folder].changed_at, contents=(ABSENT,))
                break
    return found
