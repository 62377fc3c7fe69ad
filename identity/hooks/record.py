"""Storing what one event says about its agent."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise

from identity import harnesses
from identity.agents.location import move
from identity.agents.presence import Presence, is_inherited_title
from identity.agents.private_text import as_shown
from identity.agents.readings import with_reading
from identity.agents.register import ensure_parent, new_agent, revive
from identity.agents.saving import amend, save
from identity.callers.launch import read_role_and_seat
from identity.hooks.hook_event import HookEvent
from identity.hooks.release import Release
from identity.model import rules
from identity.model.agent import Agent, Life, Summary
from identity.model.edits import EditedFile
from identity.model.errors import Refused
from identity.model.events import Event
from identity.model.frozen import Frozen, replace
from identity.sources.config_file import AutoSummary
from identity.sources.files import resolved_path
from identity.sources.settings import load_settings
from identity.sources.variables import SELF_EDIT, SESSION_ID, variable
from identity.store.registry import Registry
from identity.store.store import Store
from identity.turns.facts import fail_last_turn, follow_turn, with_running_subagents
from identity.turns.freshness import explains_the_last_turn
from identity.turns.state import LEASE_RENEWAL


class Applied(Frozen):
    """What an event did."""

    agent: Agent | None
    """None if it is not registered."""
    parent: Agent | None = None
    """The agent's parent, if this subagent was all or part of what kept it from finishing."""
    copied_from: str | None = None
    """The session id of the agent whose own instructions this new one is to get."""
    edits: Sequence[EditedFile] = ()
    """Those that may overlap with another agent's, and have not been checked."""
    has_changed: bool = False
    has_moved: bool = False
    """Whether it has started, or gone to another checkout than its own or its parent's."""


def apply_event(
    registry: Registry, presence: Presence, received: HookEvent, *, is_preview: bool = False
) -> Applied:
    """Store an event, inside a transaction.

    A preview will be applied again after earlier events, so it ends nobody and outdates nothing.
    """
    store, event = registry.store, received.event
    if event.kind in ("end", "turn_end") and event.parent_session_id:
        # The parent changes too. Parent first is the order in which its own turn's end locks them.
        store.agents.lock(event.parent_session_id)
    store.agents.lock(event.subject_id)
    before, known = read_involved(store, received)
    if before and before.session_id != event.subject_id:
        before = store.agents.get_to_change(before.session_id)
    if received.may_be_orphaned and not before:
        received.bind()
    if before and before.launch.parent and not event.parent_session_id:
        received.undo_bind()
    freshness = received.freshness(presence, before) if before else "fresh"
    if before and freshness == "fresh" and explains_the_last_turn(before.life, event):
        life = fail_last_turn(before.life, presence.now)
        return Applied(agent=save(store, presence, replace(before, life=life), before))
    if before and freshness in ("late", "orphaned"):
        # It says nothing of the state any more, but its files and its summary still count.
        agent = _with_texts(event, before, presence.now) if event.kind == "activity" else before
        agent, edits = _add_edits(registry, received, agent, presence.now)
        if edits or agent != before:
            agent = save(store, presence, agent, before)
        return Applied(agent=agent, edits=edits)
    release = Release(store, presence, received)
    if event.kind == "end" and is_preview:
        return Applied(agent=before)
    if event.kind == "end":
        ended = before and release.end(before, known.values())
        return Applied(agent=ended, parent=release.tell_parent(known))
    moved = None if before else _moved_from(store, received, known)
    if before:
        agent = revive(presence, before, received.process)
    else:
        agent = _register(registry, presence, received, known, moved)
    agent = _after_event(registry, presence, received, agent, before)
    if freshness == "fresh":
        agent = replace(agent, life=_life_after(event, agent, known.values(), presence.now))
    agent, edits = _add_edits(registry, received, agent, presence.now)
    has_changed = bool(edits) or agent != before
    agent = with_reading(agent, event.reading, is_compacted=event.kind == "compact")
    if has_changed:
        life = agent.life if is_preview else received.stamp(agent.life)
        agent = save(store, presence, replace(agent, life=life), before)
    elif event.kind != "activity" and presence.now - agent.life.seen_at > LEASE_RENEWAL:
        agent = save(store, presence, agent, before)
    elif before and agent != before:
        agent = amend(store, agent, before)
    if moved:
        agent = release.hand_over(moved, agent)
    agent = agent if is_preview else release.others(agent, known.values())
    copied_from = None if before else _origin_of_fork(received, moved)
    if not before and (reserved := release.reserved_name(agent)):
        agent, copied_from = release.hand_over(reserved, agent), reserved.session_id
    if before and before.files and presence.stop_signal(before):
        edits = store.edits.of(agent.session_id)  # Others may have edited them while it was away.
        store.edits.put(edits)  # Some may have been retired.
    earlier = before or known.get(event.parent_session_id or "")
    is_opening = event.kind == "start" and not agent.launch.parent
    has_moved = is_opening or agent.location.checkout != (earlier and earlier.location.checkout)
    parent = release.tell_parent(known) if event.kind == "turn_end" else None
    return Applied(
        copied_from=copied_from,
        agent=agent,
        parent=parent,
        edits=edits,
        has_changed=has_changed,
        has_moved=has_moved,
    )


def read_involved(store: Store, received: HookEvent) -> tuple[Agent | None, dict[str, Agent]]:
    """Return the event's agent and, by id, all that it may concern. It takes one query."""
    event, key = received.event, received.agent_key
    ids = [
        event.subject_id,
        *filter(None, (event.parent_session_id, received.previous_conversation)),
    ]
    known = store.agents.involved(ids, key, received.process)
    by_key = (agent for agent in known.values() if key and agent.launch.agent_key == key)
    return next(by_key, known.get(event.subject_id)), known


def takes_model_summary(received: HookEvent, agent: Agent) -> bool:
    """Return whether a summary that a model wrote for the agent would be stored."""
    return not _has_own_summary(agent) and _auto_summary(received) == "model"


def storable_directory(path: str | None) -> str | None:
    """Return a directory, or None if it cannot be stored. That must not cost an agent its name."""
    with suppress(Refused):
        return rules.directory(path) if path else None
    return None


def _add_edits(
    registry: Registry, received: HookEvent, agent: Agent, now: int
) -> tuple[Agent, list[EditedFile]]:
    if not (event := received.event).edited:
        return agent, []
    from identity.edits.recording import add_edits, locate_edits

    edits = locate_edits(registry, agent, event.edited, event.cwd or agent.location.directory, now)
    if received.was_kept:
        edits = [replace(each, source="report") for each in edits]
    return add_edits(registry.store, agent, edits) if edits else (agent, [])


def _after_event(
    registry: Registry, presence: Presence, received: HookEvent, agent: Agent, before: Agent | None
) -> Agent:
    """Return the agent with the event's directory, summary and title."""
    event, now, cwd = received.event, presence.now, storable_directory(received.event.cwd)
    is_starting = (
        event.kind == "start" or not before or agent.life.processes != before.life.processes
    )
    if is_starting or agent.location.harness_cwd is None:
        agent = _note_launch(received, agent, cwd)
    if cwd and (is_starting or cwd != agent.location.harness_cwd):
        location = move(registry, replace(agent.location, harness_cwd=cwd), cwd)
        agent = replace(agent, cwd=cwd, location=location)
    if event.session_file:
        agent = replace(agent, launch=replace(agent.launch, session_file=event.session_file))
    shows_titles = _auto_summary(received) != "off"
    agent = as_shown(agent, hides_all=not shows_titles)
    if shows_titles != agent.launch.shows_titles:
        agent = replace(agent, launch=replace(agent.launch, shows_titles=shows_titles))
    agent = _with_texts(event, agent, now)
    if event.started_by:
        agent = replace(agent, launch=replace(agent.launch, started_by=event.started_by))
    return replace(agent, location=replace(agent.location, branch=presence.branch(agent)))


def _with_texts(event: Event, agent: Agent, now: int) -> Agent:
    if event.summary and not _has_own_summary(agent) and _is_new(event.summary, agent.summary):
        agent = replace(agent, summary=Summary(text=event.summary, at=now, automatic=True))
    title = None if is_inherited_title(agent, event.titled_at) else event.title
    if title and _is_new(title, agent.title):
        agent = replace(agent, title=Summary(text=title, at=now, automatic=True))
    return agent


def _life_after(event: Event, agent: Agent, in_its_process: Iterable[Agent], now: int) -> Life:
    life = follow_turn(agent.life, event, now, is_subagent=agent.launch.parent is not None)
    if event.kind != "turn_end":
        return life
    subagents = [each for each in in_its_process if each.launch.parent == agent.session_id]
    return with_running_subagents(life, event, subagents)


def _register(
    registry: Registry,
    presence: Presence,
    received: HookEvent,
    known: dict[str, Agent],
    moved: Agent | None,
) -> Agent:
    event, caller = received.event, received.caller
    cwd, launch_dir = storable_directory(event.cwd), storable_directory(event.launch_dir)
    if caller.parent_id:
        relative = known.get(caller.parent_id)
        relative = relative or ensure_parent(
            registry, presence, caller, cwd=cwd, launch_dir=launch_dir
        )
    else:
        relative = known.get(received.previous_conversation or "") or moved
    agent = new_agent(registry, presence, caller, relative=relative, cwd=cwd, launch_dir=launch_dir)
    launch = replace(agent.launch, has_predecessor=received.previous_conversation is not None)
    relative = relative or registry.store.agents.get_if_readable(_origin_of_fork(received, moved))
    if relative and not (caller.parent_id or (event.is_resumed and not moved)):  # The same role.
        role, choice = relative.launch.role, relative.launch.role_choice
        launch = replace(
            launch, role=role or launch.role, role_choice=choice and replace(choice, at=0)
        )
    return replace(agent, launch=launch)


def _origin_of_fork(received: HookEvent, moved: Agent | None) -> str | None:
    """Return the conversation that a new one is a copy of, or that has moved to become it."""
    event = received.event
    if moved or not event.is_fork:
        return moved and moved.session_id
    process = received.caller.sender.process_of(received.harness, event.harness_pid)
    given = dict(pairwise(process.argv if process else ()))
    named = (given.get(flag) for flag in harnesses.require_program(received.harness).fork_flags)
    return event.forked_from or received.previous_conversation or next(filter(None, named), None)


def _moved_from(store: Store, received: HookEvent, known: dict[str, Agent]) -> Agent | None:
    """Return the conversation that the harness moved out of another process to become this one."""
    files = harnesses.status_files(received.harness)
    if files is None or received.caller.parent_id or received.previous_conversation in known:
        return None
    directory = files.directory(received.caller.sender.env)
    earlier = files.predecessor(directory, received.event.session_id)
    return store.agents.get_to_change(earlier) if earlier else None


def _note_launch(received: HookEvent, agent: Agent, cwd: str | None) -> Agent:
    """Return the agent with its harness, role, seat and launch directory filled in."""
    event, caller, launch = received.event, received.caller, agent.launch
    role, seat = read_role_and_seat(caller.env, resolved_path(cwd))
    starts_afresh = event.kind == "start" and not launch.parent
    choice, env = launch.role_choice, caller.sender.env
    earlier_role = choice.launched_as if choice else launch.role
    role = (
        rules.fit_role(event.role or "")
        or (role if starts_afresh else None)
        or earlier_role
        or role
    )
    folder_variables = harnesses.require_program(received.harness).resume.folder_variables
    launch = replace(
        launch,
        harness=received.harness,
        role=(choice and choice.role) or role,
        role_choice=choice and replace(choice, launched_as=role),
        folders=launch.folders
        if received.has_gone
        else {name: env[name] for name in (*folder_variables, SELF_EDIT) if name in env},
        seat=seat,
        parent=launch.parent or caller.parent_id,
        agent_key=launch.agent_key or received.agent_key,
        status_dir=harnesses.status_dir(received.harness, caller.sender.env),
        inherited=variable(caller.sender.env, SESSION_ID),
        in_daemon=caller.in_daemon,
        terminal=received.terminal,
        has_terminal=bool(received.has_terminal),
        is_headless=received.is_headless,
        started_by=launch.started_by if launch.parent else _valid_id(received.started_by),
    )
    launch_dir = resolved_path(
        storable_directory(event.launch_dir) or (cwd if starts_afresh else None)
    )
    location = replace(agent.location, launch_dir=launch_dir or agent.location.launch_dir)
    return replace(agent, launch=launch, location=location)


def _valid_id(session_id: str | None) -> str | None:
    with suppress(Refused):
        return session_id and rules.session_id(session_id)
    return None


def _has_own_summary(agent: Agent) -> bool:
    return agent.summary is not None and not agent.summary.automatic


def _is_new(text: str, summary: Summary | None) -> bool:
    return summary is None or summary.text != text


def _auto_summary(received: HookEvent) -> AutoSummary:
    return load_settings(received.caller.sender.env).auto_summary
