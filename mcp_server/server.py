"""The SDK's server, with a handler for each MCP method, running on the wire."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from itertools import count
from typing import Any, TypeVar

import anyio
from mcp import MCPError, types
from mcp.server.lowlevel import Server

from identity import __version__
from identity.model.errors import AgentIdError, Refused
from identity.model.tools import SERVER
from identity.sources.texts import document
from mcp_server import panel, prompts, resources, tools
from mcp_server.core import Core
from mcp_server.requests import Context, Requests, is_modern, shows_panel
from mcp_server.roots import Roots
from mcp_server.subscriptions import Subscriptions
from mcp_server.transport.streams import streams
from mcp_server.transport.wire import Wire

_Result = TypeVar("_Result")

_PROGRESS_SECONDS = 5
_RESOURCE_NOT_FOUND = -32002  # until 2026-07-28, which counts that among invalid parameters


class _FixedListsServer(Server[Any]):
    def get_capabilities(self, *args: Any, **options: Any) -> types.ServerCapabilities:
        # Told that lists may change, a client may subscribe before it asks for any, and so wait
        # for the SDK to load in spite of the warm start.
        capabilities = super().get_capabilities(*args, **options)
        for offer in (capabilities.tools, capabilities.prompts, capabilities.resources):
            if offer:
                offer.list_changed = False
        return capabilities


def build(requests: Requests, subscriptions: Subscriptions) -> Server[Any]:
    async def answer(context: Context, work: Callable[..., _Result], *args: object) -> _Result:
        with _as_protocol_errors(context):
            return await requests.run(
                requests.client(context), lambda request: work(request, *args)
            )

    async def list_tools(context: Context, _: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools.definitions(with_panel=shows_panel(context)))

    async def call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        with _as_protocol_errors(context):
            tools.require(params.name, with_panel=shows_panel(context))
        if question := await requests.learn_roots(context, params):
            return question
        raw = params.arguments or {}
        call = partial(tools.call, name=params.name, raw=raw, with_panel=shows_panel(context))
        try:
            if not tools.takes_long(params.name):
                return await requests.run(requests.client(context), call)
            return await _with_progress(context, requests.run_aside(requests.client(context), call))
        except AgentIdError as error:
            return tools.failure(str(error))

    async def list_resources(context: Context, _: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=resources.definitions())

    async def list_templates(context: Context, _: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=resources.templates())

    async def read(
        context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult | types.InputRequiredResult:
        if params.uri != panel.URI and (question := await requests.learn_roots(context, params)):
            return question
        return types.ReadResourceResult(
            contents=[await answer(context, resources.read, params.uri)]
        )

    async def subscribe(
        context: Context, params: types.SubscribeRequestParams
    ) -> types.EmptyResult:
        with _as_protocol_errors(context):
            await subscriptions.subscribe(context, params.uri)
        return types.EmptyResult()

    async def unsubscribe(_: Context, params: types.UnsubscribeRequestParams) -> types.EmptyResult:
        subscriptions.unsubscribe(params.uri)
        return types.EmptyResult()

    async def list_prompts(context: Context, _: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=prompts.definitions())

    async def get_prompt(
        context: Context, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult | types.InputRequiredResult:
        if question := await requests.learn_roots(context, params):
            return question
        return await answer(context, prompts.get, params.name, params.arguments or {})

    async def complete(
        context: Context, params: types.CompleteRequestParams
    ) -> types.CompleteResult:
        template, argument = getattr(params.ref, "uri", ""), params.argument
        completion = await answer(
            context, resources.complete, template, argument.name, argument.value
        )
        return types.CompleteResult(completion=completion)

    server = _FixedListsServer(
        SERVER,
        version=__version__,
        instructions=document("instructions"),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read,
        on_subscribe_resource=subscribe,
        on_unsubscribe_resource=unsubscribe,
        on_subscriptions_listen=subscriptions.listen,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
        on_completion=complete,
    )
    server.extensions[panel.EXTENSION] = {}
    # Not through the constructor, which warns that the newest revision has dropped it.
    server.add_notification_handler(
        "notifications/roots/list_changed", types.NotificationParams, requests.on_roots_changed
    )
    return server


@asynccontextmanager
async def serving(core: Core) -> AsyncIterator[Server[Any]]:
    """Yield the server for one connection, with its background tasks running."""
    # An upgrade may take files away: ours, and those that anyio imports for its first thread.
    await anyio.to_thread.run_sync(panel.page)
    async with anyio.create_task_group() as background:
        requests = Requests(core, Roots(background))
        subscriptions = Subscriptions(requests)
        background.start_soon(subscriptions.run)
        yield build(requests, subscriptions)
        background.cancel_scope.cancel()


def run(core: Core, wire: Wire) -> None:
    async def serve() -> None:
        async with serving(core) as server:
            await server.run(*streams(wire), server.create_initialization_options())

    anyio.run(serve)


async def _with_progress(context: Context, work: Awaitable[_Result]) -> _Result:
    """Report progress meanwhile, if the client asked for it. Some give up on a silent call."""

    async def report() -> None:
        for seconds in count(_PROGRESS_SECONDS, _PROGRESS_SECONDS):
            await anyio.sleep(_PROGRESS_SECONDS)
            await context.session.report_progress(seconds)

    try:
        async with anyio.create_task_group() as group:
            group.start_soon(report)
            result = await work
            group.cancel_scope.cancel()
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return result


@contextmanager
def _as_protocol_errors(context: Context) -> Iterator[None]:
    try:
        yield
    except resources.Missing as error:
        code = types.INVALID_PARAMS if is_modern(context) else _RESOURCE_NOT_FOUND
        raise MCPError(code, str(error), {"uri": (context.params or {}).get("uri")}) from None
    except AgentIdError as error:
        code = types.INVALID_PARAMS if isinstance(error, Refused) else types.INTERNAL_ERROR
        raise MCPError(code, str(error)) from None
