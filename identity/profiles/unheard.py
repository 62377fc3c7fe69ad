"""Which running agents have yet to be told of a change to their instructions."""

from collections.abc import Sequence

from identity.agents.presence import Presence
from identity.agents.saving import amend
from identity.model.agent import Agent
from identity.model.frozen import replace
from identity.model.revisions import Audience, Layer, Revision
from identity.store.selection import Selection
from identity.store.store import Store

_MOST_KEPT = 20


def mark_unheard(store: Store, presence: Presence, revision: Revision) -> int:
    """Note the revision for each agent that a hook will tell of it, and return how many that is.

    This needs an exclusive transaction.
    """
    layer, count = revision.layer, 0
    base = store.revisions.get(revision.base) if revision.undoes else None
    cancels_base = base is not None and base.uid == revision.undoes
    selection = Selection(projects=layer.audience.projects or None)
    for agent in list(store.agents.newest_first(selection, with_extensions=True)):
        is_told = agent.has_hooks and agent.session_id != revision.author_id
        if not (is_told and _applies(layer, agent) and presence.is_listed(agent)):
            continue
        if cancels_base and revision.base in agent.unheard:  # It need never know.
            amend(store, _without(agent, [revision.base]), agent)
        else:
            amend(store, with_unheard(agent, revision.number), agent)
            count += 1
    return count


def with_unheard(agent: Agent, change: int) -> Agent:
    return replace(agent, unheard=(*agent.unheard, change)[-_MOST_KEPT:])


def mark_heard(store: Store, session_id: str, heard: Sequence[int]) -> None:
    with store.writing():
        if agent := store.agents.get_to_change(session_id):
            amend(store, _without(agent, heard), agent)


def _without(agent: Agent, changes: Sequence[int]) -> Agent:
    return replace(agent, unheard=tuple(each for each in agent.unheard if each not in changes))


def _applies(layer: Layer, agent: Agent) -> bool:
    if layer.scope == "agent":
        return layer.agent in agent.lineage
    role, has_projects = layer.audience.role, bool(layer.audience.projects)
    is_here = layer.scope == "user" or has_projects == bool(agent.location.project)
    return is_here and (role is None or Audience(role=role).has_role(agent.launch.role))
