"""The commands of the stash, which all of a repository's worktrees share."""

import re
import shlex

from identity.edits.neighbours import Authors
from identity.guard.files import stashed_by
from identity.guard.harm import Harm, InDoubt
from identity.guard.options import Options
from identity.guard.scene import Scene

_TAKING = ("pop", "apply", "drop", "clear", "branch")
_UNBORN = ""
"""Stands for an entry that an earlier command of the line makes."""


class Stash:
    """One repository's stash, as a line's commands leave it."""

    def __init__(
        self, makers: dict[str, str | None], authors: Authors, me: str, stale_top: str | None
    ) -> None:
        self.stale_top = stale_top
        """The entry that was on top when the agent's own `stash` in this turn saved nothing."""
        self._makers, self._entries = makers | {_UNBORN: me}, list(makers)
        self._authors, self._me = authors, me

    def judge(self, scene: Scene, directory: str, options: Options, is_exact: bool) -> Harm | None:
        """`is_exact` says that no earlier command of the line may have changed files."""
        action, *rest = options.operands or ["push"]
        if action in _TAKING:
            return self._take(scene, action, rest[1:] if action == "branch" else rest)
        if action in ("list", "show", "create"):
            return None
        if action not in ("push", "save"):
            raise InDoubt
        pathspecs = [*rest, *(options.paths or ())] if action == "push" else []
        saved = stashed_by(scene, directory, options, pathspecs)
        if saved or not is_exact:
            self._entries.insert(0, _UNBORN)
        self.stale_top = None if saved or not is_exact else next(iter(self._entries), None)
        taken = saved - (
            scene.changes.staged - scene.changes.unstaged if options.has("keep-index") else set()
        )
        instead = "stash push" + " --include-untracked" * bool(taken & scene.changes.untracked)
        scene.changes.remove(taken)
        return scene.loss("stash", "stash", taken, instead)

    def _take(self, scene: Scene, action: str, named: list[str]) -> Harm | None:
        found = re.fullmatch(r"(\d+)|stash@\{(\d+)\}", named[0] if named else "0")
        number = int(found[1] or found[2]) if found else len(self._entries)
        entries = self._entries[:] if action == "clear" else self._entries[number : number + 1]
        if not entries or named[1:]:
            raise InDoubt
        makers = filter(None, map(self._makers.get, entries))
        owners = [
            *filter(
                None,
                (self._authors.neighbour(self._me, each, True) for each in dict.fromkeys(makers)),
            )
        ]
        is_stale = not named and action != "clear" and entries[0] == self.stale_top != _UNBORN
        if not (owners or is_stale):
            if action != "apply":
                self._entries = [each for each in self._entries if each not in entries]
            return None
        real = [each for each in self._entries if each != _UNBORN]
        own = (
            n
            for n, each in enumerate(real)
            if self._authors.is_below(self._makers[each] or "", self._me)
        )
        verb = {"clear": "drop", "branch": "apply"}.get(action, action)
        commands = (f"{scene.git} stash {verb} {shlex.quote(f'stash@{{{n}}}')}" for n in own)
        theirs = [
            e for e in entries if self._authors.neighbour(self._me, self._makers[e] or "", True)
        ]
        changed = scene.checkout.changed_by(
            (commit, start) for each in theirs for commit, start in _parts(scene, each)
        )
        return Harm(
            kind="older-stash" if not owners else "drop-stash" if verb == "drop" else "take-stash",
            verb=f"stash {action}",
            owners=owners,
            files=len({path for files in changed.values() for path in files}),
            instead=None if is_stale else next(commands, None),
        )


def _parts(scene: Scene, entry: str) -> list[tuple[str, str]]:
    """Return the commits that hold an entry's tracked and untracked files, each with its start."""
    base, untracked = scene.checkout.object_ids([f"{entry}^1", f"{entry}^3"]).values()
    return [(entry, base), *([(untracked, "")] if untracked else [])]
