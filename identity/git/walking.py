"""Going through a checkout's files without git, for when git is slow or fails."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress

from pathspec import GitIgnoreSpec

from identity.git.content import changed_at
from identity.sources.files import MEBIBYTE, read_start

_Rules = list[tuple[str, GitIgnoreSpec]]
"""The ignore files that apply in a folder, outermost first, each with the folder that it is in."""


def files_changed(root: str, is_wanted: Callable[[int], bool]) -> Iterator[str]:
    """Yield the files whose last change was at a wanted time, except what `.gitignore` names."""
    folders: list[tuple[str, _Rules]] = [("", [])]
    while folders:
        folder, rules = folders.pop()
        entries = {}
        with suppress(OSError):
            entries = {each.name: each for each in os.scandir(os.path.join(root, folder))}
        if entries.pop(".git", None) and folder:  # That is another repository.
            continue
        if ".gitignore" in entries:
            rules = [*rules, (folder, _read_rules(entries[".gitignore"].path))]
        for name, entry in entries.items():
            path = folder + name
            if entry.is_dir(follow_symlinks=False):
                folders += [] if _is_ignored(f"{path}/", rules) else [(f"{path}/", rules)]
            elif is_wanted(changed_at(entry.path)) and not _is_ignored(path, rules):
                yield path


def _read_rules(file: str) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(os.fsdecode(read_start(file, MEBIBYTE)).splitlines())
    except ValueError:  # Git has the last word on what is ignored.
        return GitIgnoreSpec([])


def _is_ignored(path: str, rules: _Rules) -> bool:
    answers = (spec.check_file(path[len(folder) :]).include for folder, spec in reversed(rules))
    return next((each for each in answers if each is not None), False)
