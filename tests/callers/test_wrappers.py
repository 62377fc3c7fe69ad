"""A program between a harness and its hook or server is not taken for the harness."""

import json
import sys

import pytest

from identity.callers.caller import Client
from tests.support import claude as cc

GEMINI = "node /lib/gemini-cli/gemini.js"


def chosen(machine, ancestry, harness, *, pid_of=None, **options):
    """Returns the position of the process that is taken for the harness."""
    processes = [machine.start(command) for command in ancestry]
    pid = None if pid_of is None else processes[pid_of].pid
    return processes.index(machine.sender(*processes, **options).process_of(harness, pid))


@pytest.mark.parametrize(
    ("ancestry", "harness", "pid_of", "expected"),
    [
        (["flock /lock /bin/agent-id hook codex", "sh -c x", "codex"], "codex", None, 2),
        (["op run -- agent-id hook codex", "time agent-id hook", "renamed"], "codex", None, 2),
        (["python hooks.py", "sh -c x", "codex"], "codex", None, 2),
        (["node hooks.js", "uv run hooks", GEMINI, GEMINI], "gemini", None, 2),
        (["node hooks.ts", "npm exec tsx", "sh -c x", "claude"], "claude", 3, 3),
        (["python hooks.py", "renamed", "sh -c x", "claude"], "claude", 1, 1),
    ],
)
def test_a_hooks_wrapper_is_passed_over(machine, ancestry, harness, pid_of, expected):
    assert chosen(machine, ancestry, harness, pid_of=pid_of) == expected


@pytest.mark.parametrize(
    ("ancestry", "harness", "pid_of", "env"),
    [
        (["renamed", "sh -c x", "claude"], "claude", 0, {}),
        (["renamed", "sh -c x", "codex"], "codex", None, {"CODEX_THREAD_ID": "outer"}),
        (["renamed", "sh -c x", "claude"], "codex", None, {}),
        (["renamed", "python tests.py", "codex"], "codex", None, {}),
        (["renamed", "-bash", "codex"], "codex", None, {}),
        (["codex exec agent-id", "sh -c x", "codex"], "codex", None, {}),
    ],
)
def test_a_harness_under_another_is_not_taken_for_a_wrapper(
    machine, ancestry, harness, pid_of, env
):
    assert chosen(machine, ancestry, harness, pid_of=pid_of, env=env) == 0


@pytest.mark.parametrize(
    ("parent", "harness", "expected"),
    [
        ("doppler run -- /bin/agent-id-mcp", "claude", 1),
        ("inspector --cli /bin/agent-id-mcp", "inspector", 0),
        ("renamed", "claude", 0),
    ],
)
def test_a_servers_wrapper_is_passed_over_only_for_a_known_client(
    machine, parent, harness, expected
):
    client = Client(connection_id="mcp-1", server=machine.start("agent-id-mcp"))
    assert chosen(machine, [parent, "claude"], harness, client=client) == expected


@pytest.mark.parametrize("is_in_arguments", [True, False])
def test_an_agent_outlives_the_wrapper_of_its_hook(home, harness, put, is_in_arguments):
    claude, hook = harness(), ["agent-id", "hook", "claude"]
    wrapper = put("wrapper.py", f"import subprocess, sys; subprocess.run(sys.argv[1:] or {hook})")
    argv = [sys.executable, str(wrapper), *(hook if is_in_arguments else ())]
    env = {} if is_in_arguments else {"CLAUDE_PID": str(claude.process.pid)}
    claude.run(*argv, stdin=json.dumps(cc.event(cc.START, "A")), env=env)
    assert cc.running(home, "--all") == {"A"} and cc.state(home, "A") == "idle"
    assert claude.call("whoami")["label"] == home.out("lookup", "A")
    claude.kill()
    assert cc.state(home, "A") == "stopped"
