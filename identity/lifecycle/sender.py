"""The harness process behind an event, and which conversation it is on."""

from identity.caller import SESSION_VARIABLE, Caller, find_host
from identity.model.events import Event
from identity.model.records import Agent
from identity.presence import Presence
from identity.registry import Registry
from identity.settings import variable
from identity.store.bindings import Binding


class Sender:
    def __init__(self, registry: Registry, harness: str, event: Event) -> None:
        self.harness, self.event = harness, event
        self.host = find_host(registry)
        self.shared = self.host.is_daemon(harness)
        self.parent_id = event.session_id if event.agent_id else event.parent_id
        self.agent_key = event.agent_id and f"{harness}:{event.agent_id}"
        self._registry = registry
        self._binder = None if self.shared else self.host.process
        self._earlier = registry.bindings.get(self._binder) if self._binder else None
        self.binding = self._earlier

    def caller(self, session_id: str) -> Caller:
        return Caller(
            session_id=session_id,
            harness=self.harness,
            holder=self.host.process,
            shared=self.shared,
            parent_id=self.parent_id,
        )

    def has_exited(self) -> bool:
        """The hook has outlived its harness, so what looks like that is a bystander."""
        event, earlier = self.event, self._earlier
        if event.harness_pid is None or event.kind in ("start", "prompt", "end"):
            return False  # A harness waits for the first two, and anyone may report the third.
        if earlier and earlier.session_id in (event.session_id, event.parent_id):
            return False
        return not self._registry.processes.exists(event.harness_pid)

    @property
    def in_doubt(self) -> bool:
        """A late event from under a process that shows no sign of being its harness."""
        unknown = not self._earlier and not self.shared and not self.host.program
        return self.event.kind == "tool_done" and unknown

    def bind(self) -> None:
        event, earlier, registry = self.event, self._earlier, self._registry
        session_id = self.parent_id or event.session_id
        if not self._binder or event.kind == "end" or (earlier and not self._switches(earlier)):
            return
        self.binding = Binding(
            harness=self.harness,
            session_id=session_id,
            previous=earlier and earlier.session_id,
            inherited=variable(registry.env, SESSION_VARIABLE),
        )
        registry.bindings.put(self._binder, self.binding)
        if not earlier:
            registry.bindings.forget(lambda process: registry.processes.alive(process) is False)

    def unbind(self) -> None:
        """The event did not say that it came from a subagent, but the registry knows."""
        if self._binder and self._earlier and self.binding != self._earlier:
            self.binding = self._earlier
            self._registry.bindings.put(self._binder, self.binding)

    def is_late(self, presence: Presence, agent: Agent) -> bool:
        """A tool's end that was overtaken by its conversation's must not bring that back."""
        if self.event.kind != "tool_done":
            return False
        if self.in_doubt:
            return True
        bound = self._earlier and self._earlier.session_id
        ran_here = agent.parent or not self._binder or bound == agent.session_id
        return self._just_left(agent.session_id) or bool(ran_here and presence.stopped(agent))

    def _switches(self, earlier: Binding) -> bool:
        event = self.event
        if self.parent_id or event.session_id == earlier.session_id:
            return False
        if event.multitasks:
            return event.kind in ("start", "prompt")
        return not self._just_left(event.session_id)

    def _just_left(self, session_id: str) -> bool:
        left = self._earlier and self._earlier.previous
        return self.event.kind == "tool_done" and session_id == left and not self.event.multitasks
