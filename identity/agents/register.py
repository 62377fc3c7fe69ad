"""Giving a session its name, and finding the record that a caller's write starts from."""

import os
from contextlib import suppress

from identity import harnesses
from identity.agents import names
from identity.agents.location import move, move_as_told, newly_opened
from identity.agents.me import Me
from identity.agents.presence import Presence
from identity.agents.saving import save
from identity.callers.caller import Caller
from identity.callers.launch import find_terminal, read_role_and_seat
from identity.model import rules
from identity.model.agent import UNSEEN, Agent, Launch, Life, Location, Process
from identity.model.clock import MINUTE
from identity.model.errors import Refused, Unavailable
from identity.model.frozen import replace
from identity.sources.files import resolved_path
from identity.store.registry import Registry
from identity.turns.facts import restart
from identity.turns.state import LEASE, is_quiet_chat

_NOTED_EVERY = MINUTE  # A chat stays listed for an hour, so most calls need write nothing.


def require_session(caller: Caller) -> str:
    if caller.session_id:
        return caller.session_id
    if caller.sender.client:
        also = ", and pass its session_id" if caller.sender.shares_connection else ""
        raise Refused(f"you have no identity yet; call register first{also}")
    raise Refused(
        "no session ID found; pass SESSION_ID or --session-id, or set AGENT_ID_SESSION_ID"
    )


def register(
    registry: Registry, caller: Caller, *, family: str | None, realm: str | None, cwd: str | None
) -> Agent:
    """Register the caller. A known session keeps its name, whatever is asked for."""
    session_id = require_session(caller)
    family = None if family is None else rules.name_part(family, "family name")
    realm = None if realm is None else rules.name_part(realm, "realm")
    with registry.store.writing():
        presence = Presence(registry)
        if before := registry.store.agents.get_to_change(session_id):
            agent = _resume(registry, presence, before, caller)
            if cwd:
                agent = replace(agent, cwd=cwd, location=move_as_told(registry, agent, caller, cwd))
        else:
            parent = ensure_parent(registry, presence, caller, cwd=cwd)
            agent = new_agent(
                registry, presence, caller, relative=parent, family=family, realm=realm, cwd=cwd
            )
        return save(registry.store, presence, agent, before)


def begin_write(
    registry: Registry, presence: Presence, caller: Caller
) -> tuple[Agent, Agent | None]:
    """Return the record that a caller's write starts from, and what is stored for it now."""
    store, session_id = registry.store, require_session(caller)
    if before := store.agents.get_to_change(session_id):
        return _resume(registry, presence, before, caller), before
    if caller.may_register:
        return new_agent(
            registry, presence, caller, relative=ensure_parent(registry, presence, caller)
        ), None
    if other := names.find_exactly(store, session_id):
        raise Refused(
            f"{session_id} is not a session ID, but another name for {other.name}, "
            f"whose session ID is {other.session_id}"
        )
    raise Refused(
        f"no identity registered for session {session_id}; register it first, or "
        "leave the session ID out to act as yourself"
    )


def ensure_parent(
    registry: Registry,
    presence: Presence,
    caller: Caller,
    *,
    cwd: str | None = None,
    launch_dir: str | None = None,
) -> Agent | None:
    """Return a subagent's parent, registering it if nothing has been heard of it yet."""
    if caller.parent_id is None or caller.parent_id == caller.session_id:
        return None
    agents = registry.store.agents
    if parent := agents.get(caller.parent_id) or agents.get_to_change(caller.parent_id):
        return parent
    as_parent = replace(caller, session_id=caller.parent_id, parent_id=None)
    return save(
        registry.store,
        presence,
        new_agent(registry, presence, as_parent, cwd=cwd, launch_dir=launch_dir),
        None,
    )


def new_agent(
    registry: Registry,
    presence: Presence,
    caller: Caller,
    *,
    relative: Agent | None = None,
    family: str | None = None,
    realm: str | None = None,
    cwd: str | None = None,
    launch_dir: str | None = None,
) -> Agent:
    """Return a record with a free name, not yet saved.

    `relative` is its parent or its predecessor, whose family it joins.
    """
    sender = caller.sender
    assert caller.session_id
    parent = relative if relative and relative.session_id == caller.parent_id else None
    family = family or (relative and relative.name.family)
    name = names.reserve_free_name(registry.store, family, realm or names.own_realm(sender.env))
    directory = cwd or sender.directory
    role, seat = read_role_and_seat(caller.env, resolved_path(directory))
    launch = Launch(
        harness=caller.harness,
        role=role,
        seat=seat,
        parent=parent and parent.session_id,
        above_parent=parent.lineage[1:] if parent else (),
        status_dir=harnesses.status_dir(caller.harness, sender.env),
        is_chat=caller.is_chat,
        terminal=find_terminal(caller),
    )
    launch_dir = resolved_path(launch_dir or (parent and parent.location.launch_dir) or directory)
    # Starting from the relative's location keeps the project if its checkout has been removed.
    known = relative.location if relative else Location()
    workspace = sender.client and sender.client.workspace
    known = replace(known, launch_dir=launch_dir, harness_cwd=None, workspace=workspace)
    location = move(registry, known, directory)
    # A command leaves `cwd` unset, as in the Rust agent-id, and a server in "/" is nowhere.
    shows_directory = sender.client and location.directory and not _is_root(location.directory)
    process = UNSEEN if caller.is_reserved else caller.process
    return Agent(
        session_id=caller.session_id,
        name=name,
        created_at=presence.now,
        updated_at=presence.now,
        cwd=directory if shows_directory else cwd,
        launch=launch,
        location=location,
        life=Life(processes=(process,) if process else ()),
    )


def note_call(registry: Registry, presence: Presence, me: Me) -> bool:
    """Update the record of a caller without hooks from its tool call. Return whether it changed.

    A call brings back a chat that had left the list, and moves an agent to the folder that its
    editor has opened since.
    """
    caller, client = me.caller, me.caller.sender.client
    if not (caller.is_chat or (client and client.workspace)):
        return False
    agent = me.agent
    if (
        agent is None
        or agent.has_hooks
        or (agent.life.ended and agent.life.ended.source == "agent")
    ):
        return False
    is_chat = caller.is_chat and (caller.may_register or agent.launch.is_chat)
    is_back = is_chat and (
        caller.process not in agent.life.processes or is_quiet_chat(agent, presence.now)
    )
    is_news = is_back or newly_opened(agent, caller) is not None
    if not (is_news or (is_chat and presence.now - agent.updated_at > _NOTED_EVERY)):
        return False
    # The call itself may need only to read, and the next one will try again.
    with suppress(Unavailable):
        with registry.store.writing(wait=is_news):
            under_lock = Presence(registry)
            save(registry.store, under_lock, *begin_write(registry, under_lock, caller))
        return True
    return False


def revive(presence: Presence, agent: Agent, process: Process | None) -> Agent:
    """Return the agent as running, in this process and in any others that may still be alive."""
    life = agent.life
    if process and life.resuming_in:
        others = tuple(each for each in life.processes if each != life.resuming_in)
        life = replace(life, resuming_in=None, processes=others)
    is_replaced = process and process not in life.processes and presence.is_silent_for(agent, LEASE)
    if presence.stop_signal(agent) or is_replaced:
        life = restart(life)
    processes = tuple(each for each in life.real_processes if presence.is_alive(each) is not False)
    if process and process not in processes:
        processes = (*processes, process)
    if not processes and agent.launch.harness:
        # A script may write for a harness that has died, and that must not list it for ever.
        processes = (UNSEEN,)
    return replace(agent, life=replace(life, processes=processes))


def _resume(registry: Registry, presence: Presence, agent: Agent, caller: Caller) -> Agent:
    """Return a known agent as running, with what its MCP client tells in the place of hooks."""
    # A server that several conversations share says nothing of whether this one still runs.
    is_shared = agent.has_hooks and caller.sender.shares_connection
    agent = revive(presence, agent, None if is_shared else caller.process)
    if caller.sender.client is None or caller.is_reserved or agent.has_hooks:
        return agent
    harness = agent.launch.harness or (caller.harness if caller.is_chat else None)
    agent = replace(agent, launch=replace(agent.launch, harness=harness, is_chat=caller.is_chat))
    if workspace := newly_opened(agent, caller):
        known = replace(agent.location, workspace=workspace, launch_dir=workspace)
        agent = replace(agent, cwd=workspace, location=move(registry, known, workspace))
    return agent


def _is_root(directory: str) -> bool:
    return os.path.dirname(directory) == directory
