"""The steps of one hook: parse, bind, store, reply, notify.

A hook never fails and never keeps its harness waiting long. So what it cannot store is kept for
later, and what it cannot deliver stays owed.
"""

import json
import time
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from identity import harnesses
from identity.agents.presence import Presence
from identity.agents.private_text import without_private_text
from identity.agents.saving import record_deaths
from identity.callers.caller import Sender
from identity.callers.resolve import is_worker
from identity.hooks.backlog import Backlog, KeptEvent, abandoned_backlogs, first_batch
from identity.hooks.deadline import Channel, Deadline
from identity.hooks.hook_event import HookEvent
from identity.hooks.jobs import leave_job, needs_a_look
from identity.hooks.notes import Notes, announce_call, sweep
from identity.hooks.record import Applied, read_involved, takes_model_summary
from identity.hooks.reply import Reply
from identity.hooks.storing import follow_up, store_events
from identity.hooks.watching import Watch
from identity.model import rules
from identity.model.agent import Agent
from identity.model.errors import AgentIdError, Damaged, Refused, Unavailable, Unreachable
from identity.model.events import Outcome, ShellCall
from identity.model.frozen import replace
from identity.model.jobs import Job
from identity.model.text import Json, one_line, parse_json
from identity.sources.files import MEBIBYTE
from identity.sources.settings import load_settings
from identity.store import problem_log
from identity.store.registry import Registry

if TYPE_CHECKING:
    from identity.hooks.guarding import Guard
    from identity.sources.command_line import CommandLine

PAYLOAD_BYTES = 32 * MEBIBYTE  # A payload can hold whole tool results.

_LOCK_TIMEOUT_AFTER_A_FAILURE = 0.25


class Hook:
    def __init__(self, registry: Registry, sender: Sender, harness: str, channel: Channel) -> None:
        self._registry, self._sender, self._harness = registry, sender, harness
        self._channel = channel
        self._began_at = time.perf_counter_ns()  # On Windows, `monotonic` ticks only every 16 ms.
        self._deadline = Deadline(channel, self._report)
        self._received: HookEvent | None = None
        self._has_left_job = self._is_first = False
        self._unstored: HookEvent | None = None
        self._telling: tuple[HookEvent, Reply] | None = None
        self._applied: list[Applied] = []
        self._has_followed = False
        self._watch: Watch | None = None
        self._guard: Guard | None = None
        self._presence = Presence(registry)

    def run(self) -> None:
        reply = None
        try:
            reply = self._handle()
            self._announce_exits()
        except AgentIdError as error:
            self._report(str(error))
        except Exception as error:  # Not even a bug may get in the harness's way.
            self._report(describe_bug(error))
        is_in_time = self._deadline.claim()
        with suppress(AgentIdError):
            self._deliver(reply, is_in_time)
        with suppress(AgentIdError):
            self._leave_the_rest()
            if self._presence.found_dead:
                record_deaths(self._registry.store, self._presence)

    def _handle(self) -> str:
        above = self._sender.harness_process
        harness = harnesses.harness_of_hook(
            self._harness, above.argv if above else [""], self._sender.env
        )
        self._harness = harness or self._harness
        adapter, registry = harnesses.adapter(self._harness), self._registry
        payload = _read_payload(self._channel)
        if not harness or (parsed := adapter.parse(payload, self._sender.env)) is None:
            return ""
        settings = load_settings(self._sender.env)
        event = without_private_text(replace(parsed, shell=None), settings.auto_summary)
        is_opening = event.kind == "start" and not event.parent_session_id
        faults = settings.faults if is_opening else ()
        warning = one_line(f"agent-id: {faults[0]}") if faults else None

        def render(outcome: Outcome) -> str:
            reply = adapter.reply(payload, event, replace(outcome, warning=warning))
            return "" if reply is None else json.dumps(reply, separators=(",", ":")) + "\n"

        # Ready before the registry is asked, so a subagent's call never passes as its parent's.
        unaided = Outcome(session_id=rules.session_id(event.subject_id))
        self._deadline.fallback = render(unaided)
        new = KeptEvent(harness=self._harness, event=event, at=self._began_at)
        self._received = received = HookEvent(registry, self._sender, new)
        if received.harness_has_exited():
            return render(unaided)
        self._watch = watch = Watch(registry, received)
        watch.note_end(shell := parsed.shell)
        line = watch.note_start(shell) if shell and not shell.has_ended else None
        may_harm = shell and "git" in shell.line and (line or watch.has_seen_an_end)
        guarded = shell if may_harm and settings.guard else None
        return render(self._find_outcome(received, watch, guarded, line))

    def _find_outcome(
        self,
        received: HookEvent,
        watch: Watch,
        guarded: ShellCall | None,
        line: "CommandLine | None",
    ) -> Outcome:
        """`guarded` is a command for the guard. If it has yet to run, `line` is its parsed form."""
        event, notes = received.event, self._notes(received)
        self._bind(received)
        notes.await_delivery(event)
        is_told_already = event.may_follow_its_prompt and not event.is_resumed
        if event.kind in ("start", "compact", "end") and not is_told_already:
            notes.set_told(event, None)
        told = notes.told(event)
        # Its reply would go into the conversation that has taken its place.
        can_be_told = event.kind != "end" and not received.was_just_left(event.session_id)
        is_owed = can_be_told and event.takes_context and not (told and told.has_name)
        takes_notice = can_be_told and event.takes_notice
        if is_owed:
            self._deadline.progressed_at = self._registry.progressed_at
        needs_agent = is_owed or (takes_notice and event.kind == "prompt")
        agent, is_stored = self._store(received, or_read=needs_agent)
        if agent and guarded and (refusal := self._ask_guard(received, agent, guarded, line)):
            watch.note_refusal(guarded)
            return Outcome(session_id=agent.session_id, refusal=refusal)
        message = Reply(self._registry, self._presence, received, told, self._has_followed)
        if agent and is_stored:
            with suppress(Unavailable):
                agent, message.told = watch.look(agent, told)
        # A late event of an agent that has stopped has nobody to tell.
        if not (is_stored and agent and agent.life.ended):
            self._telling = received, message
            if is_owed:
                message.add_start_context(agent)
            if takes_notice and agent:
                self._deadline.progressed_at = self._registry.progressed_at
                message.add_notices(agent)
                place = agent.location.checkout or "", agent.location.git_dir or ""
                watch.put_off(message.work.fault, agent, *place)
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

    def _ask_guard(
        self, received: HookEvent, agent: Agent, shell: ShellCall, line: "CommandLine | None"
    ) -> str | None:
        """Return why a command is refused, if it is. Whatever goes wrong here, it runs."""
        from identity.hooks.guarding import Guard

        self._guard = guard = Guard(self._registry, received, agent, shell)
        with suppress(AgentIdError):
            if line:
                return guard.refusal(line)
            guard.note_ended()
        return None

    def _bind(self, received: HookEvent) -> None:
        """Note which conversation the process is on. This needs no database, so it comes first."""
        self._is_first = received.binding is None and self._notes(received).is_new()
        try:
            if not received.may_be_orphaned:
                received.bind()
        except Unavailable as error:
            self._report(str(error))
        if self._is_first:
            sweep(self._registry, self._presence)

    def _store(self, received: HookEvent, *, or_read: bool) -> tuple[Agent | None, bool]:
        """Return the event's agent, and whether the event was stored."""
        registry, self._unstored = self._registry, received
        backlog = Backlog(registry.root, received.process)
        if kept := backlog.events():
            self._deadline.progressed_at = registry.progressed_at
        try:
            self._applied = store_events(registry, self._sender.env, backlog, kept, received)
            is_stored_for_good = len(first_batch(kept)) == len(kept)
        except Unreachable:
            raise
        except AgentIdError as error:
            self._report(str(error))
            if not or_read or isinstance(error, Damaged):
                return None, False
            registry.lock_timeout = _LOCK_TIMEOUT_AFTER_A_FAILURE
            return read_involved(registry.store, received)[0], False
        self._unstored = None
        if self._has_left_job and is_stored_for_good:  # Time ran out meanwhile, so it was kept.
            backlog.drop([received.to_keep()])
        problem_log.note_hook_ran(registry.root, self._harness)
        try:
            follow_up(registry, self._applied)
            self._has_followed = self._applied[-1].has_moved
        except Unavailable as error:
            self._report(str(error))
        return self._applied[-1].agent, True

    def _deliver(self, reply: str | None, is_in_time: bool) -> None:
        """Send the reply, if there is one and the time for it. What is not taken stays owed."""
        if reply is None or self._telling is None:
            text = self._deadline.fallback if reply is None else reply
            if is_in_time and self._channel.send(text) and reply and self._guard:
                self._guard.note_refused()
            return
        received, message = self._telling
        notes = self._notes(received)
        with notes.delivering(received.event):
            is_taken = is_in_time and self._channel.send(reply)
            if is_taken and message.told != message.told_before:
                notes.set_told(received.event, message.told)
        message.work.finish(is_taken=is_taken)
        if is_taken and message.heard and self._applied and (agent := self._applied[-1].agent):
            from identity.profiles.unheard import mark_heard

            mark_heard(self._registry.store, agent.session_id, message.heard)

    def _report(self, problem: str) -> None:
        """Leave the problem for `doctor`, and the event for later if it is not stored."""
        if (received := self._unstored) and received.event.kind != "activity":
            Backlog(self._registry.root, received.process).keep(received.to_keep())
            self._leave_job(received, ())
        problem_log.note_problem(self._registry.root, f"hook {self._harness}", problem)

    def _leave_the_rest(self) -> None:
        """See to notifications, and to events that this hook had no time for."""
        registry, received = self._registry, self._received
        if received is None:
            return
        has_looks_due = self._watch is not None and self._watch.has_work_left
        if running := [each.session_id for each in self._to_look_after(ended=False)]:
            self._leave_job(received, tuple(running))
        elif has_looks_due or (self._applied and Backlog(registry.root, received.process).events()):
            self._leave_job(received, ())
        for process in abandoned_backlogs(registry) if self._is_first and self._applied else ():
            leave_job(registry, Job(process=process, env=self._sender.env))

    def _announce_exits(self) -> None:
        """Notify of a run that has ended, before the reply lets its harness kill this server."""
        for agent in self._to_look_after(ended=True):
            from identity.hooks.later import announce_exit

            with suppress(AgentIdError):
                announce_exit(self._registry, agent, self._sender.env)

    def _to_look_after(self, *, ended: bool) -> list[Agent]:
        touched = (each for applied in self._applied for each in (applied.agent, applied.parent))
        latest = {agent.session_id: agent for agent in touched if agent}.values()
        agents = (each for each in latest if bool(each.life.ended) == ended)
        return [each for each in agents if needs_a_look(self._registry, each, each.updated_at)]

    def _leave_job(self, received: HookEvent, session_ids: tuple[str, ...]) -> None:
        if not self._has_left_job:
            self._has_left_job = True
            job = Job(process=received.process, session_ids=session_ids, env=self._sender.env)
            leave_job(self._registry, job)

    def _notes(self, received: HookEvent) -> Notes:
        return Notes(self._registry.root, received.process)


def describe_bug(error: Exception) -> str:
    """Say what went wrong and where. The error's own message may quote the user's prompt."""
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"unexpected {type(error).__name__} in {frame.filename}, line {frame.lineno}"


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
