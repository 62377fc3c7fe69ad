"""Running `notify_command`: an agent needs the user, has finished, or has instructed all others."""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from functools import partial

from identity.agents.instruction_log import describe
from identity.agents.presence import Presence
from identity.agents.snapshot import take_snapshot
from identity.model.agent import Agent
from identity.model.frozen import replace
from identity.model.revisions import Revision
from identity.model.text import Json, safe_json
from identity.sources.files import reason
from identity.sources.programs import command_line
from identity.sources.variables import Environment
from identity.store import problem_log
from identity.store.registry import Registry
from identity.views.for_agents.replies import agent_info


def notify(registry: Registry, command: Sequence[str], agent: Agent) -> None:
    """Start the command with the agent's record as its input."""
    state = agent.life.recorded_state
    assert state
    # The harness's own status file may not show the new state yet.
    snapshot = replace(take_snapshot(registry.store, Presence(registry), agent), state=state)
    _run(registry, command, agent_info(snapshot).to_dict())


def notify_of_revision(registry: Registry, command: Sequence[str], revision: Revision) -> None:
    """Start the command with the author's record and its change, which is also the summary."""
    store = registry.store
    change, author = describe(store, revision), store.agents.get_if_readable(revision.author_id)
    record = (
        agent_info(take_snapshot(store, Presence(registry), author)).to_dict() if author else {}
    )
    summary = f"For {change.audience}: {change.text}"
    _run(registry, command, record | change.to_dict() | {"summary": summary})


def _run(registry: Registry, command: Sequence[str], given: Json) -> None:
    """Start the command. `doctor` shows a failure."""

    def report(problem: str) -> None:
        message = f"{command[0]}: {problem}; check notify_command"
        problem_log.note_problem(registry.root, "notify_command", message)

    try:
        line = safe_json(given) + "\n"
        start_detached(command, line, registry.env, registry.home, on_failure=report)
    except (OSError, ValueError) as error:
        report(reason(error))


def start_detached(
    argv: Sequence[str],
    given: str,
    env: Environment,
    directory: str,
    on_failure: Callable[[str], None],
) -> None:
    """Start a program that outlives this one, and shares none of its streams.

    `on_failure` hears of a bad exit status, if this process is still there by then.
    """
    with tempfile.TemporaryFile() as stdin:  # Not a pipe, which the program might never read.
        stdin.write(given.encode())
        stdin.seek(0)
        start = partial(
            subprocess.Popen,
            command_line([os.path.expanduser(argv[0]), *argv[1:]], env),
            stdin=stdin,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=env,
            cwd=directory,
        )
        if sys.platform == "win32":
            apart = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
            try:
                process = start(creationflags=apart | subprocess.CREATE_BREAKAWAY_FROM_JOB)
            except PermissionError:  # The harness's job object lets no process leave it.
                process = start(creationflags=apart)
        else:
            process = start(start_new_session=True)

    def reap() -> None:
        if status := process.wait():
            on_failure(f"it ended with status {status}")

    threading.Thread(target=reap, daemon=True).start()
