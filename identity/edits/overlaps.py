"""Keeping track of overlaps. Most edits make none, and those load nothing that runs git."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from identity.agents.presence import Presence
from identity.model.agent import Agent
from identity.model.clock import SECOND
from identity.model.edits import Claim, EditedFile, Overlap
from identity.store.registry import Registry
from identity.store.store import Store

if TYPE_CHECKING:
    from identity.edits.check import CurrentOverlap
    from identity.model.results import OverlapInfo

_LONGEST_DELIVERY = 30 * SECOND


def find_new_overlaps(registry: Registry, agent: Agent, edits: Sequence[EditedFile]) -> None:
    """Note, for both agents, each overlap that these edits have made, and forget those now over.

    Call it after their commit. Of two agents that edit at once, at least one then sees the other.
    """
    store = registry.store
    if not (pairs := _pair_with_others(store, edits)):
        return
    from identity.edits.check import OverlapCheck

    check = OverlapCheck(store, Presence(registry), registry.env)
    overlaps = check.without_ignored([each.overlap for each in check.current(pairs)])
    # Should one that is over come about again, that is news again.
    known_over = check.known_over(pairs, overlaps)
    over = (
        [e for e in store.overlaps.of([agent.session_id]) if e.key in known_over]
        if known_over
        else []
    )
    if overlaps or over:
        with store.writing():
            _lock_agents(store, overlaps + over)
            store.overlaps.drop_unedited(agent.session_id)
            for change, changed in ((store.overlaps.delete, over), (store.overlaps.add, overlaps)):
                for each in changed:
                    change(each)
                    change(Overlap(own=each.other, other=each.own))


def overlaps_of(
    registry: Registry, presence: Presence, agents: Iterable[Agent]
) -> dict[str, list["OverlapInfo"]]:
    """Return by session id the overlaps that hold now."""
    found: dict[str, list[OverlapInfo]] = defaultdict(list)
    editors = [each.session_id for each in agents if each.files and presence.is_listed(each)]
    if editors and (known := registry.store.overlaps.of(editors)):
        from identity.edits.check import OverlapCheck

        for each in OverlapCheck(registry.store, presence, registry.env).current(known):
            found[each.overlap.own.session_id].append(each.info)
    return dict(found)


def own_overlaps(
    registry: Registry, presence: Presence, agent: Agent | None
) -> list["OverlapInfo"]:
    return overlaps_of(registry, presence, [agent]).get(agent.session_id, []) if agent else []


def claim_owed(registry: Registry, agent: Agent, most_neighbours: int) -> list["CurrentOverlap"]:
    """Return overlaps that the agent has not been told of, and keep its other hooks off them."""
    store = registry.store
    if not (owed := store.overlaps.owed_to(agent.session_id)):
        return []
    from identity.edits.check import OverlapCheck

    check = OverlapCheck(store, Presence(registry), registry.env)
    current = check.current(owed)
    with store.writing():
        store.agents.lock(agent.session_id)
        # Another hook of this agent may have run meanwhile.
        now = store.now()
        held = [
            claim
            for claim in store.overlaps.claims(agent.session_id)
            if abs(now - claim.at) < _LONGEST_DELIVERY and registry.processes.exists(claim.pid)
        ]
        unclaimed = {each.key: each for each in store.overlaps.owed_to(agent.session_id, held)}
        for key in check.known_over(owed, [each.overlap for each in current]) & unclaimed.keys():
            store.overlaps.delete(unclaimed[key])
        claimed = [each for each in current if each.overlap.key in unclaimed]
        first = list(dict.fromkeys(each.neighbour.session_id for each in claimed))[:most_neighbours]
        claimed = [each for each in claimed if each.neighbour.session_id in first]
        for each in claimed:
            store.overlaps.update(each.overlap, claim=Claim(pid=os.getpid(), at=now))
    return claimed


def settle(store: Store, claimed: Sequence["CurrentOverlap"], *, is_told: bool) -> None:
    """End the claim on overlaps, once it is known whether the reply that held them was taken."""
    with store.writing():
        for each in claimed:
            store.overlaps.update(each.overlap, is_told=is_told)


def _pair_with_others(store: Store, edits: Sequence[EditedFile]) -> list[Overlap]:
    by_project: dict[str, dict[str, EditedFile]] = defaultdict(dict)
    for edit in edits:
        by_project[edit.project][edit.path] = edit
    return [
        Overlap(own=own[other.path], other=other)
        for project, own in by_project.items()
        for other in store.edits.by_others(store.site, project, list(own), edits[0].session_id)
    ]


def _lock_agents(store: Store, overlaps: Sequence[Overlap]) -> None:
    """Lock all the agents concerned, in one order, so that two hooks cannot deadlock."""
    for session_id in sorted({each for overlap in overlaps for each in overlap.key[:2]}):
        store.agents.lock(session_id)
