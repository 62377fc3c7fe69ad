"""The lists that editors show: the table, the filters, and the panel's tool."""

import re
from contextlib import nullcontext

import pytest
from markdown_it import MarkdownIt
from mcp import MCPError
from mcp.types import ResourceTemplateReference

import identity
from tests.support import claude as cc
from tests.support.editor import APP_TYPE, editor
from tests.support.home import ERAS, REPOSITORY

pytestmark = pytest.mark.anyio
both_eras = pytest.mark.parametrize("era", ERAS)

HOSTILE = (
    r"a|b \| `c` **d** _e_ ~~f~~ <img src=x onerror=y> [g](https://example.com) ![h](i) &amp; j\ "
    "www.example.com"
)


@pytest.fixture
def team(home, harness):
    """Oldest first: a blocked agent, a lead and its subagent, an idle one, and one elsewhere."""
    home.repository(home.project, "git@example.com:team/shop.git")
    home.run("register", "stuck")
    home.run("annotate", "stuck", "--state", "blocked", "--summary", "Migrate the orders")
    claude = harness()
    cc.start(claude, "lead")
    claude.hook(cc.event(cc.PROMPT, "lead"))
    claude.hook(cc.event("SubagentStart", "lead", agent_id="helper"))
    home.run("register", "resting")
    home.run("annotate", "resting", "--state", "idle", "--alias", "reviewer")
    home.run("register", "far", cwd=home.path)
    order = ("stuck", "resting", "lead", "lead.helper")
    return {session: home.out("lookup", session) for session in order}


def table(markdown):
    """Each row of a rendered table by column, having checked that only a state has markup."""
    rows, in_table = [], False
    for token in MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown):
        in_table = token.type == "table_open" or (in_table and token.type != "table_close")
        if token.type == "tr_open":
            rows.append([])
        elif in_table and token.type == "inline":
            text = "".join(child.content for child in token.children)
            assert text == "blocked" or {child.type for child in token.children} <= {"text"}
            rows[-1].append(text)
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


@both_eras
async def test_neighbors_is_a_table_with_the_urgent_first(home, era, team):
    async with editor(home, era, home.project) as code:
        text = await code.read("neighbors")
        everyone = table(await code.read("neighbors?scope=all"))
    assert text.startswith("# Agents in example.com/team/shop\n\n4 agents, 1 blocked.")
    stuck, resting, lead, helper = table(text)
    assert re.fullmatch(r"(\S+ )?\d\d:\d\d", stuck.pop("Since"))
    assert list(stuck.values()) == [
        *(team["stuck"], "blocked", "", "main", "project", "Migrate the orders")
    ]
    assert (lead["Agent"], lead["State"], lead["Harness"]) == (team["lead"], "working", "claude")
    assert helper["Agent"] == f"└ {team['lead.helper']}"
    assert resting["Agent"] == f"{team['resting']} (reviewer)"
    assert len(everyone) == 5


async def test_what_agents_wrote_stays_text_in_the_table(home):
    home.repository(home.project)
    home.git("switch", "-c", "a|<b>_c_")
    async with editor(home, "legacy", home.project) as code:
        assert "No agents to list." in await code.read("neighbors")
        await code.call("annotate", "chat", summary=HOSTILE)
        text = await code.read("neighbors")
    (row,) = table(text)
    assert (row["Task"], row["Branch"]) == (HOSTILE, "a|<b>_c_")
    assert "https://" not in text and "www." not in text  # Many renderers make links of these.


@both_eras
async def test_the_discover_template_filters_as_the_tool_does(home, era, team):
    cases = {
        "scope=all": ({"scope": "all"}, 5),
        "state=Blocked": ({"state": "blocked"}, 1),
        "scope=&state=&query=the%20orders": ({"query": "the orders"}, 1),
        "scope=all&state=idle&query=orders": (
            {"scope": "all", "state": "idle", "query": "orders"},
            0,
        ),
        "": ({}, 4),
    }
    async with editor(home, era, home.project) as code:
        for filters, (arguments, count) in cases.items():
            listing = await code.read(f"discover?{filters}")
            assert listing == await code.call("discover", **arguments)
            assert len(listing["agents"]) == count
        faults = {"state=busy": "use one of: working", "colour=red": "no filter 'colour'"}
        for filters, cause in (faults | {"state=idle&state=working": "twice"}).items():
            with pytest.raises(MCPError, match=cause):
                await code.read(f"discover?{filters}")

        uri = "agent-id://discover{?scope,state,query}"
        offered = (await code.client.list_resource_templates()).resource_templates
        assert uri in [each.uri_template for each in offered]
        reference = ResourceTemplateReference(type="ref/resource", uri=uri)
        done = await code.client.complete(reference, {"name": "state", "value": "w"})
        assert done.completion.values == ["working", "waiting"]


@both_eras
async def test_the_panels_rows_come_in_the_order_of_watch(home, era, team):
    async with editor(home, era, home.project, panel=True) as code:
        await code.call("register", "chat")
        result = await code.result("show_agents", "chat")
        data = result.structured_content
        # The page's own calls do not say which chat they come from.
        everyone = await code.call("show_agents", scope="all", session_id=data["viewer"])
        refused = await code.result("show_agents", scope="directory")
    rows = data.pop("agents")
    assert data.pop("terminals_blocked") == data.pop("unseen") == 1
    assert data == {"scope": "repo", "project": "example.com/team/shop", "viewer": "chat"}
    assert [row["session_id"] for row in rows] == [*team, "chat"]
    assert [row.get("depth") for row in rows] == [None, None, None, 1, None]
    assert [row.get("needs_user") for row in rows] == [True, None, None, None, None]
    assert re.fullmatch(r"\d+[sm]", rows[0]["age"]) and rows[0]["folder"] == "project"
    assert table(result.content[0].text)[-1]["Agent"] == f"{rows[-1]['name']} (you)"
    assert (everyone["project"], len(everyone["agents"])) == (data["project"], 6)
    assert [row["session_id"] for row in everyone["agents"] if row.get("self")] == ["chat"]
    assert refused.is_error and "use one of: repo, all" in refused.content[0].text


async def test_a_long_list_is_cut_after_the_urgent_are_put_first(home, monkeypatch):
    monkeypatch.setattr("os.environ", home.env)
    with identity.connect() as registry:
        for number in range(60):
            registry.register(session_id=f"s{number}", cwd=str(home.project))
            registry.annotate(session_id=f"s{number}", state="idle" if number else "blocked")
    async with editor(home, "legacy", home.project, panel=True) as code:
        data = await code.call("show_agents")
        assert "60 agents, 1 blocked" in await code.read("neighbors")
    assert (len(data["agents"]), data["left_out"]) == (50, 10)
    assert data["agents"][0]["session_id"] == "s0"


@both_eras
async def test_the_page_is_served_and_may_call_only_its_own_tool(home, era):
    async with editor(home, era, panel=True) as code:
        views = {tool.name: tool.meta["ui"] for tool in (await code.client.list_tools()).tools}
        (page,) = (
            await code.client.read_resource(views.pop("show_agents")["resourceUri"])
        ).contents
    assert "configure" in views
    assert all(view == {"visibility": ["model"]} for view in views.values())
    assert page.mime_type == APP_TYPE
    assert page.text == (REPOSITORY / "mcp_server/panel/panel.html").read_text(encoding="utf-8")


@both_eras
@pytest.mark.processes("the warm start")
async def test_only_clients_with_the_extension_see_the_tool_warm_or_cold(home, era):
    for panel in (True, False, True, False):  # The last two are answered from the cache.
        async with editor(home, era, panel=panel) as code:
            names = [tool.name for tool in (await code.client.list_tools()).tools]
            assert ("show_agents" in names) is panel
            with nullcontext() if panel else pytest.raises(MCPError, match="no tool"):
                assert not (await code.result("show_agents")).is_error
