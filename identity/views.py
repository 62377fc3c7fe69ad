"""How agents appear in replies: flat for models, and as the Rust agent-id's record for scripts."""

from identity.discovery import Listing
from identity.model.clock import stamp
from identity.model.records import Agent
from identity.model.text import Json, without_empty
from identity.presence import Presence
from identity.signals import state_json
from identity.store.rust_record import to_record

_PERMANENT = ("session_id", "name", "slug", "first_name", "family_name", "realm", "created_at")
_ANNOTATED = ("summary", "state", "state_since", "cwd", "alias", "waiting_on", "waiting_on_state")


def agent_view(presence: Presence, agent: Agent) -> Json:
    state = presence.state(agent)
    fields = {
        "session_id": agent.session_id,
        "name": agent.name,
        "slug": agent.slug,
        "realm": agent.realm,
        "state": state.value,
        "state_since": stamp(state.at),
        "state_source": state.source,
        "summary": agent.summary and agent.summary.text,
        "cwd": agent.cwd,
        **_additions(presence, agent),
        "updated_at": stamp(agent.updated_at),
    }
    return {name: value for name, value in fields.items() if value}


def detailed_view(presence: Presence, agent: Agent) -> Json:
    return agent_view(presence, agent) | _extensions(agent)


def listing_view(presence: Presence, listing: Listing, me: str | None) -> Json:
    agents = [
        agent_view(presence, agent) | ({"self": True} if agent.session_id == me else {})
        for agent in listing.agents
    ]
    cut = {"truncated": True} if listing.truncated else {}
    return {"scope": listing.scope, "agents": agents, **cut}


def permanent_view(agent: Agent) -> Json:
    record = to_record(agent)
    return {name: record[name] for name in _PERMANENT}


def annotations_view(presence: Presence, agent: Agent) -> Json:
    view = agent_view(presence, agent)
    return {name: view[name] for name in _ANNOTATED if name in view} | _extensions(agent)


def record_view(presence: Presence, agent: Agent) -> Json:
    state = presence.state(agent)
    record: Json = {}
    for name, value in to_record(agent).items():
        record[name] = value
        if name == "summary":
            record["state"] = state_json(state)
    record |= without_empty({"state_source": state.source, **_additions(presence, agent)})
    if locations := presence.locations(agent):
        record["runtime"] = {
            "provider": "herdr",
            "state": locations[0]["agent_status"],
            "observed_at": stamp(presence.now),
            "locations": locations,
        }
    return record


def _additions(presence: Presence, agent: Agent) -> Json:
    """The fields that the Rust agent-id does not have."""
    store = presence.registry.store
    parent = store.get(agent.parent) if agent.parent else None
    fields = {
        "project": agent.project,
        "branch": presence.branch(agent),
        "machine": agent.machine if agent.site else None,
        "harness": agent.harness,
        "role": agent.role,
        "seat": agent.seat,
        "alias": agent.alias,
        "parent": parent.name if parent else agent.parent,
    }
    if agent.waiting_on and not presence.stopped(agent):
        awaited = store.get(agent.waiting_on)  # None once it has been pruned.
        fields["waiting_on"] = awaited.name if awaited else agent.waiting_on
        fields["waiting_on_state"] = presence.state(awaited).value if awaited else "stopped"
    return fields


def _extensions(agent: Agent) -> Json:
    """Without those that only repeat a signal for the Rust agent-id's readers."""
    copies = [{"state": state_json(signal)} for signal in (agent.said, agent.observed) if signal]
    data = {owner: each.data for owner, each in agent.extensions.items() if each.data not in copies}
    return {"extensions": data} if data else {}
