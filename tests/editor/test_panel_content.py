"""What the panel draws from a result."""

from typing import get_args

import pytest
from playwright.sync_api import expect

from identity.model.agent import StateReason
from tests.editor.listings import (
    ADA,
    HUGO,
    IRIS,
    OVERLAPS,
    ROWAN,
    TEAM,
    ZOE,
    agent,
    failure,
    listing,
)

pytestmark = pytest.mark.editor


def shown(locator):
    """The words that a person sees, on one line."""
    return " ".join(locator.inner_text().split())


def test_a_row_has_state_age_task_harness_branch_and_folder(panel):
    app = panel(listing(ADA, ROWAN, ZOE, scope="all"))
    assert [shown(row) for row in app.get_by_role("listitem").all()] == [
        "Ada Finch of Darkwood blocked 4m Needs youMigrate the orders table to integer cents"
        " claude fix/refund-rounding shop-refunds",
        "Rowan Oak of Darkwood waiting 3m Waits for Hugo Marsh of DarkwoodReview the checkout"
        " gemini main shop",
        "Zoe Reed of Darkwood this chat idle 1h vscode main shop",
    ]


def test_a_folder_is_not_repeated_from_the_heading(panel):
    app = panel(listing(ADA, ZOE, ROWAN | {"machine": "build-3"}))
    expect(app.locator(".folder:visible")).to_have_text(["shop-refunds", "build-3"])


def test_absent_fields_leave_no_trace(panel):
    app = panel(listing({"session_id": "bare", "name": "Bo Ash of Fen", "state": "unknown"}))
    assert shown(app.get_by_role("listitem")) == "Bo Ash of Fen unknown"
    expect(app.get_by_role("img")).to_have_count(0)


def test_a_wait_on_a_stopped_agent_says_so(panel):
    app = panel(listing(ROWAN | {"waiting_on_state": "stopped"}))
    expect(app.get_by_text("Waits for Hugo Marsh of Darkwood (stopped)")).to_be_visible()


def test_rows_keep_the_servers_order(panel, host):
    app = panel(listing(*TEAM))
    expect(app.locator(".name")).to_have_text([each["name"] for each in TEAM])
    host.send_result(listing(ZOE, ROWAN, ADA))
    expect(app.locator(".name")).to_have_text([ZOE["name"], ROWAN["name"], ADA["name"]])


def test_those_who_need_the_user_stand_out_and_are_counted(panel, host):
    app = panel(listing(*TEAM))
    first, *others = app.get_by_role("listitem").evaluate_all(
        "rows => rows.map((row) => getComputedStyle(row).backgroundColor)"
    )
    assert first not in others
    expect(app.get_by_role("status")).to_have_text("1 needs you")
    host.send_result(listing(ADA, HUGO | {"needs_user": True}))
    expect(app.get_by_role("status")).to_have_text("2 need you")
    both = (each | {"needs_user": True} for each in (HUGO, IRIS))
    host.send_result(listing(*both, terminals_blocked=1))
    expect(app.get_by_role("status")).to_have_text("1 needs you")
    host.send_result(listing(HUGO))
    assert "you" not in shown(app.locator("body"))


@pytest.mark.parametrize("width", [300, 900])
def test_subagents_are_indented_under_their_parents(panel, width):
    app = panel(listing(HUGO, IRIS, agent("Otto Lark of Darkwood", depth=2), ZOE), width=width)
    hugo, iris, otto, zoe = (name.bounding_box()["x"] for name in app.locator(".name").all())
    assert hugo == zoe < iris < otto
    expect(app.get_by_role("listitem", level=2)).to_contain_text(IRIS["name"])


@pytest.mark.parametrize(
    ("result", "heading"),
    [
        (listing(ADA), "shop 1 agent 1 needs you"),
        (listing(HUGO, ZOE, project="till"), "till 2 agents"),
        (listing(ZOE, scope="all"), "All projects 1 agent"),
        (listing(HUGO, ZOE, truncated=True, left_out=498), "shop 500+ agents"),
    ],
)
def test_the_heading_says_what_is_listed(panel, result, heading):
    app = panel(result)
    assert shown(app.locator("header")) == f"{heading} This project All"
    is_cut = "truncated" in result["structuredContent"]
    expect(app.get_by_text("498+ more agents")).to_be_visible(visible=is_cut)


def test_an_open_row_has_the_details(panel):
    app = panel(listing(IRIS | {"alias": "scout", "machine": "build-3"}))
    expect(app.get_by_text("id-iris")).to_be_hidden()
    app.locator("summary").click()
    assert shown(app.locator("dl")) == (
        "Name Iris Vale of Darkwood Alias scout Parent Hugo Marsh of Darkwood"
        " Project example.com/team/shop Branch feature/checkout Folder /home/ada/shop"
        " Machine build-3 Session id-iris"
    )


def test_text_is_never_read_as_html(panel, host):
    markup = '"><mark>a &amp; b<mark>'
    fields = [*ROWAN, "alias", "role", "seat", "parent", "machine", "state_reason", "overlap"]
    app = panel(listing(dict.fromkeys(fields, markup), project=markup))
    host.send_result(failure(markup))
    for selector in ("h1", "#cause", ".name", ".state", ".age", ".task", ".harness", ".branch"):
        expect(app.locator(selector)).to_have_text(markup)
    expect(app.locator(".reason, .other")).to_have_text([markup, markup])
    expect(app.locator("mark")).to_have_count(0)


def test_it_says_that_it_is_loading_until_the_first_result(panel, host):
    app = panel()
    assert shown(app.locator("main")) == "Looking for agents…"
    host.send_result(listing(ADA))
    expect(app.get_by_text("Looking for agents")).to_be_hidden()


def test_an_empty_project_offers_all_projects(panel, host):
    app = panel(listing())
    expect(app.get_by_text("No agents in this project")).to_be_visible()
    app.get_by_role("button", name="Show all projects").click()
    assert host.calls()[0]["arguments"]["scope"] == "all"
    host.answer(listing(scope="all"))
    expect(app.get_by_text("No agents are running")).to_be_visible()
    expect(app.get_by_role("button")).to_have_count(0)


def test_a_first_failure_gives_its_cause_and_can_be_retried(panel, host):
    app = panel(failure("The registry is locked."))
    assert shown(app.locator("main")) == (
        "Could not list the agents The registry is locked. Try again"
    )
    app.get_by_role("button", name="Try again").click()
    host.answer(listing(ADA))
    expect(app.get_by_role("alert")).to_be_hidden()
    expect(app.get_by_role("listitem")).to_have_count(1)


def test_a_result_without_a_list_is_a_failure(panel):
    app = panel({"content": [{"type": "text", "text": "a table"}]})
    expect(app.get_by_role("alert")).to_contain_text("The reply held no list.")


def test_a_cancelled_call_ends_the_loading(panel, host):
    app = panel()
    host.send_cancelled()
    expect(app.get_by_role("alert")).to_contain_text("cancelled")
    expect(app.get_by_text("Looking for agents")).to_be_hidden()


def test_a_reason_and_files_are_shown_when_an_agent_has_them(panel):
    files = ["src/orders.py", "<b>.md"]
    app = panel(listing(ADA | {"state_reason": "permission", "files": files}))
    expect(app.get_by_text("Needs permission")).to_be_visible()
    app.get_by_text("Ada Finch").first.click()
    assert app.locator('[data-field="files"] dd').inner_text().splitlines() == files


def test_every_reason_is_put_into_words(panel):
    reasons = set(get_args(StateReason)) - {"ended", "replaced", "interrupted"}  # never listed
    rows = (agent(f"{each} Ash of Fen", "idle", state_reason=each) for each in reasons)
    words = panel(listing(*rows)).locator(".reason").all_inner_texts()
    assert len(set(words)) == len(reasons) and all(each[0].isupper() for each in words)


def test_an_overlap_is_counted_shown_in_its_row_and_listed_in_the_details(panel, host):
    app = panel(listing(ADA | OVERLAPS, ZOE, shared_files=2))
    assert "2 overlaps" in shown(app.locator("header"))
    expect(app.locator(".overlap:visible")).to_have_text([OVERLAPS["overlap"]])
    app.locator("summary").first.click()
    assert app.locator('[data-field="overlaps"] dd').first.inner_text().splitlines() == [
        "src/pay.py, with Hugo Marsh of Darkwood, in the same checkout",
        "README.md, with Rowan Oak of Darkwood",
    ]
    host.send_result(listing(ADA, ZOE))
    assert "overlap" not in shown(app.locator("body")).lower()


def test_a_subagent_shows_its_folder_only_if_that_is_not_its_parents(panel):
    away = IRIS | {"session_id": "away", "folder": "shop-tests"}
    same = {"folder": "shop-checkout"}
    app = panel(listing(HUGO | same, IRIS | same, away))
    expect(app.locator(".folder")).to_have_text(["shop-checkout", "", "shop-tests"])
