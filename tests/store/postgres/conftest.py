from contextlib import closing

import pytest

from identity.store.registry import Registry
from tests.support.home import Home
from tests.support.postgres import database, postgres  # noqa: F401
from tests.support.proxy import Proxy


@pytest.fixture
def url(postgres, database):  # noqa: F811
    return postgres.url(database)


@pytest.fixture
def laptop(home, url):
    home.settings(f'database_url = "{url}"')
    return home


@pytest.fixture
def builder(tmp_path, url):
    """A second machine, which has the setting as a variable."""
    home = Home(tmp_path / "builder")
    home.env["AGENT_ID_DATABASE_URL"] = url
    return home


@pytest.fixture
def proxy(postgres, database, laptop):  # noqa: F811
    """Stands between the laptop and the database."""
    with closing(Proxy(postgres.port)) as proxy:
        url = postgres.url(database, port=proxy.port)
        laptop.settings(f'database_url = "{url}?sslmode=disable"')
        yield proxy


@pytest.fixture
def connect():
    """Opens a home's registry in this process."""
    opened = []

    def connect(home, lock_timeout=60):
        opened.append(Registry(home.env, lock_timeout=lock_timeout))
        return opened[-1]

    yield connect
    for registry in opened:
        registry.close()
