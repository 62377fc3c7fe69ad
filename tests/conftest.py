import sqlite3

import pytest
from hypothesis import HealthCheck, settings

from tests.support.home import Home
from tests.support.stand_in import StandIn

_UNTIMED = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", derandomize=True, max_examples=100, **_UNTIMED)
settings.register_profile("fuzz", derandomize=False, max_examples=3000, **_UNTIMED)
settings.load_profile("quick")


def pytest_report_header():
    return f"SQLite {sqlite3.sqlite_version}"


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


@pytest.fixture
def harness(home):
    """Starts stand-in harness processes, and ends them after the test."""
    started = []

    def start(name="claude", *, home=home, **options):
        started.append(StandIn(home, name, **options))
        return started[-1]

    yield start
    for stand_in in started:
        stand_in.kill()
