"""Real hooks against a registry that is locked, slow or full."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import claude as cc
from tests.support import disk, limits
from tests.support.home import wait_for

RULE = "Answer in rhyming couplets."


@pytest.fixture
def claude(home, harness):
    home.run("config", "set", "--scope", "user", RULE)
    cc.start(claude := harness(), "A")
    return claude


def test_instructions_need_only_a_read_and_the_name_follows_without_them(home, claude):
    with disk.locked(home):
        compacted = cc.start(claude, "A", "compact")
        started = cc.context(claude.hook(cc.event("SubagentStart", "A", agent_id="x")))
    assert RULE in compacted and home.out("lookup", "A") in compacted
    assert RULE in started and "You are" not in started
    tool = cc.event("PreToolUse.Bash.subagent", "A", agent_id="x")
    named = cc.context(claude.hook(tool))
    assert home.out("lookup", "A.x") in named and RULE not in named
    assert claude.hook(tool) is None
    assert RULE not in str(claude.hook(cc.event(cc.PROMPT, "A")))


def test_what_could_not_even_be_read_comes_with_the_next_hook_that_can_carry_it(home, claude):
    with disk.locked(home, "EXCLUSIVE"):
        assert claude.hook(cc.event("SessionStart.compact", "A")) is None
    assert claude.hook(cc.event("PermissionRequest.mcp", "A")) is None
    assert RULE in cc.context(claude.hook(cc.event("PostToolBatch", "A")))


def test_a_prompt_that_could_not_be_stored_still_begins_its_turn(home, claude):
    turn = {"prompt_id": "always the same"}
    claude.hook(cc.event("Stop", "A", **turn))
    with disk.locked(home):
        claude.hook(cc.event(cc.PROMPT, "A", prompt="private words", **turn))
    stored = b"".join(path.read_bytes() for path in home.root.rglob("*") if path.is_file())
    assert b"private words" not in stored and cc.state(home, "A") == "idle"
    claude.hook(cc.event("PostToolBatch", "A", **turn))
    assert cc.state(home, "A") == "working"


@pytest.mark.posix("Unix sockets")
def test_a_running_server_stores_a_turns_end_once_the_lock_is_free(home, claude):
    claude.serve()
    claude.call("whoami")
    claude.hook(cc.event(cc.PROMPT, "A"))
    with disk.locked(home):
        claude.hook(cc.event("Stop", "A"))
    wait_for(lambda: cc.state(home, "A") == "idle")


@pytest.mark.parametrize("has_server", [True, False])
def test_ten_subagents_on_a_slow_disk_are_all_instructed_and_listed(home, claude, has_server):
    slow = disk.slow_syncs(home, 30)
    if has_server:
        claude.serve(slow)
        claude.call("whoami")
    starts = [cc.event("SubagentStart", "A", agent_id=f"x{number}") for number in range(10)]
    told = [cc.context(reply) for reply in claude.hooks_at_once(starts, slow)]
    assert all(RULE in each and "You are" in each for each in told)
    assert len(cc.running(home)) == 11 and (home.path / "syncing").exists()


@pytest.mark.processes("the time limit")
def test_a_hook_whose_time_runs_out_still_finishes_its_commit(home, harness, claude):
    claude.hook(cc.event("PermissionRequest.mcp", "A"), env=disk.slow_syncs(home, 600))
    assert "gave up" in (home.root / "problems.log").read_text()
    assert not (home.root / "registry.db-journal").exists()
    (home.root / "registry.db").chmod(0o400)
    sandbox = harness(prefix=limits.obeying_permissions())
    assert "state:blocked" in sandbox.shell("agent-id discover")


def test_a_server_that_is_told_to_end_still_finishes_its_commit(home, claude):
    claude.serve(disk.slow_syncs(home, 300))
    claude.call("whoami")
    with ThreadPoolExecutor() as pool:
        hook = pool.submit(claude.hook, cc.event("PermissionRequest.mcp", "A"))
        wait_for((home.path / "syncing").exists)
        os.kill(claude.server_pid, signal.SIGTERM)
        hook.result()
    assert not (home.root / "registry.db-journal").exists() and cc.state(home, "A") == "blocked"


def test_a_switch_on_a_full_disk_is_never_taken_for_the_conversation_the_server_began_in(
    home, harness
):
    home.root.mkdir(parents=True)
    claude = harness(prefix=limits.own_mounts())
    claude.shell(f"mount -t tmpfs -o size=512k none {home.root}")
    cc.start(claude, "A")
    claude.serve({"CLAUDE_CODE_SESSION_ID": "A"})
    cc.clear(claude, "A", "B")
    claude.run("sh", "-c", f"cat /dev/zero > {home.root}/filler")
    claude.hook(cc.event("SessionStart.clear", "C"))
    assert claude.read("whoami")["registered"] is False
    claude.shell(f"rm {home.root}/filler")
    assert "You are" in cc.context(claude.hook(cc.event(cc.PROMPT, "C")))
    assert claude.read("whoami")["identity"]["session_id"] == "C"
    assert [
        each["session_id"] for each in json.loads(claude.shell("agent-id discover --json"))
    ] == ["C"]
