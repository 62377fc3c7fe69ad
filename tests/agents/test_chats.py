"""Chats that share one connection, with no hooks to say when they start or end."""

from unittest import mock

import pytest

from identity.model.clock import HOUR, MINUTE
from identity.request import Request
from tests.support import claude as cc
from tests.support import disk
from tests.support.editor import backdate, editor
from tests.support.home import ERAS, payload

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("era", ERAS)
async def test_two_chats_keep_their_names_and_summaries_through_a_reload(home, era):
    async with editor(home, era, home.project) as code:
        assert not (await code.call("whoami", "one"))["registered"] and not home.root.exists()
        before = {chat: await code.call("annotate", chat, summary=chat) for chat in ("one", "two")}
        assert before["one"]["name"] != before["two"]["name"]
        assert cc.running(home) == {"one", "two"}
        assert not (await code.read("whoami"))["registered"]
    assert cc.running(home) == set()

    async with editor(home, era, home.project) as code:
        for chat, earlier in before.items():
            me = await code.call("whoami", chat)
            assert (me["label"], me["source"]) == (earlier["name"], "request")
            assert (me["identity"]["summary"], me["identity"]["harness"]) == (chat, "vscode")
            assert me["identity"]["state"] != "stopped"
        assert cc.running(home) == {"one", "two"}
    assert cc.running(home) == set()


@pytest.mark.parametrize("names_itself_first", [True, False])
async def test_a_chat_that_chose_its_own_id_stops_with_the_connection(home, names_itself_first):
    async with editor(home, "legacy", name="Zed", cwd=home.project) as zed:
        for session_id in ("chat-2", None)[:: 1 if names_itself_first else -1]:
            await zed.call("register", session_id=session_id)
        assert (await zed.call("annotate", session_id="chat-2", summary="x"))["harness"] == "zed"
        assert len(cc.running(home)) == 2
    assert cc.running(home) == set()

    async with editor(home, "legacy", name="Zed", cwd=home.project) as zed:
        await zed.call("whoami", session_id="chat-2")
        assert cc.running(home) == {"chat-2"}


async def test_a_quiet_chat_leaves_the_list_and_any_call_brings_it_back(home):
    async with editor(home, "legacy", home.project, panel=True) as code:
        await code.call("annotate", "chat", state="working")
        calls = {"whoami": {}, "discover": {}, "lookup": {"identifier": "chat"}, "prime": {}}
        for tool, arguments in (calls | {"show_agents": {}}).items():
            backdate(home, "chat", HOUR + MINUTE)
            assert cc.running(home) == set() and cc.running(home, "--all") == {"chat"}
            assert cc.state(home, "chat") == "unknown"
            await code.call(tool, "chat", **arguments)
            assert cc.running(home) == {"chat"}, tool


async def test_calls_that_only_read_keep_a_chat_listed_but_its_panel_does_not(home):
    async with editor(home, "legacy", home.project, panel=True) as code:
        written = (await code.call("register", "chat"))["updated_at"]
        assert (await code.call("whoami", "chat"))["identity"]["updated_at"] == written
        backdate(home, "chat", 40 * MINUTE)
        await code.call("whoami", "chat")
        backdate(home, "chat", 40 * MINUTE)
        assert len((await code.call("show_agents", session_id="chat"))["agents"]) == 1
        backdate(home, "chat", 40 * MINUTE)
        assert (await code.call("show_agents", session_id="chat"))["agents"] == []


def test_a_chat_reads_a_locked_registry_without_waiting_for_the_lock(home, machine):
    meta, store = {"vscode.conversationId": "chat"}, machine.registry.store
    first = machine.server(machine.start("code"), name="Visual Studio Code", meta=meta)
    name = str(first.register().agent.name)
    backdate(home, "chat", 2 * MINUTE)
    with disk.locked(home), mock.patch.object(store, "writing", wraps=store.writing) as writing:
        (second := Request(machine.registry, first.sender)).note_call()
        assert second.whoami().label == name
    writing.assert_called_once_with(wait=False)


async def test_a_read_revives_neither_a_chat_that_signed_off_nor_another_kind_of_agent(
    home, harness
):
    worker = harness("editor", env={"AGENT_ID_SESSION_ID": "worker"})
    worker.call("register")
    worker.kill()
    async with editor(home, "legacy", home.project) as code:
        await code.call("annotate", "chat", state="stopped")
        await code.call("whoami", "chat")
        await code.call("whoami", session_id="worker")
        assert cc.running(home) == set()


def test_a_conversation_with_hooks_stays_listed_however_quiet(home, harness):
    codex = harness("codex", client="codex-mcp-client")
    for thread in ("hooked", "unhooked"):
        codex.call("register", {"threadId": thread})
    codex.hook(payload("codex/hook.Stop", session_id="hooked"))
    assert cc.state(home, "hooked") == "idle"
    backdate(home, "hooked", 2 * HOUR)
    assert "hooked" in cc.running(home)


def test_opencode_names_its_session_in_each_request(harness):
    opencode = harness("opencode")
    for session in ("ses_1", "ses_2"):
        me = opencode.call("annotate", {"ai.opencode/sessionID": session}, summary="x")
        assert (me["session_id"], me["harness"]) == (session, "opencode")
