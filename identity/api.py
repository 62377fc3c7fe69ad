"""The Python API: a method for each MCP tool. The server's tools call these same methods."""

import inspect
import logging
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Annotated, Any, Literal, ParamSpec, Self, TypedDict, TypeVar, Unpack, overload

from pydantic import ConfigDict, GetPydanticSchema, ValidationError, validate_call

from identity import harnesses
from identity.agents.annotate import Annotation, split_clear
from identity.agents.discover import DEFAULT_LIMIT, Query
from identity.agents.wait import Wait
from identity.callers.caller import own_sender
from identity.model import rules
from identity.model.agent import ListScope, SignalledState, State
from identity.model.errors import Refused, Unavailable
from identity.model.results import (
    AgentInfo,
    BriefAgent,
    BriefDiscovery,
    BriefWaited,
    BriefWhoAmI,
    Configured,
    Discovery,
    Waited,
    WhoAmI,
)
from identity.model.revisions import Edit, Scope
from identity.model.text import quoted
from identity.profiles.views import configured
from identity.request import Request
from identity.store.registry import Registry
from identity.views.for_agents import replies

__all__ = ["Connection", "Refused", "Unavailable", "connect"]

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_Path = str | os.PathLike[str]
_WORD = GetPydanticSchema(lambda _, schema_of: schema_of(str))
"""Has a choice checked only as text. The core takes any letter case, and lists the choices."""


def _checked(method: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Have a method refuse arguments that are not of their annotated types."""
    validated = validate_call(config=ConfigDict(strict=True))(method)
    names = list(inspect.signature(method).parameters)

    @wraps(method)
    def call(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        try:
            return validated(*args, **kwargs)
        except ValidationError as error:
            fault = error.errors()[0]
            name = names[place] if isinstance(place := fault["loc"][0], int) else place
            is_list = fault["type"] == "sequence_str" or "Sequence" in fault["msg"]
            remedy = "Input should be a list" if is_list else fault["msg"]
            raise Refused(f"{name}: {remedy.lower()}; got {quoted(fault['input'])}") from None

    return call


class _Filters(TypedDict, total=False):
    """The arguments of `discover`, so that its result's type can depend on `brief` alone."""

    scope: ListScope | None
    state: State | None
    query: str | None
    file: _Path | None
    harness: str | None
    realm: str | None
    recent_hours: float | None
    include_stopped: bool
    limit: int
    session_id: str | None


class _Fields(TypedDict, total=False):
    """The same for `annotate`."""

    summary: str | None
    state: SignalledState | None
    cwd: _Path | None
    alias: str | None
    waiting_on: str | None
    files: Sequence[_Path]
    extensions: Mapping[str, Any] | None
    clear: Sequence[str]
    session_id: str | None


class _WaitOptions(TypedDict, total=False):
    next_turn: bool
    timeout_seconds: float | None
    session_id: str | None


class Tools:
    """The tools, on whichever request `open_request` gives for a session id."""

    def __init__(self, open_request: Callable[[str | None], Request]) -> None:
        self._request = open_request

    @overload
    def whoami(self, *, brief: Literal[False] = False, session_id: str | None = None) -> WhoAmI: ...

    @overload
    def whoami(self, *, brief: Literal[True], session_id: str | None = None) -> BriefWhoAmI: ...

    @_checked
    def whoami(self, *, brief: bool = False, session_id: str | None = None) -> WhoAmI | BriefWhoAmI:
        """Return the caller's identity and, unless `brief`, its standing instructions."""
        return self._request(session_id).whoami(brief=brief)

    @_checked
    def register(
        self,
        *,
        family: str | None = None,
        realm: str | None = None,
        cwd: _Path | None = None,
        session_id: str | None = None,
    ) -> AgentInfo:
        """Give the caller its permanent name. A known session keeps the one it has."""
        request = self._request(session_id)
        return replies.agent_info(request.register(family=family, realm=realm, cwd=_as_text(cwd)))

    @overload
    def annotate(
        self, *, brief: Literal[False] = False, **fields: Unpack[_Fields]
    ) -> AgentInfo: ...

    @overload
    def annotate(self, *, brief: Literal[True], **fields: Unpack[_Fields]) -> BriefAgent: ...

    @_checked
    def annotate(
        self,
        *,
        summary: str | None = None,
        state: Annotated[SignalledState, _WORD] | None = None,
        cwd: _Path | None = None,
        alias: str | None = None,
        waiting_on: str | None = None,
        files: Sequence[_Path] = (),
        extensions: Mapping[str, Any] | None = None,
        clear: Sequence[str] = (),
        brief: bool = False,
        session_id: str | None = None,
    ) -> AgentInfo | BriefAgent:
        """Say what the caller is doing. Whatever is not named stays as it is."""
        fields, owners = split_clear(clear)
        annotation = Annotation(
            summary=summary,
            state=state,
            cwd=_as_text(cwd),
            alias=alias,
            waiting_on=waiting_on,
            files=tuple(os.fspath(each) for each in files),
            extensions=extensions or {},
            clear=fields,
            clear_extensions=owners,
        )
        snapshot = self._request(session_id).annotate(annotation)
        return replies.brief_agent(snapshot) if brief else replies.agent_info(snapshot)

    @overload
    def discover(
        self, *, brief: Literal[False] = False, **filters: Unpack[_Filters]
    ) -> Discovery: ...

    @overload
    def discover(self, *, brief: Literal[True], **filters: Unpack[_Filters]) -> BriefDiscovery: ...

    @_checked
    def discover(
        self,
        *,
        scope: Annotated[ListScope, _WORD] | None = None,
        state: Annotated[State, _WORD] | None = None,
        query: str | None = None,
        file: _Path | None = None,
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
            recent_hours=recent_hours or None,  # Models fill in 0 for "no filter".
            include_stopped=include_stopped,
            limit=limit,
        )
        listing = self._request(session_id).discover(filters)
        return replies.brief_discovery(listing) if brief else replies.discovery(listing)

    @_checked
    def lookup(self, identifier: str, *, session_id: str | None = None) -> AgentInfo:
        """Return one agent in full, by any of its names or its session id."""
        return replies.agent_info(
            self._request(session_id).lookup(identifier), with_extensions=True
        )

    @overload
    def wait(
        self, identifier: str, *, brief: Literal[False] = False, **options: Unpack[_WaitOptions]
    ) -> Waited: ...

    @overload
    def wait(
        self, identifier: str, *, brief: Literal[True], **options: Unpack[_WaitOptions]
    ) -> BriefWaited: ...

    @_checked
    def wait(
        self,
        identifier: str,
        *,
        next_turn: bool = False,
        timeout_seconds: float | None = None,
        brief: bool = False,
        session_id: str | None = None,
    ) -> Waited | BriefWaited:
        """Return when an agent has finished its turn, needs the user or has stopped.

        The time-out is 25 seconds by default.
        """
        request = self._request(session_id)
        client = request.sender.client
        program = harnesses.program_named(client and client.name)
        default = program.wait_seconds if program else rules.WAIT_SECONDS
        awaited = Wait(
            identifiers=(identifier,),
            next_turn=next_turn,
            timeout_seconds=default if timeout_seconds is None else timeout_seconds,
            is_cancelled=client and client.is_cancelled,
        )
        (ending,) = request.wait(awaited)
        return replies.brief_waited(ending) if brief else replies.waited(ending)

    @_checked
    def prime(self, *, prelude: bool = False, session_id: str | None = None) -> str:
        """Return the guide for agents, in Markdown, with the caller's name and instructions."""
        return self._request(session_id).prime(prelude=prelude)

    @_checked
    def configure(
        self,
        *,
        scope: Annotated[Scope, _WORD] | None = None,
        cwd: _Path | None = None,
        role: str | None = None,
        become: str | None = None,
        system_prompt: str | None = None,
        append_prompt: str | None = None,
        extra_config: Mapping[str, Any] | None = None,
        clear: Sequence[str] = (),
        undo: bool = False,
        expected_revision: int | None = None,
        reason: str | None = None,
        session_id: str | None = None,
    ) -> Configured:
        """Change one layer of the standing instructions, or with `become` the caller's role."""
        drops_role = "role" in clear
        edit = Edit(
            system_prompt=system_prompt,
            append_prompt=append_prompt,
            extra_config=None if extra_config is None else dict(extra_config),
            clear=tuple(each for each in clear if each != "role"),
        )
        if become is not None or drops_role:
            if undo or edit != Edit() or (become and drops_role):
                raise Refused("change your role in one call, and the instructions in another")
            return self._request(session_id).profiles().become(become)
        if undo and edit != Edit():
            raise Refused("undo takes no text and nothing to clear; make that change separately")
        profiles = self._request(session_id).profiles(scope, role, cwd=_as_text(cwd))
        if undo:
            return profiles.undo_role() or configured(profiles.undo(expected_revision, reason))
        return configured(profiles.configure(edit, expected_revision, reason))


class Connection(Tools):
    """One agent's way into the registry. One thread at a time may use it.

    Each method raises `Refused` if the request was wrong, in which case nothing has changed, and
    `Unavailable` if the registry cannot be used. `session_id` acts as another agent for one call.
    """

    @_checked
    def __init__(self, session_id: str | None = None) -> None:
        super().__init__(self._open_request)
        self._session_id = None if session_id is None else rules.session_id(session_id)
        self._registry = Registry(os.environ, warn=logging.getLogger("identity").warning)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._registry.close()

    def _open_request(self, session_id: str | None) -> Request:
        self._registry.recheck_settings()
        sender = own_sender()
        if sys.getfilesystemencoding() != "utf-8" and not (sender.directory or "").isascii():
            raise Refused("this locale would misread the folder's name; run Python with -X utf8")
        return Request(self._registry, sender, session_id or self._session_id)


def connect(session_id: str | None = None) -> Connection:
    """Open the registry as one agent. Without a `session_id`, find the caller as a command does.

    Connecting registers nobody and creates no file.
    """
    return Connection(session_id)


def _as_text(path: _Path | None) -> str | None:
    return None if path is None else os.fspath(path)
