"""What a harness's events do to the registry. Events may repeat, go missing or come late."""

from contextlib import suppress

from identity import enrolment
from identity.lifecycle import record, release
from identity.lifecycle.sender import Sender
from identity.model import rules
from identity.model.errors import Unavailable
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
    sender.bind()  # First, since the database may not answer.
    with registry.store.writing():
        before = _subject(registry, sender)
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
        context=_brief(presence, sender, agent) if owed else None,
        wants_summary=event.kind == "turn_end" and record.takes_model_summary(registry, agent),
    )


def _subject(registry: Registry, sender: Sender) -> Agent | None:
    known = registry.store.find("agent_key", sender.agent_key) if sender.agent_key else []
    return known[0] if known else registry.store.get(sender.event.subject_id)


def _brief(presence: Presence, sender: Sender, agent: Agent) -> str:
    """The start context. It counts as given only once it exists, or the next prompt brings it."""
    from identity.briefing import start_context

    store = presence.registry.store
    context = start_context(
        presence, Standpoint(presence.registry, sender.caller(agent.session_id))
    )
    with suppress(Unavailable), store.writing():
        if current := store.get(agent.session_id):
            store.save(replace(current, briefed=True), current)
    return context
