"""What an agent says about itself. Each field changes independently."""

from identity import enrolment, signals
from identity.caller import Caller
from identity.model import rules
from identity.model.errors import Refused
from identity.model.frozen import Frozen, fields_set, replace
from identity.model.records import Agent, Extension, Signal, Summary
from identity.model.text import Json, quoted
from identity.presence import Presence
from identity.registry import Registry

FIELDS = ("summary", "state", "cwd", "alias", "waiting_on")

_EXTENSION = "extensions."


class Annotation(Frozen):
    summary: str | None = None
    state: str | None = None
    cwd: str | None = None
    alias: str | None = None
    waiting_on: str | None = None
    """Any identifier of the other agent."""
    extensions: Json = {}  # noqa: RUF012
    clear: tuple[str, ...] = ()
    """Field names, or `extensions.OWNER`."""


def annotate(registry: Registry, caller: Caller, annotation: Annotation) -> Agent:
    change = _checked(annotation)
    with registry.store.writing():
        presence = Presence(registry, ask_herdr=False)
        agent, before = enrolment.writer(presence, caller)
        if change.summary or "summary" in change.clear:
            summary = Summary(text=change.summary, at=presence.now) if change.summary else None
            agent = replace(agent, summary=summary)
        if change.cwd:
            agent = enrolment.moved(registry, agent, change.cwd)
        if change.alias:
            _claim_alias(presence, agent, change.alias)
            agent = replace(agent, alias=change.alias)
        if "cwd" in change.clear:
            agent = replace(agent, cwd=None)
        if "alias" in change.clear:
            agent = replace(agent, alias=None)
        agent = _with_extensions(agent, change, presence.now)
        agent = _with_state(presence, agent, change)
        return enrolment.save(presence, agent, before)


def _checked(given: Annotation) -> Annotation:
    if not fields_set(given):
        raise Refused(
            "nothing to change; give a summary, state, cwd, alias, waiting_on or extensions, or "
            "something to clear"
        )
    extensions = {rules.owner(owner): data for owner, data in given.extensions.items()}
    _check_owner_count(len(extensions))
    for owner, data in extensions.items():
        rules.check_json(data, f"extension {owner}")
    change = Annotation(
        summary=None if given.summary is None else rules.summary(given.summary),
        state=None if given.state is None else rules.choice(given.state, "state", rules.SIGNALS),
        cwd=None if given.cwd is None else rules.directory(given.cwd),
        alias=None if given.alias is None else rules.alias(given.alias),
        waiting_on=given.waiting_on,
        extensions=extensions,
        clear=tuple(map(_clearable, given.clear)),
    )
    being_set = {*fields_set(change), *(_EXTENSION + owner for owner in extensions)}
    if both := being_set.intersection(change.clear):
        raise Refused(f"{min(both)} cannot be set and cleared together; choose one")
    if change.waiting_on and (
        "state" in change.clear or change.state not in (None, *signals.HOLDING)
    ):
        raise Refused("waiting_on needs the state waiting or blocked; leave the state out")
    return change


def _clearable(name: str) -> str:
    if name.strip().startswith(_EXTENSION):
        return _EXTENSION + rules.owner(name.strip().removeprefix(_EXTENSION))
    return rules.choice(name, "the field to clear", (*FIELDS, "extensions.OWNER"))


def _check_owner_count(count: int) -> None:
    if count > rules.OWNERS_PER_AGENT:
        raise Refused(
            f"that makes {count:,} extension owners; the limit is {rules.OWNERS_PER_AGENT}. "
            "Clear some first"
        )


def _with_extensions(agent: Agent, change: Annotation, now: int) -> Agent:
    old = agent.extensions
    kept = {owner: each for owner, each in old.items() if _EXTENSION + owner not in change.clear}
    given = {owner: Extension(data=data, at=now) for owner, data in change.extensions.items()}
    if given.keys() - old.keys():
        _check_owner_count(len(kept | given))
    agent = replace(agent, extensions=kept | given)
    own = signals.OWN_OWNER
    if agent.extensions.get(own) == old.get(own):
        return agent
    if signal := signals.signal_in(given.get(own)):
        return signals.say(agent, signal, now)
    return replace(agent, said=None, waiting_on=None)


def _with_state(presence: Presence, agent: Agent, change: Annotation) -> Agent:
    state, now = change.state, presence.now
    if change.waiting_on:
        other = presence.registry.lookup(change.waiting_on)
        if other.session_id == agent.session_id:
            raise Refused(f"{other.name} is you; waiting_on names another agent")
        agent, state = replace(agent, waiting_on=other.session_id), state or "waiting"
    elif "waiting_on" in change.clear and agent.waiting_on:
        agent = signals.say(agent, None, now)
    if state:
        return signals.say(agent, Signal(value=state, at=now, source="agent"), now)
    return signals.say(agent, None, now) if "state" in change.clear else agent


def _claim_alias(presence: Presence, agent: Agent, alias: str) -> None:
    """Refuse an alias that would find somebody else, or take it from one who has gone."""
    store = presence.registry.store
    other = presence.registry.find(alias)
    if other and other.session_id != agent.session_id:
        is_alias = (other.alias or "").casefold() == alias.casefold()
        if not is_alias or presence.listed(other):
            raise Refused(f"the alias {quoted(alias)} is held by {other.name}; choose another")
    for holder in store.find("alias", alias):
        if holder.session_id != agent.session_id:
            store.save(replace(holder, alias=None), holder)
