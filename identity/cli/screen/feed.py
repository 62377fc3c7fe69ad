"""What the screen reads from the registry. Its threads take turns at the one connection."""

import time
from collections.abc import Iterator
from contextlib import suppress
from threading import Lock

from identity.agents.discover import Query
from identity.agents.presence import Presence
from identity.agents.reach import Route
from identity.agents.snapshot import Snapshot
from identity.model.agent import Agent
from identity.model.errors import Refused, Unavailable
from identity.model.frozen import Frozen
from identity.request import Request
from identity.sources import panes
from identity.views.for_people.details import Details
from identity.views.for_people.overview import Overview

_POSITIONS_LAST = 5.0  # seconds; panes are seldom moved, and asking tmux starts a process


class Look(Frozen):
    overview: Overview
    panes: dict[str, str]
    """Where each agent's pane is, by session id."""


class Feed:
    def __init__(self, request: Request, query: Query) -> None:
        self._request, self._query = request, query
        self.env = request.sender.env
        self.lock = Lock()
        """Whoever holds it knows that no transaction is open."""
        self.warning: str | None = None
        """The last that the latest look gave."""
        self._tmux: dict[str | None, dict[str, panes.TmuxPane]] = {}
        self._tmux_asked: tuple[set[str], float] = set(), 0.0
        request.registry.warn = self._note_warning

    def looks(self) -> Iterator[Look | Unavailable]:
        return self._request.watch(
            self._look, lambda look: [e for e, _ in look.overview.roster.rows]
        )

    def details(self, session_id: str) -> Details:
        with self.lock:
            return self._request.about_directory().desk.details(session_id)

    def route(self, session_id: str) -> Route:
        with self.lock:
            return self._request.about_directory().desk.route_to_pane(session_id)

    def note_visit(self, route: Route) -> None:
        with self.lock:
            self._request.desk.note_visit(route)

    def to_resume(self, session_id: str) -> Agent | None:
        """Return the agent if it has stopped and nobody carries on from it."""
        with self.lock:
            request = self._request.about_directory()
            found = request.lookup(session_id)
            if found.state.value != "stopped" or found.successor_name:
                return None
            return request.desk.plan_resumption(session_id).agent

    def _note_warning(self, message: str) -> None:
        self.warning = message

    def _look(self, request: Request) -> Look:
        with self.lock:
            self.warning = None
            overview = request.overview(self._query)
            presence = Presence(request.registry)
            in_reach = [
                each
                for each, _ in overview.roster.rows
                if each.state.value != "stopped" and presence.is_local(each.agent)
            ]
        return Look(overview=overview, panes=self._locate(in_reach))

    def _locate(self, agents: list[Snapshot]) -> dict[str, str]:
        terminals = {a.agent.session_id: t for a in agents if (t := a.agent.launch.terminal)}
        asked_about, asked_at = self._tmux_asked
        if terminals.keys() - asked_about or time.monotonic() - asked_at > _POSITIONS_LAST:
            self._tmux = {}
            for socket in {each.socket for each in terminals.values() if each.kind == "tmux"}:
                with suppress(Refused):  # Enter will say what is wrong.
                    self._tmux[socket] = panes.tmux_panes(socket, self.env)
            self._tmux_asked = set(terminals), time.monotonic()
        found = {}
        for session_id, terminal in terminals.items():
            pane = self._tmux.get(terminal.socket, {}).get(terminal.pane)
            found[session_id] = pane.position if pane else f"{terminal.kind} {terminal.pane}"
        return found
