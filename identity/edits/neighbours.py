"""Whose edits concern an agent."""

import os
from functools import cache

from identity.agents.presence import Presence
from identity.model.agent import Agent
from identity.model.clock import DAY
from identity.model.edits import EditedFile
from identity.store.store import Store


class Authors:
    """The agents behind some edits, each read once."""

    def __init__(self, store: Store, presence: Presence) -> None:
        self._presence, self._site = presence, store.site
        self.agent = cache(store.agents.get_if_readable)
        self.neighbour = cache(self._find_neighbour)
        self._above = cache(self._find_above)

    def are_related(self, one: str, other: str) -> bool:
        """Return whether they are one agent, or one is a subagent or predecessor of the other."""
        return one == other or one in self._above(other) or other in self._above(one)

    def is_below(self, session_id: str, above: str) -> bool:
        return session_id == above or above in self._above(session_id)

    def neighbour_here(self, me: str, other: str) -> Agent | None:
        """Return the other agent if it is unrelated, and is running or was interrupted."""
        return self.neighbour(me, other, in_one_checkout=True)

    def is_running(self, agent: Agent) -> bool:
        return self._presence.is_listed(agent)

    def is_long_gone(self, edit: EditedFile) -> bool:
        """Return whether an edit will never concern anybody again, unless its agent is resumed."""
        agent = self.agent(edit.session_id)
        if agent is None or self.is_running(agent) or self._stopped_within_a_day(agent):
            return False
        is_removed = edit.site == self._site and not os.path.isdir(edit.checkout)
        return edit.status == "committed" or is_removed

    def _find_neighbour(self, me: str, other: str, in_one_checkout: bool) -> Agent | None:
        """Return the other agent if its edits concern this one.

        Those of an agent that has stopped do for a day. In the same checkout that holds only if it
        was interrupted, since a new session there usually carries on from one that was closed.
        """
        if not (agent := self.agent(other)) or self.are_related(me, other):
            return None
        if self.is_running(agent):
            return agent
        is_interrupted = self._presence.state(agent).reason in ("interrupted", "error")
        counts = self._stopped_within_a_day(agent) and (is_interrupted or not in_one_checkout)
        return agent if counts else None

    def _stopped_within_a_day(self, agent: Agent) -> bool:
        return self._presence.now - self._presence.state(agent).at < DAY

    def _find_above(self, session_id: str) -> set[str]:
        """Return an agent's ancestors and successors. A subagent outlives its parent's `/clear`."""
        found: set[str] = set()
        while agent := self.agent(session_id):
            session_id = agent.launch.parent or agent.life.successor or ""
            if not session_id or session_id in found:
                break
            found.add(session_id)
        return found
