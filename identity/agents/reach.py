"""How the user gets to a running agent: by showing its pane."""

from contextlib import suppress

from identity import harnesses
from identity.agents.discover import AgentLists, Query
from identity.agents.presence import Presence
from identity.callers.caller import Sender
from identity.callers.launch import tmux_socket
from identity.git.project import Place
from identity.model.agent import Agent, Terminal
from identity.model.errors import Refused
from identity.model.frozen import Frozen, replace
from identity.sources import panes
from identity.sources.launchers import command_name
from identity.sources.processes import ProcessTable
from identity.sources.variables import variable
from identity.store.registry import Registry
from identity.store.store import Store


class Route(Frozen):
    """A command that leads the user to an agent."""

    agent: Agent
    command: panes.Command
    passed_over: tuple[str, ...] = ()
    """Why agents that were ahead of it in the queue cannot be shown."""


def route_to_next(registry: Registry, presence: Presence, sender: Sender) -> Route:
    """Return the way to the agent that the user should see next, of those that can be shown."""
    faults: list[Refused] = []
    for agent in awaiting_the_user(registry.store, presence):
        try:
            command = command_to_show(registry, presence, sender, agent)
            return Route(agent=agent, command=command, passed_over=tuple(map(str, faults)))
        except Refused as error:
            faults.append(error)
    raise next(iter(faults), None) or Refused(
        "no agent needs you now; name one, as `agent-id discover` lists them"
    )


def awaiting_the_user(store: Store, presence: Presence) -> list[Agent]:
    """Return the blocked and then the finished, each longest first.

    A blocked one that the user has been to and left as it is goes to the back.
    """
    queue = []
    for agent in AgentLists(store, presence).discover(Place(), Query(limit=0)):
        state, visited_at = presence.state(agent), agent.life.visited_at
        if state.value == "blocked":
            queue.append(((0, state.at) if visited_at < state.at else (2, visited_at), agent))
        elif finished_at := presence.unseen_since(agent):
            queue.append(((1, finished_at), agent))
    return [agent for _, agent in sorted(queue, key=lambda each: each[0])]


def command_to_show(
    registry: Registry, presence: Presence, sender: Sender, agent: Agent
) -> panes.Command:
    if presence.state(agent).value == "stopped":
        raise Refused(f"{agent.name} has stopped; run `agent-id resume {agent.name.slug}`")
    require_local(registry.store.site, presence, agent)
    program = harnesses.program_named(agent.launch.harness)
    if (terminal := agent.launch.terminal) is None and agent.launch.in_daemon and program:
        argv = (*program.resume.command, agent.launch.parent or agent.session_id)
        flags = " ".join(program.resume.outside_daemon)
        raise Refused(
            f"{agent.name} runs in a daemon, which does not say in which terminal; open it here "
            f"with `{panes.Command(argv=argv)}`, or {_where_to_look(agent)}"
            + (f". To avoid this, start {program.name} with {flags}" if flags else "")
        )
    if terminal is None:
        where = _where_to_look(agent)
        raise Refused(
            f"{agent.name} is in no known pane of tmux, zellij, WezTerm or kitty; {where}"
        )
    find_command = _tmux_command if terminal.kind == "tmux" else _other_command
    return find_command(registry.processes, sender, agent, terminal)


def require_local(site: str, presence: Presence, agent: Agent) -> None:
    is_elsewhere = agent.location.site != site
    if is_elsewhere or (agent.life.real_processes and not presence.is_local(agent)):
        machine = agent.location.machine or "another machine"
        raise Refused(f"{agent.name} is on {machine}; run this there")


def _tmux_command(
    table: ProcessTable, sender: Sender, agent: Agent, terminal: Terminal
) -> panes.Command:
    pane = panes.tmux_panes(terminal.socket, sender.env).get(terminal.pane)
    # A pane's number is used again once its server has restarted.
    if not (pane and _descends_from(table, agent, pane.pid)):
        raise Refused(
            f"{agent.name} is no longer in tmux pane {terminal.pane}; {_where_to_look(agent)}"
        )
    own = tmux_socket(sender.env)
    command = panes.tmux_focus(terminal, pane, sender.env, own=own, may_attach=sender.has_terminal)
    viewers = [] if own == terminal.socket else panes.tmux_viewers(terminal, sender.env)
    return _through_outer_tmux(table, sender, command, viewers[0]) if viewers else command


def _through_outer_tmux(
    table: ProcessTable, sender: Sender, command: panes.Command, viewer: int
) -> panes.Command:
    """Add what shows the pane of another tmux in which this tmux's client runs, if it does."""
    above, own = table.lineage(viewer), tmux_socket(sender.env)
    if not any(command_name(each.argv[0]).startswith("tmux") for each in above[1:]):
        return command
    pids = {each.pid for each in above}
    inherited = (tmux_socket(table.environ(table.identify(each))) for each in above)
    for socket in dict.fromkeys(filter(None, (own, *inherited))):
        with suppress(Refused):
            for pane_id, pane in panes.tmux_panes(socket, sender.env).items():
                if pane.pid in pids:
                    outer = Terminal(kind="tmux", pane=pane_id, socket=socket)
                    then = panes.tmux_focus(outer, pane, sender.env, own=own, may_attach=False)
                    return replace(command, then=then, caveat=then.caveat)
    return replace(command, caveat="that tmux runs inside another; switch to its window there")


def _other_command(
    table: ProcessTable, sender: Sender, agent: Agent, terminal: Terminal
) -> panes.Command:
    if terminal.kind == "kitty" and not terminal.socket:
        # The command reaches only the kitty that it runs in, and each numbers its windows from 1.
        own = variable(sender.env, "KITTY_PID") or ""
        if not (own.isdecimal() and _descends_from(table, agent, int(own))):
            raise Refused(
                f"{agent.name} is in a kitty that cannot be reached from here; run this in one of "
                "its windows, or set listen_on and allow_remote_control in kitty.conf"
            )
    return panes.focus_command(terminal, sender.env)


def _descends_from(table: ProcessTable, agent: Agent, pid: int) -> bool:
    return any(pid in table.pids_above(each) for each in agent.life.real_processes)


def _where_to_look(agent: Agent) -> str:
    folder = agent.cwd or agent.location.directory
    return f"look for it in {folder}" if folder else "look for it yourself"
