"""The verbs with which a person looks at agents, goes to them and brings them back."""

from collections.abc import Callable, Iterable

from identity.agents.discover import AgentLists
from identity.agents.find import find_agent, latest, require_agent, the_only, working_in
from identity.agents.log import follow_log, read_log, read_turns
from identity.agents.lost import lost_agents
from identity.agents.me import Me
from identity.agents.names import find_exactly
from identity.agents.presence import Presence
from identity.agents.reach import Route, command_to_show, route_to_next
from identity.agents.resume import Resumption, plan_resumption, show_as_resumed
from identity.agents.saving import note_visit, record_deaths
from identity.agents.snapshot import Snapshot, take_snapshot
from identity.callers.caller import Sender
from identity.model.agent import Agent, Signal
from identity.model.clock import LATEST
from identity.model.log import StateChange
from identity.model.revisions import InstructionChange
from identity.store.registry import Registry
from identity.views.for_people.details import Details, read_details


class Desk:
    """Part of one request. `me` finds its caller, which few of these verbs need."""

    def __init__(
        self, registry: Registry, sender: Sender, presence: Presence, me: Callable[[], Me]
    ) -> None:
        self._registry, self._store, self._sender = registry, registry.store, sender
        self._presence, self._me = presence, me

    def details(self, identifier: str) -> Details:
        agent = self._require_even_lost(identifier)
        self._presence.state(agent)  # If it has died, its last turn must be logged first.
        record_deaths(self._store, self._presence)
        is_for_a_person = not self._me().caller.is_agent
        return read_details(self._registry, self._presence, agent, is_for_a_person=is_for_a_person)

    def log(
        self,
        identifier: str | None = None,
        *,
        span: int = LATEST,
        follow: bool = False,
        turns: bool = False,
    ) -> Iterable[StateChange | InstructionChange]:
        """Return one agent's changes or turns, or everyone's, over the last `span` nanoseconds."""
        store, presence = self._store, self._presence
        agent = None if identifier is None else self._require_even_lost(identifier)
        session_id, since = agent and agent.session_id, presence.now - span
        if follow:
            return follow_log(self._registry, session_id, since, turns=turns)
        dead = self._find_and_record_deaths()
        if turns:
            return read_turns(store, presence, session_id, since)
        return read_log(store, session_id, since, presence.now, dead)

    def route_to_pane(self, identifier: str | None) -> Route:
        """Return the command that shows an agent, by default the next that awaits the user."""
        if identifier is None:
            return route_to_next(self._registry, self._presence, self._sender)
        agent = latest(self._store, self._require_even_lost(identifier))
        command = command_to_show(self._registry, self._presence, self._sender, agent)
        return Route(agent=agent, command=command)

    def note_visit(self, route: Route) -> None:
        """Call this when a route is taken, so that its agent no longer counts as unseen."""
        note_visit(self._store, route.agent.session_id)

    def lost(self) -> list[Snapshot]:
        """Return the agents that were lost together, as to a reboot."""
        self._find_and_record_deaths()
        agents = lost_agents(self._store, self._presence, self._sender.env)
        return [take_snapshot(self._store, self._presence, each) for each in agents]

    def plan_resumption(self, identifier: str) -> Resumption:
        store, presence = self._store, self._presence
        agent = find_exactly(store, identifier) or self._lost_in(identifier)
        agent = agent or require_agent(store, presence, identifier)
        return plan_resumption(store, presence, agent, self._sender.env)

    def begin_resumption(self, plan: Resumption) -> None:
        """Call this just before this process becomes the agent's harness."""
        show_as_resumed(self._registry, self._sender, plan.agent)

    def _require_even_lost(self, identifier: str) -> Agent:
        """Return an agent as `lookup` does, or else a lost one by its branch or folder."""
        found = find_agent(self._store, self._presence, identifier) or self._lost_in(identifier)
        return found or require_agent(self._store, self._presence, identifier)

    def _lost_in(self, place: str) -> Agent | None:
        lost = (each.agent for each in self.lost())
        return the_only(self._presence, place, working_in(self._presence, place, lost))

    def _find_and_record_deaths(self) -> dict[Agent, Signal]:
        dead = AgentLists(self._store, self._presence).dead()
        record_deaths(self._store, self._presence)
        return dead
