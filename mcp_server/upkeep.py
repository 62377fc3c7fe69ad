"""What a server does unasked: it renews its sessions' leases, and leaves with its harness."""

from collections.abc import Callable
from contextlib import suppress

import anyio

from identity.model.clock import SECOND
from identity.model.errors import AgentIdError
from identity.presence import LEASE_RENEWAL
from mcp_server.request import Core
from mcp_server.shutdown import Shutdown

_ORPHAN_CHECK_SECONDS = 2


async def renew_leases(core: Core) -> None:
    def renew() -> None:
        registry = core.registry
        with suppress(AgentIdError):  # The next renewal tries again, well within the lease.
            for holder in filter(None, (core.connection.host.process, registry.processes.me)):
                registry.store.renew(holder)

    while True:
        await anyio.sleep(LEASE_RENEWAL / SECOND)
        await core.run(renew)


async def leave_with_harness(core: Core, shutdown: Shutdown) -> None:
    """The end of input may never come: another process can hold the pipe open."""

    def probe() -> Callable[[], bool] | None:
        with suppress(AgentIdError):
            processes, harness = core.registry.processes, core.connection.host.process
            return lambda: harness is not None and processes.alive(harness) is False
        return None

    has_died: Callable[[], bool] | None = None
    while True:
        has_died = has_died or await core.run(probe)  # Asking it later needs no turn at the core.
        if shutdown.orphaned() or (has_died and has_died()):
            shutdown.now()
        await anyio.sleep(_ORPHAN_CHECK_SECONDS)
