"""Trying a merge of one file's versions, outside any repository and with none of its drivers."""

import os

from identity.git.content import is_binary, with_unix_line_ends
from identity.git.run import Git, Unanswered

Version = bytes | None
"""A file's content, or None if it is not there."""


def can_merge(git: Git, base: Version, ours: Version, theirs: Version) -> bool:
    return _merge(git, *_alike(base, ours, theirs))[0]


def holds_change(git: Git, version: Version, base: Version, changed: Version) -> bool:
    """Return whether a version has the change from `base` to `changed` in it already."""
    base, version, changed = _alike(base, version, changed)
    return _merge(git, base, version, changed) == (True, version)


def _alike(*versions: Version) -> list[Version]:
    """Return the versions with one kind of line end, since a checkout may have another kind."""
    return [each and with_unix_line_ends(each) for each in versions]


def _merge(git: Git, base: Version, ours: Version, theirs: Version) -> tuple[bool, Version]:
    """Return whether they merge without a conflict, and the result."""
    if theirs in (base, ours) or ours == base:
        return True, theirs if ours == base else ours
    if base is None or ours is None or theirs is None or any(map(is_binary, (base, ours, theirs))):
        return False, None
    import tempfile

    files = {"ours": ours, "base": base, "theirs": theirs}
    try:
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                with open(os.path.join(folder, name), "wb") as file:
                    file.write(content)
            conflicts, merged = git.exchange(folder, "merge-file", "-p", *files, ok=range(128))
    except Unanswered:
        raise
    except OSError:
        raise Unanswered("a trial merge needs a temporary folder; set TMPDIR to one") from None
    return conflicts == 0, merged
