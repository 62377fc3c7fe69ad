"""How agents appear in replies: flat for models and programs, or as the Rust agent-id's record."""

from typing import TYPE_CHECKING

from identity.agents.snapshot import Listing, Snapshot
from identity.model.clock import age, stamp
from identity.model.frozen import replace
from identity.model.projects import short_name
from identity.model.results import (
    AgentInfo,
    BriefAgent,
    BriefDiscovery,
    BriefWaited,
    Discovery,
    Waited,
)
from identity.model.text import Json
from identity.rust_format.extensions import state_json, user_data
from identity.rust_format.record import to_record

if TYPE_CHECKING:
    from identity.agents.wait import Ending

_ADDED_TO_THE_RUST_RECORD = (
    "state_reason state_source project branch machine harness role seat alias parent waiting_on "
    "waiting_on_state successor terminal address files started_by background model "
    "permission_mode context_percent instructions_pending unseen edit"
)


def agent_info(snapshot: Snapshot, *, with_extensions: bool = False) -> AgentInfo:
    agent = snapshot.agent
    launch, location = agent.launch, agent.location
    return AgentInfo(
        session_id=agent.session_id,
        name=str(agent.name),
        slug=agent.name.slug,
        realm=agent.name.realm,
        state=snapshot.state.value,
        state_reason=snapshot.state.reason,
        state_since=stamp(snapshot.state.at),
        state_source=snapshot.state.source,
        summary=snapshot.summary and snapshot.summary.text,
        cwd=agent.cwd,
        project=location.project_to_show,
        branch=snapshot.branch,
        machine=location.machine_to_show,
        harness=launch.harness,
        model=agent.reading.model,
        permission_mode=agent.reading.permission_mode,
        context_percent=agent.reading.context_percent,
        instructions_pending=snapshot.has_yet_to_hear,
        unseen=snapshot.is_unseen,
        role=launch.role,
        seat=launch.seat,
        alias=agent.alias,
        parent=snapshot.parent_name,
        started_by=snapshot.starter_name,
        background=snapshot.background,
        waiting_on=snapshot.awaited_name,
        waiting_on_state=snapshot.awaited_state,
        successor=snapshot.successor_name,
        # A stopped agent's pane may be anybody's by now.
        terminal=None if snapshot.state.value == "stopped" else launch.terminal,
        address=snapshot.address,
        files=snapshot.files,
        edit=snapshot.edit,
        updated_at=stamp(agent.updated_at),
        self=snapshot.is_caller,
        extensions=user_data(agent) if with_extensions else {},
    )


def discovery(listing: Listing) -> Discovery:
    agents = tuple(map(agent_info, listing))
    return Discovery(scope=listing.scope, agents=agents, truncated=listing.truncated)


def brief_agent(snapshot: Snapshot, *, with_project: bool = True) -> BriefAgent:
    agent, state = snapshot.agent, snapshot.state
    return BriefAgent(
        name=str(agent.name),
        state=state.value,
        state_reason=state.reason,
        age=age(snapshot.taken_at - state.at),
        summary=snapshot.summary and snapshot.summary.text,
        project=project_name(agent.location.project) if with_project else None,
        branch=snapshot.branch,
        role=agent.launch.role,
        alias=agent.alias,
        parent=snapshot.parent_name,
        waiting_on=snapshot.awaited_name,
        edit=snapshot.edit,
        self=snapshot.is_caller,
    )


def brief_discovery(listing: Listing) -> BriefDiscovery:
    agents = tuple(brief_agent(each, with_project=listing.scope == "all") for each in listing)
    return BriefDiscovery(scope=listing.scope, agents=agents, truncated=listing.truncated)


def waited(ending: "Ending") -> Waited:
    return Waited(outcome=ending.outcome or "timeout", agent=agent_info(ending.snapshot))


def brief_waited(ending: "Ending") -> BriefWaited:
    return BriefWaited(outcome=ending.outcome or "timeout", agent=brief_agent(ending.snapshot))


def project_name(project: str | None) -> str | None:
    """Return the last part of a project's origin or path, which is what people call it."""
    return project and short_name(project)


def rust_record(snapshot: Snapshot) -> Json:
    """Return what `--json` prints: the Rust agent-id's record, with our own keys after it."""
    record: Json = {}
    for key, value in to_record(replace(snapshot.agent, summary=snapshot.summary)).items():
        record[key] = value
        if key == "summary":
            record["state"] = state_json(snapshot.state)
    ours = agent_info(snapshot).to_dict()
    record |= {key: ours[key] for key in _ADDED_TO_THE_RUST_RECORD.split() if key in ours}
    if snapshot.panes:
        record["runtime"] = {
            "provider": "herdr",
            "state": snapshot.panes[0]["agent_status"],
            "observed_at": stamp(snapshot.taken_at),
            "locations": snapshot.panes,
        }
    return record
