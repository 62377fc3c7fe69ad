"""What a harness's events do to the registry. Events may repeat, go missing or come late."""

from contextlib import suppress

from identity import enrolment, signals
from identity.caller import SESSION_VARIABLE, Caller, Host, find_host, session_env
from identity.model import rules
from identity.model.errors import Refused
from identity.model.events import Event, Outcome
from identity.model.frozen import replace
from identity.model.records import Agent, Signal, Summary
from identity.presence import LEASE_RENEWAL, Presence
from identity.registry import Registry
from identity.settings import variable
from identity.sources import git
from identity.sources.published import status_dir
from identity.standpoint import Standpoint, role_and_seat
from identity.store.bindings import Binding


def apply(registry: Registry, harness: str, event: Event) -> Outcome:
    rules.session_id(event.session_id)
    rules.session_id(event.subject_id)
    rules.session_id(event.parent_id or event.session_id)
    sender = event.harness_pid
    host = find_host(registry, harness)
    orphaned = sender is not None and not registry.processes.exists(sender)
    if orphaned and event.kind != "end":  # What looks like its harness is a bystander.
        return Outcome(session_id=event.subject_id)
    return _Handling(registry, harness, event, host).run()


class _Handling:
    def __init__(self, registry: Registry, harness: str, event: Event, host: Host) -> None:
        self.registry, self.harness, self.event, self.host = registry, harness, event, host
        self.presence = Presence(registry, ask_herdr=False)
        self.binder = None if host.shared else host.process
        self.found_binding = registry.bindings.get(self.binder) if self.binder else None
        self.binding = self.found_binding
        self.parent_id = event.session_id if event.agent_id else event.parent_id

    def run(self) -> Outcome:
        event = self.event
        self._bind()  # First, since the database may not answer.
        with self.registry.store.writing():
            before = self._subject()
            if before and before.parent and not self.parent_id:
                self._unbind()
            if event.kind == "end":
                self._end(before)
                return Outcome(session_id=before.session_id if before else event.subject_id)
            if before and self._is_late(before):
                return Outcome(session_id=before.session_id)
            agent = self._advanced(before)
            owed = event.takes_context and not agent.briefed
            agent = replace(agent, briefed=True) if owed else agent
            if agent != before or self.presence.now - agent.seen_at > LEASE_RENEWAL:
                agent = enrolment.save(self.presence, agent, before)
            self._release_others(agent)
        return Outcome(
            session_id=agent.session_id,
            context=self._context(agent) if owed else None,
            wants_summary=event.kind == "turn_end" and self._takes_model_summary(agent),
        )

    def _bind(self) -> None:
        event, old = self.event, self.binding
        if not self.binder or event.kind == "end" or (self.parent_id and old):
            return
        session_id = self.parent_id or event.session_id
        if old and (session_id == old.session_id or self._just_left(session_id)):
            return
        if old and event.multitasks and event.kind not in ("start", "prompt"):
            return
        self.binding = Binding(
            harness=self.harness,
            session_id=session_id,
            previous=old and old.session_id,
            inherited=variable(self.registry.env, SESSION_VARIABLE),
        )
        self.registry.bindings.put(self.binder, self.binding)
        if not old:
            self.registry.bindings.forget(lambda process: self.presence.alive(process) is False)

    def _unbind(self) -> None:
        """The event did not say that it came from a subagent, but the registry knows."""
        if self.binder and self.found_binding and self.binding != self.found_binding:
            self.binding = self.found_binding
            self.registry.bindings.put(self.binder, self.binding)

    def _just_left(self, session_id: str) -> bool:
        left = self.found_binding and self.found_binding.previous
        return self.event.kind == "tool_done" and session_id == left and not self.event.multitasks

    def _is_late(self, agent: Agent) -> bool:
        """A tool's end that was overtaken by its conversation's must not bring that back."""
        if self.event.kind != "tool_done":
            return False
        if self._just_left(agent.session_id):
            return True
        bound = self.found_binding and self.found_binding.session_id
        ran_here = agent.parent or not self.binder or bound == agent.session_id
        return bool(ran_here and self.presence.stopped(agent))

    def _subject(self) -> Agent | None:
        store = self.registry.store
        known = store.find("agent_key", self._agent_key) if self._agent_key else []
        return known[0] if known else store.get(self.event.subject_id)

    @property
    def _agent_key(self) -> str | None:
        return self.event.agent_id and f"{self.harness}:{self.event.agent_id}"

    def _caller(self, session_id: str) -> Caller:
        return Caller(
            session_id=session_id,
            harness=self.harness,
            holder=self.host.process,
            shared=self.host.shared,
            parent_id=self.parent_id,
        )

    def _advanced(self, before: Agent | None) -> Agent:
        event, now = self.event, self.presence.now
        cwd = _storable(event.cwd)
        if before:
            agent = enrolment.revived(self.presence, before, self.host.process)
        else:
            agent = enrolment.newcomer(
                self.presence,
                self._caller(event.subject_id),
                family=self._previous_family(),
                cwd=cwd,
                launch_dir=_storable(event.launch_dir),
            )
        starting = event.kind == "start" or not before or agent.holders != before.holders
        if starting or agent.harness_cwd is None:
            agent = self._settled(agent, cwd)
        if cwd and (starting or cwd != agent.harness_cwd):
            agent = replace(enrolment.moved(self.registry, agent, cwd), harness_cwd=cwd)
        if event.session_file:
            agent = signals.with_entry(agent, self.harness, "session_file", event.session_file, now)
        agent = replace(agent, branch=self.presence.branch(agent))
        return self._summarised(_signalled(agent, event, now))

    def _previous_family(self) -> str | None:
        previous = None if self.parent_id or not self.binding else self.binding.previous
        agent = self.registry.store.get(previous) if previous else None
        return agent and agent.family_name

    def _settled(self, agent: Agent, cwd: str | None) -> Agent:
        """With what holds for as long as it stays in this process."""
        registry, event = self.registry, self.event
        role, seat = role_and_seat(session_env(registry, shared=self.host.shared), git.resolve(cwd))
        kept = agent.role if agent.parent or event.kind != "start" else None
        launch_dir = event.launch_dir or (
            cwd if event.kind == "start" and not agent.parent else None
        )
        return replace(
            agent,
            harness=self.harness,
            role=rules.role(event.role[: rules.ROLE_LIMIT]) if event.role else kept or role,
            seat=seat,
            parent=agent.parent or self.parent_id,
            agent_key=agent.agent_key or self._agent_key,
            launch_dir=git.resolve(_storable(launch_dir)) or agent.launch_dir,
            status_dir=status_dir(self.harness, registry.env, registry.home),
            inherited=variable(registry.env, SESSION_VARIABLE),
            shared=self.host.shared,
        )

    def _summarised(self, agent: Agent) -> Agent:
        event, text = self.event, None
        if event.summary and self._takes_model_summary(agent):
            from identity.summaries import shortened

            text = shortened(event.summary)
        elif event.prompt and not agent.summary and self.registry.settings.auto_summary == "prompt":
            from identity.summaries import from_prompt

            text = from_prompt(event.prompt)
        if not text:
            return agent
        return replace(agent, summary=Summary(text=text, at=self.presence.now, automatic=True))

    def _takes_model_summary(self, agent: Agent) -> bool:
        has_own = agent.summary and not agent.summary.automatic
        return not has_own and self.registry.settings.auto_summary == "model"

    def _held(self) -> list[Agent]:
        return self.registry.store.held_by(self.host.process) if self.host.process else []

    def _end(self, agent: Agent | None) -> None:
        if agent is None or agent.ended:
            return
        self._release(agent)
        if self.host.shared:  # The daemon lives on, so nothing else would stop them.
            for child in self._held():
                if child.parent == agent.session_id:
                    self._release(child)

    def _release_others(self, agent: Agent) -> None:
        """Let go of conversations that this process has left, and of subagents that are done."""
        is_bound = self.binding and self.binding.session_id == agent.session_id
        for other in self._held():
            left = is_bound and not other.parent and other.session_id != agent.session_id
            left = left and not (self.event.multitasks and other.in_turn)
            if left or (self.event.subagents_done and other.parent == agent.session_id):
                self._release(other)

    def _release(self, before: Agent) -> None:
        """It stops, unless another process still holds it."""
        presence, now = self.presence, self.presence.now
        others = (each for each in before.holders if each != self.host.process)
        agent = replace(before, holders=tuple(h for h in others if presence.alive(h) is not False))
        if not agent.holders:
            agent = signals.observe(agent, "stopped", now, overrule=True)
            agent = signals.stop(agent, Signal(value="stopped", at=now, source="hook"))
        enrolment.save(presence, agent, before)

    def _context(self, agent: Agent) -> str:
        from identity.briefing import start_context

        standpoint = Standpoint(self.registry, self._caller(agent.session_id))
        return start_context(self.presence, standpoint)


def _signalled(agent: Agent, event: Event, now: int) -> Agent:
    match event.kind:
        case "start":  # A subagent is given its task as it starts.
            in_turn = agent.parent is not None
            if len(agent.holders) > 1 and agent.observed:  # A fork: the other process carries on.
                return replace(agent, briefed=False)
            agent = replace(agent, briefed=False, in_turn=in_turn)
            return signals.observe(agent, "working" if in_turn else "idle", now, overrule=True)
        case "compact":
            return replace(agent, briefed=False)
        case "prompt":
            return signals.observe(replace(agent, in_turn=True), "working", now, overrule=True)
        case "blocked":
            return signals.observe(replace(agent, in_turn=True), "blocked", now)
        case "tool_done" if agent.in_turn or not agent.observed:
            return signals.observe(replace(agent, in_turn=True), "working", now)
        case "turn_end":
            return signals.observe(replace(agent, in_turn=False), "idle", now)
        case _:
            return agent


def _storable(path: str | None) -> str | None:
    """An odd directory name must not cost an agent its identity."""
    with suppress(Refused):
        return rules.directory(path) if path else None
    return None
