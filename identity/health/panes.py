"""Whether `go` can show the agents that are running."""

import re

from identity.agents.discover import COUNTED_UP_TO, AgentLists, Query
from identity.agents.presence import Presence
from identity.agents.reach import command_to_show
from identity.callers.caller import Sender
from identity.git.project import Place
from identity.health import Check
from identity.model.agent import Terminal
from identity.model.errors import Refused
from identity.model.frozen import replace
from identity.model.text import counted
from identity.sources import panes
from identity.sources.variables import Environment
from identity.store.registry import Registry

_OLDEST_ZELLIJ = (0, 44, 1)


def check_go(registry: Registry, sender: Sender) -> Check:
    presence, faults, count = Presence(registry), [], 0
    for agent in AgentLists(registry.store, presence).discover(Place(), Query(limit=COUNTED_UP_TO)):
        launch = agent.launch
        has_screen = launch.terminal or launch.has_terminal or launch.in_daemon
        if has_screen and not (launch.parent or launch.is_headless) and presence.is_local(agent):
            count += 1
            try:
                command = command_to_show(registry, presence, sender, agent)
                if launch.terminal:
                    _try_out(launch.terminal, command, sender.env)
            except Refused as error:
                faults.append(str(error))
    if not faults:
        return Check("go", "ok", f"can show {counted(count, 'running agent')}")
    remedy = "Start agents in tmux, zellij, WezTerm or kitty, and outside any daemon."
    return Check("go", "warning", f"cannot show {len(faults)} of {count}: {faults[0]}", remedy)


def _try_out(terminal: Terminal, command: panes.Command, env: Environment) -> None:
    """Ask a terminal something harmless in place of the command. tmux has been asked already."""
    if terminal.kind == "zellij":
        printed = panes.run(panes.Command(argv=("zellij", "--version")), env)
        if tuple(map(int, re.findall(r"\d+", printed))) < _OLDEST_ZELLIJ:
            raise Refused(f"this is {printed.strip()}; `go` needs {command.needs}")
    elif command.trial:
        panes.run(replace(command, argv=command.trial), env)
