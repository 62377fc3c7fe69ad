import json
import os
import subprocess
import time

import pytest

from identity import harnesses
from identity.store import problem_log
from tests.support import claude as cc
from tests.support import disk
from tests.support.home import install_without_warming, payload
from tests.support.portable import write_program


@pytest.fixture(autouse=True)
def quick_setup(home, tmp_path, monkeypatch):
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setattr("tests.support.home.CLI", install_without_warming(folder))
    home.env["PATH"] = f"{folder}{os.pathsep}{home.env['PATH']}"


OPENCODE = ".config/opencode/opencode.json"


def checks(home, *, cli=None, healthy):
    done = home.run("doctor", "--json", program=cli, check=False)
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"]) == (int(not healthy), healthy), report
    assert all("remedy" in check for check in report["checks"] if check["status"] != "ok")
    return {check["name"]: check for check in report["checks"]}


@pytest.mark.processes("the server")
def test_after_setup_only_hooks_that_have_not_run_are_remarked_on(home, harness):
    home.run("setup", *harnesses.names(), "--yes")
    harness().hook(payload("claude/hook.SessionStart.startup"))
    found = checks(home, healthy=True)
    assert {"store", "server", "claude hooks", *harnesses.names()} <= set(found)
    remarks = {name for name, check in found.items() if check["status"] != "ok"}
    assert remarks == {f"{name} hooks" for name in harnesses.WITH_HOOKS if name != "claude"}
    assert "trust" in found["codex hooks"]["remedy"]
    assert home.json("discover", "--all")[1:] == []


def test_a_harness_that_is_not_set_up_is_only_a_warning(home, put):
    put(".gemini/settings.json", "{}")
    lines = home.out("doctor").splitlines()
    at = next(index for index, line in enumerate(lines) if "none is set up" in line)
    assert lines[at].startswith("warning")
    assert "agent-id setup gemini" in lines[at + 1]


@pytest.mark.parametrize("content", ["{}", "{broken"])
def test_lost_hooks_are_broken(home, put, content):
    home.run("setup", "claude", "--yes")
    file = put(".claude/settings.json", content)
    assert str(file) in checks(home, healthy=False)["claude"]["detail"]


def test_a_status_line_that_the_user_took_out_is_not(home, put):
    home.run("setup", "claude", "--yes")
    settings = json.loads((home.path / ".claude/settings.json").read_text())
    del settings["statusLine"]
    put(".claude/settings.json", json.dumps(settings))
    assert checks(home, healthy=True)["claude"]["status"] == "warning"


def test_after_a_move_the_wiring_is_broken_and_codex_must_trust_anew(home, harness, other_install):
    home.run("setup", "codex", "--yes")
    harness("codex").hook(payload("codex/hook.SessionStart.startup"))
    assert checks(home, cli=other_install, healthy=False)["codex"]["status"] == "broken"
    subprocess.run([other_install, "setup", "codex", "--yes"], env=home.env, capture_output=True)
    assert "trust" in checks(home, cli=other_install, healthy=True)["codex hooks"]["remedy"]


@pytest.mark.processes("the server")
def test_a_server_that_crashes_is_quoted(home, other_install):
    write_program(other_install.with_name("agent-id-mcp"), "sys.exit('No module named mcp')")
    assert (
        "No module named mcp" in checks(home, cli=other_install, healthy=False)["server"]["detail"]
    )


def test_a_garbage_database_is_named_and_kept(home):
    home.run("register", "one")
    (database,) = (
        f for f in home.root.iterdir() if f.is_file() and f.read_bytes()[:6] == b"SQLite"
    )
    database.write_bytes(garbage := b"garbage" * 1000)
    found = checks(home, healthy=False)
    assert str(database) in found["store"]["detail"]
    assert found["server"]["status"] == "ok"
    assert database.read_bytes() == garbage


def test_bad_settings_are_named(home):
    home.settings('self_edit = "sometimes"')
    assert "self_edit must be one of" in checks(home, healthy=False)["settings"]["detail"]


def test_a_change_awaiting_review_is_pointed_out(home, harness):
    home.settings('self_edit = "review"')
    agent = harness()
    agent.hook(payload("claude/hook.SessionStart.startup"))
    agent.call("configure", append_prompt="Be brief.")
    assert "1 change" in checks(home, healthy=True)["profiles"]["detail"]


def test_a_hooks_problem_counts_until_a_hook_succeeds(home, harness):
    home.run("hook", "claude", stdin="{not json")
    assert "JSON" in checks(home, healthy=False)["problems"]["detail"]
    harness().hook(payload("claude/hook.SessionStart.startup"))
    assert checks(home, healthy=True)["problems"]["status"] == "warning"


def test_an_old_problem_is_forgotten(home, put):
    put(problem_log.log_path(home.root), "2020-01-01T00:00:00Z hook claude: long ago\ntorn line\n")
    assert checks(home, healthy=True)["problems"]["status"] == "ok"


@pytest.mark.parametrize(
    ("name", "file", "text", "setting"),
    [
        ("claude", ".claude/settings.json", '{"disableAllHooks": true}', "disableAllHooks"),
        ("claude", ".claude/settings.json", '{"permissions": {"deny": ["mcp__agent-id"]}}', "deny"),
        ("qwen", ".qwen/settings.json", '{"mcp": {"excluded": ["agent-id"]}}', "mcp.excluded"),
        ("copilot", ".copilot/settings.json", '{"disableAllHooks": true}', "disableAllHooks"),
        ("qwen", ".qwen/settings.json", '{"permissions": {"deny": ["mcp__agent-id"]}}', "deny"),
        ("opencode", OPENCODE, '{"permission": {"*": "deny", "read": "allow"}}', "permission"),
        (
            "opencode",
            OPENCODE,
            '{"permissions": [{"action": "*", "effect": "deny"}]}',
            "permissions",
        ),
        ("gemini", ".gemini/settings.json", '{"mcp": {"allowed": ["other"]}}', "mcp.allowed"),
        ("codex", ".codex/config.toml", "[mcp_servers.agent-id]\nenabled = false\n", "enabled"),
    ],
)
def test_a_setting_that_switches_agent_id_off_is_named(home, name, file, text, setting):
    (path := home.path / file).parent.mkdir(parents=True)
    path.write_text(text)
    assert f"{setting} in {path}" in home.out("setup", name, "--yes")
    assert f"{setting} in {path}" in checks(home, healthy=False)[name]["detail"]


def test_a_damaged_record_is_named_and_the_rest_are_listed_until_it_is_restored_or_pruned(home):
    for session in ("sound", "restored"):
        home.run("register", session)
    home.run("export", "backup")
    home.run("register", "pruned")
    lose_a_field = (
        "UPDATE agents SET document = json_remove(document, '$.name') WHERE session_id != ?"
    )
    disk.sql(home, lose_a_field, "sound")
    assert [each["session_id"] for each in home.json("discover", "--all")] == ["sound"]
    assert "session restored (Agent lacks name)" in home.error("lookup", "restored")
    assert "session pruned" in home.run("export", "other", check=False).stderr
    found = checks(home, healthy=False)
    assert found["store"]["status"] == "ok" and "restored, pruned" in found["records"]["detail"]
    home.run("import", "backup")
    assert len(home.json("discover", "--all")) == 2
    assert "damaged record of session pruned" in home.out("prune", "--before", "2200-01-01")
    assert disk.sql(home, "SELECT * FROM agents") == []


def test_setup_and_doctor_name_the_agents_whose_server_is_older_than_this_installation(
    home, harness, put, monkeypatch
):
    served, unserved = harness(), harness()
    cc.start(served, "A")
    cc.start(unserved, "B")
    served.serve()
    served.call("whoami")
    assert "running servers" not in checks(home, healthy=True)
    os.utime(installed := put("upgraded.py", ""), (time.time() + 60,) * 2)
    monkeypatch.setattr("agent_id_client.__file__", str(installed))
    found, name = checks(home, healthy=True)["running servers"], home.out("lookup", "A")
    assert (found["status"], found["detail"]) == (
        "warning",
        f"still running an earlier agent-id: {name}",
    )
    assert f"{name}. Reconnect" in home.out("setup", "claude", "--yes")
