"""A checkout as the guard sees it: whose each change is, and how a line's commands leave it."""

import os
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from identity.agents.presence import Presence
from identity.edits.neighbours import Authors
from identity.edits.status import settle
from identity.git.checkout import Change, Checkout
from identity.git.refs import current_branch
from identity.guard.harm import Harm, HarmKind, InDoubt
from identity.model.agent import Agent
from identity.model.edits import EditedFile
from identity.store.registry import Registry
from identity.store.selection import Selection

_FILES_OFFERED = 40


class Changes:
    """The changed files, by where their change is. A command that is judged moves them."""

    def __init__(self, listed: dict[str, Change]) -> None:
        self.has_conflicts = any(each.is_unmerged for each in listed.values())
        self.new = {path for path, each in listed.items() if each.is_new}
        self.staged = {path for path, each in listed.items() if each.in_index}
        self.untracked = self.new - self.staged
        self.unstaged = {p for p, each in listed.items() if not each.is_staged} - self.untracked

    @property
    def tracked(self) -> set[str]:
        return self.staged | self.unstaged

    def remove(self, paths: set[str]) -> None:
        for each in (self.staged, self.unstaged, self.untracked):
            each.difference_update(paths)

    def unstage(self, paths: set[str]) -> None:
        paths = paths & self.staged
        self.remove(paths)
        self.untracked |= paths & self.new
        self.unstaged |= paths - self.new


class Scene:
    def __init__(
        self, registry: Registry, presence: Presence, checkout: Checkout, me: str, cwd: str | None
    ) -> None:
        """`cwd` is where the agent would run a command that it is offered."""
        self.checkout, self.branch = checkout, current_branch(checkout.git_dir)
        self._registry, self._presence, self._me, self._cwd = registry, presence, me, cwd
        self._authors = Authors(registry.store, presence)

    @cached_property
    def changes(self) -> Changes:
        return Changes(self._listed)

    @property
    def has_others_work(self) -> bool:
        return any(self._authors.neighbour_here(self._me, e.session_id) for e in self._stored)

    def matching(self, directory: str, pathspecs: Sequence[str], *options: str) -> set[str]:
        """Return the files that git matches. If it would fail instead, raise `InDoubt`."""
        if (found := self.checkout.matching(directory, pathspecs, *options)) is None:
            raise InDoubt
        return found

    def commit_of(self, name: str) -> str:
        """Return the commit that a name stands for, or nothing."""
        return self.checkout.object_ids([f"{name}^{{commit}}"]).popitem()[1]

    def loss(self, kind: HarmKind, verb: str, paths: set[str], instead: str) -> Harm | None:
        """Return the harm in taking these changes out of the files."""
        theirs = {path: owners for path in paths if (owners := self._neighbours_of(path))}
        return self._harm(kind, verb, theirs, paths, instead)

    def taking(self, kind: HarmKind, verb: str, paths: set[str], instead: str) -> Harm | None:
        """Return the harm in staging or committing these. Finished work may well be committed."""
        theirs = {
            path: owners
            for path in paths
            if not any(self._authors.are_related(self._me, each) for each in self._editors[path])
            if (owners := list(filter(self._is_in_a_turn, self._neighbours_of(path))))
        }
        return self._harm(kind, verb, theirs, paths, instead)

    def stashed_in(self, entry: str) -> list[str]:
        """Return the session ids of the agents whose edits here an entry of the stash holds."""
        return [each.session_id for each in self._stored if each.stash == entry]

    def occupants(self) -> tuple[list[Agent], int]:
        """Return the neighbours that work here or have uncommitted edits, and how many files."""
        here = self._registry.store.agents.newest_first(Selection(checkout=self.checkout.root))
        found = {
            each.session_id: each
            for each in here
            if self._is_in_a_turn(each) and not self._authors.are_related(self._me, each.session_id)
        }
        changed = self.changes.tracked | self.changes.untracked
        theirs = [owners for path in changed if (owners := self._neighbours_of(path))]
        found |= {each.session_id: each for owners in theirs for each in owners}
        return list(found.values()), len(theirs)

    @property
    def git(self) -> str:
        """The start of a command that runs git at the top of this checkout."""
        root = self.checkout.root
        return "git" if self._cwd == root else f"git -C {shlex.quote(root)}"

    def _harm(
        self,
        kind: HarmKind,
        verb: str,
        theirs: dict[str, list[Agent]],
        paths: set[str],
        instead: str,
    ) -> Harm | None:
        if not theirs:
            return None
        own = sorted(path for path in paths if self._is_only_mine(path) and path.isprintable())
        offered = own[:_FILES_OFFERED]
        command = self._limited(kind, instead, offered) if own else None
        return Harm(
            kind=kind,
            verb=verb,
            owners=list({a.session_id: a for owners in theirs.values() for a in owners}.values()),
            files=len(theirs),
            instead=command,
            remark="not-now" if own and not command else None,
            paths=frozenset(theirs),
            left_out=len(own) - len(offered),
        )

    def _limited(self, kind: HarmKind, command: str, own: list[str]) -> str | None:
        """Return a git command for only these files, or None if none would spare the neighbours."""
        git, listed = self.git, self._listed
        is_merging = os.path.exists(os.path.join(self.checkout.git_dir, "MERGE_HEAD"))
        takes_the_index = kind == "stash" or (kind == "commit" and is_merging)
        if takes_the_index and any(listed[p].in_index and self._neighbours_of(p) for p in listed):
            return None
        gone = [
            p for p in own if listed[p].in_index and not os.path.lexists(self.checkout.absolute(p))
        ]
        untracked = [each for each in own if listed[each].is_new and not listed[each].in_index]
        if kind == "commit" and is_merging:  # Git commits no part of a merge.
            rest = [each for each in own if each not in gone]
            return f"{git} add -- {_words(rest)} && {git} {command}" if rest else None
        verb, first = {"commit": ("add", untracked), "stash": ("reset -q", gone)}.get(
            kind, ("", [])
        )
        before = f"{git} {verb} -- {_words(first)} && " if first else ""
        return f"{before}{git} {command} -- {_words(own)}"

    def _neighbours_of(self, path: str) -> list[Agent]:
        found = (self._authors.neighbour_here(self._me, each) for each in self._editors[path])
        return list(filter(None, found))

    def _is_only_mine(self, path: str) -> bool:
        editors = self._editors[path]
        is_mine = any(self._authors.is_below(each, self._me) for each in editors)
        return is_mine and not self._neighbours_of(path)

    def _is_in_a_turn(self, agent: Agent) -> bool:
        state = self._presence.state(agent)
        return state.value in ("working", "waiting", "blocked") and state.reason != "error"

    @cached_property
    def _listed(self) -> dict[str, Change]:
        return self.checkout.changes()

    @cached_property
    def _stored(self) -> list[EditedFile]:
        return self._registry.store.edits.uncommitted_in([self.checkout.root])

    @cached_property
    def _editors(self) -> dict[str, list[str]]:
        stored, editors = self._stored, defaultdict(list)
        for edit in settle(self.checkout, stored, self._listed) if stored else ():
            if edit.is_open:
                editors[edit.path].append(edit.session_id)
        return editors


def _words(paths: Iterable[str]) -> str:
    """Return paths as words of a shell that git takes literally."""
    is_plain = set("*?[\\:").isdisjoint
    return shlex.join(each if is_plain(each) else f":(literal){each}" for each in paths)
