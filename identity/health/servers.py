"""Finding the agents whose MCP server was started before this agent-id was installed."""

import os
from collections.abc import Iterator

import psutil

import agent_id_client
from identity.agents.presence import Presence
from identity.callers.caller import Sender
from identity.health import Check
from identity.model.agent import Agent
from identity.sources.launchers import command_name
from identity.sources.processes import default_probe, lineage
from identity.store.registry import Registry


def check_running_servers(registry: Registry) -> Check | None:
    """Return a warning that names the agents on this machine whose server is out of date."""
    presence, probe, table = Presence(registry), default_probe(), registry.store.agents
    agents: dict[str, Agent] = {}
    for pid in _outdated_servers():
        ancestors = tuple(lineage(probe, pid))
        harness = Sender(env={}, ancestors=ancestors[1:]).harness_process
        for process in filter(None, (*ancestors[:1], harness)):
            agents |= table.involved([], None, registry.processes.identify(process))
    names = [str(a.name) for a in agents.values() if presence.is_listed(a) and not a.launch.parent]
    if not names:
        return None
    detail = f"still running an earlier agent-id: {', '.join(sorted(names))}"
    remedy = "Reconnect the MCP server agent-id in each of those agents, or restart them."
    return Check("running servers", "warning", detail, remedy)


def _outdated_servers() -> Iterator[int]:
    installed_at = os.stat(agent_id_client.__file__).st_mtime
    for process in psutil.process_iter(["cmdline", "create_time"]):
        is_server = "agent-id-mcp" in map(command_name, (process.info["cmdline"] or [])[:2])
        # The system gives start times to about a second.
        if is_server and (process.info["create_time"] or installed_at) < installed_at - 1:
            yield process.pid
