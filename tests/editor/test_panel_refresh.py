"""When the panel calls `show_agents`, and with what."""

import pytest
from playwright.sync_api import expect

from tests.editor.listings import ADA, HUGO, ZOE, failure, listing

pytestmark = pytest.mark.editor

REFRESH, RETRY, TIMEOUT = 2, 5, 15  # seconds
HIDE = {
    "scrolled away": lambda host, hidden: host.scroll(away=hidden),
    "in a hidden tab": lambda host, hidden: host.set_tab_hidden(hidden),
}


def arguments(host):
    return [call["arguments"] for call in host.calls()]


def test_an_agent_appears_changes_state_and_leaves(panel, host):
    app = panel(listing(ZOE))
    for agents in ([HUGO, ZOE], [HUGO | {"state": "blocked"}, ZOE], [ZOE]):
        host.advance(REFRESH)
        host.answer(listing(*agents, viewer=None))
        expect(app.locator(".state")).to_have_text([each["state"] for each in agents])
    assert [call["name"] for call in host.calls()] == ["show_agents"] * 3
    assert arguments(host) == [{"scope": "repo", "session_id": "id-zoe"}] * 3


def test_with_no_viewer_and_no_project_it_can_only_list_all(panel, host):
    app = panel(listing(ADA, scope="all", viewer=None, project=None))
    expect(app.get_by_role("radio", name="This project")).to_be_disabled()
    expect(app.get_by_role("radio", name="All")).to_be_checked()
    host.advance(REFRESH)
    assert arguments(host) == [{"scope": "all"}]


def test_the_switch_asks_at_once_and_holds(panel, host):
    app = panel(listing(ZOE))
    app.get_by_role("radio", name="All").check()
    host.answer(listing(ADA, ZOE, scope="all"))
    expect(app.get_by_role("listitem")).to_have_count(2)
    host.advance(REFRESH)
    app.get_by_role("radio", name="This project").check()
    assert [each["scope"] for each in arguments(host)] == ["all", "all", "repo"]


def test_a_late_answer_does_not_undo_the_switch(panel, host):
    app = panel(listing(ZOE))
    host.advance(REFRESH)
    app.get_by_role("radio", name="All").check()
    host.answer(listing(ADA, scope="all"), call=1)
    host.answer(listing(ZOE), call=0)
    expect(app.get_by_role("radio", name="All")).to_be_checked()
    expect(app.locator(".name")).to_have_text([ADA["name"]])


@pytest.mark.parametrize("how", HIDE)
def test_it_rests_while_unseen_and_catches_up_at_once(panel, host, how):
    panel(listing(ZOE))
    HIDE[how](host, True)
    host.advance(60)
    assert host.calls() == []
    HIDE[how](host, False)
    host.advance(0.01)
    assert len(host.calls()) == 1


def test_an_answer_that_comes_while_unseen_starts_nothing(panel, host):
    panel(listing(ZOE))
    host.advance(REFRESH)
    host.scroll(away=True)
    host.answer(listing(ZOE))
    host.advance(60)
    assert len(host.calls()) == 1


def test_calls_do_not_pile_up_on_a_silent_server(panel, host):
    app = panel(listing(ZOE))
    host.advance(REFRESH)
    host.set_tab_hidden(True)
    host.set_tab_hidden(False)
    host.advance(TIMEOUT)
    expect(app.get_by_role("alert")).to_contain_text("No answer came.")
    assert len(host.calls()) == 1


@pytest.mark.parametrize(
    "fail",
    [lambda host: host.answer(failure("Disk full.")), lambda host: host.reject("Disk full.")],
    ids=["tool error", "protocol error"],
)
def test_a_failed_refresh_keeps_the_list_and_recovers(panel, host, fail):
    app = panel(listing(ZOE))
    host.advance(REFRESH)
    fail(host)
    expect(app.get_by_role("alert")).to_contain_text("This list may be out of date")
    expect(app.get_by_role("alert")).to_contain_text("Disk full.")
    expect(app.get_by_role("listitem")).to_be_visible()
    host.advance(REFRESH)
    assert len(host.calls()) == 1
    host.advance(RETRY - REFRESH)
    host.answer(listing(ZOE), call=1)
    expect(app.get_by_role("alert")).to_be_hidden()


def test_it_asks_for_itself_if_the_host_sends_no_result(panel, host):
    panel()
    host.send_input(scope="all", session_id="chat-2")
    host.advance(RETRY)
    assert arguments(host) == [{"scope": "all", "session_id": "chat-2"}]


def test_a_host_that_calls_no_tools_gets_a_snapshot(panel, host):
    app = panel(listing(ZOE), capabilities={})
    expect(app.get_by_text("cannot refresh")).to_be_visible()
    expect(app.get_by_role("radio", disabled=True)).to_have_count(2)
    host.advance(60)
    assert host.calls() == []


@pytest.mark.parametrize("in_flight", [0, 1])
def test_teardown_is_answered_and_ends_the_calls(panel, host, in_flight):
    panel(listing(ZOE))
    host.advance(REFRESH * in_flight)
    assert host.tear_down() == {}
    if in_flight:
        host.answer(listing(ZOE))
    host.advance(60)
    assert len(host.calls()) == in_flight


@pytest.mark.parametrize("meanwhile", ["nothing", "clicks", "away"])
def test_the_pinned_header_soon_says_how_old_a_hung_servers_list_is(panel, host, meanwhile):
    app = panel(listing(ZOE))
    age = app.locator("header #stale")
    host.set_tab_hidden(meanwhile == "away")
    for second, scope in enumerate(("All", "This project") * 3):
        assert second > 4 or age.text_content() == ""
        if meanwhile == "clicks":
            app.get_by_role("radio", name=scope).check()
        host.advance(1)
    host.set_tab_hidden(False)
    expect(age).to_have_text("Updated 6s ago")
    host.advance(0.01)
    host.answer(listing(ZOE))
    expect(age).to_have_text("")


def test_a_result_that_the_host_has_kept_is_known_to_be_old(panel):
    app = panel(listing(ZOE) | {"_meta": {"agent-id/panel": {"listed_at": 0}}})
    expect(app.locator("#stale")).to_have_text("Updated 1h ago")


def test_try_again_shows_that_it_tried(panel, host):
    app = panel(failure("Disk full."))
    app.get_by_role("button", name="Try again").click()
    expect(app.get_by_role("alert")).to_contain_text("Trying…")
    host.answer(failure("Disk full."))
    expect(app.get_by_role("alert")).to_contain_text("Tried again at")
