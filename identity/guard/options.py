"""Reading the options of the git commands that the guard knows."""

from collections.abc import Sequence
from getopt import GetoptError, gnu_getopt

from identity.guard.harm import InDoubt
from identity.model.frozen import Frozen
from identity.sources.command_line import Word

UNKNOWN = "\0"
"""Stands for a value that is known only once the line runs."""

# A letter and a long name are joined by "/", and "=" means that a value follows.
_KNOWN = {
    "add": "A/all u/update f/force v/verbose no-ignore-removal",
    "checkout": "f/force q/quiet b= B= orphan= d/detach t/track no-track progress no-progress",
    "clean": "f/force d x X q/quiet e/exclude=",
    "commit": "a/all m/message= F/file= C/reuse-message= i/include o/only amend no-edit q/quiet "
    "n/no-verify s/signoff v/verbose S no-gpg-sign allow-empty author= date= fixup= trailer=",
    "reset": "hard soft mixed q/quiet",
    "restore": "S/staged W/worktree s/source= q/quiet",
    "stash": "u/include-untracked a/all k/keep-index no-keep-index S/staged q/quiet m/message= "
    "index",
    "switch": "f/force discard-changes c/create= C/force-create= orphan= d/detach q/quiet t/track "
    "no-track",
    "worktree": "f/force",
}


class Options(Frozen):
    given: list[tuple[str, str]]
    """Each by its long name, if it has one, with its value."""
    operands: list[str]
    paths: list[str] | None
    """What follows `--`, if that is there."""

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.given)

    def value(self, *names: str) -> str | None:
        return next((value for name, value in reversed(self.given) if name in names), None)

    @property
    def all_operands(self) -> list[str]:
        return self.operands + (self.paths or [])


def read_options(verb: str, arguments: Sequence[Word]) -> Options:
    """Raise `InDoubt` for any option that is not known, such as `--dry-run` or `--patch`."""
    words = [UNKNOWN if each is None else each for each in arguments]
    words += ["-"] * (words[-1:] == ["-F"])  # The parser drops it before a here-document.
    end = words.index("--") if "--" in words else len(words)
    short, long, names = "", [], {}
    for option in _KNOWN[verb].split():
        spellings = option.removesuffix("=").split("/")
        for each in spellings:
            names[each] = spellings[-1]
            if len(each) == 1:
                short += each + ":" * option.endswith("=")
            else:
                long.append(each + "=" * option.endswith("="))
    try:
        given, operands = gnu_getopt(words[:end], short, long)
    except GetoptError:
        raise InDoubt from None
    options = Options(
        given=[(names[name.lstrip("-")], value) for name, value in given],
        operands=operands,
        paths=words[end + 1 :] if "--" in words else None,
    )
    is_any_commit = options.has("hard") and options.all_operands == options.operands == [UNKNOWN]
    if UNKNOWN in options.all_operands and not is_any_commit:
        raise InDoubt
    return options
