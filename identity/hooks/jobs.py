"""Leaving work for later: to the session's server if this is it, or else to a helper process."""

import os
import sys

from identity import harnesses
from identity.hooks.notes import Notes
from identity.model.agent import Agent, Process
from identity.model.frozen import replace
from identity.model.jobs import Job
from identity.sources import variables
from identity.sources.files import reason
from identity.sources.settings import load_settings
from identity.sources.variables import Environment
from identity.store import codec, problem_log
from identity.store.registry import Registry
from identity.turns.alerts import owed_alerts
from identity.turns.facts import HOLD

_ENTRY = os.path.join(__file__, *[os.pardir] * 3, "agent_id_entry.py")


def leave_job(registry: Registry, job: Job) -> None:
    if registry.take_job:
        registry.take_job(job)
    else:
        start_helper(registry, job)


def start_helper(registry: Registry, job: Job) -> None:
    """Start a process to do the job, unless one is at it already."""
    if job.process and has_helper(registry, job.process):
        return
    from identity.sources.detached import start_orphan

    def report(problem: str) -> None:
        problem_log.note_problem(registry.root, "helper", f"it could not do its work: {problem}")

    argv = [sys.executable, os.path.normpath(_ENTRY), "helper"]
    try:
        start_orphan(argv, codec.dumps(replace(job, env={})), job.env, registry.home, report)
    except (OSError, ValueError) as error:
        report(reason(error))


def has_helper(registry: Registry, process: Process) -> bool:
    helper = Notes(registry.root, process).helper()
    return bool(helper and registry.processes.alive(helper))


def needs_a_look(registry: Registry, agent: Agent, now: int) -> bool:
    """Return whether a notification is owed for the agent, or its state may change with no hook."""
    notifies = bool(load_settings(registry.env).notify_command)
    # The log alone is not worth a process, but a server does it in passing.
    is_worth_it = notifies or registry.take_job is not None
    return (notifies and bool(owed_alerts(agent))) or (
        is_worth_it and _may_change_unheard(agent, now)
    )


def terminal_env(registry: Registry, own: Environment, process: Process | None) -> dict[str, str]:
    """Return our variables with those of a harness's terminal, which it may keep from a server."""
    theirs, ours = registry.processes.environ(process), (*variables.ALL, "HOME")
    return dict(own) | {name: value for name, value in theirs.items() if name not in ours}


def _may_change_unheard(agent: Agent, now: int) -> bool:
    life, program = agent.life, harnesses.program_named(agent.launch.harness)
    if life.ended or not (program and program.publishes_state):
        return False
    is_busy = life.in_turn or life.agents_at_work or life.count_tasks("teammate")
    has_just_ended = life.turn and life.phase == "finished" and now - life.turn.since < 2 * HOLD
    return bool(life.dialogs or ((is_busy or has_just_ended) and not agent.launch.parent))
