"""Waiting, at little cost, until a list of agents may have changed."""

import time
from collections.abc import Sequence

from identity.agents.presence import RECHECK_SECONDS, Presence
from identity.agents.snapshot import Snapshot
from identity.model.clock import SECOND
from identity.sources import herdr
from identity.store.database import Watcher
from identity.store.registry import Registry
from identity.turns.facts import HOLD

_LONGEST_SECONDS = 10  # Ages, leases and the user's own commits give no sign.
_CHECKED_EACH_SECOND = 100  # agents, so that a longer list costs no more


def await_change(registry: Registry, watcher: Watcher, shown: Sequence[Snapshot]) -> None:
    """Return at a write to the registry, or when an agent's process, status or branch changes."""
    is_settling = any(each.taken_at - each.state.at < HOLD + SECOND for each in shown)
    if is_settling or herdr.inside(registry.env):
        watcher.wait(RECHECK_SECONDS)
        return

    def signs() -> list[object]:
        presence = Presence(registry)
        return [presence.signs(each.agent) for each in shown]

    deadline, before = time.monotonic() + _LONGEST_SECONDS, signs()
    pause = min(max(RECHECK_SECONDS, len(shown) / _CHECKED_EACH_SECOND), _LONGEST_SECONDS)
    while not watcher.wait(pause) and time.monotonic() < deadline and signs() == before:
        pass
