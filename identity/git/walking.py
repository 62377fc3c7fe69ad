"""Going through a checkout's files without git, for when git is slow or fails."""

import os
from collections.abc import Container, Iterator

from pathspec import GitIgnoreSpec

from identity.sources.files import MEBIBYTE, read_start

_Rules = list[tuple[str, GitIgnoreSpec]]
"""The ignore files that apply in a folder, outermost first, each with the folder that it is in."""


def folders_in(root: str, tracked: Container[str]) -> Iterator[tuple[str, dict[str, bool]]]:
    """Yield each folder that is tracked or not ignored, with whether each entry is a folder."""
    folders: list[tuple[str, _Rules]] = [("", [])]
    while folders:
        folder, rules = folders.pop()
        try:
            listed = os.scandir(os.path.join(root, folder))
            entries = {each.name: each.is_dir(follow_symlinks=False) for each in listed}
        except OSError:
            continue
        if entries.pop(".git", None) is not None and folder:  # That is another repository.
            continue
        yield folder, entries
        if ".gitignore" in entries:
            rules = [*rules, (folder, _read_rules(os.path.join(root, folder, ".gitignore")))]
        inside = (f"{folder}{name}/" for name, is_folder in entries.items() if is_folder)
        folders += [
            (each, rules) for each in inside if each in tracked or not _is_ignored(each, rules)
        ]


def _read_rules(file: str) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(os.fsdecode(read_start(file, MEBIBYTE)).splitlines())
    except ValueError:  # Git has the last word on what is ignored.
        return GitIgnoreSpec([])


def _is_ignored(path: str, rules: _Rules) -> bool:
    answers = (spec.check_file(path[len(folder) :]).include for folder, spec in reversed(rules))
    return next((each for each in answers if each is not None), False)
