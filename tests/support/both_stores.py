"""Import these fixtures to have the tests that use the made-up machine run on both stores."""

import pytest

from tests.store.conftest import connect
from tests.support.machine import Machine
from tests.support.postgres import database, postgres

__all__ = ["connect", "database", "machine", "postgres"]


@pytest.fixture
def machine(home, connect):
    made = Machine(home)
    yield made
    made.registry.close()
