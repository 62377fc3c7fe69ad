"""A harness process letting go of sessions. Each stops, unless another process still holds it."""

from identity import enrolment, signals
from identity.lifecycle.sender import Sender
from identity.model.frozen import replace
from identity.model.records import Agent, Signal
from identity.presence import Presence


def end(presence: Presence, sender: Sender, agent: Agent) -> None:
    if agent.ended:
        return
    _release(presence, sender, agent)
    if sender.shared:  # The daemon lives on, so nothing else would stop its subagents.
        for child in _held(presence, sender):
            if child.parent == agent.session_id:
                _release(presence, sender, child)


def others(presence: Presence, sender: Sender, agent: Agent) -> None:
    """The conversations that the process has left for this one, and subagents that are done."""
    event = sender.event
    is_bound = sender.binding and sender.binding.session_id == agent.session_id
    for other in _held(presence, sender):
        if other.parent:
            over = event.subagents_done and other.parent == agent.session_id
        else:
            left = is_bound and other.session_id != agent.session_id
            over = bool(left) and not (event.multitasks and other.in_turn)
        if over:
            _release(presence, sender, other)


def _held(presence: Presence, sender: Sender) -> list[Agent]:
    process = sender.host.process
    return presence.registry.store.held_by(process) if process else []


def _release(presence: Presence, sender: Sender, before: Agent) -> None:
    rest = (holder for holder in before.processes if holder != sender.host.process)
    agent = replace(before, holders=tuple(h for h in rest if presence.alive(h) is not False))
    if not agent.holders:
        agent = signals.observe(agent, "stopped", presence.now, overrule=True)
        agent = signals.stop(agent, Signal(value="stopped", at=presence.now, source="hook"))
    enrolment.save(presence, agent, before)
