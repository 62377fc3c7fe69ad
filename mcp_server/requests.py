"""One MCP request as the core sees it, and the thread on which the core runs."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from identity import harnesses
from identity.agents.location import existing_directory, is_nowhere
from identity.callers.caller import Client, Sender
from identity.model.frozen import replace
from identity.request import Request
from identity.sources.variables import WORKSPACE, home, path_in
from mcp_server import panel
from mcp_server.core import Core
from mcp_server.roots import Roots

Context = ServerRequestContext[Any, Any]

_Result = TypeVar("_Result")
_LOCK_TIMEOUT = 8.0
_MOST_ASIDE = 64


class Requests:
    def __init__(self, core: Core, roots: Roots) -> None:
        self.core, self._roots = core, roots
        self._turns = anyio.CapacityLimiter(1)
        self._asides = anyio.CapacityLimiter(_MOST_ASIDE)
        self._home = home(core.sender.env)
        self._was_started_nowhere = is_nowhere(core.sender.directory, self._home)
        # An editor with no folder open may pass on the placeholder, or the home folder.
        passed = existing_directory(path_in(core.sender.env, WORKSPACE))
        self._passed_workspace = None if is_nowhere(passed, self._home) else passed

    def client(self, context: Context) -> Client:
        return replace(self.core.client, name=_name(context), meta=dict(context.meta or {}))

    async def learn_roots(
        self, context: Context, params: types.InputResponseRequestParams | None = None
    ) -> types.InputRequiredResult | None:
        """Return a question that must go out in place of the result, if there is one.

        `params` are those of a request that can be answered so.
        """
        if not self._wants_roots(context):
            return None
        if not is_modern(context):
            self._roots.ask_once(context.session)
        elif params and (question := self._roots.ask_in_reply(params)):
            return question
        await self._roots.wait()
        return None

    async def on_roots_changed(self, context: Context, _: object) -> None:
        if self._wants_roots(context):
            self._roots.ask(context.session)

    async def run(self, client: Client, work: Callable[[Request], _Result]) -> _Result:
        """Do one piece of work at a time, in order, off the event loop: a database may be slow."""
        return await anyio.to_thread.run_sync(self._in_request, client, work, limiter=self._turns)

    async def run_aside(self, client: Client, work: Callable[[Request], _Result]) -> _Result:
        """Do long work beside the rest, and tell it if the client cancels the request."""
        cancelled = threading.Event()
        client = replace(client, is_cancelled=cancelled.is_set)
        async with self._turns:  # Calls that came earlier, such as `register`, finish first.
            pass
        try:
            return await anyio.to_thread.run_sync(
                self._in_request, client, work, abandon_on_cancel=True, limiter=self._asides
            )
        finally:
            cancelled.set()

    def _in_request(self, client: Client, work: Callable[[Request], _Result]) -> _Result:
        with self.core.registries.lend(_LOCK_TIMEOUT) as registry, self.core.explaining_upgrades():
            return work(Request(registry, self._sender(client)))

    def _sender(self, client: Client) -> Sender:
        own = self.core.sender
        if workspace := self._roots.first or self._passed_workspace:
            return replace(own, directory=workspace, client=replace(client, workspace=workspace))
        editor = harnesses.editor_named(client.name)
        directory = self._home if editor and not editor.opens_folders else own.directory
        return replace(own, directory=directory, client=client)

    def _wants_roots(self, context: Context) -> bool:
        offered = context.session.client_capabilities
        if offered is None or offered.roots is None:
            return False
        # A terminal harness starts the server in its root, so asking would only cost time.
        return self._was_started_nowhere or not harnesses.program_named(_name(context))


def is_modern(context: Context) -> bool:
    return context.protocol_version in MODERN_PROTOCOL_VERSIONS


def shows_panel(context: Context) -> bool:
    offered = context.session.client_capabilities
    return offered is not None and panel.can_be_shown(offered.extensions)


def _name(context: Context) -> str | None:
    introduction = context.session.client_params
    return introduction.client_info.name if introduction else None
