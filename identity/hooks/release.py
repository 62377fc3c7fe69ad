"""A harness process letting go of agents, and what each leaves to its successor or parent."""

from collections.abc import Iterable, Mapping

from identity.agents.presence import Presence
from identity.agents.saving import correct_life, redirect_waiters, save
from identity.hooks.hook_event import HookEvent
from identity.model.agent import Agent, HowEnded, Signal, StateReason
from identity.model.frozen import replace
from identity.sources.variables import SESSION_ID, variable
from identity.store.store import Store
from identity.turns.facts import drop_tasks, end_turn, reason_for_stopping, set_own_signal, stop
from identity.turns.freshness import is_overtaken


class Release:
    """Releases agents for one event. Each stops, unless it also runs in another process."""

    def __init__(self, store: Store, presence: Presence, received: HookEvent) -> None:
        self._store, self._presence, self._received = store, presence, received

    def end(self, agent: Agent, involved: Iterable[Agent]) -> Agent:
        """Release the agent whose end the event reports. Return it as stored."""
        if agent.life.ended:
            return agent
        # A daemon lives on, so nothing else would stop the subagents.
        for other in involved if self._received.caller.in_daemon else ():
            if other.launch.parent == agent.session_id:
                self._release_other(other, "ended")
        event = self._received.event
        # Some harnesses say that the user left even when their terminal was closed under them.
        has_hung_up = agent.launch.has_terminal and self._received.has_terminal is False
        reason = None if has_hung_up and event.reason == "ended" else event.reason
        is_forced = has_hung_up or event.is_forced
        agent = self._release(
            agent, reason, "forced" if is_forced else "closed" if reason == "ended" else None
        )
        self._leave_edits_to_parent(agent)
        return agent

    def tell_parent(self, involved: Mapping[str, Agent]) -> Agent | None:
        """Take the event's subagent off its parent's tasks. Return the parent if it was there."""
        event = self._received.event
        parent = involved.get(event.parent_session_id or "")
        tasks = parent.life.tasks if parent else ()
        over = [task for task in tasks if (task.kind, task.id) == ("unlisted", event.subject_id)]
        if not (parent and over and (parent := self._store.agents.get(parent.session_id))):
            return None
        life = drop_tasks(parent.life, over, self._presence.now)
        return correct_life(self._store, self._presence, parent, life)

    def others(self, agent: Agent, involved: Iterable[Agent]) -> Agent:
        """Release the conversations that the process has left, and the subagents that are done.

        Return the agent with what it has inherited.
        """
        binding, subagents_done = self._received.binding, self._received.event.subagents_done
        is_bound = binding is not None and binding.session_id == agent.session_id
        for other in involved:
            if subagents_done and other.launch.parent == agent.session_id and not other.life.ended:
                self._leave_edits_to_parent(self._release_other(other, "ended"))
            elif is_bound and not other.launch.parent and other.session_id != agent.session_id:
                agent = self._replace(other, agent)
        return agent

    def reserved_name(self, agent: Agent) -> Agent | None:
        """End and return the record that was reserved for this new agent, if there is one."""
        session_id = variable(self._received.caller.env, SESSION_ID)
        if session_id is None or session_id == agent.session_id or agent.launch.parent:
            return None
        found = self._store.agents.get_if_readable(session_id)
        if not (found and _is_reserved(found)):
            return None
        before = self._store.agents.get_to_change(session_id)
        if not (before and _is_reserved(before)):
            return None
        signal = Signal(value="stopped", at=self._presence.now, source="hook", reason="replaced")
        return self._save(replace(before, life=stop(before.life, signal)), before)

    def hand_over(self, earlier: Agent, successor: Agent) -> Agent:
        """Give a successor the alias, waiters, tasks and edited files. Return it as stored.

        The transaction must have locked both.
        """
        life, heir = replace(earlier.life, successor=successor.session_id), successor
        if life.ended:
            life = replace(life, ended=replace(life.ended, reason="replaced"))
        alias = None if successor.alias else earlier.alias
        self._save(replace(earlier, life=life, alias=None if alias else earlier.alias), earlier)
        if alias:
            heir = replace(heir, alias=alias)
        if _is_reserved(earlier, even_ended=True) and (choice := earlier.launch.role_choice):
            choice = replace(choice, launched_as=heir.launch.role)
            heir = replace(
                heir, launch=replace(heir.launch, role=earlier.launch.role, role_choice=choice)
            )
        if earlier.life.tasks and heir.life.phase == "new":  # They belong to the process.
            heir = replace(heir, life=replace(heir.life, tasks=earlier.life.tasks))
        if earlier.files:
            from identity.edits.recording import inherit_edits

            heir = inherit_edits(self._store, earlier, heir)
        redirect_waiters(self._store, earlier.session_id, heir.session_id)
        return successor if heir == successor else self._save(heir, successor)

    def _leave_edits_to_parent(self, agent: Agent) -> None:
        """Give the edits of a subagent that has ended to the nearest running agent above it."""
        if not (agent.launch.parent and agent.life.ended and agent.files):
            return
        from identity.edits.recording import inherit_edits

        agents, seen = self._store.agents, set()
        parent = agents.get_to_change(agent.launch.parent)
        while parent and parent.life.ended and parent.session_id not in seen:
            seen.add(parent.session_id)
            parent = agents.get_to_change(parent.life.successor or parent.launch.parent or "")
        if parent and not parent.life.ended:
            self._save(inherit_edits(self._store, agent, parent), parent)

    def _replace(self, earlier: Agent, agent: Agent) -> Agent:
        """Release a conversation that the process has left for the agent's. Return the agent."""
        if not earlier.life.ended:
            if self._received.event.multitasks and earlier.life.in_turn:
                return agent
            earlier = self._release_other(earlier, "replaced")
        if not self._awaits_successor(earlier):
            return agent
        locked = self._store.agents.get_to_change(earlier.session_id)
        return self.hand_over(locked, agent) if locked and self._awaits_successor(locked) else agent

    def _awaits_successor(self, earlier: Agent) -> bool:
        """Return whether it ended in this process, and not in one where it was resumed since."""
        life, process = earlier.life, self._received.process
        ended_here = process is not None and life.last_event_from == process.key
        return bool(life.ended and ended_here and not life.successor)

    def _release_other(self, other: Agent, reason: StateReason) -> Agent:
        """Lock and release an agent that the event is not about, unless a later event has come."""
        process, at = self._received.process, self._received.at
        if process not in other.life.processes:
            return other
        locked = self._store.agents.get_to_change(other.session_id)
        if locked and not (locked.life.ended or is_overtaken(locked.life, process, at)):
            return self._release(locked, reason)
        return locked or other

    def _release(
        self, before: Agent, given: StateReason | None, how: HowEnded | None = "closed"
    ) -> Agent:
        presence, received = self._presence, self._received
        rest = (each for each in before.life.real_processes if each != received.process)
        running = tuple(each for each in rest if presence.is_alive(each) is not False)
        life = replace(before.life, processes=running)
        if not running:
            # A subagent's one turn has no end of its own.
            if life.in_turn and (given == "error" or before.launch.parent):
                life = end_turn(life, presence.now, is_failed=given == "error")
            reason = reason_for_stopping(life, None if given == "error" else given)
            signal = Signal(value="stopped", at=presence.now, source="hook", reason=reason)
            life = replace(stop(set_own_signal(life, None), signal), how_ended=how)
        return self._save(replace(before, life=received.stamp(life)), before)

    def _save(self, agent: Agent, before: Agent) -> Agent:
        return save(self._store, self._presence, agent, before)


def _is_reserved(agent: Agent, *, even_ended: bool = False) -> bool:
    """Return whether an agent is only a name: no harness or process has ever stood behind it."""
    has_run = agent.launch.harness or agent.has_hooks or agent.life.real_processes
    return not has_run and (even_ended or not agent.life.ended)
