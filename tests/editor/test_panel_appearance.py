"""The panel fits its host: theme, style variables and size."""

import pytest
from playwright.sync_api import expect

from tests.editor.listings import ADA, OVERLAPS, TEAM, agent, failure, listing

pytestmark = pytest.mark.editor

LONG = "W" * 200
LONG_FIELDS = dict.fromkeys(("summary", "branch", "folder", "cwd", "harness", "waiting_on"), LONG)
SPRAWLING = agent(LONG, "stopped", depth=9, needs_user=True, self=True, overlap=LONG, **LONG_FIELDS)


def luminance(locator, css_property):
    """The relative luminance of an opaque colour, as WCAG defines it."""
    script = """(element, name) => {
        const canvas = new OffscreenCanvas(1, 1).getContext("2d");
        canvas.fillStyle = getComputedStyle(element).getPropertyValue(name);
        canvas.fillRect(0, 0, 1, 1);
        return [...canvas.getImageData(0, 0, 1, 1).data.slice(0, 3)].map((byte) => byte / 255);
    }"""
    red, green, blue = (
        each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4
        for each in locator.evaluate(script, css_property)
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def is_dark(app):
    return luminance(app.locator("#panel"), "background-color") < 0.5


def test_it_follows_the_hosts_theme(panel, host):
    app = panel(listing(ADA), context={"theme": "dark"})
    assert is_dark(app)
    host.change_context(locale="en-GB")
    assert is_dark(app)
    host.change_context(theme="light")
    assert not is_dark(app)


def test_with_no_theme_it_follows_the_system(panel, host):
    app = panel(listing(ADA))
    assert not is_dark(app)
    host.page.emulate_media(color_scheme="dark")
    expect(app.locator("#panel")).not_to_have_css("background-color", "rgb(255, 255, 255)")
    assert is_dark(app)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_its_own_colours_are_readable(panel, theme):
    app = panel(listing(ADA | OVERLAPS), context={"theme": theme})
    paper = luminance(app.locator("#panel"), "background-color")
    for selector in (
        ".given",
        ".realm",
        ".task",
        ".age",
        ".branch",
        ".call",
        ".overlap",
        "#urgent",
    ):
        darker, lighter = sorted([paper, luminance(app.locator(selector), "color")])
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, selector


def test_it_takes_the_hosts_style_variables(panel, host):
    variables = {"--color-background-primary": "rgb(1, 2, 3)", "--font-sans": "serif"}
    app = panel(listing(ADA), context={"styles": {"variables": variables}})
    expect(app.locator("#panel")).to_have_css("background-color", "rgb(1, 2, 3)")
    expect(app.locator(".task")).to_have_css("font-family", "serif")
    host.change_context(styles={"variables": {"--color-text-primary": "rgb(9, 8, 7)"}})
    expect(app.locator(".task")).to_have_css("color", "rgb(9, 8, 7)")


@pytest.mark.parametrize("width", [268, 300, 680])  # 268 is VS Code's default
def test_nothing_spills_sideways_or_overlaps(panel, host, width):
    app = panel(listing(SPRAWLING, *TEAM, project=LONG), width=width)
    host.send_result(failure(LONG))
    app.locator("summary").first.click()
    assert app.evaluate("document.documentElement.scrollWidth") == width
    assert app.locator("#panel").evaluate("panel => panel.scrollWidth === panel.clientWidth")
    for row in app.get_by_role("listitem").all():
        name, status = (row.locator(part).bounding_box() for part in (".name", ".status"))
        assert name["width"] >= 40
        assert name["x"] + name["width"] <= status["x"] <= width - status["width"]


def test_a_long_task_is_cut_until_its_row_is_opened(panel):
    app = panel(listing(ADA | {"summary": "and so on " * 24}), width=300)
    is_cut = "element => element.scrollHeight > element.clientHeight"
    assert app.locator(".doing").evaluate(is_cut)
    app.locator("summary").click()
    assert not app.locator(".doing").evaluate(is_cut)


def test_it_reports_its_height_as_it_grows_and_shrinks(panel, host):
    app = panel()
    heights = []
    for result in (failure("Disk full."), listing(*TEAM), listing(ADA)):
        host.send_result(result)
        heights.append(host.sizes()[-1]["height"])
        app.wait_for_function("height => innerHeight === height", arg=heights[-1])
        assert app.evaluate("document.documentElement.scrollHeight") == heights[-1]
    assert heights[0] < heights[1] > heights[2]

    reports = host.sizes()
    host.send_result(listing(ADA))
    assert host.sizes() == reports


def test_a_change_of_theme_replaces_the_old_themes_colours(panel, host):
    def theme(name, paper, ink):
        colours = {"--color-background-primary": paper, "--color-text-primary": ink}
        return {"theme": name, "styles": {"variables": colours}}

    app = panel(listing(ADA), context=theme("dark", "#111", "#eee"))
    host.change_context(**theme("light", "#fff", "#111"))
    assert not is_dark(app)
    assert all(luminance(app.locator(each), "color") < 0.2 for each in (".task", ".call", ".age"))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_high_contrast_keeps_what_colour_alone_showed(panel, host, scheme):
    host.page.emulate_media(forced_colors="active", color_scheme=scheme)
    app = panel(listing(*TEAM))
    expect(app.locator("li.urgent")).to_have_css("border-left-width", "4px")
    chosen, other = (luminance(each, "border-top-color") for each in app.locator("label").all())
    paper = luminance(app.locator("#panel"), "background-color")
    assert chosen != other == paper
    assert abs(luminance(app.locator(".mark").first, "background-color") - paper) > 0.9


def test_a_task_that_is_written_from_right_to_left_reads_so(panel):
    app = panel(
        listing(ADA | {"summary": "\u05ea\u05e7\u05df Stripe \u05e2\u05db\u05e9\u05d9\u05d5"})
    )
    lefts = """task => [0, 4, 11].map((at) => {
        const letter = new Range();
        letter.setStart(task.firstChild, at);
        letter.setEnd(task.firstChild, at + 1);
        return letter.getBoundingClientRect().left;
    })"""
    first, latin, last = app.locator(".task").evaluate(lefts)
    assert first > latin > last


def test_the_focused_row_is_never_under_the_header(panel, host):
    many = [agent(f"N{number} Oak of Darkwood") for number in range(30)]
    app = panel(listing(ADA, *many, shared_files=12, unseen=11, left_out=100), width=280)
    host.page.add_style_tag(content="iframe { max-height: 300px }")
    app.locator("summary").first.focus()
    host.page.keyboard.press("End")
    for _ in range(8):
        host.page.keyboard.press("ArrowUp")
    header, row = (app.locator(each).bounding_box() for each in ("header", "summary:focus"))
    assert row["y"] >= header["y"] + header["height"] > 60
