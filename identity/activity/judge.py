"""Deciding which edits still matter to another agent. A false alarm is worse than none."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from identity.activity.settled import Checkouts
from identity.agents.family import are_in_one_line
from identity.agents.presence import Presence
from identity.model.activity import EditedFile, Overlap, OverlapKey
from identity.model.agent import Agent
from identity.model.frozen import Frozen
from identity.model.results import OverlapInfo
from identity.sources.history import History, Unanswered


class Standing(Frozen):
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


class Judge:
    """It serves one request, since git's time limit is for all its questions together."""

    def __init__(self, presence: Presence) -> None:
        self._presence, self._history = presence, History(presence.registry.env)
        self._agent = cache(presence.get_if_readable)
        self._neighbour = cache(self._find_neighbour)

    def standing(self, overlaps: Sequence[Overlap]) -> list[Standing]:
        """Return one for each file and running neighbour, preferring that in one checkout."""
        checkouts = self._checkouts([edit for each in overlaps for edit in (each.own, each.other)])
        found: dict[object, Standing] = {}
        for each in sorted(overlaps, key=lambda overlap: not overlap.in_one_checkout):
            own, other = each.own, each.other
            neighbour = self._neighbour(own.session_id, other.session_id)
            if each.key in found or neighbour is None:
                continue
            with suppress(Unanswered):
                if not (checkouts.is_settled(other, own) or checkouts.is_settled(own, other)):
                    found[each.key] = Standing(overlap=each, neighbour=neighbour)
        return list(found.values())

    def lapsed(self, asked: Sequence[Overlap], held: Sequence[Overlap]) -> set[OverlapKey]:
        """Return the keys of the overlaps that were asked about and are known to be over."""
        if self._history.is_out_of_time:
            return set()
        return {each.key for each in asked} - {each.key for each in held}

    def without_ignored(self, overlaps: list[Overlap]) -> list[Overlap]:
        ignored: set[tuple[str, str]] = set()
        for checkout in {each.own.checkout for each in overlaps if each.own.git_dir}:
            paths = [each.own.path for each in overlaps if each.own.checkout == checkout]
            with suppress(Unanswered):
                ignored |= {(checkout, path) for path in self._history.ignored(checkout, paths)}
        return [each for each in overlaps if (each.own.checkout, each.own.path) not in ignored]

    def with_uncommitted(self, me: str, edits: Sequence[EditedFile]) -> list[Agent]:
        """Return the running neighbours that have left any of these edits uncommitted."""
        checkouts, found = self._checkouts(edits), {}
        for edit in edits:
            neighbour = self._neighbour(me, edit.session_id)
            with suppress(Unanswered):
                if neighbour and edit.session_id not in found and checkouts.is_uncommitted(edit):
                    found[edit.session_id] = neighbour
        return list(found.values())

    def _checkouts(self, edits: Sequence[EditedFile]) -> Checkouts:
        return Checkouts(self._history, self._presence.registry.store.site, edits)

    def _find_neighbour(self, me: str, other: str) -> Agent | None:
        """Return the other agent if it is running, and is not of my own line."""
        presence = self._presence
        if not ((neighbour := self._agent(other)) and presence.is_listed(neighbour)):
            return None
        own = self._agent(me)
        return None if own and are_in_one_line(presence, own, neighbour) else neighbour
