"""Keeping track of overlaps. Most edits make none, and those load nothing that runs git."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from identity.agents.presence import Presence
from identity.edits.neighbours import Authors
from identity.edits.recording import openable_path
from identity.git.run import Git, Unanswered
from identity.model.agent import Agent
from identity.model.clock import SECOND
from identity.model.edits import Claim, EditedFile, Overlap
from identity.model.frozen import Frozen, replace
from identity.model.results import OverlapInfo
from identity.sources.settings import load_settings
from identity.store.registry import Registry
from identity.store.store import Store

_LONGEST_DELIVERY = 30 * SECOND


class Owed(Frozen):
    """Overlaps that one hook is about to tell its agent of."""

    overlaps: Sequence[Overlap] = ()
    fault: Unanswered | None = None
    """Why others have to wait."""


def review_overlaps(
    registry: Registry, edits: Sequence[EditedFile], seconds: float | None = None
) -> Unanswered | None:
    """Note, for both agents, the overlaps of edits that are new or have changed, and judge them.

    Call it after their commit. Of two agents that edit at once, at least one then sees the other.
    Return why git has not answered, if so. Those overlaps stay owed, and are judged later.
    """
    store, by_path = registry.store, defaultdict(list)
    for other in store.edits.of_same_paths(edits):
        by_path[other.project, other.path].append(other)
    pairs = [
        Overlap(own=own, other=other)
        for own in _without_ignored(registry, edits)
        for other in by_path[own.project, own.path]
        if other.session_id != own.session_id
    ]
    if not pairs:
        return None
    authors = Authors(store, Presence(registry))
    long_gone = {each.other for each in pairs if authors.is_long_gone(each.other)}
    pairs = [each for each in pairs if not authors.are_related(*each.key[:2])]
    known = {each.key for each in store.overlaps.of(list({e.session_id for e in edits}))}
    possible = {each.key: each for each in pairs if each.key in known or _may_hold(authors, each)}
    if not (possible or long_gone):
        return None
    with store.writing():
        _lock_agents(store, possible.values())
        for edit in long_gone:
            store.edits.retire(edit)
        for each in possible.values():
            store.overlaps.add(each)
            store.overlaps.add(each.reversed())
    noted = store.overlaps.of(list({key[0] for key in possible}))
    return judge_and_store(registry, [each for each in noted if each.key in possible], seconds)[1]


def judge_and_store(
    registry: Registry, overlaps: Sequence[Overlap], seconds: float | None = None
) -> tuple[list[Overlap], Unanswered | None]:
    """Return the overlaps with their findings, and why git has not answered, if so."""
    store = registry.store
    judged, fault = _judge(registry, Authors(store, Presence(registry)), overlaps, seconds)
    if answered := [each for each in judged if each.finding.verdict]:
        with store.writing():
            _lock_agents(store, answered)
            sessions = list({session_id for each in answered for session_id in each.key[:2]})
            stored = {each.key: each.finding for each in store.overlaps.of(sessions)}
            for each in (row for one in answered for row in (one, one.reversed())):
                if each.finding.verdict == "over":  # If it comes about again, that is news again.
                    store.overlaps.delete(each)
                elif each.key in stored:
                    finding = replace(each.finding, claim=stored[each.key].claim)
                    store.overlaps.update(replace(each, finding=finding))
    return judged, fault


def overlaps_of(
    registry: Registry, presence: Presence, agents: Iterable[Agent]
) -> dict[str, list[OverlapInfo]]:
    """Return by session id the overlaps that hold now. Without git, the last verdict stands."""
    found: dict[str, list[OverlapInfo]] = defaultdict(list)
    editors = {each.session_id: each for each in agents if each.files and presence.is_listed(each)}
    if not (editors and (known := registry.store.overlaps.of(list(editors)))):
        return {}
    authors = Authors(registry.store, presence)
    last = {each.key: each.finding.verdict for each in known}
    for each in _judge(registry, authors, known, None)[0]:
        verdict = each.finding.verdict or last[each.key]
        if verdict != "over" and (neighbour := authors.agent(each.other.session_id)):
            info = OverlapInfo(
                file=openable_path(each.own, editors[each.own.session_id]),
                agent=str(neighbour.name),
                same_checkout=each.in_one_checkout,
                conflict={"conflict": True, "clean": False}.get(verdict or ""),
            )
            found[each.own.session_id].append(info)
    return dict(found)


def own_overlaps(registry: Registry, presence: Presence, agent: Agent | None) -> list[OverlapInfo]:
    return overlaps_of(registry, presence, [agent]).get(agent.session_id, []) if agent else []


def claim_owed(registry: Registry, agent: Agent) -> Owed:
    """Return the warnings that the agent has not been given, and keep its other hooks off them."""
    store = registry.store
    judged, fault = judge_and_store(registry, store.overlaps.owed_to(agent.session_id))
    warnings = [each for each in judged if each.is_warning]
    if judged and not warnings:
        return Owed(fault=fault)
    with store.writing():
        store.agents.lock(agent.session_id)
        store.overlaps.forget_owed(agent.session_id)
        now = store.now()

        def is_free(claim: Claim | None) -> bool:
            is_recent = claim and abs(now - claim.at) < _LONGEST_DELIVERY
            return not (claim and is_recent and registry.processes.exists(claim.pid))

        # Another hook of this agent may have run meanwhile.
        free = {e.key for e in store.overlaps.owed_to(agent.session_id) if is_free(e.finding.claim)}
        claimed = [each for each in warnings if each.key in free]
        for each in claimed:
            finding = replace(each.finding, claim=Claim(pid=os.getpid(), at=now))
            store.overlaps.update(replace(each, finding=finding))
    return Owed(overlaps=claimed, fault=fault)


def end_claim(store: Store, claimed: Sequence[Overlap], *, is_told: bool) -> None:
    """End the claim on overlaps, once it is known whether the reply that held them was taken."""
    with store.writing():
        for each in claimed:
            store.overlaps.update(each, is_told=is_told)


def _judge(
    registry: Registry, authors: Authors, overlaps: Sequence[Overlap], seconds: float | None
) -> tuple[list[Overlap], Unanswered | None]:
    if not overlaps:
        return [], None
    from identity.edits.check import OverlapCheck

    counted = set(_without_ignored(registry, [each.own for each in overlaps]))
    check = OverlapCheck(Git(registry.env, seconds), registry.store.site, authors)
    judged = check.judge([each for each in overlaps if each.own in counted])
    ignored = (each for each in overlaps if each.own not in counted)
    return [
        *judged,
        *(replace(e, finding=replace(e.finding, verdict="over")) for e in ignored),
    ], check.fault


def _without_ignored(registry: Registry, edits: Sequence[EditedFile]) -> list[EditedFile]:
    """Return the edits that `overlap_ignore` does not name, by their path or any end of it."""
    globs = load_settings(registry.env).overlap_ignore
    patterns = [each for glob in globs for each in (glob, f"*/{glob}")]
    return [e for e in edits if not any(fnmatchcase(e.path, pattern) for pattern in patterns)]


def _may_hold(authors: Authors, overlap: Overlap) -> bool:
    """Return whether a new overlap is worth a question to git."""
    own, other = overlap.own, overlap.other
    if own.status == "discarded" or (overlap.in_one_checkout and not own.is_open):
        return False
    if overlap.in_one_checkout and not other.is_open:
        return False
    return bool(authors.neighbour(own.session_id, other.session_id, overlap.in_one_checkout))


def _lock_agents(store: Store, overlaps: Iterable[Overlap]) -> None:
    """Lock all the agents concerned, in one order, so that two hooks cannot deadlock."""
    for session_id in sorted({each for overlap in overlaps for each in overlap.key[:2]}):
        store.agents.lock(session_id)
