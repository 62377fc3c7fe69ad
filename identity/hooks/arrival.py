"""One event, with the harness process that sent it and the conversation which that is on."""

from identity.agents.presence import Presence
from identity.callers.bindings import Binding, Bindings
from identity.callers.origin import Origin
from identity.callers.resolve import harness_caller
from identity.harnesses import program_running
from identity.harnesses.protocol import agent_key
from identity.model import rules
from identity.model.agent import Agent, Life
from identity.model.events import Event
from identity.model.frozen import replace
from identity.sources.variables import SESSION_ID, variable
from identity.store.registry import Registry


class Arrival:
    def __init__(
        self, registry: Registry, origin: Origin, harness: str, event: Event, at: int
    ) -> None:
        """`at` is when the event's hook began, by `perf_counter`, which all processes share."""
        for session_id in filter(None, (event.session_id, event.subject_id, event.parent_id)):
            rules.session_id(session_id)
        self.harness, self.event, self.at = harness, event, at
        self.caller = replace(
            harness_caller(registry, origin, harness, event.harness_pid),
            session_id=event.subject_id,
            parent_id=event.parent_session_id,
        )
        self.process = self.caller.process
        self.agent_key = agent_key(harness, event.agent_id) if event.agent_id else None
        self._registry, self._bindings = registry, Bindings(registry.root)
        # A daemon is on many conversations at once, so it has no binding.
        self._bindable = None if self.caller.in_daemon else self.process
        self._earlier = self._bindings.get(self._bindable) if self._bindable else None
        self.binding = self._earlier

    def harness_has_exited(self) -> bool:
        """If so, the hook has outlived it, and the process now above the hook is a bystander."""
        event, earlier = self.event, self._earlier
        if event.harness_pid is None or event.kind in ("start", "prompt", "end"):
            return False  # A harness waits for the first two, and anyone may report the third.
        if earlier and earlier.session_id in (event.session_id, event.parent_id):
            return False
        return not self._registry.processes.exists(event.harness_pid)

    @property
    def may_be_orphaned(self) -> bool:
        """It may be late, and the process above it shows no sign of being a harness."""
        if not self.event.may_be_late or self._earlier or self.caller.in_daemon:
            return False
        local = self.caller.origin.harness_process
        return not (local and program_running(local.argv))

    @property
    def previous_conversation(self) -> str | None:
        """The conversation that the process left for this one."""
        binding = self.binding
        return binding.previous if binding and binding.session_id == self.event.subject_id else None

    def bind(self) -> None:
        """Note which conversation the process is on, if that has changed."""
        event, earlier = self.event, self._earlier
        if not self._bindable or event.kind == "end" or (earlier and not self._switches(earlier)):
            return
        self.binding = Binding(
            harness=self.harness,
            session_id=event.parent_session_id or event.session_id,
            previous=earlier and earlier.session_id,
            inherited=variable(self.caller.origin.env, SESSION_ID),
        )
        self._bindings.put(self._bindable, self.binding)

    def undo_bind(self) -> None:
        """The event did not say that it came from a subagent, but the registry knows."""
        if self._bindable and self._earlier and self.binding != self._earlier:
            self.binding = self._earlier
            self._bindings.put(self._bindable, self.binding)

    def is_overtaken(self, agent: Agent) -> bool:
        """Return whether this event, or a later one of its process, has changed the agent."""
        is_same_clock = self.process is not None and agent.life.last_event_from == self.process.key
        return is_same_clock and agent.life.last_event_at >= self.at

    def is_outdated(self, presence: Presence, agent: Agent) -> bool:
        """Return whether the event comes too late to change anything."""
        if self.is_overtaken(agent) and not self._explains_the_last_turn(agent.life):
            return True
        if not self.event.may_be_late:
            return False
        if self.may_be_orphaned or self.was_just_left(agent.session_id):
            return True
        is_bound = self._earlier and self._earlier.session_id == agent.session_id
        ran_here = agent.launch.parent or not self._bindable or is_bound
        return bool(ran_here and presence.stop_signal(agent))

    def stamp(self, life: Life) -> Life:
        """Note that this event changed an agent, so that no earlier one undoes the change."""
        if self.process is None:
            return life
        return replace(life, last_event_from=self.process.key, last_event_at=self.at)

    def _explains_the_last_turn(self, life: Life) -> bool:
        """The hook for a failure may be overtaken by one that says only that the turn is over."""
        is_over = not (life.in_turn or life.ended)
        is_last = life.recent_turns[-1:] == (self.event.turn_id,)
        is_unexplained = life.hook_signal is not None and life.hook_signal.reason == "finished"
        return self.event.reason == "error" and is_over and is_last and is_unexplained

    def _switches(self, earlier: Binding) -> bool:
        event = self.event
        if event.parent_session_id or event.session_id == earlier.session_id:
            return False
        if event.multitasks:
            return event.kind in ("start", "prompt")
        return not self.was_just_left(event.session_id)

    def was_just_left(self, session_id: str) -> bool:
        """Return whether this is a late event of the conversation before the process's current."""
        left = self._earlier and self._earlier.previous
        return self.event.may_be_late and session_id == left and not self.event.multitasks
