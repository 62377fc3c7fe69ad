"""The caller as the registry knows it: its record, its project, its role and its label."""

import os
from functools import cached_property

from identity.agents.location import is_unplaced, locate, newly_opened, place_of
from identity.callers.caller import Caller, without_session_variables
from identity.callers.launch import Label, read_label, read_role_and_seat
from identity.git.project import Place
from identity.model.agent import Agent
from identity.model.errors import Refused
from identity.model.frozen import replace
from identity.model.revisions import Audience
from identity.sources import compose
from identity.sources.files import resolved_path, upwards
from identity.sources.texts import passage
from identity.sources.variables import Environment
from identity.store.registry import Registry


class Unregistered(Refused):
    def __init__(self, message: str, next_step: str) -> None:
        super().__init__(message)
        self.next_step = next_step


class Me:
    """The caller. Each part is read when it is first needed."""

    def __init__(self, registry: Registry, caller: Caller, *, about: str | None = None) -> None:
        """`about` is the directory that the request concerns, if that is not the caller's own."""
        self._registry, self.caller, self._about = registry, caller, about

    @cached_property
    def agent(self) -> Agent | None:
        """Its record, found by session id alone: the same word may be somebody else's alias."""
        session_id = self.caller.session_id
        return self._registry.store.agents.get(session_id) if session_id else None

    def require_agent(self) -> Agent:
        if self.agent:
            return self.agent
        if session_id := self.caller.session_id:
            fault = f"no identity found for session {session_id}; run `agent-id register`"
        else:
            fault = (
                "no session ID found; set AGENT_ID_SESSION_ID, or name an agent to "
                "`agent-id lookup`"
            )
        raise Unregistered(fault, self.next_step)

    @property
    def next_step(self) -> str:
        """Advice for a model whose record cannot be found."""
        if self.caller.in_daemon and not self.caller.session_id:
            return passage("replies", "ask-the-tool")
        advice = passage("replies", "register-with-cwd" if self._is_unplaced else "register")
        is_shared = self.caller.sender.shares_connection
        return f"{advice} {passage('replies', 'shared-connection')}" if is_shared else advice

    @property
    def advice(self) -> str | None:
        """What the model should do before anything else, if anything."""
        if self.agent is None:
            return self.next_step
        return passage("replies", "give-cwd") if self._is_unplaced else None

    @cached_property
    def place(self) -> Place:
        """The project that the request concerns."""
        if self._about:
            known = self.agent and self.agent.location
            place = locate(self._registry, self._about, known)
            # A plain folder outside the agent's own project is a project of its own.
            is_inside = place.checkout and place.checkout in upwards(place.directory or "")
            return place if is_inside else locate(self._registry, self._about, None)
        if workspace := self.agent and newly_opened(self.agent, self.caller):
            return locate(self._registry, workspace, None)
        return place_of(self._registry, self.agent, self.caller.sender.directory)

    @property
    def directory(self) -> str | None:
        """Its current directory: a command's own, or for a tool call the agent's recorded one."""
        sender = self.caller.sender
        return resolved_path(sender.directory) if sender.client is None else self.place.directory

    @cached_property
    def role(self) -> str | None:
        if self.agent:
            return self.agent.launch.role
        return read_role_and_seat(self._env, self.place.directory)[0]

    @property
    def audience(self) -> Audience:
        agents = self.agent.lineage if self.agent else filter(None, [self.caller.session_id])
        return Audience(projects=self.place.projects, role=self.role, agents=tuple(agents))

    def label(self, *, seat_only: bool = False, target: str | None = None) -> Label:
        if target:
            inspected = resolved_path(os.path.join(self.directory or "", target))
            return replace(read_label({}, inspected, None), short_id=compose.short_id(self._env))
        name = None if seat_only or self.agent is None else str(self.agent.name)
        return read_label(self._env, self.directory, name)

    @property
    def _is_unplaced(self) -> bool:
        return is_unplaced(self.agent, self.caller, self.place.directory, self._registry.home)

    @property
    def _env(self) -> Environment:
        # A sandbox hides the daemon from a command, but the record knows of it.
        in_daemon = self.agent and self.agent.launch.in_daemon
        return without_session_variables(self.caller.env) if in_daemon else self.caller.env
