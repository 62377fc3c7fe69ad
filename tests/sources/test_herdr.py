"""Herdr, played by a script that prints a snapshot which is valid under Herdr's own schema."""

import json

import pytest

from identity.agents.discover import Query
from tests.support import claude as cc
from tests.support.home import REPOSITORY
from tests.support.portable import write_program

SNAPSHOT = REPOSITORY / "tests/fixtures/herdr-snapshot.json"
SESSION_FILE = 'omp={"session_file": "/home/user/s.jsonl"}'
WORKING = f"assert sys.argv[1:] == ['api', 'snapshot']; print(open({str(SNAPSHOT)!r}).read())"


def herdr(home, script=WORKING):
    path = write_program(home.path / "herdr", script)
    return {"HERDR_ENV": "1", "HERDR_SOCKET_PATH": "/unused", "HERDR_BIN_PATH": str(path)}


@pytest.fixture
def agents(home):
    for session in ("outside", "unsure", "by-path", "by-id"):
        home.run("register", session)
        home.run("annotate", session, "--state", "working")
    home.run("annotate", "by-path", "--extension", SESSION_FILE)


def test_herdr_gives_states_and_panes_and_narrows_only_the_command(home, harness, agents):
    env = herdr(home)
    records = {each["session_id"]: each for each in home.json("discover", env=env)}
    states = {session: record["state"]["value"] for session, record in records.items()}
    assert states == {"by-id": "blocked", "by-path": "idle", "unsure": "working"}
    runtime = records["by-path"]["runtime"]
    assert (runtime["provider"], runtime["state"]) == ("herdr", "done")
    assert runtime["locations"][0].items() >= {"pane_id": "w1:p2", "tab_label": "agents"}.items()
    assert "\therdr:blocked pane:w1:p1 workspace:shop" in home.out("discover", env=env)
    assert len(home.json("discover", "--all", env=env)) == 4
    assert len(home.json("discover", env=env | {"HERDR_SOCKET_PATH": ""})) == 4
    editor = harness("editor", env=env)
    assert len(editor.call("discover")["agents"]) == 4
    (blocked,) = editor.call("discover", state="blocked")["agents"]
    assert (blocked["session_id"], blocked["state_source"]) == ("by-id", "herdr")


def test_a_path_that_two_records_claim_matches_neither(home, agents):
    home.run("annotate", "outside", "--extension", SESSION_FILE)
    assert cc.running(home, env=herdr(home)) == {"by-id", "unsure"}


def test_an_agents_own_word_comes_before_herdrs(home, agents):
    home.run("annotate", "by-id", "--state", "waiting")
    assert home.json("lookup", "by-id", env=herdr(home))["state"]["value"] == "waiting"


@pytest.mark.parametrize(
    "script",
    [
        "import time; time.sleep(600)",
        "sys.exit(3)",
        "print('rubbish')",
        "print([])",
        "while True: print('y' * 999)",
        """print('{"result": 1}')""",
    ],
)
def test_a_failing_herdr_costs_a_warning_and_nothing_else(home, agents, script):
    done = home.run("discover", env=herdr(home, script))
    assert done.stdout == home.run("discover").stdout and "without Herdr" in done.stderr


def test_without_herdrs_integrations_agents_are_still_listed(home, agents):
    nobody = {"result": {"snapshot": {"tabs": [], "workspaces": [], "agents": []}}}
    assert len(cc.running(home, env=herdr(home, f"print({json.dumps(nobody)!r})"))) == 4


def test_an_agent_that_herdr_cannot_name_is_known_by_its_variables(home, machine, talk, agents):
    inside, _ = talk("inside"), talk("elsewhere")
    machine.environs[inside.process.pid] = env = herdr(home)
    machine.registry.env.update(env)
    listed = {each.agent.session_id for each in machine.shell().discover(Query(only_in_herdr=True))}
    assert listed == {"by-id", "by-path", "unsure", "inside"}
