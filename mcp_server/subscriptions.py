"""Telling subscribers when a resource reads differently, in either protocol era."""

from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial

import anyio
from mcp import types
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ResourceUpdated

from identity.agents.presence import RECHECK_SECONDS
from identity.callers.caller import Client
from identity.model.errors import AgentIdError, Refused
from identity.request import Request
from mcp_server import resources
from mcp_server.requests import Context, Requests

_BURST_SECONDS = 0.05


@dataclass
class _Followed:
    client: Client
    text: str
    subscribers: dict[object, Callable[[], Awaitable[None]]] = field(default_factory=dict)


class Subscriptions:
    def __init__(self, requests: Requests) -> None:
        self._requests = requests
        self._followed: dict[str, _Followed] = {}
        self._wanted = anyio.Event()

    async def subscribe(self, context: Context, uri: str) -> None:
        resources.reader(uri)
        await self._follow(context, uri, self, partial(context.session.send_resource_updated, uri))

    def unsubscribe(self, uri: str) -> None:
        self._drop(uri, self)

    async def listen(
        self, context: Context, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        bus, uris = InMemorySubscriptionBus(), _readable(params.notifications)
        # The SDK acknowledges whatever it is given, and our lists never change.
        honoured = types.SubscriptionFilter(resource_subscriptions=uris)
        params = params.model_copy(update={"notifications": honoured})
        try:
            for uri in uris:
                await self._follow(
                    context, uri, bus, partial(bus.publish, ResourceUpdated(uri=uri))
                )
            return await ListenHandler(bus)(context, params)
        finally:
            for uri in uris:
                self._drop(uri, bus)

    async def run(self) -> None:
        """Sleep, with no timer and no watcher, until somebody subscribes."""
        while True:
            await self._wanted.wait()
            try:
                watcher = await anyio.to_thread.run_sync(self._requests.core.registries.watcher)
            except AgentIdError:  # The settings are broken, and may yet be mended.
                await anyio.sleep(RECHECK_SECONDS)
                continue
            with closing(watcher):
                while self._followed:
                    await self._announce_changes()
                    await anyio.sleep(_BURST_SECONDS)
                    await anyio.to_thread.run_sync(watcher.wait, RECHECK_SECONDS)
            self._wanted = anyio.Event()

    async def _announce_changes(self) -> None:
        for uri, followed in list(self._followed.items()):
            text = await self._requests.run(followed.client, partial(_read_text, uri=uri))
            if text != followed.text:
                followed.text = text
                for notify in list(followed.subscribers.values()):
                    await notify()

    async def _follow(
        self, context: Context, uri: str, key: object, notify: Callable[[], Awaitable[None]]
    ) -> None:
        await self._requests.learn_roots(context)
        client = self._requests.client(context)
        text = await self._requests.run(client, partial(_read_text, uri=uri))
        self._followed.setdefault(uri, _Followed(client, text)).subscribers[key] = notify
        self._wanted.set()

    def _drop(self, uri: str, key: object) -> None:
        if followed := self._followed.get(uri):
            followed.subscribers.pop(key, None)
            if not followed.subscribers:
                del self._followed[uri]


def _readable(wanted: types.SubscriptionFilter) -> list[str]:
    uris = []
    for uri in wanted.resource_subscriptions or ():
        with suppress(Refused):
            resources.reader(uri)
            uris.append(uri)
    return uris


def _read_text(request: Request, uri: str) -> str:
    try:
        return resources.read(request, uri).text
    except Exception as error:  # The subscriber's own read will show it; this task must go on.
        return type(error).__name__
