import json

import pytest

from identity.agents.discover import Query
from identity.model.agent import Agent, Launch, Life, Location, Name
from identity.model.frozen import Frozen, replace
from identity.store import codec


def test_an_unknown_or_missing_field_is_an_error():
    with pytest.raises(TypeError, match="Query has no field stat"):
        Query(stat="blocked")
    with pytest.raises(TypeError, match="Query has no field stat"):
        replace(Query(), stat="blocked")
    with pytest.raises(TypeError, match="Name lacks realm"):
        Name(first="Ada", family="Oak")


def test_records_are_frozen_and_equal_by_value():
    query = Query(limit=20)
    with pytest.raises(AttributeError, match="frozen"):
        query.limit = 1
    assert query == Query() != Query(limit=1)


def test_fields_of_one_name_in_two_groups_are_stored_apart():
    class Inner(Frozen):
        role: str

    class Outer(Frozen):
        launch: Inner
        life: Inner | None = None
        others: tuple[Inner, ...] = ()

    record = Outer(launch=Inner(role="a"), life=Inner(role="b"), others=(Inner(role="c"),))
    assert codec.build(Outer, json.loads(codec.dumps(record))) == record


def test_no_two_groups_of_an_agent_have_a_field_of_one_name():
    """Helpers such as `seeding.changed`, and people, find a field by its name alone."""
    names = [name for kind in (Agent, Name, Launch, Location, Life) for name in kind._fields]
    assert len(names) == len(set(names))
