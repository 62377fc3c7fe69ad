"""What is checked out. This reads git's own files, which is far quicker than running it."""

import os
from contextlib import suppress

from identity.model.text import one_line
from identity.sources.files import MEBIBYTE, read_bytes, read_start, resolved_path


def head_commit(git_dir: str) -> str | None:
    """Return the commit that is checked out: empty before the first, or None if it is not known."""
    head = read_git_file(os.path.join(git_dir, "HEAD"))
    if not head.startswith("ref:"):
        return head if _is_commit(head) else None
    name = head.removeprefix("ref:").strip()
    if name == "refs/heads/.invalid":  # A reftable repository keeps its references in binary.
        return None
    shared = common_dir(git_dir)
    commit = read_git_file(os.path.join(shared, name)) or _packed(shared, name)
    return commit if not commit or _is_commit(commit) else None


def head_moved_at(git_dir: str) -> int:
    """Return when HEAD last moved. It may have come back to the same commit since."""
    for name in ("logs/HEAD", "reftable"):
        with suppress(OSError):
            return os.stat(os.path.join(git_dir, name)).st_mtime_ns
    return 0


def _packed(shared: str, name: str) -> str:
    """Return the commit of a ref in `packed-refs`, or nothing."""
    try:
        references = read_bytes(os.path.join(shared, "packed-refs"), 64 * MEBIBYTE)
    except OSError:
        return ""
    before, found, _ = references.partition(f" {name}\n".encode())
    return before.rpartition(b"\n")[2].decode(errors="replace") if found else ""


def _is_commit(text: str) -> bool:
    return len(text) in (40, 64) and not text.strip("0123456789abcdef")


def branch_name(git_dir: str) -> str | None:
    """Return the branch checked out now, or the short commit when there is none."""
    head = read_git_file(os.path.join(git_dir, "HEAD"))
    name = head.removeprefix("ref:").strip().removeprefix("refs/heads/")
    if name == ".invalid":  # a reftable repository keeps HEAD in a binary table
        return None
    return one_line(name if head.startswith("ref:") else head[:7])[:255] or None


def common_dir(git_dir: str) -> str:
    """Return the directory that a repository's worktrees share."""
    return follow_pointer(os.path.join(git_dir, "commondir"), git_dir) or git_dir


def follow_pointer(file: str, base: str) -> str | None:
    """Return the directory that a file such as `.git` or `commondir` names."""
    target = read_git_file(file).removeprefix("gitdir: ")
    return resolved_path(os.path.join(base, target)) if target else None


def read_git_file(path: str) -> str:
    """Return the text of one of git's small files, or nothing if it cannot be read."""
    try:
        return os.fsdecode(read_bytes(path, 4 * MEBIBYTE)).lstrip("\ufeff").rstrip("\r\n")
    except (OSError, ValueError):
        return ""


def born_at(git_dir: str) -> int:
    """Return when git made a repository, by a file that it writes only then, or 0 if none is."""
    for name in ("description", "objects/info"):  # The second is for an empty template.
        with suppress(OSError):
            return os.stat(os.path.join(git_dir, name)).st_mtime_ns
    return 0


def was_cloned(git_dir: str) -> bool:
    first_move = read_start(os.path.join(git_dir, "logs", "HEAD")).partition(b"\n")[0]
    return b"\tclone: " in first_move
