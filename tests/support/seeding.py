"""Filling and reading a registry in this process, instead of with a command for each agent."""

from contextlib import closing, contextmanager

from identity.callers.caller import Sender
from identity.model.agent import Agent, Launch, Life, Location, Name, Signal
from identity.model.clock import SECOND
from identity.model.frozen import replace
from identity.request import Request
from identity.store.registry import Registry

STOPPED = Signal(value="stopped", at=SECOND, source="hook")

_GROUPS = {"name": Name, "launch": Launch, "location": Location, "life": Life}


@contextmanager
def opened(home, **env):
    with closing(Registry(home.env | env)) as registry:
        yield registry


def request(registry, session_id=None, directory=None):
    """A request from a plain shell."""
    return Request(registry, Sender(env=registry.env, directory=directory), session_id)


def letters(number):
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


def changed(agent, **fields):
    """The agent with some fields replaced, whichever group each belongs to."""
    for name, group in _GROUPS.items():
        if own := {key: fields.pop(key) for key in list(fields) if key in group.__annotations__}:
            agent = replace(agent, **{name: replace(getattr(agent, name), **own)})
    return replace(agent, **fields)


def agent(number, **fields):
    """The higher the number, the newer."""
    name = Name(first=f"N{letters(number)}", family="Seed", realm="Test")
    times = {"created_at": SECOND, "updated_at": (number + 1) * SECOND}
    return changed(Agent(session_id=f"seed-{number}", name=name, **times), **fields)


def seed(home, agents):
    with opened(home) as registry, registry.store.writing(exclusive=True):
        for each in agents:
            registry.store.agents.save(each, None)


def stored(home, session_id):
    with opened(home) as registry:
        return registry.store.agents.get(session_id)


def rewrite(home, session_id, change):
    """`change` is given the stored record, and returns the fields to replace."""
    with opened(home) as registry, registry.store.writing():
        before = registry.store.agents.get_to_change(session_id)
        registry.store.agents.save(changed(before, **change(before)), before)
