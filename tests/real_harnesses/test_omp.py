import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.lab.driver import Shell, Tool
from tests.lab.model import text_of
from tests.support.home import wait_for

pytestmark = pytest.mark.harness


@pytest.fixture
def omp(real):
    agent = real("omp")
    agent.write(".omp/agent/config.yml", {"modelRoles": {"smol": "lab/lab"}})
    agent.model.requests.clear()
    return agent


def summary_requests(agent):
    texts = (text_of(body["messages"]) for _, body in agent.model.requests)
    return [text for text in texts if "You label a coding agent's work" in text]


def saved_counts(record):
    lines = Path(record["extensions"]["omp"]["data"]["session_file"]).read_text().splitlines()
    entries = [
        entry for entry in map(json.loads, lines) if entry.get("customType") == "agent-id-summary"
    ]
    return [entry["data"]["count"] for entry in entries]


@contextmanager
def remote_control(agent, *flags):
    """OMP in its RPC mode. Yields a function that sends a command and awaits an event."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    argv = ["omp", "--mode", "rpc", *flags]
    with subprocess.Popen(argv, env=agent.env, cwd=agent.project, **pipes) as process:

        def send(command, until="response", **fields):
            print(json.dumps({"type": command, **fields}), file=process.stdin, flush=True)
            return next(
                event for event in map(json.loads, process.stdout) if event["type"] == until
            )

        yield send
        process.communicate()


def test_three_summaries_at_most_through_resume_and_branch(omp, listed):
    with remote_control(omp) as send:
        for turn in (1, 2, 3):
            send("prompt", "agent_end", message=f"Request {turn}")
            wait_for(lambda turn=turn: turn in saved_counts(listed()[0]))
    (record,) = listed("--all")
    assert record["summary"]["text"] == "done"
    assert record["extensions"]["omp"]["data"]["state"]["value"] == "stopped"
    last = summary_requests(omp)[-1]
    assert all(part in last for part in ('"previous_summary":"done"', "Request 3"))
    assert "Request 2" not in last

    with remote_control(omp, "--continue") as send:
        send("prompt", "agent_end", message="Request 4")
        second = send("get_branch_messages")["data"]["messages"][1]
        send("branch", entryId=second["entryId"])
        send("prompt", "agent_end", message="Request 5")
        (branch,) = listed()
    assert branch["name"] != record["name"]
    assert saved_counts(branch)[-1] == 3
    assert len(summary_requests(omp)) == 3


def test_the_model_is_not_asked_once_the_agent_has_its_own_summary(omp, listed):
    omp.run([Tool("annotate", {"summary": "My own words"})])
    assert listed("--all")[0]["summary"]["text"] == "My own words"
    assert summary_requests(omp) == []


def test_only_agent_id_commands_get_the_session_id(omp, listed):
    show = 'echo "[$AGENT_ID_SESSION_ID]"'
    mention = "echo 'Mend it; agent-id current is slow'"
    ours, later, other = omp.run([Shell("agent-id current"), Shell(show), Shell(mention)]).results
    (record,) = listed("--all")
    assert record["name"] in ours
    assert "[]" in later
    assert "Mend it; agent-id current is slow" in other


def test_name_and_profile_are_told_again_after_compaction(home, omp):
    omp.write(".omp/agent/config.yml", {"compaction": {"keepRecentTokens": 1}})
    with remote_control(omp) as send:
        for turn in (1, 2):
            send("prompt", "agent_end", message=f"Request {turn}")
        home.run("config", "set", "--scope", "user", "Told again.")
        assert (compacted := send("compact"))["success"], compacted
        (script,) = omp.load([])
        send("prompt", "agent_end", message=script.marker)
    assert script.context.count("Told again.") == 1
