"""What a harness's events do to the registry. Events may repeat, go missing or come late."""

from identity import enrolment
from identity.lifecycle import record, release
from identity.lifecycle.sender import Sender
from identity.model import rules
from identity.model.events import Event, Outcome
from identity.model.frozen import replace
from identity.model.records import Agent
from identity.presence import LEASE_RENEWAL, Presence
from identity.registry import Registry
from identity.standpoint import Standpoint


def apply(registry: Registry, harness: str, event: Event) -> Outcome:
    for session_id in filter(None, (event.session_id, event.subject_id, event.parent_id)):
        rules.session_id(session_id)
    sender, presence = Sender(registry, harness, event), Presence(registry, ask_herdr=False)
    if sender.has_exited():
        return Outcome(session_id=event.subject_id)
    if not sender.in_doubt:
        sender.bind()  # First, since the database may not answer.
    with registry.store.writing():
        before = _subject(registry, sender)
        if sender.in_doubt and not before:
            sender.bind()
        if before and before.parent and not sender.parent_id:
            sender.unbind()
        if before and event.kind == "end":
            release.end(presence, sender, before)
        if event.kind == "end" or (before and sender.is_late(presence, before)):
            return Outcome(session_id=before.session_id if before else event.subject_id)
        agent = record.advanced(presence, sender, before)
        if agent != before or presence.now - agent.seen_at > LEASE_RENEWAL:
            agent = enrolment.save(presence, agent, before)
        release.others(presence, sender, agent)
    owed = event.takes_context and not agent.briefed
    return Outcome(
        session_id=agent.session_id,
        context=_context(presence, sender, agent) if owed else None,
        wants_summary=event.kind == "turn_end" and record.takes_model_summary(registry, agent),
    )


def note_briefed(registry: Registry, session_id: str) -> None:
    """Once the start context is sure to be delivered. Until then, each prompt brings it again."""
    with registry.store.writing():
        if agent := registry.store.get(session_id):
            registry.store.save(replace(agent, briefed=True), agent)


def _subject(registry: Registry, sender: Sender) -> Agent | None:
    known = registry.store.find("agent_key", sender.agent_key) if sender.agent_key else []
    return known[0] if known else registry.store.get(sender.event.subject_id)


def _context(presence: Presence, sender: Sender, agent: Agent) -> str:
    from identity.briefing import start_context

    return start_context(presence, Standpoint(presence.registry, sender.caller(agent.session_id)))
