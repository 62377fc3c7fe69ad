"""The SDK's server, with a handler for each MCP method, running on the wire."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import anyio
from mcp import MCPError, types
from mcp.server.lowlevel import Server

from identity import __version__
from identity.model.errors import AgentIdError, Refused
from identity.texts import document
from mcp_server import prompts, resources, tools, upkeep
from mcp_server.request import Context, Core
from mcp_server.shutdown import Shutdown
from mcp_server.streams import streams
from mcp_server.subscriptions import Subscriptions
from mcp_server.wire import Wire

_Result = TypeVar("_Result")


class _FixedListsServer(Server[Any]):
    def get_capabilities(self, *args: Any, **options: Any) -> types.ServerCapabilities:
        # Told that lists may change, Claude Code subscribes before it asks for any, and so waits
        # for the SDK to load in spite of the warm start.
        capabilities = super().get_capabilities(*args, **options)
        for offer in (capabilities.tools, capabilities.prompts, capabilities.resources):
            if offer:
                offer.list_changed = False
        return capabilities


def build(core: Core, subscriptions: Subscriptions) -> Server[Any]:
    async def answer(context: Context, work: Callable[..., _Result], *args: object) -> _Result:
        with _as_protocol_errors():
            return await core.run(partial(work, core.request(context), *args))

    async def list_tools(context: Context, _: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool.definition() for tool in tools.TOOLS.values()])

    async def call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        return await answer(context, tools.call, params.name, params.arguments or {})

    async def list_resources(context: Context, _: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=resources.definitions())

    async def list_templates(context: Context, _: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=resources.templates())

    async def read(
        context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        return types.ReadResourceResult(
            contents=[await answer(context, resources.read, params.uri)]
        )

    async def subscribe(
        context: Context, params: types.SubscribeRequestParams
    ) -> types.EmptyResult:
        with _as_protocol_errors():
            await subscriptions.subscribe(context, params.uri)
        return types.EmptyResult()

    async def unsubscribe(_: Context, params: types.UnsubscribeRequestParams) -> types.EmptyResult:
        subscriptions.unsubscribe(params.uri)
        return types.EmptyResult()

    async def list_prompts(context: Context, _: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=prompts.definitions())

    async def get_prompt(
        context: Context, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        return await answer(context, prompts.get, params.name, params.arguments or {})

    async def complete(
        context: Context, params: types.CompleteRequestParams
    ) -> types.CompleteResult:
        if getattr(params.ref, "uri", None) != resources.AGENT_TEMPLATE:
            return types.CompleteResult(completion=types.Completion(values=[]))
        return types.CompleteResult(
            completion=await answer(context, resources.complete, params.argument.value)
        )

    return _FixedListsServer(
        "agent-id",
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


def run(wire: Wire, shutdown: Shutdown) -> None:
    async def serve() -> None:
        core = Core(shutdown.busy)
        shutdown.farewell = core.registry.close
        subscriptions = Subscriptions(core)
        server = build(core, subscriptions)
        async with anyio.create_task_group() as background:
            background.start_soon(subscriptions.run)
            background.start_soon(upkeep.renew_leases, core)
            background.start_soon(upkeep.leave_with_harness, core, shutdown)
            await server.run(*streams(wire), server.create_initialization_options())
            shutdown.now()

    anyio.run(serve)


@contextmanager
def _as_protocol_errors() -> Iterator[None]:
    try:
        yield
    except AgentIdError as error:
        code = types.INVALID_PARAMS if isinstance(error, Refused) else types.INTERNAL_ERROR
        raise MCPError(code, str(error)) from None
