"""The copies of an agent's state that the Rust agent-id's format keeps inside `extensions`.

That format has no fields for signals. The agent's own signal and its session file appear under the
owner `omp`, and a hook's signal under its harness's name. `Agent.extensions` holds none of these:
they are added on the way out, and moved to real fields on the way in.
"""

from collections.abc import Mapping

from identity.model.agent import SIGNALLED_STATES, Agent, Extension, Life, Signal
from identity.model.clock import moment_at, stamp
from identity.model.errors import Refused
from identity.model.frozen import replace
from identity.model.text import Json, text_at
from identity.turns.state import state_by_hooks

OWNER = "omp"


def state_json(signal: Signal) -> Json:
    return {"value": signal.value, "updated_at": stamp(signal.at)}


def with_copies(agent: Agent) -> Mapping[str, Extension]:
    """Return the extensions as that format shows them. A copy never replaces a user's value."""
    shown = dict(agent.extensions)

    def add(owner: str, key: str, value: object, at: int) -> None:
        extension = shown.get(owner) or Extension(data={}, at=at)
        if isinstance(extension.data, dict) and key not in extension.data:
            data = extension.data | {key: value}
            shown[owner] = replace(extension, data=data, at=max(extension.at, at))

    life, launch = agent.life, agent.launch
    if launch.session_file:
        add(OWNER, "session_file", launch.session_file, agent.created_at)
    if life.own_signal:
        add(OWNER, "state", state_json(life.own_signal), life.own_signal.at)
    if launch.harness and (by_hooks := state_by_hooks(life)):
        add(launch.harness, "state", state_json(by_hooks), by_hooks.at)
    return shown


def signal_in(extension: Extension | None) -> Signal | None:
    """Return the signal that a writer of that format put in an extension, if any."""
    if extension is None or not isinstance(extension.data, dict):
        return None
    state = extension.data.get("state")
    word = (state if isinstance(state, str) else text_at(state, "value") or "").strip().lower()
    value = next((known for known in SIGNALLED_STATES if known == word), None)
    try:
        at = moment_at(state, "updated_at") if isinstance(state, dict) else extension.at
    except Refused:
        at = extension.at
    return Signal(value=value, at=at, source="agent") if value else None


def replace_extension(agent: Agent, owner: str, written: Extension | None) -> Agent:
    """Return the agent with one owner's value replaced, or with None removed.

    A session file in it moves to its own field. A signal in it is dropped, so the caller reads
    that first, with `signal_in`.
    """
    extensions = {name: each for name, each in agent.extensions.items() if name != owner}
    launch = agent.launch
    if owner == OWNER and written is None:
        launch = replace(launch, session_file=None)
    elif owner == OWNER and written and isinstance(written.data, dict):
        data = dict(written.data)
        if text_at(data, "session_file"):
            launch = replace(launch, session_file=data.pop("session_file"))
        if signal_in(written):
            del data["state"]
        written = replace(written, data=data)
    if written:
        extensions[owner] = written
    return replace(agent, extensions=extensions, launch=launch)


def note_state_change(agent: Agent, now: int) -> Agent:
    """Do as the Rust command does when it sets or clears a state: the owner stays, if empty."""
    extension = agent.extensions.get(OWNER) or Extension(data={}, at=now)
    if not isinstance(extension.data, dict):
        return agent
    rest = {key: value for key, value in extension.data.items() if key != "state"}
    return replace_extension(agent, OWNER, replace(extension, data=rest, at=now))


def user_data(agent: Agent) -> Json:
    """Return each owner's data, as the tools show it: with the session file, but no signal."""
    plain = replace(agent, life=Life())
    data = {owner: each.data for owner, each in with_copies(plain).items()}
    return {owner: each for owner, each in data.items() if (owner, each) != (OWNER, {})}


def session_file(agent: Agent) -> str | None:
    """Return the session file, which a script may also have put under the harness's name."""
    under_harness = agent.extensions.get(agent.launch.harness or "")
    return agent.launch.session_file or text_at(
        under_harness and under_harness.data, "session_file"
    )
