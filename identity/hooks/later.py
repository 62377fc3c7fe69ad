"""The one mechanism for work that is done later. A server's thread or a helper process runs it."""

from collections.abc import Iterable
from contextlib import suppress

from identity.agents.presence import RECHECK_SECONDS, Presence
from identity.agents.saving import correct_life
from identity.hooks.backlog import Backlog, abandoned_backlogs, first_batch
from identity.hooks.jobs import needs_a_look
from identity.hooks.storing import follow_up, store_events
from identity.hooks.watching import look_later
from identity.model.agent import Agent, Life, Signal
from identity.model.clock import SECOND
from identity.model.errors import AgentIdError, Unavailable
from identity.model.frozen import replace
from identity.model.jobs import Job
from identity.model.log import Guarded
from identity.sources.settings import load_settings
from identity.sources.variables import Environment
from identity.store import problem_log
from identity.store.registry import Registry
from identity.turns.alerts import as_announced, last_change, owed_alerts
from identity.turns.facts import HOLD, stop
from identity.views.for_people.notify import describe_alert, describe_loss, notify

RETRY_SECONDS = 1.0
"""How soon to try again when the registry cannot be used."""


def work_on(registry: Registry, job: Job) -> tuple[Job, float] | None:
    """Do what is due. Return what is left and in how many seconds, or None if nothing is."""
    backlog, session_ids = Backlog(registry.root, job.process), list(job.session_ids)
    while batch := first_batch(backlog.events()):
        applied = store_events(registry, job.env, backlog, batch)
        if batch[0] in backlog.events():
            raise Unavailable(f"cannot remove stored events from {registry.root}; make it writable")
        problem_log.note_hook_ran(registry.root, batch[-1].harness)
        session_ids += [each.agent.session_id for each in applied if each.agent]
        for agent in (each.agent for each in applied if each.agent and each.agent.life.ended):
            announce_exit(registry, agent, job.env)
        follow_up(registry, applied)
    agents = registry.store.agents.involved(list(dict.fromkeys(session_ids)), None, job.process)
    delays = {
        key: _look_at(registry, each, agents.values(), job.env) for key, each in agents.items()
    }
    left = {key: delay for key, delay in delays.items() if delay is not None}
    due_in = [*left.values(), *([RETRY_SECONDS] if look_later(registry, job.process) else [])]
    return (replace(job, session_ids=tuple(left)), min(due_in)) if due_in else None


def finish_abandoned(registry: Registry) -> None:
    """Store the events that harnesses which have exited left behind, if that can be done now."""
    with suppress(AgentIdError):
        for process in abandoned_backlogs(registry):
            work_on(registry, Job(process=process, env=registry.env))


def announce_exit(registry: Registry, agent: Agent, env: Environment) -> None:
    """Notify the user now of a run that has exited. Nothing can take its end back."""
    _look_at(registry, agent, (), env)


def announce_loss(registry: Registry, agent: Agent, guarded: Guarded, env: Environment) -> None:
    notify(registry, describe_loss(registry, agent, guarded), env)


def _look_at(
    registry: Registry, agent: Agent, beside_it: Iterable[Agent], env: Environment
) -> float | None:
    """Store and announce the agent's state once it has held. Return when to look again."""
    presence = Presence(registry)
    has_child_at_dialog = any(each.launch.parent and each.life.dialogs for each in beside_it)
    life, alerts = _findings(registry, presence, agent, has_child_at_dialog)
    if alerts or life != agent.life:
        published = presence.published(agent)
        changed_at = max(last_change(life), (published and published.since) or 0)
        remaining = 0 if life.ended else changed_at + HOLD - presence.now
        if 0 < remaining <= HOLD:
            return min(remaining / SECOND, RECHECK_SECONDS)
        store = registry.store
        with store.writing():
            if store.agents.get_to_change(agent.session_id) != agent:
                return 0  # A hook or another helper has come between.
            life = as_announced(life, alerts, presence.now) if alerts else life
            agent = correct_life(store, presence, agent, life)
            messages = [describe_alert(registry, presence, agent, each) for each in alerts]
        for message in messages:
            notify(registry, message, env)
    return RECHECK_SECONDS if needs_a_look(registry, agent, presence.now) else None


def _findings(
    registry: Registry, presence: Presence, agent: Agent, has_child_at_dialog: bool
) -> tuple[Life, list[Signal]]:
    """Return the agent's life as it is now, and the alerts that are owed for it."""
    life = presence.facts(agent)
    if death := None if life.ended else presence.stop_signal(agent):
        life = stop(life, death)
    elif has_child_at_dialog and not agent.launch.parent:  # The one on screen is the subagent's.
        life = replace(life, dialogs=tuple(d for d in life.dialogs if d in agent.life.dialogs))
    # A hook of the user's may still be deciding whether the turn is over.
    is_on = presence.state(agent).value == "working"
    if is_on or not load_settings(registry.env).notify_command:
        return life, []
    return life, owed_alerts(replace(agent, life=life))
