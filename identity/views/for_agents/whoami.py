"""The answers to `whoami` and `prime`."""

from identity.agents.discover import AgentLists
from identity.agents.me import Me
from identity.agents.presence import Presence
from identity.agents.snapshot import take_snapshot
from identity.edits.overlaps import own_overlaps
from identity.edits.owners import uncommitted_work
from identity.model.frozen import replace
from identity.model.results import BriefWhoAmI, WhoAmI
from identity.model.text import Json
from identity.profiles import views
from identity.profiles.layers import profile_at
from identity.sources.settings import load_settings
from identity.sources.texts import document
from identity.store.registry import Registry
from identity.views.for_agents.replies import agent_info, brief_agent
from identity.views.for_agents.start import (
    checkout_warning,
    describe_neighbours,
    introduce,
    profile_passages,
)

_FILES_IN_BRIEF = 20


def describe_caller(registry: Registry, presence: Presence, me: Me) -> WhoAmI:
    store, audience = registry.store, me.audience
    profile = profile_at(registry, me.place, me.audience)
    proposals = store.revisions.history(audience, "pending")
    mode = load_settings(me.caller.sender.env).self_edit
    return WhoAmI(
        **_situation(registry, presence, me),
        source=me.caller.source,
        identity=me.agent and agent_info(take_snapshot(store, presence, me.agent)),
        current_config=views.config(profile),
        self_modification=views.self_modification(audience, profile, proposals, mode),
    )


def describe_briefly(registry: Registry, presence: Presence, me: Me) -> BriefWhoAmI:
    identity = me.agent and brief_agent(take_snapshot(registry.store, presence, me.agent))
    if identity and me.agent:
        reading = me.agent.reading
        identity = replace(identity, model=reading.model, context_percent=reading.context_percent)
    answer = BriefWhoAmI(**_situation(registry, presence, me), identity=identity)
    if (work := answer.uncommitted) and (more := len(work.mine[_FILES_IN_BRIEF:])):
        work = replace(work, mine=work.mine[:_FILES_IN_BRIEF], mine_left_out=more)
    return replace(answer, uncommitted=work)


def personal_guide(registry: Registry, presence: Presence, me: Me) -> list[str | None]:
    """Return the paragraphs with which the guide opens for this caller."""
    store = registry.store
    introduction = introduce(store, me.agent) if me.agent else []
    neighbours = me.agent and describe_neighbours(AgentLists(store, presence), me.agent, me.place)
    opening = "\n".join(filter(None, (*introduction, neighbours, me.advice)))
    return [opening, *profile_passages(profile_at(registry, me.place, me.audience))]


def write_guide(personal: list[str | None], *, prelude: bool) -> str:
    reference = None if prelude else document("commands")
    return "\n\n".join(filter(None, ("# agent-id", *personal, document("guide"), reference)))


def _situation(registry: Registry, presence: Presence, me: Me) -> Json:
    """Return the fields that the full and the brief answer share."""
    agent, label, lists = me.agent, me.label(), AgentLists(registry.store, presence)
    faults = load_settings(me.caller.sender.env).faults
    warnings = (agent and checkout_warning(lists, agent, me.place), label.fault, *faults)
    return {
        "registered": agent is not None,
        "label": label.text,
        "next_step": me.advice,
        "warnings": tuple(filter(None, warnings)),
        "waited_on_by": tuple(str(each.name) for each in (lists.waiters(agent) if agent else ())),
        "overlaps": tuple(own_overlaps(registry, presence, agent)),
        "uncommitted": agent and uncommitted_work(registry, presence, agent),
    }
