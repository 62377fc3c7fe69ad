"""What a server does unasked. Each task has a thread, so a stuck client or call delays none."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from identity.model.clock import SECOND
from identity.model.errors import AgentIdError
from identity.request import Request
from identity.sources.processes import ProcessTable, default_probe
from identity.store.database import COMMITTING
from identity.turns.state import LEASE_RENEWAL
from mcp_server.core import Core
from mcp_server.jobs import Jobs
from mcp_server.listener import Listener
from mcp_server.relay import Relay
from mcp_server.transport.shutdown import Shutdown

_CHECK_SECONDS = 2
_LOCK_TIMEOUT = 8.0
_LONGEST_COMMIT = 5
_GRACE = 0.3  # A harness may kill a server half a second after it first signals it.


def start(core: Core, shutdown: Shutdown) -> None:
    shutdown.add_step(lambda: COMMITTING.acquire(timeout=_LONGEST_COMMIT))
    shutdown.add_step(lambda: core.registries.close(_GRACE))
    jobs = Jobs(core.registries)
    shutdown.add_step(jobs.hand_over)
    jobs.start()
    _repeat(LEASE_RENEWAL / SECOND, lambda: _renew_leases(core))
    harness = core.sender.harness_process
    listener = Listener(harness.pid, Relay(core).answer) if harness else None
    if listener:
        shutdown.add_step(listener.close)
        listener.start()
    processes = ProcessTable("", default_probe())

    def check() -> None:
        # The end of input may never come: another process can hold the pipe open.
        has_died = harness and processes.alive(processes.identify(harness)) is False
        if shutdown.is_orphaned() or has_died:
            shutdown.now()
        if listener:
            listener.keep_up()

    _repeat(_CHECK_SECONDS, check)


def _renew_leases(core: Core) -> None:
    core.registries.close_spares()
    # After a failure, the next renewal tries again well within the lease.
    with suppress(AgentIdError), core.registries.lend(_LOCK_TIMEOUT) as registry:
        request = Request(registry, core.sender)
        request.renew_leases()
        request.finish_abandoned_work()


def _repeat(seconds: float, work: Callable[[], None]) -> None:
    def loop() -> None:
        while True:
            time.sleep(seconds)
            work()

    threading.Thread(target=loop, daemon=True).start()
