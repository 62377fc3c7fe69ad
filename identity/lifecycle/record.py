"""An agent's record after one event."""

from contextlib import suppress

from identity import enrolment, signals
from identity.caller import SESSION_VARIABLE, session_env
from identity.lifecycle.sender import Sender
from identity.model import rules
from identity.model.errors import Refused
from identity.model.events import Event
from identity.model.frozen import replace
from identity.model.records import Agent, Summary
from identity.presence import Presence
from identity.registry import Registry
from identity.settings import variable
from identity.sources import git
from identity.sources.published import predecessor, status_dir
from identity.standpoint import role_and_seat


def advanced(presence: Presence, sender: Sender, before: Agent | None) -> Agent:
    registry, event, now = presence.registry, sender.event, presence.now
    cwd = _storable(event.cwd)
    if before:
        agent = enrolment.revived(presence, before, sender.host.process)
    else:
        agent = enrolment.newcomer(
            presence,
            sender.caller(event.subject_id),
            family=_previous_family(registry, sender),
            cwd=cwd,
            launch_dir=_storable(event.launch_dir),
        )
    starting = event.kind == "start" or not before or agent.holders != before.holders
    if starting or agent.harness_cwd is None:
        agent = _settled(registry, sender, agent, cwd)
    if cwd and (starting or cwd != agent.harness_cwd):
        agent = replace(enrolment.moved(registry, agent, cwd), harness_cwd=cwd)
    if event.session_file:
        agent = signals.with_entry(agent, sender.harness, "session_file", event.session_file, now)
    if text := _automatic_summary(registry, agent, event):
        agent = replace(agent, summary=Summary(text=text, at=now, automatic=True))
    return _signalled(replace(agent, branch=presence.branch(agent)), event, now)


def takes_model_summary(registry: Registry, agent: Agent) -> bool:
    has_own = agent.summary and not agent.summary.automatic
    return not has_own and _auto_summary(registry) == "model"


def _auto_summary(registry: Registry) -> str:
    try:
        return registry.settings.auto_summary
    except Refused:  # `doctor` reports it; it must not cost the event.
        return "off"


def _previous_family(registry: Registry, sender: Sender) -> str | None:
    if sender.parent_id:
        return None
    previous = sender.binding and sender.binding.previous
    if not previous and (directory := status_dir(sender.harness, registry.env, registry.home)):
        previous = predecessor(directory, sender.event.session_id)
    agent = registry.store.get(previous) if previous else None
    return agent and agent.family_name


def _settled(registry: Registry, sender: Sender, agent: Agent, cwd: str | None) -> Agent:
    """With what holds for as long as it stays in this process."""
    event, shared = sender.event, sender.shared
    role, seat = role_and_seat(session_env(registry, shared=shared), git.resolve(cwd))
    afresh = event.kind == "start" and not agent.parent
    if event.role:
        role = rules.role(event.role[: rules.ROLE_LIMIT])
    elif not afresh:
        role = agent.role or role
    launch_dir = _storable(event.launch_dir) or (cwd if afresh else None)
    return replace(
        agent,
        harness=sender.harness,
        role=role,
        seat=seat,
        parent=agent.parent or sender.parent_id,
        agent_key=agent.agent_key or sender.agent_key,
        launch_dir=git.resolve(launch_dir) or agent.launch_dir,
        status_dir=status_dir(sender.harness, registry.env, registry.home),
        inherited=variable(registry.env, SESSION_VARIABLE),
        shared=shared,
    )


def _automatic_summary(registry: Registry, agent: Agent, event: Event) -> str | None:
    if event.summary and takes_model_summary(registry, agent):
        from identity.summaries import shortened

        return shortened(event.summary)
    if event.prompt and not agent.summary and _auto_summary(registry) == "prompt":
        from identity.summaries import from_prompt

        return from_prompt(event.prompt)
    return None


def _signalled(agent: Agent, event: Event, now: int) -> Agent:
    match event.kind:
        case "start" if len(agent.holders) > 1 and agent.observed:  # The other one carries on.
            return replace(agent, briefed=False)
        case "start":
            in_turn = agent.parent is not None  # A subagent is given its task as it starts.
            agent = replace(agent, briefed=False, in_turn=in_turn)
            return signals.observe(agent, "working" if in_turn else "idle", now, overrule=True)
        case "compact":
            return replace(agent, briefed=False)
        case "prompt":
            return signals.observe(replace(agent, in_turn=True), "working", now, overrule=True)
        case "blocked":
            return signals.observe(replace(agent, in_turn=True), "blocked", now)
        case "tool_done" if agent.in_turn or not agent.observed:
            return signals.observe(replace(agent, in_turn=True), "working", now)
        case "turn_end":
            return signals.observe(replace(agent, in_turn=False), "idle", now)
        case _:
            return agent


def _storable(path: str | None) -> str | None:
    """An odd directory name must not cost an agent its identity."""
    with suppress(Refused):
        return rules.directory(path) if path else None
    return None
