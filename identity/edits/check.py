"""Deciding which edits still matter to another agent. A false alarm is worse than none."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from identity.agents.presence import Presence
from identity.edits import history
from identity.edits.status import EditStatuses
from identity.git.run import Git, Unanswered
from identity.model.agent import Agent
from identity.model.edits import EditedFile, Overlap, OverlapKey
from identity.model.frozen import Frozen
from identity.model.results import OverlapInfo
from identity.sources.variables import Environment
from identity.store.store import Store


class CurrentOverlap(Frozen):
    """An overlap that holds now."""

    overlap: Overlap
    neighbour: Agent

    @property
    def info(self) -> OverlapInfo:
        return OverlapInfo(
            file=self.overlap.own.path,
            agent=str(self.neighbour.name),
            same_checkout=self.overlap.in_one_checkout,
        )


class OverlapCheck:
    """Checks overlaps for one request, since git's time limit is for all its questions together."""

    def __init__(self, store: Store, presence: Presence, env: Environment) -> None:
        self._site, self._presence, self._git = store.site, presence, Git(env)
        self._agent = cache(store.agents.get_if_readable)
        self._neighbour = cache(self._find_neighbour)

    def current(self, overlaps: Sequence[Overlap]) -> list[CurrentOverlap]:
        """Return one for each file and running neighbour, preferring that in one checkout."""
        statuses = self._statuses([edit for each in overlaps for edit in (each.own, each.other)])
        found: dict[object, CurrentOverlap] = {}
        for each in sorted(overlaps, key=lambda overlap: not overlap.in_one_checkout):
            own, other = each.own, each.other
            neighbour = self._neighbour(own.session_id, other.session_id)
            if each.key in found or neighbour is None:
                continue
            with suppress(Unanswered):
                if not (statuses.is_settled(other, own) or statuses.is_settled(own, other)):
                    found[each.key] = CurrentOverlap(overlap=each, neighbour=neighbour)
        return list(found.values())

    def known_over(self, asked: Sequence[Overlap], held: Sequence[Overlap]) -> set[OverlapKey]:
        """Return the keys of the overlaps that were asked about and are known to be over."""
        if self._git.is_out_of_time:
            return set()
        return {each.key for each in asked} - {each.key for each in held}

    def without_ignored(self, overlaps: list[Overlap]) -> list[Overlap]:
        ignored: set[tuple[str, str]] = set()
        for checkout in {each.own.checkout for each in overlaps if each.own.git_dir}:
            paths = [each.own.path for each in overlaps if each.own.checkout == checkout]
            with suppress(Unanswered):
                ignored |= {
                    (checkout, path) for path in history.ignored(self._git, checkout, paths)
                }
        return [each for each in overlaps if (each.own.checkout, each.own.path) not in ignored]

    def with_uncommitted(self, me: str, edits: Sequence[EditedFile]) -> list[Agent]:
        """Return the running neighbours that have left any of these edits uncommitted."""
        statuses, found = self._statuses(edits), {}
        for edit in edits:
            neighbour = self._neighbour(me, edit.session_id)
            with suppress(Unanswered):
                if neighbour and edit.session_id not in found and statuses.is_uncommitted(edit):
                    found[edit.session_id] = neighbour
        return list(found.values())

    def _statuses(self, edits: Sequence[EditedFile]) -> EditStatuses:
        return EditStatuses(self._git, self._site, edits)

    def _find_neighbour(self, me: str, other: str) -> Agent | None:
        """Return the other agent if it is running, and neither descends from the other."""
        if not ((neighbour := self._agent(other)) and self._presence.is_listed(neighbour)):
            return None
        return None if me in self._above(other) or other in self._above(me) else neighbour

    def _above(self, session_id: str) -> set[str]:
        """Return an agent's ancestors and successors. A subagent outlives its parent's `/clear`."""
        found: set[str] = set()
        while agent := self._agent(session_id):
            session_id = agent.launch.parent or agent.life.successor or ""
            if not session_id or session_id in found:
                break
            found.add(session_id)
        return found
