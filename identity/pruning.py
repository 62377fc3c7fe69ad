"""Forgetting old agents, which frees their names. Profiles are never touched."""

from collections import deque
from contextlib import nullcontext

from identity.model.clock import LATEST
from identity.model.frozen import Frozen
from identity.model.records import Agent
from identity.presence import Presence
from identity.store.batches import next_batch
from identity.store.selection import Selection


class Pruning(Frozen):
    pruned: list[Agent]
    kept: list[Agent]
    """Old enough, but still running."""


def prune(presence: Presence, before: int, *, dry_run: bool) -> Pruning:
    """Oldest first."""
    store, cutoff = presence.registry.store, min(max(before, 0), LATEST)
    old = [
        agent
        for ended in (False, True)
        for agent in store.select(Selection(ended=ended, updated_before=cutoff))
    ]
    queue = deque(sorted(old, key=lambda agent: agent.updated_at))
    result = Pruning(pruned=[], kept=[])
    while queue:
        with nullcontext() if dry_run else store.writing():
            for candidate in next_batch(queue):
                agent = store.get(candidate.session_id)  # It may have written since.
                if agent is None or agent.updated_at >= cutoff:
                    continue
                if agent.processes and not presence.gone(agent):
                    result.kept.append(agent)
                    continue
                result.pruned.append(agent)
                if not dry_run:
                    store.delete(agent.session_id)
    return result
