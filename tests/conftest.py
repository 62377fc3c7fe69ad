import shutil
import sqlite3
import subprocess
import time
from functools import partial
from itertools import count
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.conversation import Conversation
from tests.support.home import SERVER, Home, install_without_warming
from tests.support.in_process import GENEROUS_LIMITS
from tests.support.machine import Machine
from tests.support.portable import WINDOWS, needs_posix, write_program
from tests.support.stand_in import StandIn
from tests.support.tmux import running_tmux

_WITH_REAL_PROCESSES = {
    "processes",
    "harness",
    "editor",
    "postgres",
    "shells",
    "install",
    "powershell",
}
_UNTIMED = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", derandomize=True, max_examples=100, **_UNTIMED)
settings.register_profile("fuzz", derandomize=False, max_examples=3000, **_UNTIMED)
settings.load_profile("quick")


def pytest_report_header():
    return f"SQLite {sqlite3.sqlite_version}"


def pytest_runtest_setup(item):
    for mark in item.iter_markers("posix"):
        needs_posix(*mark.args)


@pytest.fixture(autouse=True, scope="session")
def _no_real_profile(tmp_path_factory):
    """On Windows, even a test that hands on this process's variables reaches no real data."""
    with pytest.MonkeyPatch.context() as patch:
        names = ("USERPROFILE", "APPDATA", "LOCALAPPDATA", "WIN_PD_OVERRIDE_LOCAL_APPDATA")
        for name in names if WINDOWS else ():
            patch.setenv(name, str(tmp_path_factory.mktemp(name)))
        yield


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def home(tmp_path, request):
    marks = {mark.name for mark in request.node.iter_markers()}
    return Home(tmp_path, starts_processes=bool(marks & _WITH_REAL_PROCESSES))


@pytest.fixture(scope="session")
def _warm_home(tmp_path_factory):
    warm = Home(tmp_path_factory.mktemp("warm"))
    subprocess.run([SERVER, "--warm"], env=warm.env, check=True)
    return warm


@pytest.fixture
def warm_cache(home, _warm_home):
    """Fills the start-up cache in advance, which spares `setup` three starts of the SDK."""
    shutil.copytree(_warm_home.path / ".cache", home.path / ".cache")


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


@pytest.fixture
def tmux(home):
    with running_tmux(home.env, home.project) as server:
        yield server


@pytest.fixture
def machine(home):
    made = Machine(home)
    yield made
    made.registry.close()


@pytest.fixture
def talk(machine, monkeypatch):
    """Starts conversations on the made-up machine."""
    for name, seconds in GENEROUS_LIMITS.items():
        monkeypatch.setattr(name, seconds)
    return partial(Conversation, machine)


@pytest.fixture
def put(home):
    """Writes a file in the scratch home, byte for byte."""

    def write(name, content):
        path = home.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def other_install(tmp_path):
    """A second copy of the commands, in a folder whose name is hard on a shell."""
    quoted = "bin" if WINDOWS else '"bin"'
    folder = tmp_path / f"it's $(my) `new` {quoted} & é"
    folder.mkdir()
    return Path(install_without_warming(folder))


@pytest.fixture
def stalled_sdk(home):
    """An environment in which loading the SDK never finishes."""
    return home.patched(
        "import sys, threading\n"
        "never = threading.Event()\n"
        "sys.addaudithook(lambda kind, a: kind == 'import' and a[0] == 'mcp' and never.wait())"
    )


@pytest.fixture
def pass_time(monkeypatch):
    """Stops the clock that dates records in SQLite, and returns a function that moves it on."""
    ticks = count(time.time_ns(), 10**4)
    skipped = [0]
    monkeypatch.setattr(time, "time_ns", lambda: next(ticks) + sum(skipped))
    return lambda seconds: skipped.append(int(seconds * 10**9))


@pytest.fixture
def fake_claude(home, tmux):
    """Puts a `claude` on the PATH of tmux's shells. Returns what lists the sessions it resumed."""
    (resumed := home.path / "resumed").touch()
    source = f"print(sys.argv[2], file=open({str(resumed)!r}, 'a'))"
    write_program(home.path / "bin/claude", source)
    tmux("set-option", "-g", "default-command", f"PATH={home.path}/bin:$PATH exec sh")
    return lambda: sorted(resumed.read_text().split())
