"""The server under the SDK's own client, in both protocol eras."""

import json

import pytest
from mcp import MCPError
from mcp.types import ResourceTemplateReference

from tests.support.home import ERAS

pytestmark = [pytest.mark.anyio, pytest.mark.parametrize("era", ERAS)]


async def call(client, tool, meta=None, **arguments):
    result = await client.call_tool(tool, arguments, meta=meta)
    assert not result.is_error, result.content
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def refusal(client, tool, meta=None, **arguments):
    result = await client.call_tool(tool, arguments, meta=meta)
    assert result.is_error
    return result.content[0].text


async def read(client, name):
    return (await client.read_resource(f"agent-id://{name}")).contents[0].text


async def test_two_agents_in_one_directory_know_themselves_and_each_other(home, era):
    async with home.client(era) as one, home.client(era) as two:
        stranger = await call(one, "whoami")
        assert not stranger["registered"] and "register" in stranger["next_step"]
        assert "call register" in await refusal(one, "annotate", summary="Too early")
        first, second = await call(one, "register"), await call(two, "register", family="oak")
        assert first["name"] != second["name"] and " Oak of " in second["name"]
        assert (await call(one, "register"))["name"] == first["name"]
        await call(two, "annotate", summary="Fixing the parser", extensions={"ci": {"run": None}})
        me = await call(one, "whoami")
        assert (me["label"], me["source"]) == (first["name"], "connection")
        assert me["identity"]["cwd"] == str(home.project) and second["name"] in me["warnings"][0]
        assert f"You are {first['name']}" in await read(one, "prime")
        listing = await call(one, "discover")
        assert listing["scope"] == "repo" and "truncated" not in listing
        assert [
            (each["name"], each.get("self"), each.get("summary")) for each in listing["agents"]
        ] == [
            (second["name"], None, "Fixing the parser"),
            (first["name"], True, None),
        ]
        assert (await call(one, "discover", limit=1))["truncated"] is True
        found = await call(one, "lookup", identifier=second["slug"])
        assert found["extensions"] == {"ci": {"run": None}}
    assert home.json("discover") == []


@pytest.mark.processes("the server from start to exit")
async def test_connecting_listing_and_reading_register_nobody(home, era):
    env = {"CLAUDE_CODE_SESSION_ID": "throwaway"}
    async with home.client(era, env=env, name="claude-code") as client:
        await client.list_tools()
        for resource in (await client.list_resources()).resources:
            assert await read(client, resource.name)
        for prompt in (await client.list_prompts()).prompts:
            assert (await client.get_prompt(prompt.name)).messages[0].content.text
        assert (await call(client, "discover"))["agents"] == []
        assert not (await call(client, "whoami"))["registered"]
    assert not home.root.exists()


async def test_sloppy_arguments_mean_what_the_model_meant(home, era):
    async with home.client(era) as client:
        await call(client, "register", session_id="", family=None)
        before = await call(client, "annotate", summary="Kept", extensions='{"ci": {"a": [1]}}')
        after = await call(
            client, "annotate", state="IDLE", summary="", cwd=None, extensions={}, clear=[]
        )
        changed = {key for key in after if after[key] != before.get(key)}
        assert changed == {"state", "state_since", "state_source", "updated_at", "unseen"}
        for literal in ("null", "[1]", '{"a":1}', "123", 123):
            assert (await call(client, "annotate", summary=literal))["summary"] == str(literal)
        assert json.loads(await read(client, "annotate"))["extensions"] == {"ci": {"a": [1]}}
        assert (await call(client, "annotate", cwd="sub/../src"))["cwd"] == str(
            home.project / "src"
        )
        assert "summary" not in await call(client, "annotate", clear="summary, extensions.ci")
        listing = await call(client, "discover", limit="5", scope="All", wait_for_previous=True)
        assert (listing["scope"], listing["ignored"]) == ("all", ["wait_for_previous"])
        misspelt = await refusal(client, "annotate", sumary="x")
        assert "nothing to change" in misspelt and "sumary" in misspelt
        assert "limit must be a whole number" in await refusal(client, "discover", limit="many")
        assert "must be a JSON object" in await refusal(client, "annotate", extensions=[1])
        assert "identifier is required" in await refusal(client, "lookup")


async def test_threads_that_interleave_on_one_connection_are_two_identities(home, era):
    a, b = {"threadId": "A"}, {"threadId": "B", "x-codex-turn-metadata": {"parent_thread_id": "A"}}
    async with home.client(
        era, name="codex-mcp-client", env={"AGENT_ID_SESSION_ID": "C"}
    ) as client:
        child = await call(client, "annotate", b, summary="of B")
        parent = await call(client, "annotate", a, summary="of A")
        for meta, agent in ((b, child), (a, parent)):
            me = await call(client, "whoami", meta)
            assert (me["identity"], me["source"]) == (agent, "request")
        assert (child["parent"], child["harness"]) == (parent["name"], "codex")
        assert "lookup" in await refusal(client, "annotate", a, session_id="B", summary="x")
        worker = await call(client, "register", a, session_id="worker")
        assert worker["session_id"] == "worker" and "harness" not in worker


async def test_session_id_means_me_and_only_register_takes_an_unknown_one(home, era):
    async with home.client(era) as client:
        assert "register it first" in await refusal(
            client, "annotate", session_id="chat", summary="x"
        )
        name = (await call(client, "register", session_id="chat"))["name"]
        me = await call(client, "whoami", session_id="chat")
        assert (me["label"], me["source"]) == (name, "argument")
        assert not (await call(client, "whoami"))["registered"]


async def test_resources_agree_with_tools_and_the_template_completes(home, era):
    async with home.client(era, env={"AGENT_ID_SESSION_ID": "s"}) as client:
        agent = await call(client, "annotate", alias="reviewer")
        for name in ("whoami", "discover"):
            assert json.loads(await read(client, name)) == await call(client, name)
        assert json.loads(await read(client, "register"))["slug"] == agent["slug"]
        assert await read(client, "prime") == (await client.call_tool("prime", {})).content[0].text
        for identifier in ("s", "reviewer", agent["name"].replace(" ", "%20")):
            assert json.loads(await read(client, f"agents/{identifier}")) == agent
        template, *_ = (await client.list_resource_templates()).resource_templates
        reference = ResourceTemplateReference(type="ref/resource", uri=template.uri_template)
        for typed, values in (("", ["reviewer", agent["slug"]]), ("REVIEW", ["reviewer"])):
            done = await client.complete(reference, {"name": "identifier", "value": typed})
            assert done.completion.values == values
        for missing, cause in (("agents/nobody", "no identity found"), ("other", "no resource")):
            with pytest.raises(MCPError, match=cause):
                await read(client, missing)
        remember = await client.get_prompt("remember", {"preference": "Use {tabs}"})
        assert "Use {tabs}" in remember.messages[0].content.text


async def test_an_agent_changes_its_instructions_by_following_whoami(home, era):
    async with home.client(era, env={"AGENT_ID_SESSION_ID": "s", "AGENT_ID_ROLE": "qa"}) as client:
        me = await call(client, "whoami")
        empty = {"system_prompt": "", "system_prompt_length": 0, "extra_config": {}, "revision": 0}
        how = me["self_modification"]
        assert me["current_config"] == empty and "role layer" in how["instructions"]
        for _ in range(2):
            saved = await call(client, how["tool"], **how["example_arguments"])
            assert (saved["status"], saved["revision"]) == ("applied", 1)
        assert saved["current_config"] == (await call(client, "whoami"))["current_config"]
        assert (await read(client, "prime")).count("Be concise.") == 1
        assert home.json("config", "history", "--all")[0]["author"] == home.out("lookup", "s")

        await call(client, "configure", system_prompt="字" * 8000, extra_config='{"a": 1}')
        full = await call(client, "whoami")
        assert full["current_config"]["layers"][0]["system_prompt"] == "字" * 8000
        await call(client, "configure", **full["self_modification"]["example_arguments"])
        cleared = await call(client, "configure", clear=["system_prompt", "extra_config"])
        assert cleared["current_config"].items() >= (empty | {"revision": 3}).items()

        for mode, words in (("review", "config approve"), ("locked", "will refuse")):
            home.settings(f'self_edit = "{mode}"')
            assert words in (await call(client, "whoami"))["self_modification"]["instructions"]
        assert "locked" in await refusal(client, "configure", append_prompt="x")


async def test_the_second_of_two_replacements_gets_a_conflict_with_the_current_text(home, era):
    home.run("config", "set", "Base.")
    async with home.client(era) as one, home.client(era) as two:
        await call(one, "configure", system_prompt="One's.", expected_revision=1)
        conflict = await refusal(two, "configure", system_prompt="Two's.", expected_revision=1)
        assert "conflict" in conflict and "One's." in conflict and "revision 2" in conflict
        await call(one, "configure", append_prompt="A.")
        saved = await call(two, "configure", append_prompt="B.")
        assert saved["current_config"]["system_prompt"] == "One's.\nA.\nB."


async def test_a_wait_reports_progress_and_an_unknown_tool_is_a_protocol_error(
    home, era, monkeypatch
):
    monkeypatch.setattr("mcp_server.server._PROGRESS_SECONDS", 0.01)
    home.run("register", "other")

    async def finish(*_):
        home.run("annotate", "other", "--state", "idle")

    async with home.client(era) as client:
        result = await client.call_tool("wait", {"identifier": "other"}, progress_callback=finish)
        with pytest.raises(MCPError, match="there is no tool") as caught:
            await client.call_tool("nope", {})
    assert (result.structured_content["outcome"], caught.value.code) == ("finished", -32602)
