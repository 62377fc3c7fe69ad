"""Noting a shell command before it runs."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from itertools import islice

from identity.edits.calls import Call, Calls, checksum
from identity.edits.commands import footprint
from identity.git import project
from identity.git.refs import head_commit, reflog_size, stash_entries
from identity.model.agent import Process
from identity.sources.command_line import CommandLine
from identity.sources.files import resolved_path, upwards
from identity.store.registry import Registry

_FILES_KEPT = 20
_FOLDERS_LISTED = 8
_LONGEST_LISTING = 1000

_Checkout = tuple[str, str]
"""Its folder and its git directory."""


def begin_call(
    registry: Registry,
    subject_id: str,
    process: Process | None,
    key: str,
    line: CommandLine,
    cwd: str | None,
) -> bool:
    """Note a command in each checkout that it may change. Return False if it only reads."""
    if (reach := footprint(line)) is None:
        return False
    folders = set(filter(None, map(resolved_path, {cwd, *reach.directories})))
    unmade = {each for each in folders if reach.git_use.acts and not os.path.exists(each)}
    locate = cache(partial(_checkout_of, registry, frozenset(unmade)))
    inside, named, restored = (
        _by_checkout(locate, e) for e in (folders, reach.named, reach.restored)
    )
    for checkout in {*inside, *named}:
        (root, git_dir), paths = checkout, named[checkout]
        files = (each for each in paths if not os.path.isdir(os.path.join(root, each)))
        listed = ("", *inside[checkout], *(each.rpartition("/")[0] for each in paths), *paths)
        call = Call(
            session_id=subject_id,
            process=process,
            checkout=root,
            git_dir=git_dir,
            base=head_commit(git_dir) if git_dir else None,
            log_size=reflog_size(git_dir) if git_dir else 0,
            stashes=tuple(stash_entries(git_dir) if git_dir and reach.git_use.may_stash else ()),
            listings=dict(islice(_listings(root, dict.fromkeys(listed)), _FOLDERS_LISTED)),
            named=tuple(map(checksum, paths)),
            restored=tuple(map(checksum, restored[checkout])),
            files=tuple(islice((e for e in files if os.path.lexists(f"{root}/{e}")), _FILES_KEPT)),
            git_use=reach.git_use,
        )
        Calls(registry.root).begin(key, call)
    return True


def _checkout_of(registry: Registry, unmade: frozenset[str], folder: str) -> _Checkout | None:
    """Return the checkout around a folder. One of the `unmade` may be about to become one."""
    top = next((e for e in upwards(folder) if e in unmade or os.path.exists(f"{e}/.git")), None)
    if top is None or top in unmade:
        return (top, "") if top else None
    start = folder if top == resolved_path(registry.home) else top
    place = project.locate(start, start, registry.home, registry.env)
    return (place.checkout, place.git_dir) if place.checkout and place.git_dir else None


def _by_checkout(
    locate: Callable[[str], _Checkout | None], paths: Iterable[str]
) -> dict[_Checkout, list[str]]:
    """Return the paths in each checkout, from its top."""
    found: dict[_Checkout, list[str]] = defaultdict(list)
    for path in sorted(filter(None, map(resolved_path, paths))):
        if checkout := locate(os.path.dirname(path) if os.path.isfile(path) else path):
            found[checkout].append(path[len(checkout[0]) :].replace(os.sep, "/").lstrip("/"))
    return found


def _listings(root: str, folders: Iterable[str]) -> Iterable[tuple[str, tuple[int, ...]]]:
    for folder in folders:
        with suppress(OSError), os.scandir(os.path.join(root, folder)) as entries:
            names = [each.name for each in islice(entries, _LONGEST_LISTING + 1)]
            if len(names) <= _LONGEST_LISTING:
                yield folder, tuple(map(checksum, names))
