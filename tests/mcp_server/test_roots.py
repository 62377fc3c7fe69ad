"""An editor starts the server in the home folder, and the agent still gets the right project."""

import json
import math
from unittest import mock

import anyio
import pytest
from mcp import MCPError
from mcp.types import INTERNAL_ERROR, ErrorData

from mcp_server.roots import Roots
from mcp_server.transport.warm_up import opening
from tests.support import claude as cc
from tests.support.editor import Editor, editor
from tests.support.home import ERAS
from tests.support.wire import raw_server, tool_call

pytestmark = [
    pytest.mark.anyio,
    pytest.mark.filterwarnings("ignore::mcp.shared.exceptions.MCPDeprecationWarning"),
]
both_eras = pytest.mark.parametrize("era", ERAS)


@pytest.fixture
def shop(home):
    folder = home.repository(home.path / "my shöp #1", "git@example.com:team/shop.git")
    home.run("config", "set", "Prices are in cents.", cwd=folder)
    return folder


@pytest.fixture
def blog(home):
    folder = home.repository(home.path / "blog", "git@example.com:team/blog.git")
    home.run("config", "set", "Write plainly.", cwd=folder)
    return folder


def instructions(whoami):
    return whoami["current_config"]["system_prompt"]


@both_eras
async def test_the_first_root_gives_project_branch_neighbours_and_instructions(
    home, era, shop, blog
):
    home.run("register", "near", cwd=shop)
    home.run("register", "far", cwd=blog)
    async with editor(home, era, home.path / "deleted", shop, blog) as code:
        assert instructions(await code.read("whoami")) == "Prices are in cents."
        me = await code.call("register", "chat")
        assert (me["project"], me["branch"]) == ("example.com/team/shop", "main")
        assert me["cwd"] == str(shop) and "next_step" not in await code.call("whoami", "chat")
        listed = (await code.call("discover", "chat"))["agents"]
        assert {each["session_id"] for each in listed} == {"chat", "near"}
        prompt = await code.client.get_prompt("prime")
        assert "Prices are in cents." in prompt.messages[0].content.text
        saved = await code.call("configure", "chat", append_prompt="Round down.")
        assert saved["scope"] == "project" and "reach" not in saved
        everywhere = await code.call("configure", "chat", scope="user", append_prompt="Be kind.")
        assert "every project" in everywhere["reach"]
        assert era != "legacy" or code.times_asked == 1
    assert "Round down." not in home.out("config", "show", cwd=blog)


@both_eras
@pytest.mark.parametrize("chat", ["chat", None])
async def test_an_agent_follows_a_change_of_roots(home, era, chat, shop, blog):
    async with editor(home, era, shop) as code:
        session = (await code.call("register", chat))["session_id"]
        await code.open_folders(blog, shop)
        assert instructions(await code.read("whoami")) == "Write plainly."
        me = await code.call("whoami", chat)
        assert (instructions(me), me["identity"]["cwd"]) == ("Write plainly.", str(blog))
        assert cc.running(home, "--scope", "repo", cwd=blog) == {session}
        assert cc.running(home, "--scope", "repo", cwd=shop) == set()


@both_eras
async def test_a_chosen_directory_stands_until_the_roots_change(home, era, shop, blog):
    async with editor(home, era, shop) as code:
        await code.call("annotate", "chat", cwd=str(blog))
        assert instructions(await code.call("whoami", "chat")) == "Write plainly."
        await code.open_folders(home.project)
        assert (await code.call("whoami", "chat"))["identity"]["project"] == str(home.project)


@both_eras
async def test_roots_never_move_an_agent_that_hooks_have_placed(home, harness, era, shop, blog):
    cc.start(harness(cwd=blog), "hooked")
    async with editor(home, era, shop) as code:
        assert (await code.call("annotate", "hooked", summary="x"))["cwd"] == str(blog)


@both_eras
async def test_a_terminal_harness_is_asked_only_if_it_started_us_nowhere(home, era, shop):
    for cwd, is_asked in ((shop, False), (home.path, True)):
        async with editor(home, era, shop, name="claude-code", cwd=cwd) as claude:
            assert instructions(await claude.call("whoami")) == "Prices are in cents."
            assert bool(claude.times_asked) is is_asked


async def test_a_silent_client_is_served_and_its_late_answer_counts(home, shop):
    may_answer, slow = anyio.Event(), Editor([shop])

    async def answer_late(context):
        await may_answer.wait()
        return await slow.list_roots(context)

    async with editor(home, "legacy", list_roots_callback=answer_late) as code:
        with anyio.fail_after(30):
            assert "project" not in await code.call("register", "chat")
            assert "cwd" in (await code.call("whoami", "chat"))["next_step"]
            may_answer.set()
            while not instructions(me := await code.call("whoami", "chat")):
                await anyio.lowlevel.checkpoint()
        assert me["identity"]["cwd"] == str(shop)


async def test_once_a_question_has_run_out_no_call_waits_for_it():
    silent = mock.Mock(send_request=lambda *_: anyio.sleep_forever())
    with anyio.move_on_after(30) as hang:
        async with anyio.create_task_group() as background:
            roots = Roots(background)
            for lock_timeout in (0, math.inf):
                with mock.patch("mcp_server.roots._TIMEOUT_SECONDS", lock_timeout):
                    roots.ask_once(silent)
                    await roots.wait()
            background.cancel_scope.cancel()
    assert not hang.cancelled_caught


async def test_a_client_that_must_answer_within_the_call_is_left_alone_once_slow(home, shop):
    any_answer_is_slow = home.patched("import mcp_server.roots as r; r._TIMEOUT_SECONDS = -1")
    async with editor(home, "auto", shop, env=any_answer_is_slow) as code:
        for _ in range(3):
            assert instructions(await code.call("whoami")) == "Prices are in cents."
    assert code.times_asked == 1


@both_eras
async def test_a_client_that_refuses_is_asked_once(home, era):
    refusals = []

    async def refuse(_):
        refusals.append(ErrorData(code=INTERNAL_ERROR, message="Not telling."))
        return refusals[-1]

    async with editor(home, era, list_roots_callback=refuse) as code:
        if era != "legacy":  # There, this client gives up the call that carried the question.
            with pytest.raises(MCPError, match="Not telling"):
                await code.call("whoami")
        for _ in range(2):
            assert "cwd" in (await code.call("whoami"))["next_step"]
    assert len(refusals) == 1


@pytest.mark.parametrize(
    ("roots", "finds_it"),
    [
        (["vscode-vfs://github/team/blog", "file://elsewhere/tmp", "file:///%00", "{uri}"], True),
        (["{path}"], True),
        ([], False),
        ([7], False),
    ],
)
def test_roots_that_are_no_local_folders_are_passed_over(home, shop, roots, finds_it):
    spellings = {"{uri}": shop.as_uri(), "{path}": str(shop)}
    initialize, initialized, *_ = opening("2025-11-25")
    initialize["params"]["capabilities"] = {"roots": {}}
    with raw_server(home) as server:
        server.ask(initialize)
        server.send(initialized)
        question = server.ask(tool_call("whoami"))
        assert question["method"] == "roots/list"
        answer = {"roots": [{"uri": spellings.get(root, root)} for root in roots]}
        reply = server.ask({"jsonrpc": "2.0", "id": question["id"], "result": answer})
    assert bool(instructions(reply["result"]["structuredContent"])) is finds_it


async def test_cursor_passes_its_folder_through_the_entry_that_setup_wrote(home, shop, blog):
    home.run("setup", "cursor", "--yes")
    entry = json.loads((home.path / ".cursor/mcp.json").read_text())["mcpServers"]["agent-id"]

    async def whoami(folder, *roots):
        env = {
            key: text.replace("${workspaceFolder}", folder) for key, text in entry["env"].items()
        }
        async with editor(home, "legacy", *roots, name="cursor-vscode", env=env) as cursor:
            assert (await cursor.call("register"))["harness"] == "cursor"
            return await cursor.call("whoami")

    assert instructions(await whoami(str(shop))) == "Prices are in cents."
    assert instructions(await whoami(str(shop), blog)) == "Write plainly."
    assert "cwd" in (await whoami("${workspaceFolder}"))["next_step"]


@pytest.mark.parametrize(
    ("name", "started_in"), [("cursor-vscode", "."), ("other", "/"), ("claude-ai", "project")]
)
async def test_with_no_project_it_asks_for_one_and_widens_no_scope(home, name, started_in):
    (notes := home.path / "notes").mkdir()
    async with editor(home, "legacy", name=name, cwd=home.path / started_in) as app:
        assert "Call register, with the absolute path" in (await app.call("whoami"))["next_step"]
        assert "project" not in await app.call("register")
        assert "call annotate with its absolute path" in (await app.call("whoami"))["next_step"]
        assert "Your project is not known" in await app.call("prime")
        saved = await app.call("configure", append_prompt="Use tabs.", scope="user")
        assert "for every project" in saved["reach"]

        assert (await app.call("annotate", cwd=str(notes)))["project"] == str(notes)
        assert "next_step" not in await app.call("whoami")
        assert (await app.call("configure", append_prompt="Be brief."))["scope"] == "project"


def test_an_agent_that_hooks_place_in_the_home_folder_is_not_asked(home, harness):
    claude = harness(cwd=home.path)
    cc.start(claude, "A")
    assert "next_step" not in cc.call(claude, "A", "whoami")
