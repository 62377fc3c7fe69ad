"""Giving a running agent another role."""

from identity.agents.location import place_of
from identity.agents.presence import Presence
from identity.agents.register import begin_write
from identity.agents.saving import save, save_role
from identity.callers.caller import Caller
from identity.model import rules
from identity.model.agent import Agent, RoleChoice
from identity.model.errors import Refused
from identity.model.frozen import replace
from identity.model.revisions import audience_of
from identity.profiles.layers import profile_at
from identity.profiles.unheard import with_unheard
from identity.sources.settings import load_settings
from identity.store.registry import Registry


def choose_role(
    registry: Registry,
    caller: Caller,
    session_id: str | None,
    role: str | None,
    *,
    is_shown: bool,
    is_undo: bool = False,
) -> Agent:
    """Set an agent's role, or with None give it back the one that it was launched with.

    No `session_id` means the caller. `is_shown` says that it gets its new profile in reply.
    """
    role = None if role is None else rules.role(role)
    _check_allowed(caller, session_id, role)
    store = registry.store
    with store.writing():
        presence = Presence(registry)
        before = store.agents.get_to_change(session_id) if session_id else None
        before = before or save(store, presence, *begin_write(registry, presence, caller))
        launch = before.launch
        launched_as = launch.role_choice.launched_as if launch.role_choice else launch.role
        agent = replace(before, launch=replace(launch, role=role or launched_as))
        earlier = launch.role_choice and launch.role_choice.role
        choice = RoleChoice(role=role, launched_as=launched_as, replaces=earlier)
        if is_shown:
            place = place_of(registry, agent, None)
            profile = profile_at(registry, place, audience_of(agent, place.projects))
            choice = replace(
                choice,
                heard=profile.checksum,
                heard_revisions=tuple(head.number for head in profile.heads),
                at=0 if is_undo else presence.now,
            )
        elif agent.has_hooks and agent.launch.role != launch.role:
            agent = with_unheard(agent, -presence.now)
        agent = replace(agent, launch=replace(agent.launch, role_choice=choice))
        return save_role(store, presence, agent, before)


def _check_allowed(caller: Caller, session_id: str | None, role: str | None) -> None:
    if not caller.is_agent:
        return
    if caller.is_reserved or session_id not in (None, caller.session_id):
        raise Refused("an agent cannot change another's role; ask the user to run `agent-id role`")
    if (mode := load_settings(caller.sender.env).self_edit) != "open":
        command = f"agent-id role {caller.session_id or 'AGENT'} {role or '--clear'}"
        raise Refused(
            f'you cannot change your own role (self_edit = "{mode}"); ask the user to run '
            f"`{command}` in their own terminal"
        )
