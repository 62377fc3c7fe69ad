"""What only `git` and `ssh` themselves can say about a repository.

Neither connects to its host. Answers are kept in files, since each hook is a new process.
"""

import json
import os
import re
import time
from binascii import crc32
from collections.abc import Callable, Sequence
from contextlib import suppress

from identity.git.run import Git
from identity.model.clock import DAY, MINUTE
from identity.sources import programs
from identity.sources.files import make_private_directory, read_start, write_private
from identity.sources.programs import output_of
from identity.sources.settings import data_root
from identity.sources.variables import CONFIG_HOME, Environment, home, variable

_TRUSTED_FOR = DAY  # An answer may also depend on files that we do not know of.
_RETRIED_AFTER = MINUTE
_KEPT_FOR = 30 * DAY


def rewritten_origin(git_dir: str, env: Environment) -> str:
    """Return the origin's address after any `insteadOf`, without credentials. Empty if unknown."""

    def ask() -> str:
        url = _git(git_dir, env, "ls-remote", "--get-url", "origin")
        scheme, separator, rest = url.partition("://")
        start, rest = (scheme + separator, rest) if separator else ("", url)
        return start + rest.rpartition("@")[2].partition("?")[0]

    shared_settings = variable(env, CONFIG_HOME) or os.path.join(_home(env), ".config")
    settings = (
        os.path.join(git_dir, "config"),
        os.path.join(_home(env), ".gitconfig"),
        os.path.join(shared_settings, "git", "config"),
    )
    return _remembered(env, f"origin of {git_dir}", settings, ask)


def ssh_host(alias: str, env: Environment) -> str:
    """Return the host that the user's SSH settings give for a name. Empty if unknown."""
    settings = os.path.join(_home(env), ".ssh", "config")
    # The name comes from a repository, and `Match exec` may hand it to a shell.
    if not (re.fullmatch(r"\w[\w.-]*", alias) and os.path.exists(settings)):
        return ""

    def ask() -> str:
        printed = output_of(["ssh", "-G", "-F", settings, alias], env)
        found = re.search(r"^hostname (\S+)", printed, re.MULTILINE)
        return found[1] if found else ""

    return _remembered(env, f"host of {alias}", [settings], ask)


def is_committed(git_dir: str, folder: str, env: Environment) -> bool:
    """Return whether the current commit holds a folder, given relative to the checkout."""

    def ask() -> str:
        path = folder.replace(os.sep, "/")
        found = _git(git_dir, env, "ls-tree", "--full-tree", "HEAD", "--", f"./{path}")
        return found and "yes"

    commits = os.path.join(git_dir, "logs", "HEAD")
    return bool(_remembered(env, f"whether {git_dir} holds ./{folder}", [commits], ask))


def _home(env: Environment) -> str:
    """Return the home folder of git and ssh, which obey HOME on Windows too."""
    return variable(env, "HOME") or home(env)


def _git(git_dir: str, env: Environment, *arguments: str) -> str:
    return (
        Git(env, programs.TIMEOUT_SECONDS).run(git_dir, f"--git-dir={git_dir}", *arguments).strip()
    )


def _remembered(
    env: Environment, question: str, depends_on: Sequence[str], ask: Callable[[], str]
) -> str:
    """Return the answer that `ask` gave, asking again if any of these files has changed since.

    If `ask` raises `OSError`, the earlier answer stands. Without one, the result is empty.
    """
    folder, now = os.path.join(data_root(env), "answers"), time.time_ns()
    path = os.path.join(folder, f"{crc32(os.fsencode(question)):08x}")
    versions, answer = [_version(file) for file in depends_on], ""
    with suppress(ValueError, LookupError, TypeError):
        saved = json.loads(read_start(path))
        if saved["question"] == question:
            answer = str(saved["answer"])
            if saved["versions"] == versions and now < saved["until"]:
                return answer
    try:
        answer, until = ask(), now + _TRUSTED_FOR
    except OSError:
        until = now + _RETRIED_AFTER
    record = {"question": question, "answer": answer, "versions": versions, "until": until}
    with suppress(OSError):  # A sandbox may forbid the write.
        make_private_directory(os.path.dirname(folder))
        write_private(path, json.dumps(record))
        _forget_those_before(now - _KEPT_FOR, folder)
    return answer


def _version(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{status.st_mtime_ns} {status.st_ino} {status.st_size}"


def _forget_those_before(moment: int, folder: str) -> None:
    with os.scandir(folder) as files:
        for file in files:
            if file.stat().st_mtime_ns < moment:
                os.unlink(file.path)
