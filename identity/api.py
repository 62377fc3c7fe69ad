"""The Python API: a method for each MCP tool, with the same arguments and the same results."""

import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self, TypedDict, TypeVar, Unpack, overload

from identity.agents import views
from identity.agents.annotate import Annotation, split_clear
from identity.agents.discover import DEFAULT_LIMIT, Query
from identity.agents.wait import Wait
from identity.callers.origin import own_origin
from identity.model import rules
from identity.model.agent import ListScope, SignalledState, State
from identity.model.errors import Refused, Unavailable
from identity.model.results import (
    AgentInfo,
    BriefDiscovery,
    BriefWhoAmI,
    Configured,
    Discovery,
    Waited,
    WhoAmI,
)
from identity.model.revisions import Edit, Scope
from identity.profiles.views import configured
from identity.session import Session
from identity.store.registry import Registry

__all__ = ["Connection", "Refused", "Unavailable", "connect"]

_Item = TypeVar("_Item")


def connect(session_id: str | None = None) -> "Connection":
    """Open the registry as one agent. Without a `session_id`, find the caller as a command does.

    Connecting registers nobody and creates no file.
    """
    return Connection(session_id)


class _Filters(TypedDict, total=False):
    """The arguments of `discover`, so that its result's type can depend on `brief` alone."""

    scope: ListScope | None
    state: State | None
    query: str | None
    file: str | os.PathLike[str] | None
    harness: str | None
    realm: str | None
    recent_hours: float | None
    include_stopped: bool
    limit: int
    session_id: str | None


class Connection:
    """One agent's way into the registry. One thread at a time may use it.

    Each method raises `Refused` if the request was wrong, in which case nothing has changed, and
    `Unavailable` if the registry cannot be used. `session_id` acts as another agent for one call.
    """

    def __init__(self, session_id: str | None = None) -> None:
        self._session_id = None if session_id is None else rules.session_id(session_id)
        self._registry = Registry(os.environ, warn=logging.getLogger("identity").warning)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._registry.close()

    @overload
    def whoami(self, *, brief: Literal[False] = False, session_id: str | None = None) -> WhoAmI: ...

    @overload
    def whoami(self, *, brief: Literal[True], session_id: str | None = None) -> BriefWhoAmI: ...

    def whoami(self, *, brief: bool = False, session_id: str | None = None) -> WhoAmI | BriefWhoAmI:
        """Return the caller's identity and, unless `brief`, its standing instructions."""
        session = self._session(session_id)
        return session.whoami_briefly() if brief else session.whoami()

    def register(
        self,
        *,
        family: str | None = None,
        realm: str | None = None,
        cwd: str | os.PathLike[str] | None = None,
        session_id: str | None = None,
    ) -> AgentInfo:
        """Give the caller its permanent name. A known session keeps the one it has."""
        session = self._session(session_id)
        return views.agent_info(session.register(family=family, realm=realm, cwd=_as_text(cwd)))

    def annotate(
        self,
        *,
        summary: str | None = None,
        state: SignalledState | None = None,
        cwd: str | os.PathLike[str] | None = None,
        alias: str | None = None,
        waiting_on: str | None = None,
        files: Sequence[str | os.PathLike[str]] = (),
        extensions: Mapping[str, Any] | None = None,
        clear: Sequence[str] = (),
        session_id: str | None = None,
    ) -> AgentInfo:
        """Say what the caller is doing. Whatever is not named stays as it is."""
        fields, owners = split_clear(_as_list(clear))
        annotation = Annotation(
            summary=summary,
            state=state,
            cwd=_as_text(cwd),
            alias=alias,
            waiting_on=waiting_on,
            files=tuple(os.fspath(each) for each in _as_list(files)),
            extensions=extensions or {},
            clear=fields,
            clear_extensions=owners,
        )
        return views.agent_info(self._session(session_id).annotate(annotation))

    @overload
    def discover(
        self, *, brief: Literal[False] = False, **filters: Unpack[_Filters]
    ) -> Discovery: ...

    @overload
    def discover(self, *, brief: Literal[True], **filters: Unpack[_Filters]) -> BriefDiscovery: ...

    def discover(
        self,
        *,
        scope: ListScope | None = None,
        state: State | None = None,
        query: str | None = None,
        file: str | os.PathLike[str] | None = None,
        harness: str | None = None,
        realm: str | None = None,
        recent_hours: float | None = None,
        include_stopped: bool = False,
        limit: int = DEFAULT_LIMIT,
        brief: bool = False,
        session_id: str | None = None,
    ) -> Discovery | BriefDiscovery:
        """List running agents, newest first. By default, those in the caller's project."""
        filters = Query(
            scope=scope,
            state=state,
            text=query,
            file=_as_text(file),
            harness=harness,
            realm=realm,
            recent_hours=recent_hours or None,
            include_stopped=include_stopped,
            limit=limit,
        )
        listing = self._session(session_id).discover(filters)
        return views.brief_discovery(listing) if brief else views.discovery(listing)

    def lookup(self, identifier: str, *, session_id: str | None = None) -> AgentInfo:
        """Return one agent in full, by any of its names or its session id."""
        return views.agent_info(self._session(session_id).lookup(identifier), with_extensions=True)

    def wait(
        self,
        identifier: str,
        *,
        next_turn: bool = False,
        timeout_seconds: float | None = None,
        session_id: str | None = None,
    ) -> Waited:
        """Return when an agent has finished its turn, needs the user or has stopped.

        The time-out is 25 seconds by default.
        """
        seconds = rules.WAIT_SECONDS if timeout_seconds is None else timeout_seconds
        request = Wait(identifier=identifier, next_turn=next_turn, timeout_seconds=seconds)
        return self._session(session_id).wait(request).reply

    def prime(self, *, prelude: bool = False, session_id: str | None = None) -> str:
        """Return the guide for agents, in Markdown, with the caller's name and instructions."""
        return self._session(session_id).prime(prelude=prelude)

    def configure(
        self,
        *,
        scope: Scope | None = None,
        role: str | None = None,
        system_prompt: str | None = None,
        append_prompt: str | None = None,
        extra_config: Mapping[str, Any] | None = None,
        clear: Sequence[str] = (),
        undo: bool = False,
        expected_revision: int | None = None,
        reason: str | None = None,
        session_id: str | None = None,
    ) -> Configured:
        """Change one layer of the standing instructions."""
        edit = Edit(
            system_prompt=system_prompt,
            append_prompt=append_prompt,
            extra_config=None if extra_config is None else dict(extra_config),
            clear=tuple(_as_list(clear)),
        )
        update = self._session(session_id).configure(
            edit,
            scope=scope,
            role=role,
            expected_revision=expected_revision,
            reason=reason,
            undo=undo,
        )
        return configured(update)

    def _session(self, session_id: str | None) -> Session:
        self._registry.recheck_settings()
        return Session(self._registry, own_origin(), session_id or self._session_id)


def _as_list(items: Sequence[_Item]) -> list[_Item | str]:
    """A string or a path that stands alone is meant as one item."""
    return [os.fspath(items)] if isinstance(items, str | os.PathLike) else list(items)


def _as_text(path: str | os.PathLike[str] | None) -> str | None:
    return None if path is None else os.fspath(path)
