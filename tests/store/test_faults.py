"""Many processes at once, and registries that cannot be used."""

import os
import subprocess
import sys

import pytest

from tests.support import disk, limits
from tests.support.home import CLI, Home
from tests.support.portable import WINDOWS
from tests.support.wire import raw_server


def at_once(home, commands):
    """Each waits for the end of its input, so that all start together."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    gate = ["sh", "-c", 'read -r _; exec "$@"', "sh", CLI]
    if WINDOWS:
        gate = ["cmd", "/d", "/c", "set", "/p", "_=", "&", CLI]
    options = {"env": home.env, "cwd": home.project, "text": True, **pipes}
    processes = [subprocess.Popen([*gate, *command], **options) for command in commands]
    for process in processes:
        process.stdin.write("\n")
        process.stdin.flush()
    return [(*process.communicate(), process.returncode) for process in processes]


@pytest.mark.parametrize("round_", range(5))
def test_first_registrations_race_to_one_realm_and_one_schema(tmp_path, round_):
    home = Home(tmp_path)
    results = at_once(home, [["register", f"s-{number}"] for number in range(16)])
    assert {(errors, status) for _, errors, status in results} == {("", 0)}
    names = {name for name, _, _ in results}
    assert len(names) == 16 and len({name.split()[-1] for name in names}) == 1
    assert disk.sql(home, "SELECT number FROM migrations") == [(1,), (2,)]


def test_concurrent_annotations_all_survive(home):
    home.run("register", "s")
    at_once(home, [["annotate", "s", "--extension", f"o{n}={n}"] for n in range(16)])
    extensions = home.json("lookup", "s")["extensions"]
    assert {owner: each["data"] for owner, each in extensions.items()} == {
        f"o{n}": n for n in range(16)
    }


def test_one_agent_wins_an_alias_and_frees_it_by_stopping(home):
    at_once(home, [["register", f"s-{n}"] for n in range(20)])
    spellings = ("Reviewer", "reviewer")
    results = at_once(
        home, [["annotate", f"s-{n}", "--alias", spellings[n % 2]] for n in range(20)]
    )
    (winner,) = [name.strip() for name, _, status in results if status == 0]
    assert sum(f"held by {winner}" in errors for _, errors, _ in results) == 19
    home.run("annotate", home.json("lookup", "REVIEWER")["session_id"], "--state", "stopped")
    heir = home.out("register", "heir")
    home.run("annotate", "heir", "--alias", "reviewer")
    assert home.out("lookup", "reviewer") == heir
    assert "alias" not in home.json("lookup", winner)


def test_concurrent_appends_all_survive(home):
    at_once(home, [["config", "set", "--append", f"Rule {n}."] for n in range(8)])
    lines = home.json("config", "show")["system_prompt"].splitlines()
    assert sorted(lines) == [f"Rule {n}." for n in range(8)]


def test_a_garbage_database_is_named_and_kept_and_the_server_still_primes(home):
    home.root.mkdir(parents=True)
    (database := home.root / "registry.db").write_bytes(garbage := b"not a database" * 99)
    error = home.error("register", "s")
    assert str(database) in error and "move it aside" in error
    assert "## Workflow" in home.out("prime")
    with raw_server(home) as server:
        server.open()
        assert "## Workflow" in server.call("prime")["content"][0]["text"]
        assert str(database) in server.call("whoami")["content"][0]["text"]
        assert database.read_bytes() == garbage
        database.rename(home.root / "aside")
        assert not server.call("register").get("isError")


def test_a_read_only_registry_is_read_and_a_write_points_to_the_tool(home, harness):
    name = home.out("register", "s")
    dead = harness()
    dead.call("register", session_id="dead")
    dead.kill()
    (home.root / "registry.db").chmod(0o400)
    home.root.chmod(0o500)
    sandbox = harness(prefix=limits.obeying_permissions())
    assert sandbox.shell("agent-id discover") == f"{name}\ts\tstate:unknown"
    status, _, error = sandbox.run("agent-id", "annotate", "s", "--summary", "x")
    assert status == 1 and str(home.root) in error and "MCP tool" in error
    assert sandbox.call("lookup", identifier="s")["name"] == name
    home.root.chmod(0o700)


def test_a_full_disk_refuses_the_write_and_loses_nothing(home, harness):
    home.root.mkdir(parents=True)
    machine = harness(prefix=limits.own_mounts())
    machine.shell(f"mount -t tmpfs -o size=256k none {home.root}")
    name = machine.shell("agent-id register s")
    machine.run("sh", "-c", f"cat /dev/zero > {home.root}/filler")
    status, _, error = machine.run("agent-id", "annotate", "s", "--summary", "x")
    assert status == 1 and str(home.root) in error and "disk space" in error
    assert machine.shell("agent-id discover") == f"{name}\ts\tstate:unknown"
    assert "## Workflow" in machine.call("prime")


def test_a_newer_schema_is_refused_untouched_also_by_a_running_server(home):
    with raw_server(home) as server:
        server.open()
        server.call("register")
        disk.sql(home, "INSERT INTO migrations VALUES (99)")
        before = (home.root / "registry.db").read_bytes()
        assert "upgrade agent-id" in server.call("annotate", summary="x")["content"][0]["text"]
    assert "upgrade agent-id" in home.error("discover")
    assert (home.root / "registry.db").read_bytes() == before


def test_a_subscribed_server_lives_on_beside_a_damaged_record(home):
    home.run("register", "s")
    subscribe = {"method": "resources/subscribe", "params": {"uri": "agent-id://discover"}}
    with raw_server(home) as server:
        server.open()
        server.ask({"jsonrpc": "2.0", "id": 1, **subscribe})
        disk.sql(home, "UPDATE agents SET document = substr(document, 1, 20)")
        assert server.receive()["method"] == "notifications/resources/updated"
        assert server.call("discover")["structuredContent"]["agents"] == []
        assert "damaged record" in server.call("lookup", identifier="s")["content"][0]["text"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc/locks")
@pytest.mark.processes("a lock of another process")
def test_a_lock_that_is_not_let_go_is_reported_with_its_pid(home):
    home.run("register", "s")
    with disk.locked(home):
        home.run("hook", "claude", stdin='{"hook_event_name": "Stop", "session_id": "s"}')
    assert f"(pid {os.getpid()})" in (home.root / "problems.log").read_text()
