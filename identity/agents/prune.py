"""Forgetting old agents, which frees their names. Of profiles, only their own layers go."""

import heapq
from collections.abc import Iterator

from identity.agents.presence import Presence
from identity.agents.snapshot import Snapshot, take_snapshot
from identity.model.agent import Agent
from identity.model.frozen import Frozen
from identity.store.agents import DamagedAgent
from identity.store.batches import Progress, in_batches, not_suspended, taking_turns
from identity.store.selection import Selection
from identity.store.store import Store


class Pruned(Frozen):
    snapshot: Snapshot


class Kept(Frozen):
    """Old enough, but still running."""

    agent: Agent


class PrunedDamaged(Frozen):
    session_id: str


Verdict = Pruned | Kept | PrunedDamaged


def prune(
    store: Store, presence: Presence, cutoff: int, dry_run: bool, progress: Progress
) -> Iterator[Verdict]:
    """Yield what became of each agent last updated before the cutoff, oldest first."""
    damaged: list[DamagedAgent] = []
    selections = [Selection(ended=ended, updated_before=cutoff) for ended in (False, True)]
    with not_suspended():
        done, total = 0, sum(map(store.agents.count, selections))
    scans = [store.agents.oldest_first(each, damaged.append) for each in selections]
    for batch in in_batches(heapq.merge(*scans, key=lambda agent: agent.updated_at)):
        with not_suspended():
            verdicts = [_decide(store, presence, agent) for agent in batch]
        if not dry_run:
            verdicts = _delete(store, verdicts)
        yield from verdicts
        progress(done := done + len(batch), total)
    for batch_of_ids in in_batches(error.session_id for error in damaged):
        removed = batch_of_ids if dry_run else _delete_damaged(store, batch_of_ids)
        yield from (PrunedDamaged(session_id=each) for each in removed)
    while not dry_run:
        with taking_turns():
            if not store.database.release_space():
                return


def _decide(store: Store, presence: Presence, agent: Agent) -> Pruned | Kept:
    if agent.life.real_processes and not presence.is_gone(agent):
        return Kept(agent=agent)
    return Pruned(snapshot=take_snapshot(store, presence, agent))


def _delete_damaged(store: Store, session_ids: list[str]) -> list[str]:
    """Delete and return those that have not been restored meanwhile."""
    still_damaged = []
    with taking_turns(), store.writing(exclusive=True):
        for session_id in session_ids:
            try:
                store.agents.get(session_id)
            except DamagedAgent:
                still_damaged.append(session_id)
        store.agents.delete(still_damaged)
        store.revisions.delete_of_agents(still_damaged)
    return still_damaged


def _delete(store: Store, verdicts: list[Pruned | Kept]) -> list[Pruned | Kept]:
    """Delete those to be pruned. Return the verdicts, without any agent that has written since."""
    doomed = [each.snapshot.agent for each in verdicts if isinstance(each, Pruned)]
    if not doomed:
        return verdicts
    with taking_turns(), store.writing(exclusive=True):
        unchanged = store.agents.unchanged(doomed)
        store.agents.delete(list(unchanged))
        store.revisions.delete_of_agents(list(unchanged))
    return [
        each
        for each in verdicts
        if isinstance(each, Kept) or each.snapshot.agent.session_id in unchanged
    ]
