"""What is checked out. This reads git's own files, which is far quicker than running it."""

import os
from binascii import crc32
from contextlib import suppress

from identity.model.text import one_line
from identity.sources.files import MEBIBYTE, read_bytes, read_start, resolved_path, upwards

_REBASE_FOLDERS = ("rebase-merge", "rebase-apply")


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


def reflog_size(git_dir: str) -> int | None:
    """Return the length of HEAD's reflog, which marks this moment in it. None if it has no file."""
    with suppress(OSError):
        return os.stat(os.path.join(git_dir, "logs", "HEAD")).st_size
    return None


def refs_version(git_dir: str) -> str:
    """Return a text that changes whenever HEAD moves or the stash changes."""
    shared = common_dir(git_dir)
    files = (f"{shared}/logs/refs/stash", f"{git_dir}/reftable", f"{shared}/reftable")
    parts = (head_commit(git_dir), reflog_size(git_dir), *map(modified_at, files))
    return f"{crc32(repr(parts).encode()):x}"


def stash_entries(git_dir: str) -> list[str]:
    """Return the commit of each entry in the stash, newest first, if git keeps that in a file."""
    lines = read_git_file(f"{common_dir(git_dir)}/logs/refs/stash").split("\n")
    return [commit for line in reversed(lines) for commit in line.split(" ")[1:2]]


def newest_stash(git_dir: str) -> str | None:
    return next(iter(stash_entries(git_dir)), None)


def modified_at(path: str) -> int:
    with suppress(OSError):
        return os.stat(path).st_mtime_ns
    return 0


def is_rebasing(git_dir: str) -> bool:
    return any(os.path.isdir(os.path.join(git_dir, name)) for name in _REBASE_FOLDERS)


def current_branch(git_dir: str) -> str | None:
    """Return the branch that is checked out or being rebased: empty if none, None if not known."""
    head = read_git_file(os.path.join(git_dir, "HEAD"))
    if not head.startswith("ref:"):
        rebased = (read_git_file(f"{git_dir}/{name}/head-name") for name in _REBASE_FOLDERS)
        head = next(filter(None, rebased), "")
    name = head.partition("refs/heads/")[2].strip()
    return None if name == ".invalid" else name  # A reftable repository keeps HEAD in binary.


def has_moved(checkout: str, git_dir: str) -> bool:
    """Return whether a linked worktree may have been made in another folder than it is in."""
    pointer = os.path.join(git_dir, "gitdir")
    if not (noted := follow_pointer(pointer, git_dir)):
        return False
    is_rewritten = modified_at(pointer) > modified_at(os.path.join(git_dir, "commondir"))
    return is_rewritten or os.path.dirname(noted) != checkout


def is_submodule(checkout: str) -> bool:
    return any(checkout in submodules(each) for each in upwards(os.path.dirname(checkout)))


def submodules(checkout: str) -> list[str]:
    """Return the folders of a checkout's submodules, and of theirs."""
    settings = read_git_file(os.path.join(checkout, ".gitmodules"))
    pairs = (line.partition("=") for line in settings.splitlines())
    paths = (value.strip().strip('"') for key, _, value in pairs if key.strip() == "path")
    folders = (resolved_path(os.path.join(checkout, path)) or "" for path in paths)
    inside = [each for each in folders if each.startswith(checkout + os.sep)]
    return [found for each in inside for found in (each, *submodules(each))]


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
    name = current_branch(git_dir)
    if name == "":
        name = read_git_file(os.path.join(git_dir, "HEAD"))[:7]
    return one_line(name or "")[:255] or None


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
