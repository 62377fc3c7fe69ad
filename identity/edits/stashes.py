"""Who made each entry of a repository's stash. That is a local file, named after the entry."""

import os
from contextlib import suppress

from identity.edits.calls import Call, Calls, checksum
from identity.git.refs import common_dir, stash_entries
from identity.sources.files import read_start, write_private


def note_stashes(root: str, call: Call) -> None:
    """Note the entries that a command which has just ended has made."""
    folder, entries = _folder(root, call.git_dir), stash_entries(call.git_dir)
    new = [each for each in entries if each not in call.stashes]
    has_rival = any(each.session_id != call.session_id for each in _stashing(root, call.git_dir))
    with suppress(OSError):
        for entry in new[:1] if has_rival else new:
            write_private(os.path.join(folder, entry), call.session_id, overwrite=False)
        for name in os.listdir(folder):
            if name not in entries and not name.startswith("."):
                os.unlink(os.path.join(folder, name))


def stash_makers(root: str, git_dir: str) -> dict[str, str | None]:
    """Return each entry, newest first, with the session id of the agent that made it, if known."""
    folder, running = _folder(root, git_dir), _stashing(root, git_dir)

    def maker(entry: str) -> str | None:
        possible = {each.session_id for each in running if entry not in each.stashes}
        noted = read_start(os.path.join(folder, entry)).decode(errors="replace")
        return noted or (possible.pop() if len(possible) == 1 else None)

    return {entry: maker(entry) for entry in stash_entries(git_dir)}


def _stashing(root: str, git_dir: str) -> list[Call]:
    """Return the running commands that may stash, in any of a repository's worktrees."""
    running = (c for c in Calls(root).all() if c.git_use.may_stash and c.git_dir and not c.ended)
    return [each for each in running if common_dir(each.git_dir) == common_dir(git_dir)]


def _folder(root: str, git_dir: str) -> str:
    return os.path.join(root, "stashes", f"{checksum(common_dir(git_dir)):x}")
