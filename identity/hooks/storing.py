"""Storing a process's events in the order in which they happened, and what follows from them."""

from collections.abc import Sequence
from contextlib import suppress

from identity.agents.location import locate, place_of
from identity.agents.presence import Presence
from identity.agents.saving import correct_life
from identity.callers.caller import Sender
from identity.hooks.backlog import Backlog, KeptEvent, condense, first_batch
from identity.hooks.hook_event import HookEvent
from identity.hooks.notes import Notes
from identity.hooks.record import Applied, apply_event
from identity.model.agent import Process
from identity.model.errors import Damaged, Refused
from identity.model.frozen import replace
from identity.sources.variables import Environment
from identity.store.registry import Registry
from identity.turns.facts import SIGNALLING


def store_events(
    registry: Registry,
    env: Environment,
    backlog: Backlog,
    kept: Sequence[KeptEvent],
    new: HookEvent | None = None,
) -> list[Applied]:
    """Store the oldest of a backlog's events and then a new one, in one transaction.

    If some are left, the new one is kept behind them. Its agent's newest state is shown meanwhile.
    """
    batch = first_batch(kept)
    rest = kept[len(batch) :]
    process, applied = backlog.process, []
    has_gone = bool(kept and process and registry.processes.alive(process) is False)
    with registry.store.writing():
        presence = Presence(registry, as_if_alive=process if has_gone else None)
        for each in condense(batch):
            with suppress(Damaged, Refused):  # These would fail for ever, and hold up the rest.
                received = HookEvent(registry, Sender(env=env), each, has_gone=has_gone)
                if process and has_gone:
                    _take_back_death(registry, presence, each.event.subject_id, process)
                applied += _apply_in_order(registry, presence, received)
        if new and not rest:
            applied += _apply_in_order(registry, presence, new)
        elif new:
            applied += _preview(registry, presence, rest, new)
    if new and rest:
        backlog.keep(new.to_keep())
    if batch:
        backlog.drop(batch)
    return applied


def _preview(
    registry: Registry, presence: Presence, rest: Sequence[KeptEvent], new: HookEvent
) -> list[Applied]:
    """Apply a new event, and the last kept one of its agent's turn, ahead of their place."""
    own = [
        k for k in rest if k.event.subject_id == new.event.subject_id and k.event.kind in SIGNALLING
    ]
    events = *map(new.from_same_process, own[-1:]), new
    return [apply_event(registry, presence, each, is_preview=True) for each in events]


def follow_up(registry: Registry, applied: Sequence[Applied]) -> None:
    """See to what stored events have revealed: a fork, a repository that has changed, overlaps.

    An overlap that git cannot judge in time stays owed, so its agents' next hooks see to it.
    """
    for each in applied:
        if (agent := each.agent) is None or agent.life.ended:
            continue
        if each.copied_from:
            from identity.profiles.layers import copy_agent_layer

            copy_agent_layer(registry.store, each.copied_from, agent.session_id)
        elsewhere = {e.checkout for e in each.edits if e.project != agent.location.project}
        if elsewhere or (each.has_moved and agent.location.git_dir):
            from identity.projects.following import follow_repository, follow_worktree

            follow_repository(registry, place := place_of(registry, agent, None))
            follow_worktree(registry.store, place)
            for checkout in elsewhere - {agent.location.checkout}:
                follow_repository(registry, locate(registry, checkout, None))
        if each.edits:
            from identity.edits.overlaps import review_overlaps

            review_overlaps(registry, each.edits)


def _take_back_death(
    registry: Registry, presence: Presence, session_id: str, process: Process
) -> None:
    """Undo a death that was recorded while the process's last events were still to be stored."""
    agent = registry.store.agents.get_to_change(session_id)
    ended = agent and agent.life.ended
    if agent and ended and ended.source == "process" and agent.life.last_event_from == process.key:
        life = replace(agent.life, ended=None, processes=(process,))
        correct_life(registry.store, presence, agent, life)


def _apply_in_order(registry: Registry, presence: Presence, received: HookEvent) -> list[Applied]:
    """Apply an event, and then again any later ones that overtook it but had nothing to change.

    Those are not in the registry, which spares most tool calls a write.
    """
    event, applied = received.event, apply_event(registry, presence, received)
    notes = Notes(registry.root, received.process)
    if applied.agent is None or applied.agent.life.ended:
        notes.drop_no_ops(event)
    elif applied.has_changed:
        later = map(received.from_same_process, notes.no_ops_after(event, received.at))
        return [applied, *(apply_event(registry, presence, each) for each in later)]
    elif event.kind in SIGNALLING:
        notes.keep_no_op(KeptEvent(harness=received.harness, event=event, at=received.at))
    return [applied]
