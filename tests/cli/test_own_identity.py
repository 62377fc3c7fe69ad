"""`role`, `config --agent`, `config show --raw`, and what the status line reports."""

import json

from tests.support import claude as cc
from tests.support import seeding
from tests.support.home import payload


def test_role_prints_sets_and_clears(home, harness):
    cc.start(harness(), "A")
    assert home.out("role", "A") == ""
    assert "has the role reviewer. It will be told" in home.out("role", "A", "reviewer")
    assert (home.out("role", "A"), home.json("lookup", "A")["instructions_pending"]) == (
        "reviewer",
        True,
    )
    assert "has no role" in home.out("role", "A", "--clear")
    lines = [json.loads(each) for each in home.out("log", "A", "--json").splitlines()[1:]]
    assert [(each["state_reason"], each["role"]) for each in lines] == [
        ("role", "reviewer"),
        ("role", None),
    ]
    assert "not both" in home.error("role", "A", "x", "--clear")


def test_config_set_for_one_agent_says_who_will_be_told(home, harness):
    for session in "AB":
        cc.start(harness(), session)
    assert "2 running agents will be told" in home.out("config", "set", "Be brief.").split("\n")[-1]
    assert "1 running agent will" in home.out("config", "set", "--agent", "A", "Only the tests.")
    assert home.out("config", "show", "--agent", "A", "--raw") == "Be brief.\n\nOnly the tests."
    assert home.out("config", "show", "--raw") == "Be brief."
    assert "--agent" in home.error("config", "set", "--scope", "agent", "Whose?")
    assert "by user: Only the tests." in home.out("config", "undo", "--agent", "A")
    assert "no change to undo" in home.error("config", "undo", "--agent", "A")


def test_what_show_prints_is_not_saved_as_an_instruction(home):
    for _ in range(2):
        assert "--raw" in home.error(
            "config", "set", "--file", "-", stdin=home.out("config", "show")
        )
        home.run("config", "set", "Be brief.\n\n  And kind.")
    again = home.json(
        "config", "set", "--file", "-", stdin=home.run("config", "show", "--raw").stdout
    )
    assert again["changed"] is False


def test_readings_follow_the_harness_and_are_no_activity(home, harness):
    def status_line(percent):
        sent = payload("claude/statusline.after-turn", session_id="A")
        sent["context_window"]["used_percentage"] = percent
        claude.run("agent-id", "statusline", stdin=json.dumps(sent))
        return seeding.stored(home, "A")

    cc.start(claude := harness(), "A")
    claude.hook(cc.event("Stop", "A"))
    claude.hook(cc.event("SubagentStart", "A", agent_id="x"))
    before, first = seeding.stored(home, "A"), status_line(41.6)
    assert (first.updated_at, status_line(42)) == (before.updated_at, first)
    me = claude.call("whoami", brief=True)["identity"]
    assert (me["model"], me["context_percent"]) == ("claude-opus-5-6", 42)
    assert "model" not in home.json("lookup", "A.x")
    switch = {"hook_event_name": "PostModelSwitch", "session_id": "A", "to_model": "other"}
    claude.hook(switch)
    found = home.json("lookup", "A")
    assert (found["model"], found["permission_mode"]) == ("other", "default")
    assert "context_percent" not in found
    assert seeding.stored(home, "A").updated_at == before.updated_at
