"""Storing what one event says about its agent."""

from collections.abc import Sequence
from contextlib import suppress

from identity import harnesses
from identity.agents.location import move
from identity.agents.presence import LEASE_RENEWAL, Presence
from identity.agents.register import ensure_parent, new_agent, revive, save
from identity.callers.label import read_role_and_seat
from identity.callers.terminal import find_terminal
from identity.hooks import release
from identity.hooks.arrival import Arrival
from identity.hooks.turns import follow_turn
from identity.model import rules
from identity.model.activity import EditedFile
from identity.model.agent import Agent, Summary
from identity.model.errors import Refused
from identity.model.events import Event
from identity.model.frozen import Frozen, replace
from identity.sources import git
from identity.sources.settings import AutoSummary, settings_for_hooks
from identity.sources.variables import SESSION_ID, variable
from identity.store.store import Store


class Applied(Frozen):
    """What an event did."""

    agent: Agent | None
    """None if it is not registered."""
    edits: Sequence[EditedFile] = ()
    """Those that may overlap with another agent's, and have not been checked."""
    has_changed: bool = False


def apply_event(presence: Presence, arrival: Arrival) -> Applied:
    """Store an event, inside a transaction."""
    store, event = presence.registry.store, arrival.event
    if event.kind == "end" and event.parent_session_id:
        # The parent inherits its edits. Parent first is the order in which a turn's end locks them.
        store.agents.lock(event.parent_session_id)
    store.agents.lock(event.subject_id)
    before, known = read_involved(store, arrival)
    if before and before.session_id != event.subject_id:
        before = store.agents.get_to_change(before.session_id)
    if arrival.may_be_orphaned and not before:
        arrival.bind()
    if before and before.launch.parent and not event.parent_session_id:
        arrival.undo_bind()
    if before and arrival.is_outdated(presence, before):
        # It says nothing of the state any more, but its files were still edited.
        agent, edits = _add_edits(presence, event, before)
        return Applied(agent=save(presence, agent, before) if edits else before, edits=edits)
    if event.kind == "end":
        return Applied(agent=before and release.end(presence, arrival, before, known))
    moved = None if before else _moved_from(presence, arrival, known)
    agent, edits = _add_edits(
        presence, event, _after_event(presence, arrival, before, known, moved)
    )
    has_changed = bool(edits) or agent != before
    if has_changed:
        agent = save(presence, replace(agent, life=arrival.stamp(agent.life)), before)
    elif presence.now - agent.life.seen_at > LEASE_RENEWAL:
        agent = save(presence, agent, before)
    if moved:
        from identity.agents.succession import hand_over

        agent = hand_over(presence, moved, agent)
    agent = release.others(presence, arrival, agent, known)
    if before and before.files and presence.stop_signal(before):
        edits = store.edits.of(agent.session_id)  # Others may have edited them while it was away.
    return Applied(agent=agent, edits=edits, has_changed=has_changed)


def read_involved(store: Store, arrival: Arrival) -> tuple[Agent | None, dict[str, Agent]]:
    """Return the event's agent and, by id, all that it may concern. It takes one query."""
    event, key = arrival.event, arrival.agent_key
    ids = [
        event.subject_id,
        *filter(None, (event.parent_session_id, arrival.previous_conversation)),
    ]
    known = store.agents.involved(ids, key, arrival.process)
    by_key = (agent for agent in known.values() if key and agent.launch.agent_key == key)
    return next(by_key, known.get(event.subject_id)), known


def takes_model_summary(arrival: Arrival, agent: Agent) -> bool:
    return not _has_own_summary(agent) and _auto_summary(arrival) == "model"


def storable_directory(path: str | None) -> str | None:
    """An odd directory name must not cost an agent its identity."""
    with suppress(Refused):
        return rules.directory(path) if path else None
    return None


def _add_edits(presence: Presence, event: Event, agent: Agent) -> tuple[Agent, list[EditedFile]]:
    if not event.edited:
        return agent, []
    from identity.agents.files import add_edits, locate_edits

    edits = locate_edits(presence, agent, event.edited, event.cwd or agent.location.directory)
    return add_edits(presence.registry.store, agent, edits) if edits else agent, edits


def _after_event(
    presence: Presence,
    arrival: Arrival,
    before: Agent | None,
    known: dict[str, Agent],
    moved: Agent | None,
) -> Agent:
    event, now, cwd = arrival.event, presence.now, storable_directory(arrival.event.cwd)
    if before:
        agent = revive(presence, before, arrival.process)
    else:
        agent = _register(presence, arrival, known, moved)
    is_starting = (
        event.kind == "start" or not before or agent.life.processes != before.life.processes
    )
    if is_starting or agent.location.harness_cwd is None:
        agent = _note_launch(arrival, agent, cwd)
    if cwd and (is_starting or cwd != agent.location.harness_cwd):
        location = move(presence.registry, replace(agent.location, harness_cwd=cwd), cwd)
        agent = replace(agent, cwd=cwd, location=location)
    if event.session_file:
        agent = replace(agent, launch=replace(agent.launch, session_file=event.session_file))
    if (text := _automatic_summary(arrival, agent)) and _is_new(text, agent.summary):
        agent = replace(agent, summary=Summary(text=text, at=now, automatic=True))
    title = rules.fit_summary(event.title) if event.title else None
    if title and _is_new(title, agent.title) and _auto_summary(arrival) != "off":
        agent = replace(agent, title=Summary(text=title, at=now, automatic=True))
    return replace(
        agent,
        location=replace(agent.location, branch=presence.branch(agent)),
        life=follow_turn(agent.life, event, now, is_subagent=agent.launch.parent is not None),
    )


def _register(
    presence: Presence, arrival: Arrival, known: dict[str, Agent], moved: Agent | None
) -> Agent:
    event, caller = arrival.event, arrival.caller
    cwd, launch_dir = storable_directory(event.cwd), storable_directory(event.launch_dir)
    if caller.parent_id:
        relative = known.get(caller.parent_id)
        relative = relative or ensure_parent(presence, caller, cwd=cwd, launch_dir=launch_dir)
    else:
        relative = known.get(arrival.previous_conversation or "") or moved
    return new_agent(presence, caller, relative=relative, cwd=cwd, launch_dir=launch_dir)


def _moved_from(presence: Presence, arrival: Arrival, known: dict[str, Agent]) -> Agent | None:
    """Return the conversation that the harness moved out of another process to become this one."""
    files = harnesses.status_files(arrival.harness)
    if files is None or arrival.caller.parent_id or arrival.previous_conversation in known:
        return None
    directory = files.directory(arrival.caller.origin.env)
    earlier = files.predecessor(directory, arrival.event.session_id)
    return presence.registry.store.agents.get_to_change(earlier) if earlier else None


def _note_launch(arrival: Arrival, agent: Agent, cwd: str | None) -> Agent:
    """Return the agent with its harness, role, seat and launch directory filled in."""
    event, caller, launch = arrival.event, arrival.caller, agent.launch
    role, seat = read_role_and_seat(caller.env, git.resolve(cwd))
    starts_afresh = event.kind == "start" and not launch.parent
    launch = replace(
        launch,
        harness=arrival.harness,
        role=rules.fit_role(event.role or "") or (None if starts_afresh else launch.role) or role,
        seat=seat,
        parent=launch.parent or caller.parent_id,
        agent_key=launch.agent_key or arrival.agent_key,
        status_dir=harnesses.status_dir(arrival.harness, caller.origin.env),
        inherited=variable(caller.origin.env, SESSION_ID),
        in_daemon=caller.in_daemon,
        terminal=find_terminal(caller),
        shows_titles=_auto_summary(arrival) != "off",
    )
    launch_dir = git.resolve(
        storable_directory(event.launch_dir) or (cwd if starts_afresh else None)
    )
    location = replace(agent.location, launch_dir=launch_dir or agent.location.launch_dir)
    return replace(agent, launch=launch, location=location)


def _automatic_summary(arrival: Arrival, agent: Agent) -> str | None:
    event = arrival.event
    if event.summary and takes_model_summary(arrival, agent):
        return rules.fit_summary(event.summary)
    if event.prompt and not _has_own_summary(agent) and _auto_summary(arrival) == "prompt":
        from identity.hooks.summaries import from_prompt

        return from_prompt(event.prompt)
    return None


def _has_own_summary(agent: Agent) -> bool:
    return agent.summary is not None and not agent.summary.automatic


def _is_new(text: str, summary: Summary | None) -> bool:
    return summary is None or summary.text != text


def _auto_summary(arrival: Arrival) -> AutoSummary:
    return settings_for_hooks(arrival.caller.origin.env).auto_summary
