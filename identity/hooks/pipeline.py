"""The steps of one hook: parse, bind, store, brief, reply, notify.

A hook never fails and never keeps its harness waiting long. So what it cannot store is kept for the
next hook, and what it cannot deliver stays owed.
"""

import json
import time
from collections.abc import Sequence
from contextlib import suppress

from identity import harnesses
from identity.activity.notify import has_news, notify
from identity.agents.presence import Presence
from identity.callers.origin import Origin
from identity.callers.resolve import harness_caller
from identity.hooks.arrival import Arrival
from identity.hooks.deadline import Channel, Deadline
from identity.hooks.notes import KeptEvent, Notes
from identity.hooks.owed import Message
from identity.hooks.record import (
    Applied,
    apply_event,
    read_involved,
    takes_model_summary,
)
from identity.hooks.turns import SIGNALLING
from identity.model import rules
from identity.model.agent import Agent
from identity.model.errors import AgentIdError, Damaged, Refused, Unavailable, Unreachable
from identity.model.events import Outcome
from identity.model.frozen import replace
from identity.model.text import Json, parse_json
from identity.sources.files import MEBIBYTE, decode
from identity.store import problem_log
from identity.store.registry import Registry

PAYLOAD_BYTES = 32 * MEBIBYTE  # A payload can hold whole tool results.

_PATIENCE_AFTER_A_FAILURE = 0.25


class Hook:
    def __init__(self, registry: Registry, origin: Origin, harness: str, channel: Channel) -> None:
        self._registry, self._origin, self._harness = registry, origin, harness
        self._channel = channel
        self._began_at = time.perf_counter_ns()  # On Windows, `monotonic` ticks only every 16 ms.
        self._deadline = Deadline(channel, self._report)
        self._unstored: Arrival | None = None
        self._telling: tuple[Arrival, Message] | None = None
        self._applied: list[Applied] = []

    def run(self) -> bool:
        """Return False if the event had to be left for a later hook to store."""
        reply = None
        try:
            reply = self._handle()
        except AgentIdError as error:
            self._report(str(error))
        except Exception as error:  # Not even a bug may get in the harness's way.
            self._report(f"unexpected {error!r}")
        is_in_time = self._deadline.claim()
        with suppress(AgentIdError):
            self._deliver(reply, is_in_time)
        with suppress(AgentIdError):
            _notify(self._registry, self._applied)
        return self._unstored is None

    def _handle(self) -> str:
        adapter, registry = harnesses.adapter(self._harness), self._registry
        payload = _read_payload(self._channel)
        if (event := adapter.parse(payload, self._origin.env)) is None:
            return ""

        def render(outcome: Outcome) -> str:
            reply = adapter.reply(payload, event, outcome)
            return "" if reply is None else json.dumps(reply, separators=(",", ":")) + "\n"

        # Ready before the registry is asked, so a subagent's call never passes as its parent's.
        unaided = Outcome(session_id=rules.session_id(event.subject_id))
        self._deadline.fallback = render(unaided)
        arrival = Arrival(registry, self._origin, self._harness, event, self._began_at)
        return render(unaided if arrival.harness_has_exited() else self._find_outcome(arrival))

    def _find_outcome(self, arrival: Arrival) -> Outcome:
        event, notes = arrival.event, self._notes(arrival)
        self._bind(arrival)
        if event.kind in ("start", "compact", "end"):
            notes.set_told(event, None)
        told = notes.told(event)
        # Its reply would go into the conversation that has taken its place.
        can_be_told = event.kind != "end" and not arrival.was_just_left(event.session_id)
        is_owed = can_be_told and event.takes_context and not (told and told.has_name)
        takes_notice = can_be_told and event.takes_notice
        if is_owed:
            self._deadline.progressed_at = self._registry.progressed_at
        needs_agent = is_owed or (takes_notice and event.kind == "prompt")
        agent, is_stored = self._store(arrival, notes, or_read=needs_agent)
        message = Message(self._registry, arrival, told)
        # A late event of an agent that has stopped has nobody to tell.
        if not (is_stored and agent and agent.life.ended):
            self._telling = arrival, message
            if is_owed:
                message.add_start_context(agent)
            if takes_notice and agent:
                self._deadline.progressed_at = self._registry.progressed_at
                message.add_notices(agent)
        session_id = agent.session_id if agent else event.subject_id
        if event.call:
            from identity.hooks.calls import announce_call

            announce_call(notes, event.call, session_id)
        return Outcome(
            session_id=session_id,
            context=message.context or None,
            notice=message.notice or None,
            wants_summary=event.kind == "turn_end"
            and bool(agent and takes_model_summary(arrival, agent)),
        )

    def _bind(self, arrival: Arrival) -> None:
        """This comes first, since the database may not answer."""
        is_first = arrival.binding is None and self._notes(arrival).is_new()
        try:
            if not arrival.may_be_orphaned:
                arrival.bind()
        except Unavailable as error:
            self._report(str(error))
        if is_first:
            from identity.hooks.sweep import sweep

            sweep(Presence(self._registry))

    def _store(self, arrival: Arrival, notes: Notes, *, or_read: bool) -> tuple[Agent | None, bool]:
        """Return the event's agent, and whether the event was stored."""
        registry, self._unstored = self._registry, arrival
        try:
            self._applied = _store_events(registry, self._origin, notes, [arrival])
        except Unreachable:
            raise
        except AgentIdError as error:
            self._report(str(error))
            if not or_read or isinstance(error, Damaged):
                return None, False
            registry.patience = _PATIENCE_AFTER_A_FAILURE
            return read_involved(registry.store, arrival)[0], False
        self._unstored = None
        notes.drop(_to_keep(arrival))  # It was kept if time ran out meanwhile.
        problem_log.note_hook_ran(registry.root, self._harness)
        try:
            _find_overlaps(registry, self._applied)
        except Unavailable as error:
            self._report(str(error))
        return self._applied[-1].agent, True

    def _deliver(self, reply: str | None, is_in_time: bool) -> None:
        """Send the reply, if there is one and the time for it. What is not taken stays owed."""
        if reply is None or self._telling is None:
            if is_in_time:
                self._channel.send(self._deadline.fallback if reply is None else reply)
            return
        arrival, message = self._telling
        notes, tells_more = self._notes(arrival), message.told != message.told_before
        if is_in_time:
            if tells_more:  # Noted first, since the next hook may start the moment that it is sent.
                notes.set_told(arrival.event, message.told)
            if self._channel.send(reply):
                return
            if tells_more:
                notes.set_told(arrival.event, message.told_before)
        message.give_back_overlaps()

    def _report(self, problem: str) -> None:
        """Leave the problem for `doctor`, and the event for the next hook if it is not stored."""
        if (arrival := self._unstored) and arrival.event.kind != "activity":
            self._notes(arrival).keep(_to_keep(arrival))
        problem_log.note_problem(self._registry.root, f"hook {self._harness}", problem)

    def _notes(self, arrival: Arrival) -> Notes:
        return Notes(self._registry.root, arrival.process)


def catch_up(registry: Registry, origin: Origin) -> None:
    """Store the events that this harness process's hooks had to leave unstored."""
    notes = Notes(registry.root, harness_caller(registry, origin, None).process)
    if missed := notes.missed():
        applied = _store_events(registry, origin, notes, [])
        _notify(registry, applied)
        _find_overlaps(registry, applied)
        problem_log.note_hook_ran(registry.root, missed[-1].harness)


def _store_events(
    registry: Registry, origin: Origin, notes: Notes, new: Sequence[Arrival]
) -> list[Applied]:
    """Store missed events and then new ones, in one transaction."""
    missed, applied = notes.missed(), []
    earlier = [_arrival_of(each, registry, origin) for each in missed]
    with registry.store.writing():
        presence = Presence(registry)
        for arrival in earlier:
            with suppress(Damaged, Refused):  # These would fail for ever, and hold up the rest.
                applied += _apply_in_order(presence, notes, arrival)
        for arrival in new:
            applied += _apply_in_order(presence, notes, arrival)
    for each in missed:
        notes.drop(each)
    return applied


def _apply_in_order(presence: Presence, notes: Notes, arrival: Arrival) -> list[Applied]:
    """Apply an event, and then again any later ones that overtook it but had nothing to change.

    Those are not in the registry, which spares most tool calls a write.
    """
    event, applied = arrival.event, apply_event(presence, arrival)
    if applied.agent is None or applied.agent.life.ended:
        notes.drop_no_ops(event)
    elif applied.has_changed:
        registry, origin = presence.registry, arrival.caller.origin
        later = (
            _arrival_of(each, registry, origin) for each in notes.no_ops_after(event, arrival.at)
        )
        return [applied, *(apply_event(presence, each) for each in later)]
    elif event.kind in SIGNALLING:
        notes.keep_no_op(_to_keep(arrival))
    return [applied]


def _find_overlaps(registry: Registry, applied: Sequence[Applied]) -> None:
    for each in applied:
        if each.agent and each.edits and not each.agent.life.ended:
            from identity.activity.overlaps import find_new_overlaps

            find_new_overlaps(Presence(registry), each.agent, each.edits)


def _notify(registry: Registry, applied: Sequence[Applied]) -> None:
    """Of several events for one agent, only the last says how things stand."""
    latest = {
        each.agent.session_id: each.agent for each in applied if each.agent and each.has_changed
    }
    for agent in filter(has_news, latest.values()):
        notify(registry, agent)


def _to_keep(arrival: Arrival) -> KeptEvent:
    """The user's words are never left in a note."""
    event = replace(arrival.event, prompt=None)
    return KeptEvent(harness=arrival.harness, event=event, at=arrival.at)


def _arrival_of(kept: KeptEvent, registry: Registry, origin: Origin) -> Arrival:
    return Arrival(registry, origin, kept.harness, kept.event, kept.at)


def _read_payload(channel: Channel) -> Json:
    data = channel.read(PAYLOAD_BYTES)
    if len(data) > PAYLOAD_BYTES:
        raise Refused(f"the event is larger than the limit of {PAYLOAD_BYTES:,} bytes")
    if not data.strip():
        raise Refused("no event came on standard input")
    payload = parse_json(decode(data, "the event"), "the event")
    if not isinstance(payload, dict):
        raise Refused("the event is not a JSON object")
    return payload
