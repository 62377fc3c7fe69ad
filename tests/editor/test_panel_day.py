"""The panel on a real server's results, with either kind of registry."""

import pytest
from playwright.sync_api import expect

from mcp_server import tools
from tests.editor.listings import ADA, OVERLAPS, agent, listing
from tests.support.machine import Machine
from tests.support.postgres import database, postgres  # noqa: F401

pytestmark = pytest.mark.editor


@pytest.fixture(params=["sqlite", "postgres"])
def machine(home, request):
    if request.param == "postgres":
        server, name = map(request.getfixturevalue, ("postgres", "database"))
        home.env["AGENT_ID_DATABASE_URL"] = server.url(name)
    made = Machine(home)
    yield made
    made.registry.close()


def shown(machine, **arguments):
    result = tools.call(machine.server(name="editor"), "show_agents", arguments, with_panel=True)
    return result.model_dump(by_alias=True, exclude_none=True)


def test_it_shows_what_is_asked_who_has_finished_and_where(home, machine, talk, panel, host):
    folders = [home.repository(home.path / name) / "src" for name in ("blog", "shop")]
    for folder in folders:
        folder.mkdir()
    ada, bob = (talk(session_id, cwd=each) for session_id, each in zip("AB", folders, strict=True))
    ada.send("PermissionRequest.AskUserQuestion")
    bob.prompt()
    bob.finish()
    app = panel(shown(machine, scope="all"))
    expect(app.locator("#tally")).to_have_text("2 agents1 needs you1 finished")
    expect(app.locator(".asking").first).to_have_text("Which colour?")
    expect(app.locator(".unseen").last).to_contain_text("not seen yet")
    expect(app.locator(".folder")).to_contain_text(["blog/src", "shop/src"])
    expect(app.locator("[data-field=project] dd")).to_have_text(["blog", "shop"])


def test_it_says_what_it_left_out(panel):
    many = ADA | OVERLAPS | {"overlaps_left_out": 5}
    app = panel(listing(many, agent("Bo Elm of Darkwood", folder="wt"), left_out=10, scope="all"))
    expect(app.locator("#count")).to_have_text("12 agents")
    expect(app.locator("footer")).to_contain_text("10 more agents are not shown")
    expect(app.locator("[data-field=overlaps]").first).to_contain_text("and 5 more")
    expect(app.locator(".folder").last).to_have_text("shop · wt")
