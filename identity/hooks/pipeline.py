"""The steps of one hook: parse, bind, store, reply, notify.

A hook never fails and never keeps its harness waiting long. So what it cannot store is kept for the
next hook, and what it cannot deliver stays owed.
"""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from identity import harnesses
from identity.agents.location import locate, place_of
from identity.agents.presence import Presence
from identity.agents.private_text import without_private_text
from identity.agents.saving import record_deaths
from identity.callers.caller import Sender
from identity.callers.resolve import harness_caller, is_worker
from identity.hooks.deadline import Channel, Deadline
from identity.hooks.hook_event import HookEvent
from identity.hooks.notes import KeptEvent, Notes, announce_call, sweep
from identity.hooks.record import Applied, apply_event, read_involved, takes_model_summary
from identity.hooks.reply import Reply
from identity.model import rules
from identity.model.agent import Agent
from identity.model.errors import AgentIdError, Damaged, Refused, Unavailable, Unreachable
from identity.model.events import Outcome
from identity.model.frozen import replace
from identity.model.text import Json, one_line, parse_json
from identity.sources.files import MEBIBYTE
from identity.sources.settings import load_settings
from identity.store import problem_log
from identity.store.registry import Registry
from identity.turns.signals import SIGNALLING
from identity.turns.state import wants_the_user

PAYLOAD_BYTES = 32 * MEBIBYTE  # A payload can hold whole tool results.

_LOCK_TIMEOUT_AFTER_A_FAILURE = 0.25


class Hook:
    def __init__(self, registry: Registry, sender: Sender, harness: str, channel: Channel) -> None:
        self._registry, self._sender, self._harness = registry, sender, harness
        self._channel = channel
        self._began_at = time.perf_counter_ns()  # On Windows, `monotonic` ticks only every 16 ms.
        self._deadline = Deadline(channel, self._report)
        self._unstored: HookEvent | None = None
        self._telling: tuple[HookEvent, Reply] | None = None
        self._applied: list[Applied] = []
        self._has_followed = False
        self._presence = Presence(registry)

    def run(self) -> bool:
        """Handle the event. Return False if it had to be left for a later hook to store."""
        reply = None
        try:
            reply = self._handle()
        except AgentIdError as error:
            self._report(str(error))
        except Exception as error:  # Not even a bug may get in the harness's way.
            self._report(_describe_bug(error))
        is_in_time = self._deadline.claim()
        with suppress(AgentIdError):
            self._deliver(reply, is_in_time)
        with suppress(AgentIdError):
            _notify(self._registry, self._applied)
            if self._presence.found_dead:
                record_deaths(self._registry.store, self._presence)
        return self._unstored is None

    def _handle(self) -> str:
        adapter, registry = harnesses.adapter(self._harness), self._registry
        payload = _read_payload(self._channel)
        if (parsed := adapter.parse(payload, self._sender.env)) is None:
            return ""
        settings = load_settings(self._sender.env)
        event = without_private_text(parsed, settings.auto_summary)
        is_opening = event.kind == "start" and not event.parent_session_id
        faults = settings.faults if is_opening else ()
        warning = one_line(f"agent-id: {faults[0]}") if faults else None

        def render(outcome: Outcome) -> str:
            reply = adapter.reply(payload, event, replace(outcome, warning=warning))
            return "" if reply is None else json.dumps(reply, separators=(",", ":")) + "\n"

        # Ready before the registry is asked, so a subagent's call never passes as its parent's.
        unaided = Outcome(session_id=rules.session_id(event.subject_id))
        self._deadline.fallback = render(unaided)
        received = HookEvent(registry, self._sender, self._harness, event, self._began_at)
        return render(unaided if received.harness_has_exited() else self._find_outcome(received))

    def _find_outcome(self, received: HookEvent) -> Outcome:
        event, notes = received.event, self._notes(received)
        self._bind(received)
        notes.await_delivery(event)
        if event.kind in ("start", "compact", "end"):
            notes.set_told(event, None)
        told = notes.told(event)
        # Its reply would go into the conversation that has taken its place.
        can_be_told = event.kind != "end" and not received.was_just_left(event.session_id)
        is_owed = can_be_told and event.takes_context and not (told and told.has_name)
        takes_notice = can_be_told and event.takes_notice
        if is_owed:
            self._deadline.progressed_at = self._registry.progressed_at
        needs_agent = is_owed or (takes_notice and event.kind == "prompt")
        agent, is_stored = self._store(received, notes, or_read=needs_agent)
        message = Reply(self._registry, self._presence, received, told, self._has_followed)
        # A late event of an agent that has stopped has nobody to tell.
        if not (is_stored and agent and agent.life.ended):
            self._telling = received, message
            if is_owed:
                message.add_start_context(agent)
            if takes_notice and agent:
                self._deadline.progressed_at = self._registry.progressed_at
                message.add_notices(agent)
        session_id = agent.session_id if agent else event.subject_id
        if event.call:
            announce_call(notes, event.call, session_id)
        return Outcome(
            session_id=session_id,
            context=message.context or None,
            notice=message.notice or None,
            is_worker=partial(is_worker, self._registry),
            wants_summary=event.kind == "turn_end"
            and bool(agent and takes_model_summary(received, agent)),
        )

    def _bind(self, received: HookEvent) -> None:
        """Note which conversation the process is on. This needs no database, so it comes first."""
        is_first = received.binding is None and self._notes(received).is_new()
        try:
            if not received.may_be_orphaned:
                received.bind()
        except Unavailable as error:
            self._report(str(error))
        if is_first:
            sweep(self._registry, self._presence)

    def _store(
        self, received: HookEvent, notes: Notes, *, or_read: bool
    ) -> tuple[Agent | None, bool]:
        """Return the event's agent, and whether the event was stored."""
        registry, self._unstored = self._registry, received
        try:
            self._applied = _store_events(registry, self._sender, notes, [received])
        except Unreachable:
            raise
        except AgentIdError as error:
            self._report(str(error))
            if not or_read or isinstance(error, Damaged):
                return None, False
            registry.lock_timeout = _LOCK_TIMEOUT_AFTER_A_FAILURE
            return read_involved(registry.store, received)[0], False
        self._unstored = None
        notes.drop(_to_keep(received))  # It was kept if time ran out meanwhile.
        problem_log.note_hook_ran(registry.root, self._harness)
        try:
            _follow_up(registry, self._applied)
            self._has_followed = self._applied[-1].has_moved
        except Unavailable as error:
            self._report(str(error))
        return self._applied[-1].agent, True

    def _deliver(self, reply: str | None, is_in_time: bool) -> None:
        """Send the reply, if there is one and the time for it. What is not taken stays owed."""
        if reply is None or self._telling is None:
            if is_in_time:
                self._channel.send(self._deadline.fallback if reply is None else reply)
            return
        received, message = self._telling
        notes = self._notes(received)
        with notes.delivering(received.event):
            is_taken = is_in_time and self._channel.send(reply)
            if is_taken and message.told != message.told_before:
                notes.set_told(received.event, message.told)
        message.settle_overlaps(is_taken=is_taken)

    def _report(self, problem: str) -> None:
        """Leave the problem for `doctor`, and the event for the next hook if it is not stored."""
        if (received := self._unstored) and received.event.kind != "activity":
            self._notes(received).keep(_to_keep(received))
        problem_log.note_problem(self._registry.root, f"hook {self._harness}", problem)

    def _notes(self, received: HookEvent) -> Notes:
        return Notes(self._registry.root, received.process)


def catch_up(registry: Registry, sender: Sender) -> None:
    """Store the events that this harness process's hooks had to leave unstored."""
    notes = Notes(registry.root, harness_caller(registry, sender, None).process)
    if missed := notes.missed():
        applied = _store_events(registry, sender, notes, [])
        _notify(registry, applied)
        _follow_up(registry, applied)
        problem_log.note_hook_ran(registry.root, missed[-1].harness)


def _store_events(
    registry: Registry, sender: Sender, notes: Notes, new: Sequence[HookEvent]
) -> list[Applied]:
    """Store missed events and then new ones, in one transaction."""
    missed, applied = notes.missed(), []
    earlier = [_restore(each, registry, sender) for each in missed]
    with registry.store.writing():
        presence = Presence(registry)
        for received in earlier:
            with suppress(Damaged, Refused):  # These would fail for ever, and hold up the rest.
                applied += _apply_in_order(registry, presence, notes, received)
        for received in new:
            applied += _apply_in_order(registry, presence, notes, received)
    for each in missed:
        notes.drop(each)
    return applied


def _apply_in_order(
    registry: Registry, presence: Presence, notes: Notes, received: HookEvent
) -> list[Applied]:
    """Apply an event, and then again any later ones that overtook it but had nothing to change.

    Those are not in the registry, which spares most tool calls a write.
    """
    event, applied = received.event, apply_event(registry, presence, received)
    if applied.agent is None or applied.agent.life.ended:
        notes.drop_no_ops(event)
    elif applied.has_changed:
        sender = received.caller.sender
        later = (
            _restore(each, registry, sender) for each in notes.no_ops_after(event, received.at)
        )
        return [applied, *(apply_event(registry, presence, each) for each in later)]
    elif event.kind in SIGNALLING:
        notes.keep_no_op(_to_keep(received))
    return [applied]


def _follow_up(registry: Registry, applied: Sequence[Applied]) -> None:
    """Look for what stored events may have revealed: a repository that has changed, or overlaps."""
    for each in applied:
        if (agent := each.agent) is None or agent.life.ended:
            continue
        elsewhere = {e.checkout for e in each.edits if e.project != agent.location.project}
        if elsewhere or (each.has_moved and agent.location.git_dir):
            from identity.projects.following import follow_repository

            follow_repository(registry, place_of(registry, agent, None))
            for checkout in elsewhere - {agent.location.checkout}:
                follow_repository(registry, locate(registry, checkout, None))
        if each.edits:
            from identity.edits.overlaps import find_new_overlaps

            find_new_overlaps(registry, agent, each.edits)


def _notify(registry: Registry, applied: Sequence[Applied]) -> None:
    """Run `notify_command` for each agent whose last event leaves it wanting the user."""
    latest = {
        each.agent.session_id: each.agent for each in applied if each.agent and each.has_changed
    }
    for agent in filter(wants_the_user, latest.values()):
        if command := load_settings(registry.env).notify_command:
            from identity.views.for_people.notify import notify

            notify(registry, command, agent)


def _to_keep(received: HookEvent) -> KeptEvent:
    return KeptEvent(harness=received.harness, event=received.event, at=received.at)


def _describe_bug(error: Exception) -> str:
    """Say what went wrong and where. The error's own message may quote the user's prompt."""
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"unexpected {type(error).__name__} in {frame.filename}, line {frame.lineno}"


def _restore(kept: KeptEvent, registry: Registry, sender: Sender) -> HookEvent:
    return HookEvent(registry, sender, kept.harness, kept.event, kept.at)


def _read_payload(channel: Channel) -> Json:
    data = channel.read(PAYLOAD_BYTES)
    if len(data) > PAYLOAD_BYTES:
        raise Refused(f"the event is larger than the limit of {PAYLOAD_BYTES:,} bytes")
    if not data.strip():
        raise Refused("no event came on standard input")
    payload = parse_json(data, "the event")
    if not isinstance(payload, dict):
        raise Refused("the event is not a JSON object")
    return payload
