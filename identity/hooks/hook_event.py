"""One event, with the harness process that sent it and the conversation which that is on."""

from identity.agents.presence import Presence
from identity.callers.bindings import Binding, Bindings
from identity.callers.caller import Caller, Sender, without_session_variables
from identity.callers.launch import find_terminal
from identity.callers.resolve import harness_caller
from identity.harnesses import program_running, require_program
from identity.harnesses.protocol import agent_key
from identity.hooks.backlog import KeptEvent, Origin
from identity.model import rules
from identity.model.agent import Agent, Life, Terminal
from identity.model.frozen import replace
from identity.sources.variables import OF_ONE_SESSION, PREFERENCES, SESSION_ID, variable
from identity.store.registry import Registry
from identity.turns.freshness import Freshness, freshness, is_overtaken


class HookEvent:
    def __init__(
        self, registry: Registry, sender: Sender, kept: KeptEvent, *, has_gone: bool = False
    ) -> None:
        """For an event with an `origin`, only the sender's variables are used.

        `has_gone` says that the process has exited since it sent the event.
        """
        event, harness, origin = kept.event, kept.harness, kept.origin
        for session_id in filter(None, (event.session_id, event.subject_id, event.parent_id)):
            rules.session_id(session_id)
        self.harness, self.event, self.at = harness, event, kept.at
        self._origin, self.has_gone, self.was_kept = origin, has_gone, origin is not None
        if origin:
            process = origin.process and replace(origin.process, site=registry.processes.site)
            env = {**without_session_variables(sender.env), **origin.variables}
            sender = Sender(env=env, directory=origin.directory)
            caller = Caller(
                sender=sender, harness=harness, process=process, in_daemon=origin.in_daemon
            )
        else:
            caller = harness_caller(registry, sender, harness, event.harness_pid)
        self.caller = replace(
            caller, session_id=event.subject_id, parent_id=event.parent_session_id
        )
        self.process = self.caller.process
        self.agent_key = agent_key(harness, event.agent_id) if event.agent_id else None
        self._registry, self._bindings = registry, Bindings(registry.root)
        # A daemon is on many conversations at once, so it has no binding.
        self._bindable = None if self.caller.in_daemon else self.process
        self._earlier = self._bindings.get(self._bindable) if self._bindable else None
        self.binding = self._earlier

    def from_same_process(self, other: KeptEvent) -> "HookEvent":
        other = replace(other, origin=self._origin)
        return HookEvent(self._registry, self.caller.sender, other, has_gone=self.has_gone)

    def to_keep(self) -> KeptEvent:
        """Return the event with all that is needed to store it when its process is gone."""
        env = self.caller.sender.env
        origin = Origin(
            process=self.process,
            in_daemon=self.caller.in_daemon,
            may_be_orphaned=self.may_be_orphaned,
            terminal=self.terminal,
            started_by=self.started_by,
            variables={name: env[name] for name in (*OF_ONE_SESSION, *PREFERENCES) if name in env},
            directory=self.caller.sender.directory,
        )
        return KeptEvent(harness=self.harness, event=self.event, at=self.at, origin=origin)

    @property
    def terminal(self) -> Terminal | None:
        return self._origin.terminal if self._origin else find_terminal(self.caller)

    @property
    def started_by(self) -> str | None:
        if self._origin:
            return self._origin.started_by
        from identity.callers.starter import find_starter

        return find_starter(self._registry, self.caller)

    @property
    def has_terminal(self) -> bool | None:
        """Whether the harness was attached to a terminal as it sent the event, if that is known."""
        return None if self._origin else self._registry.processes.has_terminal(self.process)

    @property
    def is_headless(self) -> bool:
        process = self.caller.sender.process_of(self.harness, self.event.harness_pid)
        flags = {each.partition("=")[0] for each in process.argv[1:]} if process else set()
        return not flags.isdisjoint(require_program(self.harness).headless_words)

    def harness_has_exited(self) -> bool:
        """Return whether the hook has outlived its harness, so that its parent is a bystander."""
        event, earlier = self.event, self._earlier
        if event.harness_pid is None or event.kind in ("start", "prompt", "end"):
            return False  # A harness waits for "start" and "prompt". Any process may report "end".
        if earlier and earlier.session_id in (event.session_id, event.parent_id):
            return False
        return not self._registry.processes.exists(event.harness_pid)

    @property
    def may_be_orphaned(self) -> bool:
        """Whether the event may be late, and its sender shows no sign of being a harness."""
        if self._origin:
            return self._origin.may_be_orphaned and not self._earlier
        if not self.event.may_be_late or self._earlier or self.caller.in_daemon:
            return False
        local = self.caller.sender.harness_process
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
            inherited=variable(self.caller.sender.env, SESSION_ID),
        )
        self._bindings.put(self._bindable, self.binding)

    def undo_bind(self) -> None:
        """Take back `bind`, for an event that turns out to be a subagent's."""
        if self._bindable and self._earlier and self.binding != self._earlier:
            self.binding = self._earlier
            self._bindings.put(self._bindable, self.binding)

    def freshness(self, presence: Presence, agent: Agent) -> Freshness:
        is_bound = self._earlier and self._earlier.session_id == agent.session_id
        ran_here = agent.launch.parent or not self._bindable or is_bound or self.has_gone
        has_stopped = bool(ran_here and presence.stop_signal(agent))
        others = (each for each in agent.life.processes if each != self.process)
        is_resumed = self.has_gone and any(map(presence.is_alive, others))
        return freshness(
            agent.life,
            self.event,
            was_overtaken=is_resumed or is_overtaken(agent.life, self.process, self.at),
            has_left=has_stopped or self.may_be_orphaned or self.was_just_left(agent.session_id),
        )

    def stamp(self, life: Life) -> Life:
        """Return the life with this event noted as its last, so that no earlier one undoes it."""
        if self.process is None or is_overtaken(life, self.process, self.at):
            return life
        return replace(life, last_event_from=self.process.key, last_event_at=self.at)

    def _switches(self, earlier: Binding) -> bool:
        """Return whether the event shows that its process has gone on to another conversation."""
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
