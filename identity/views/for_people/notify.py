"""Running `notify_command`: an agent needs the user, has finished, or has affected others."""

from identity.agents.instruction_log import describe
from identity.agents.presence import Presence
from identity.agents.snapshot import take_snapshot
from identity.model.agent import Agent, Signal
from identity.model.frozen import replace
from identity.model.log import Guarded
from identity.model.revisions import Revision
from identity.model.text import Json, safe_json, without_empty
from identity.sources.detached import start_detached
from identity.sources.files import reason
from identity.sources.settings import load_settings
from identity.sources.variables import Environment
from identity.store import problem_log
from identity.store.registry import Registry
from identity.views.for_agents.replies import agent_info


def describe_alert(registry: Registry, presence: Presence, agent: Agent, state: Signal) -> Json:
    """Return what the command is given: the agent, in the state that the user is to hear of."""
    snapshot = replace(take_snapshot(registry.store, presence, agent), state=state)
    texts = (each.asking for each in agent.life.dialogs if each.signal == state)
    asking = None if presence.hides_titles else next(texts, None)
    return agent_info(snapshot).to_dict() | without_empty({"asking": asking})


def describe_revision(registry: Registry, revision: Revision) -> Json:
    """Return what the command is given: the author and its change, which is also the summary."""
    store = registry.store
    change, author = describe(store, revision), store.agents.get_if_readable(revision.author_id)
    record = (
        agent_info(take_snapshot(store, Presence(registry), author)).to_dict() if author else {}
    )
    return record | change.to_dict() | {"summary": f"For {change.audience}: {change.text}"}


def describe_loss(registry: Registry, agent: Agent, guarded: Guarded) -> Json:
    """Return what the command is given when an agent has thrown a neighbour's work away."""
    record = agent_info(take_snapshot(registry.store, Presence(registry), agent)).to_dict()
    summary = f"Threw away work of {', '.join(guarded.agents)} with {guarded.command}"
    return record | {"state_reason": "guard", "summary": summary, "guard": guarded.to_dict()}


def notify(registry: Registry, given: Json, env: Environment) -> None:
    """Start the command, if one is set. `doctor` shows a failure."""
    if not (command := load_settings(registry.env).notify_command):
        return

    def report(problem: str) -> None:
        message = f"{command[0]}: {problem}; check notify_command"
        problem_log.note_problem(registry.root, "notify_command", message)

    try:
        start_detached(command, safe_json(given) + "\n", env, registry.home, on_failure=report)
    except (OSError, ValueError) as error:
        report(reason(error))
