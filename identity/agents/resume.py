"""Bringing a stopped agent back as it was."""

import os
from contextlib import suppress

from identity import harnesses
from identity.agents.presence import Presence
from identity.agents.reach import require_local
from identity.agents.saving import save
from identity.callers.caller import Caller, Sender
from identity.callers.launch import find_terminal
from identity.harnesses.programs import Program
from identity.model.agent import Agent, Turn
from identity.model.errors import Refused, Unavailable
from identity.model.frozen import Frozen, replace
from identity.sources.panes import Command
from identity.sources.variables import ROLE, SELF_EDIT, SESSION_ID, Environment
from identity.store.registry import Registry
from identity.store.store import Store
from identity.turns.facts import restart


class Resumption(Frozen):
    agent: Agent
    command: Command
    without_approvals: Command | None
    """The command for the mode that it last had, if that skips approvals and so needs a yes."""


def plan_resumption(store: Store, presence: Presence, agent: Agent, env: Environment) -> Resumption:
    program = require_resumable(store, presence, agent)
    launch, mode, resume = agent.launch, agent.reading.permission_mode, program.resume
    # Harnesses file a conversation under the directory in which it began.
    directory = agent.location.launch_dir or agent.location.directory
    if not (directory and os.path.isdir(directory)):
        raise Refused(
            f"{agent.name} was started in {directory}, which is gone; restore that folder first"
        )
    flags = list(() if launch.in_daemon else resume.outside_daemon)
    if resume.model_flag and agent.reading.model:
        flags.append(f"{resume.model_flag}={agent.reading.model}")
    folders = launch.folders or {}
    kept = (*resume.folder_variables, SELF_EDIT)
    # This terminal's own would give it another role, or hide its conversation.
    foreign = (SESSION_ID, ROLE, *(() if launch.folders is None else resume.folder_variables))

    def command_in(mode: str | None) -> Command:
        mode_flag = filter(None, [resume.mode_flags.get(mode or "")])
        return Command(
            argv=(*resume.command, agent.session_id, *flags, *mode_flag),
            variables={name: folders[name] for name in kept if name in folders},
            unset=tuple(name for name in foreign if name in env and name not in folders),
            directory=directory,
            takes_terminal=True,
        )

    skips = mode is not None and mode == resume.mode_without_approvals
    return Resumption(
        agent=agent,
        command=command_in(resume.mode_with_approvals if skips else mode),
        without_approvals=command_in(mode) if skips else None,
    )


def show_as_resumed(registry: Registry, sender: Sender, agent: Agent) -> None:
    """List an agent as running in this process, which is about to become its harness.

    This is for harnesses that run no hook until their next prompt.
    """
    program = harnesses.program_named(agent.launch.harness)
    if not (program and program.resume.is_silent):
        return
    store, own = registry.store, registry.processes.own()
    terminal = find_terminal(Caller(sender=sender, process=own, in_daemon=agent.launch.in_daemon))
    with suppress(Unavailable), store.writing():
        presence = Presence(registry)
        if (before := store.agents.get_to_change(agent.session_id)) and presence.is_gone(before):
            turn = Turn(phase="new", since=presence.now)
            life = replace(restart(before.life), processes=(own,), resuming_in=own, turn=turn)
            launch = replace(before.launch, terminal=terminal)
            save(store, presence, replace(before, life=life, launch=launch), before)


def require_resumable(store: Store, presence: Presence, agent: Agent) -> Program:
    name, launch = agent.name, agent.launch
    if launch.parent:
        parent = store.agents.get_if_readable(launch.parent)
        whom = f"`agent-id resume {parent.name.slug}`" if parent else "its parent"
        raise Refused(f"{name} is a subagent, which cannot be resumed alone; try {whom}")
    if not presence.is_gone(agent) and presence.state(agent).value != "stopped":
        raise Refused(f"{name} is still running; run `agent-id go {name.slug}` to see it")
    program = harnesses.program_named(launch.harness)
    # An id that we made up means nothing to a harness, and a leading "-" would be a flag.
    if program is None or agent.session_id.startswith(("-", "mcp-")):
        raise Refused(
            f"{name} has no conversation that a known harness can resume; start a new one"
        )
    require_local(store.site, presence, agent)
    return program
