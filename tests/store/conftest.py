"""A test that takes one of these fixtures runs against both stores."""

import pytest

from identity.store.registry import Registry
from tests.support.postgres import database, postgres  # noqa: F401


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def connect(request, home):
    """Opens the same, initially empty, registry on a connection of its own at each call."""
    if request.param == "postgres":
        server, name = map(request.getfixturevalue, ("postgres", "database"))
        # Defaults that a user may have chosen, and that the store must not depend on.
        server.sql(f"ALTER DATABASE {name} SET default_transaction_isolation = 'serializable'")
        server.sql(f"ALTER DATABASE {name} SET client_encoding = 'LATIN1'")
        home.env["AGENT_ID_DATABASE_URL"] = server.url(name)
    opened = []

    def connect(lock_timeout=60):
        opened.append(registry := Registry(home.env, lock_timeout=lock_timeout))
        return registry

    yield connect
    for registry in opened:
        registry.close()


@pytest.fixture
def store(connect):
    return connect().store
