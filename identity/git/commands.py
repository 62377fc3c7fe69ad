"""Reading a git command that an agent is about to run."""

from identity.model.frozen import Frozen
from identity.sources.command_line import Command, Word, path_from

_WITH_A_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
_HARMLESS_OPTIONS = ("--no-pager", "-P", "-p", "--paginate", "--no-optional-locks")


class GitCommand(Frozen):
    verb: Word
    arguments: tuple[Word, ...]
    directory: str | None
    options: tuple[Word, ...] = ()
    """Those before the verb that may change what it does, with their values."""


def as_git(command: Command) -> GitCommand | None:
    if command.program != "git":
        return None
    words, directory = list(command.words[1:]), command.directory
    options: list[Word] = []
    while words and (words[0] or "").startswith("-"):
        option = words.pop(0)
        values = [words.pop(0)] if option in _WITH_A_VALUE and words else []
        if option == "-C" and values:
            directory = path_from(directory, values[0])
        elif option not in _HARMLESS_OPTIONS:
            options += [option, *values]
    return GitCommand(
        verb=words[0] if words else "help",
        arguments=tuple(words[1:]),
        directory=directory,
        options=tuple(options),
    )
