"""Filling a registry quickly, through the core instead of a process for each agent."""

from contextlib import closing, contextmanager

from identity.model.clock import SECOND
from identity.model.frozen import replace
from identity.model.records import Agent, Signal
from identity.registry import Registry

STOPPED = Signal(value="stopped", at=SECOND, source="hook")


@contextmanager
def opened(home, **env):
    with closing(Registry(home.env | env)) as registry:
        yield registry


def letters(number):
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


def agent(number, **fields):
    """The higher the number, the newer."""
    names = {"first_name": f"N{letters(number)}", "family_name": "Seed", "realm": "Test"}
    times = {"created_at": SECOND, "updated_at": (number + 1) * SECOND}
    return Agent(**{"session_id": f"seed-{number}", **names, **times, **fields})


def seed(home, agents):
    with opened(home) as registry, registry.store.writing():
        for each in agents:
            registry.store.save(each, None)


def rewrite(home, session_id, change):
    """`change` is given the stored record, and returns the fields to replace."""
    with opened(home) as registry, registry.store.writing():
        before = registry.store.get(session_id)
        registry.store.save(replace(before, **change(before)), before)
