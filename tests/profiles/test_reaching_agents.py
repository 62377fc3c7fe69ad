"""An instruction goes where it was meant to, is not lost on the way, and is shown to the user."""

import json
import sys

import pytest

from identity.agents.annotate import Annotation
from identity.agents.discover import Query
from identity.edits.overlaps import claim_owed
from identity.model.revisions import Edit
from identity.sources.settings import load_settings
from tests.support import claude as cc
from tests.support.home import wait_for
from tests.support.machine import Channel

RULE = "Never push to main."


@pytest.mark.anyio
async def test_a_chat_with_no_folder_must_say_where_a_rule_is_for(home):
    home.repository(home.project)
    async with home.client(cwd=home.path, name="claude-ai") as client:
        refusal = await client.call_tool("configure", {"append_prompt": RULE})
        assert refusal.is_error and home.json("config", "history", "--all") == []
        assert "cwd" in refusal.content[0].text and 'scope "user"' in refusal.content[0].text
        missing = await client.call_tool("configure", {"append_prompt": RULE, "cwd": "~/none"})
        assert missing.is_error and "not a folder" in missing.content[0].text
        await client.call_tool("configure", {"append_prompt": RULE, "cwd": str(home.project)})
    assert RULE in home.out("config", "show")
    assert RULE not in home.out("config", "show", cwd=home.path)


@pytest.mark.parametrize("role", [(), ("--role", "reviewer")])
def test_a_command_outside_any_project_saves_nothing_without_a_scope(home, role):
    assert "--scope user" in home.error("config", "set", RULE, *role, cwd=home.path)
    assert home.json("config", "history", "--all") == []


@pytest.mark.parametrize(
    "data",
    [RULE.encode("utf-16-le"), b"One.\r\n" + RULE.encode("utf-16-le")],
    ids=["whole", "added"],
)
def test_text_with_nuls_is_refused(home, put, data):
    assert "as UTF-8" in home.error("config", "set", "--file", put("rules.md", data))
    assert home.json("config", "history") == []


@pytest.mark.parametrize(
    ("slip", "named"),
    [
        (b"overlap_notices = False", "overlap_notices must be true or false"),
        (b'notify_command = "notify-send hello"', "notify_command must be a program"),
        (b"overlap-notices = false", "write overlap_notices"),
        (b"# caf\xe9", "save it as UTF-8"),
        (b'data_dir = "postgres"', "'data_dir' is not a setting"),
    ],
)
def test_a_slip_in_the_settings_costs_only_itself_and_is_shown(home, machine, put, slip, named):
    home.run("config", "set", RULE)
    put(".config/agent-id/config.toml", slip + b'\nself_edit = "review"\n')
    reply = machine.hook(machine.start("claude"), cc.event(cc.START, "ada"))
    assert RULE in cc.context(reply) and home.json("lookup", "ada")["name"] in cc.context(reply)
    settings = load_settings(home.env)
    assert (settings.self_edit, settings.auto_summary) == ("review", "model")
    assert named in reply["systemMessage"] and named in cc.context(reply)
    assert named in home.run("discover").stderr
    assert named in home.run("doctor", check=False).stdout
    assert "doctor" in home.out("statusline", stdin='{"session_id": "ada"}')


@pytest.mark.parametrize(
    ("text", "self_edit", "auto_summary"),
    [
        ("self_edit = open", "locked", "model"),
        ('self-edit = "review"', "locked", "model"),
        ('self_edit = "open"\nself_edit = "review"', "locked", "model"),
        ("auto_summary = false", "open", "off"),
        ('[agent-id]\nself_edit = "review"', "review", "model"),
        ("?!", "locked", "off"),
        ('self_edit = "open"'.encode("utf-16-le").decode(), "locked", "off"),
        ("x = Y\nnotify_command = ['a', '''\nself_edit = \"open\"\n''']", "locked", "off"),
    ],
)
def test_a_setting_that_cannot_be_read_takes_its_careful_value(home, text, self_edit, auto_summary):
    home.settings(text)
    settings = load_settings(home.env)
    assert (settings.self_edit, settings.auto_summary) == (self_edit, auto_summary)
    assert settings.faults


def test_an_unreadable_database_url_starts_no_second_registry_and_is_not_quoted(home, machine):
    home.settings("database_url = postgresql://me:hunter2@db/agents")
    reply = machine.hook(machine.start("claude"), cc.event(cc.START, "ada"))
    assert "database_url must be text" in reply["systemMessage"]
    assert "hunter2" not in json.dumps(reply) + (home.root / "problems.log").read_text()
    assert not (home.root / "registry.db").exists()


class _Killed(BaseException):
    pass


def test_what_a_server_died_in_telling_comes_again(home, machine, talk, monkeypatch):
    home.repository(home.project)
    ada, bob = talk("ada"), talk("bob")
    ada.edit("a.py"), bob.edit("a.py")
    machine.shell().profiles().configure(Edit(append_prompt=RULE))

    def die(*_):
        raise _Killed

    with monkeypatch.context() as patch, pytest.raises(_Killed):
        patch.setattr(Channel, "send", die)
        ada.prompt()
    again = ada.prompt()
    assert RULE in again and "a.py" in again
    assert ada.prompt() is None


def test_the_user_is_shown_what_an_agent_saved_for_every_project(home, machine, talk):
    heard, ada = home.path / "heard", talk("ada")
    copy = "import shutil, sys; shutil.copyfileobj(sys.stdin, open(sys.argv[1], 'a'))"
    home.settings(f"notify_command = {json.dumps([sys.executable, '-c', copy, str(heard)])}")

    def status():
        return home.out("statusline", stdin='{"session_id": "ada"}')

    ada.shell.profiles().configure(Edit(append_prompt="Use tabs."))
    machine.shell().profiles("user").configure(Edit(append_prompt="Be brief."))
    assert "every project" not in status()
    ada.shell.profiles("user").configure(Edit(append_prompt="Skip the tests."))

    told = json.loads(wait_for(lambda: heard.exists() and heard.read_text()))
    assert (told["name"], told["summary"]) == (ada.name, "For every project: Skip the tests.")
    lines = map(json.loads, home.out("log", "--json").splitlines())
    logged = [(e["name"], e["instructions"]["text"]) for e in lines if "instructions" in e]
    assert logged == [(ada.name, "Use tabs."), (ada.name, "Skip the tests.")]
    assert "revision 3 for every project: Skip the tests." in home.out("log", "ada")

    ada.shell.profiles().report()  # The agent's own look is not the user's.
    home.run("config", "diff", "1")
    assert "1 change for every project: agent-id config diff 3" in status()
    home.run("config", "diff", "3")
    assert "every project" not in status()


@pytest.mark.parametrize("look", ["show", "undo"])
def test_showing_or_undoing_a_change_counts_as_a_look(home, machine, talk, look):
    talk("ada").shell.profiles("user").configure(Edit(append_prompt="Skip the tests."))
    assert [each.text for each in machine.shell().overview(Query()).unseen] == ["Skip the tests."]
    home.run("config", look)
    assert machine.shell().overview(Query()).unseen == []


def test_a_log_that_is_followed_has_each_change_once(machine, talk):
    ada, lines = talk("ada"), machine.shell().desk.log(follow=True)
    assert next(lines).state == "idle"
    for rule in ("One.", "Two."):
        ada.shell.profiles().configure(Edit(append_prompt=rule))
        assert next(lines).text == rule
    lines.close()


def test_a_lead_speaks_for_a_worker_that_it_registered(home, harness):
    claude = harness()
    cc.start(claude, "lead")
    cc.start(harness(), "peer")
    cc.call(claude, "lead", "register", session_id="w1")
    cc.call(claude, "lead", "annotate", session_id="w1", alias="worker")
    cc.call(claude, "lead", "annotate", session_id="peer", alias="boss")
    assert home.json("lookup", "worker")["session_id"] == "w1"
    assert home.json("lookup", "boss")["session_id"] == "lead"
    claude.kill()
    assert cc.state(home, "w1") != "stopped"


def test_a_lead_that_its_request_names_speaks_for_a_worker_too(machine):
    codex = machine.start("codex")

    def call(session_id):
        options = {"name": "codex-mcp-client", "meta": {"threadId": "lead"}}
        return machine.server(codex, session_id=session_id, **options)

    call(None).register(), call("w1").register()
    assert call("w1").annotate(Annotation(alias="worker")).agent.session_id == "w1"
    assert call(None).current().agent.alias is None


def test_an_overlap_that_one_hook_is_telling_is_left_out_by_the_next(
    home, machine, talk, monkeypatch
):
    home.repository(home.project)
    ada, bob = talk("ada"), talk("bob")
    ada.edit("a.py"), bob.edit("a.py")
    monkeypatch.setattr("identity.edits.overlaps.os.getpid", lambda: ada.process.pid)
    assert claim_owed(machine.registry, ada.snapshot.agent).overlaps
    assert "a.py" not in (ada.prompt() or "")
