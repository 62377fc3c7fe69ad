"""The commands of the stash, which all of a repository's worktrees share."""

import re
import shlex
from collections.abc import Container

from identity.edits.neighbours import Authors
from identity.guard.files import stashed_by
from identity.guard.harm import Harm, InDoubt
from identity.guard.options import Options
from identity.guard.scene import Scene
from identity.model.agent import Agent
from identity.model.frozen import replace

_TAKING = ("pop", "apply", "drop", "clear", "branch")
_MADE_BY_THIS_LINE = ""


class Stash:
    """One repository's stash, as a line's commands leave it."""

    def __init__(
        self, makers: dict[str, str | None], authors: Authors, me: str, stale_top: str | None
    ) -> None:
        self.stale_top = stale_top
        """The entry that was on top when the agent's own `stash` in this turn saved nothing."""
        self._makers, self._entries = makers | {_MADE_BY_THIS_LINE: me}, list(makers)
        self._authors, self._me = authors, me
        self._stashing: Harm | None = None

    def judge(self, scene: Scene, directory: str, options: Options, is_known: bool) -> Harm | None:
        """`is_known` says that no earlier command of the line may have changed any file."""
        action, *rest = options.operands or ["push"]
        if action in _TAKING:
            return self._take(scene, action, rest[1:] if action == "branch" else rest)
        if action in ("list", "show", "create"):
            return None
        if action not in ("push", "save"):
            raise InDoubt
        pathspecs = [*rest, *(options.paths or ())] if action == "push" else []
        saved = stashed_by(scene, directory, options, pathspecs)
        if saved or not is_known:
            self._entries.insert(0, _MADE_BY_THIS_LINE)
        self.stale_top = None if saved or not is_known else next(iter(self._entries), None)
        taken = saved - (
            scene.changes.staged - scene.changes.unstaged if options.has("keep-index") else set()
        )
        instead = "stash push" + " --include-untracked" * bool(taken & scene.changes.untracked)
        scene.changes.remove(taken)
        self._stashing = scene.loss("stash", "stash", taken, instead)
        return self._stashing

    def _take(self, scene: Scene, action: str, named: list[str]) -> Harm | None:
        found = re.fullmatch(r"(\d+)|stash@\{(\d+)\}", named[0] if named else "0")
        number = int(found[1] or found[2]) if found else len(self._entries)
        entries = self._entries[:] if action == "clear" else self._entries[number : number + 1]
        if not entries or named[1:]:
            raise InDoubt
        deletes, maker = action in ("drop", "clear"), self._makers[entries[0]] or ""
        is_stale = not named and action != "clear" and entries[0] == self.stale_top
        is_stale = is_stale and not self._authors.is_below(maker, self._me)
        theirs = {
            each: owners for each in entries if (owners := self._owners(scene, each, deletes))
        }
        verb = {"clear": "drop", "branch": "apply"}.get(action, action)
        instead = None if is_stale else self._own_entry(scene, verb, unless=theirs)
        if action != "apply":
            self._entries = [each for each in self._entries if each not in entries]
        if deletes and self._stashing and _MADE_BY_THIS_LINE in entries:
            return replace(self._stashing, kind="discard", verb=f"stash {action}")
        if not (theirs or is_stale):
            return None
        changed = scene.checkout.changed_by(part for each in theirs for part in _parts(scene, each))
        return Harm(
            kind="older-stash" if not theirs else "drop-stash" if deletes else "take-stash",
            verb=f"stash {action}",
            owners=list({a.session_id: a for owners in theirs.values() for a in owners}.values()),
            files=len({path for files in changed.values() for path in files}),
            paths=frozenset(theirs),
            instead=instead,
        )

    def _owners(self, scene: Scene, entry: str, with_editors: bool) -> list[Agent]:
        """Return the neighbour that made an entry, and perhaps those whose edits are in it."""
        ids = [self._makers[entry] or "", *(scene.stashed_in(entry) if with_editors else ())]
        return list(filter(None, (self._authors.neighbour_here(self._me, each) for each in ids)))

    def _own_entry(self, scene: Scene, verb: str, unless: Container[str]) -> str | None:
        """Return the command for the agent's own newest entry, as the stash is before the line."""
        for number, (entry, maker) in enumerate(self._makers.items()):
            if entry and entry not in unless and self._authors.is_below(maker or "", self._me):
                return f"{scene.git} stash {verb} {shlex.quote(f'stash@{{{number}}}')}"
        return None


def _parts(scene: Scene, entry: str) -> list[tuple[str, str]]:
    """Return the commits that hold an entry's tracked and untracked files, each with its start."""
    base, untracked = scene.checkout.object_ids([f"{entry}^1", f"{entry}^3"]).values()
    return [(entry, base), *([(untracked, "")] if untracked else [])]
