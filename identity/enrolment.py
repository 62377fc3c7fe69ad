"""Giving a session its name, and keeping its record in step with where it runs."""

import os

from identity import names, signals
from identity.caller import Caller, session_env, working_directory
from identity.model import rules
from identity.model.errors import Refused
from identity.model.frozen import replace
from identity.model.records import UNSEEN, Agent, Process
from identity.presence import LEASE, Presence
from identity.registry import Registry
from identity.sources import git
from identity.sources.processes import hostname
from identity.sources.published import status_dir
from identity.standpoint import role_and_seat

NO_SESSION = "no session ID found; pass SESSION_ID or --session-id, or set AGENT_ID_SESSION_ID"


def register(
    registry: Registry,
    caller: Caller,
    *,
    family: str | None = None,
    realm: str | None = None,
    cwd: str | None = None,
) -> Agent:
    """Idempotent: a known session keeps its name, whatever family and realm are asked for."""
    if caller.session_id is None:
        raise Refused(NO_SESSION)
    family = rules.name_part(family, "family name") if family is not None else None
    realm = rules.name_part(realm, "realm") if realm is not None else None
    cwd = rules.directory(cwd) if cwd is not None else None
    with registry.store.writing():
        presence = Presence(registry, ask_herdr=False)
        before = registry.store.get(caller.session_id)
        if before:
            agent = revived(presence, before, caller.holder)
            agent = moved(registry, agent, cwd) if cwd else agent
        else:
            agent = newcomer(presence, caller, family=family, realm=realm, cwd=cwd)
            agent = replace(agent, holders=(UNSEEN,)) if caller.by_proxy else agent
        return save(presence, agent, before)


def writer(presence: Presence, caller: Caller) -> tuple[Agent, Agent | None]:
    """The record that a caller's write starts from, and what is stored for it now."""
    if caller.session_id is None:
        raise Refused("you have no identity yet; call register first")
    if before := presence.registry.store.get(caller.session_id):
        return revived(presence, before, caller.holder), before
    if not caller.vouched:
        if other := presence.registry.find(caller.session_id):
            raise Refused(
                f"{caller.session_id} is not a session ID, but another name for {other.name}, "
                f"whose session ID is {other.session_id}"
            )
        raise Refused(
            f"no identity registered for session {caller.session_id}; register it first, or "
            "leave the session ID out to act as yourself"
        )
    return newcomer(presence, caller), None


def newcomer(
    presence: Presence,
    caller: Caller,
    *,
    family: str | None = None,
    realm: str | None = None,
    cwd: str | None = None,
    launch_dir: str | None = None,
) -> Agent:
    """A record with a free name, not yet saved. An unknown parent is registered on the way."""
    registry, store = presence.registry, presence.registry.store
    assert caller.session_id
    parent = None
    if caller.parent_id and caller.parent_id != caller.session_id:
        as_parent = replace(caller, session_id=caller.parent_id, parent_id=None)
        parent = store.get(caller.parent_id) or save(
            presence, newcomer(presence, as_parent, cwd=cwd, launch_dir=launch_dir), None
        )
    realm = realm or names.own_realm(registry.env)
    first_name, family_name = names.free_name(
        family or (parent and parent.family_name),
        realm,
        is_taken=lambda slug: bool(store.find("slug", slug)),
    )
    here = cwd or working_directory()
    role, seat = role_and_seat(
        session_env(registry, shared=caller.shared or caller.by_proxy), git.resolve(here)
    )
    agent = Agent(
        session_id=caller.session_id,
        first_name=first_name,
        family_name=family_name,
        realm=realm,
        created_at=presence.now,
        updated_at=presence.now,
        harness=caller.harness,
        role=role,
        seat=seat,
        parent=parent and parent.session_id,
        launch_dir=git.resolve(launch_dir or (parent and parent.launch_dir) or here),
        holders=(caller.holder,) if caller.holder else (),
        status_dir=status_dir(caller.harness, registry.env, registry.home),
    )
    agent = moved(registry, agent, here)
    # A command leaves `cwd` unset, as in the Rust agent-id; and a server in "/" is nowhere.
    unset = caller.directory or not agent.directory or os.path.dirname(here or "") == here
    return replace(agent, cwd=None) if unset and not cwd else agent


def revived(presence: Presence, agent: Agent, holder: Process | None) -> Agent:
    """The agent as running, under this holder among any others that may still be alive."""
    replaced = holder and holder not in agent.holders and presence.unheard_for(agent, LEASE)
    if presence.stopped(agent) or replaced:
        agent = signals.restart(agent, presence.now)
    holders = tuple(each for each in agent.processes if presence.alive(each) is not False)
    if holder and holder not in holders:
        holders = (*holders, holder)
    # A script may write for a harness that has died, and that must not list it for ever.
    return replace(agent, holders=holders or ((UNSEEN,) if agent.harness else ()))


def moved(registry: Registry, agent: Agent, cwd: str | None) -> Agent:
    place = git.locate(cwd, agent.launch_dir, registry.home)
    return replace(
        agent,
        cwd=cwd,
        site=registry.store.site,
        machine=hostname(),
        directory=place.directory,
        project=place.project,
        checkout=place.checkout,
        git_dir=place.git_dir,
        branch=place.git_dir and git.branch(place.git_dir),
    )


def save(presence: Presence, agent: Agent, before: Agent | None) -> Agent:
    agent = replace(
        agent, updated_at=presence.now, seen_at=presence.now, branch=presence.branch(agent)
    )
    presence.registry.store.save(agent, before)
    return agent
