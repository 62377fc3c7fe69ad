"""What a shell command line says of the files that it may change."""

import re

from identity.edits.calls import GitUse, PutByGit
from identity.git.commands import GitCommand, as_git
from identity.model.frozen import Frozen
from identity.sources.command_line import Command, CommandLine, path_from

_READERS = (
    "[ agent-id basename cat cmp column cut date df diff dirname du echo egrep export false "
    "fgrep file grep head hexdump id jq ls md5sum nl od printenv printf ps pwd readlink "
    "realpath rg sha256sum sleep stat tac tail test tr true type uname wc which whoami "
)
_READERS_UNLESS = {
    "find": "-(delete|exec|ok|fprint|fls)",
    "sed": r"-[a-zA-Z]*[iI]|--in-place|.*\bw\s",
    "sort": "-[a-zA-Z]*o|--output",
    "tree": "-o",
    "uniq": "[^-]",
}
"""These only read, unless an argument begins like this."""
_GIT_READERS = (
    "blame cat-file check-ignore describe diff fetch for-each-ref grep help log ls-files "
    "ls-tree merge-base reflog remote rev-list rev-parse shortlog show status version "
)
_GIT_EDITORS = ("mv", "rm", "apply")
_GIT_STAGERS = "am checkout cherry-pick merge pull rebase reset revert switch"
_GIT_MERGERS = ("cherry-pick", "merge", "revert")
_GIT_ELSEWHERE = ("push", "tag", "config")
"""These change neither the checkout's files nor its HEAD."""


class Footprint(Frozen):
    """Where a command line may change files, and how."""

    directories: set[str]
    """Where its commands run."""
    named: set[str]
    """The paths that its words may stand for."""
    restored: set[str]
    """The paths whose changes it has git throw away."""
    git_use: GitUse


def footprint(line: CommandLine) -> Footprint | None:
    """Return where a line may change files, or None if it plainly only reads."""
    writers = [each for each in line.commands if not only_reads(each)]
    if line.is_understood and not (writers or line.written):
        return None
    directories, named, gits = set[str | None](), set(line.written), []
    for command in writers:
        git = as_git(command)
        directory = git.directory if git else command.directory
        directories.add(directory)
        gits += [git] if git else []
        if not git or git.verb in _GIT_EDITORS:
            words = filter(None, git.arguments if git else command.words[1:])
            paths = (each.partition("=")[2] if each.startswith("-") else each for each in words)
            named |= {path_from(directory, each) for each in paths if each}
    puts = {_put_by(each) for each in gits}
    git_use = GitUse(
        acts=any(each.verb not in _GIT_ELSEWHERE for each in gits),
        puts="any" if "any" in puts else "staged" if "staged" in puts else "nothing",
        may_stash=any(map(_may_stash, gits)),
        commits=any(each.verb in ("commit", *_GIT_MERGERS) for each in gits),
        merges=any(each.verb in _GIT_MERGERS for each in gits),
    )
    return Footprint(
        directories=set(filter(None, directories)),
        named=set(filter(None, named)),
        restored={path for each in gits for path in _restored_by(each) if path},
        git_use=git_use,
    )


def _may_stash(git: GitCommand) -> bool:
    if git.verb == "stash":
        return git.arguments[:1] not in (("pop",), ("apply",), ("drop",), ("clear",), ("branch",))
    known = ("add", "commit", "restore", *_GIT_STAGERS.split(), *_GIT_EDITORS, *_GIT_ELSEWHERE)
    return git.verb not in known  # It may be an alias.


def _restored_by(git: GitCommand) -> list[str | None]:
    if git.verb == "reset" and "--hard" in git.arguments:
        return [git.directory]
    paths = [each for each in git.arguments if each not in ("--", "HEAD")]
    is_plain = git.verb in ("checkout", "restore") and all(p and p[0] != "-" for p in paths)
    return [path_from(git.directory, each) for each in paths] if is_plain else []


def only_reads(command: Command) -> bool:
    if git := as_git(command):
        arguments = [each or "" for each in git.arguments]
        if git.verb in ("stash", "worktree"):
            return arguments[:1] in (["list"], ["show"])
        if git.verb == "branch":
            return set(arguments) <= {"--show-current", "--list", "-a", "-r", "-v", "-vv"}
        return git.verb in _GIT_READERS.split() and not any(
            a.startswith("--output") for a in arguments
        )
    if writing := _READERS_UNLESS.get(command.program):
        return all(each is not None and not re.match(writing, each) for each in command.words[1:])
    return command.program in _READERS.split()


def _put_by(git: GitCommand) -> PutByGit:
    first = next(iter(git.arguments), None)
    if git.verb == "stash":
        return "nothing" if first in ("drop", "clear") else "any"
    if git.verb == "restore":
        return "nothing" if first == "--staged" and "--worktree" not in git.arguments else "any"
    if "--autostash" in git.arguments:
        return "any"
    if git.verb in ("checkout", "switch") and first in ("-b", "-c"):
        return "nothing"
    return "staged" if git.verb in _GIT_STAGERS.split() else "nothing"
