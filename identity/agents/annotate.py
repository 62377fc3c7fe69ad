"""What an agent says about itself. Each field changes independently."""

from collections.abc import Mapping, Sequence

from identity.agents import names
from identity.agents.find import require_agent
from identity.agents.location import move, move_as_told
from identity.agents.presence import Presence
from identity.agents.saving import free_alias
from identity.callers.caller import Caller
from identity.model import rules
from identity.model.agent import SIGNALLED_STATES, Agent, Extension, Signal, Summary
from identity.model.errors import Refused
from identity.model.frozen import Frozen, fields_set, replace
from identity.model.text import NO_KEYS, quoted
from identity.rust_format import extensions as rust
from identity.store.registry import Registry
from identity.store.store import Store
from identity.turns.facts import LASTING, set_own_signal

FIELDS = ("summary", "state", "cwd", "alias", "waiting_on")


class Annotation(Frozen):
    """A change as the caller gave it, not yet checked."""

    summary: str | None = None
    state: str | None = None
    cwd: str | None = None
    alias: str | None = None
    waiting_on: str | None = None
    """Any identifier of the other agent."""
    files: tuple[str, ...] = ()
    """Files that it has edited in a way that no hook sees."""
    extensions: Mapping[str, object] = NO_KEYS
    clear: tuple[str, ...] = ()
    """Names from `FIELDS`."""
    clear_extensions: tuple[str, ...] = ()


def split_clear(names: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Split a tool's `clear` argument into field names and the owners in `extensions.OWNER`."""
    parts = [name.strip().partition("extensions.") for name in names]
    fields = tuple(
        name for name, (head, dot, _) in zip(names, parts, strict=True) if head or not dot
    )
    return fields, tuple(owner for head, dot, owner in parts if dot and not head)


def apply_annotation(
    registry: Registry, presence: Presence, agent: Agent, caller: Caller, change: Annotation
) -> Agent:
    """Return the agent with a checked annotation applied, apart from its files."""
    if change.summary or "summary" in change.clear:
        summary = Summary(text=change.summary, at=presence.now) if change.summary else None
        agent = replace(agent, summary=summary)
    if change.cwd:
        location = move_as_told(registry, agent, caller, change.cwd)
        agent = replace(agent, cwd=change.cwd, location=location)
    elif "cwd" in change.clear:
        known = agent.location
        location = move(registry, known, known.harness_cwd or known.launch_dir)
        agent = replace(agent, cwd=None, location=location)
    if change.alias:
        _claim_alias(registry.store, presence, agent, change.alias)
    if change.alias or "alias" in change.clear:
        agent = replace(agent, alias=change.alias)
    agent = _change_extensions(agent, change, presence.now)
    return _change_state(registry.store, presence, agent, change)


def check_annotation(given: Annotation) -> Annotation:
    """Return the annotation with clean values, or refuse it."""
    if not fields_set(given):
        raise Refused(
            "nothing to change; give a summary, state, cwd, alias, waiting_on, files or "
            "extensions, or something to clear"
        )
    extensions = {rules.owner(owner): data for owner, data in given.extensions.items()}
    _check_owner_count(len(extensions))
    for owner, data in extensions.items():
        rules.check_json(data, f"extension {owner}")
    clearable = (*FIELDS, "extensions.OWNER")
    change = replace(
        given,
        summary=None if given.summary is None else rules.summary(given.summary),
        state=None if given.state is None else rules.choice(given.state, "state", SIGNALLED_STATES),
        alias=None if given.alias is None else rules.alias(given.alias),
        extensions=extensions,
        clear=tuple(rules.choice(name, "the field to clear", clearable) for name in given.clear),
        clear_extensions=tuple(map(rules.owner, given.clear_extensions)),
    )
    both = [name for name in change.clear if name in fields_set(change)]
    both += [f"extensions.{owner}" for owner in change.clear_extensions if owner in extensions]
    if both:
        raise Refused(f"{min(both)} cannot be set and cleared together; choose one")
    if change.waiting_on and ("state" in change.clear or change.state not in (None, *LASTING)):
        raise Refused("waiting_on needs the state waiting or blocked; leave the state out")
    return change


def _check_owner_count(count: int) -> None:
    if count > rules.OWNERS_PER_AGENT:
        raise Refused(
            f"that makes {count:,} extension owners; the limit is {rules.OWNERS_PER_AGENT}. "
            "Clear some first"
        )


def _change_extensions(agent: Agent, change: Annotation, now: int) -> Agent:
    adds_an_owner = bool(change.extensions.keys() - agent.extensions.keys())
    changes: dict[str, Extension | None] = dict.fromkeys(change.clear_extensions)
    changes |= {owner: Extension(data=data, at=now) for owner, data in change.extensions.items()}
    for owner, written in changes.items():
        agent = rust.replace_extension(agent, owner, written)
        # Scripts for the Rust agent-id set and clear a state through this owner.
        signal = rust.signal_in(written)
        if owner == rust.OWNER and (signal or written is None):
            agent = replace(agent, life=set_own_signal(agent.life, signal))
    if adds_an_owner:
        _check_owner_count(len(agent.extensions))
    return agent


def _change_state(store: Store, presence: Presence, agent: Agent, change: Annotation) -> Agent:
    life, word = agent.life, change.state
    if change.waiting_on:
        other = require_agent(store, presence, change.waiting_on)
        if other.session_id == agent.session_id:
            raise Refused(f"{other.name} is you; waiting_on names another agent")
        life, word = replace(life, waiting_on=other.session_id), word or "waiting"
    elif "state" in change.clear or ("waiting_on" in change.clear and life.waiting_on):
        life = set_own_signal(life, None)
    if word:
        value = rules.choice(word, "state", SIGNALLED_STATES)
        life = set_own_signal(life, Signal(value=value, at=presence.now, source="agent"))
    if life.own_signal != agent.life.own_signal:
        agent = rust.note_state_change(agent, presence.now)
    return replace(agent, life=life)


def _claim_alias(store: Store, presence: Presence, agent: Agent, alias: str) -> None:
    """Refuse an alias that would find somebody else, or take it from one who has gone."""
    store.agents.reserve_alias(alias)
    other = names.find_exactly(store, alias)
    if other and other.session_id != agent.session_id:
        is_its_alias = (other.alias or "").casefold() == alias.casefold()
        if not is_its_alias or presence.is_listed(other):
            raise Refused(f"the alias {quoted(alias)} is held by {other.name}; choose another")
    free_alias(store, alias, agent.session_id)
