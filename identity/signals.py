"""How an agent's record changes when it or a hook gives a signal, stops or comes back.

Each signal is copied into an extension's `state`, where the Rust agent-id's readers look for it:
the agent's own under `omp`, and a hook's under its harness's name.
"""

from identity.model.clock import stamp
from identity.model.errors import Refused
from identity.model.frozen import replace
from identity.model.records import Agent, Extension, Signal
from identity.model.rules import SIGNALS
from identity.model.text import Json, text_at
from identity.store.rust_record import moment_at

OWN_OWNER = "omp"
HOLDING = ("waiting", "blocked")  # an agent's own word that hooks do not overrule within a turn


def say(agent: Agent, signal: Signal | None, now: int) -> Agent:
    """Set or withdraw the agent's own signal."""
    shown = signal or (agent.observed if agent.harness == OWN_OWNER else None)
    agent = _with_state(replace(agent, said=signal), OWN_OWNER, shown, now)
    if signal and signal.value == "stopped":
        return stop(agent, signal)
    return agent if signal and signal.value in HOLDING else replace(agent, waiting_on=None)


def observe(agent: Agent, value: str, now: int, *, overrule: bool = False) -> Agent:
    """Record a hook's signal. With `overrule` it ends even the agent's `waiting` or `blocked`."""
    if agent.said and (overrule or agent.said.value not in HOLDING):
        agent = say(agent, None, now)
    if agent.observed and agent.observed.value == value:
        return agent
    agent = replace(agent, observed=Signal(value=value, at=now, source="hook"))
    if not agent.harness or (agent.harness == OWN_OWNER and agent.said):
        return agent
    return _with_state(agent, agent.harness, agent.observed, now)


def stop(agent: Agent, signal: Signal) -> Agent:
    return replace(agent, ended=signal, holders=(), in_turn=False)


def restart(agent: Agent, now: int) -> Agent:
    """A stopped agent, back without the signals of its earlier life."""
    if agent.observed and agent.harness:
        agent = _with_state(replace(agent, observed=None), agent.harness, None, now)
    return say(replace(agent, ended=None, holders=(), in_turn=False, briefed=False), None, now)


def signal_in(extension: Extension | None) -> Signal | None:
    """The signal that a writer of the Rust agent-id's format put in an extension."""
    if extension is None or not isinstance(extension.data, dict):
        return None
    state = extension.data.get("state")
    value = (state if isinstance(state, str) else text_at(state, "value") or "").strip().lower()
    if value not in SIGNALS:
        return None
    try:
        at = moment_at(state, "updated_at") if isinstance(state, dict) else extension.at
    except Refused:
        at = extension.at
    return Signal(value=value, at=at, source="agent")


def with_entry(agent: Agent, owner: str, key: str, value: object, now: int) -> Agent:
    """Set one key of an extension, or with None remove it, keeping the others."""
    old = agent.extensions.get(owner)
    data: Json = dict(old.data) if old and isinstance(old.data, dict) else {}
    if data.get(key) == value:
        return agent
    if value is None:
        del data[key]
    else:
        data[key] = value
    extensions = {name: each for name, each in agent.extensions.items() if name != owner}
    if data:
        extensions[owner] = Extension(data=data, at=now)
    return replace(agent, extensions=extensions)


def state_json(signal: Signal) -> Json:
    return {"value": signal.value, "updated_at": stamp(signal.at)}


def _with_state(agent: Agent, owner: str, signal: Signal | None, now: int) -> Agent:
    return with_entry(agent, owner, "state", signal and state_json(signal), now)
