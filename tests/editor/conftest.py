from contextlib import ExitStack

import pytest

from tests.lab.app_host.host import app_host
from tests.lab.browser import chromium
from tests.lab.vscode.server import code_server
from tests.lab.vscode.window import open_window
from tests.real_harnesses.conftest import real  # noqa: F401
from tests.support.home import REPOSITORY

PANEL = REPOSITORY / "mcp_server/panel/panel.html"
VISIBILITY = {"show_agents": ["model", "app"], "configure": ["model"]}


# Not for the whole run: Playwright's event loop would stay in the way of async tests elsewhere.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def host(browser):
    with app_host(browser) as host:
        yield host


@pytest.fixture
def panel(host):
    """Mounts the panel in the test host, gives it a first result if any, and returns its frame."""

    def mount(result=None, **options):
        frame = host.mount(PANEL.read_text(encoding="utf-8"), tools=VISIBILITY, **options)
        if result:
            host.send_input()
            host.send_result(result)
        return frame

    return mount


@pytest.fixture
def vscode(browser, home, warm_cache):
    """Opens real VS Code on a folder. It is wired by `agent-id setup` and nothing else."""
    home.run("setup", "vscode", "--yes")
    with ExitStack() as stack:
        server = stack.enter_context(code_server(home))
        yield lambda folder=home.project: stack.enter_context(open_window(browser, server, folder))
    log = home.root / "problems.log"
    assert not log.exists(), log.read_text()
