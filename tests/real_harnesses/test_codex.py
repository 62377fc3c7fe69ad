import json
import subprocess

import pytest

from tests.lab.driver import Resource, Shell, Tool
from tests.lab.terminal import terminal
from tests.support.edits import commit

pytestmark = pytest.mark.harness


def test_server_hooks_and_read_only_shell_share_a_custom_registry(home, real, listed):
    moved = {"XDG_DATA_HOME": str(home.path / "data")}
    agent = real("codex", env=moved)
    agent.flags = (*agent.flags, "--sandbox", "read-only")
    commands = ("whoami", "discover", "annotate --summary No")
    turn = agent.run([Tool("whoami"), *(Shell(f"agent-id {command}") for command in commands)])
    (record,) = listed("--all", env=moved)
    *reads, write = turn.results
    assert all(record["name"] in text for text in (turn.context, *reads)), turn
    assert "MCP" in write
    assert listed("--all") == []


def test_the_tools_work_before_the_hooks_are_trusted(home, real, listed):
    turn = real("codex", trust=False).run(
        [Tool("register"), Tool("whoami"), Shell("agent-id whoami")]
    )
    (record,) = listed("--all")
    assert [record["name"] in result for result in turn.results] == [True] * 3, turn
    assert record["name"] not in turn.context
    assert "trust" in home.out("doctor")


def test_two_terminals_on_one_daemon_keep_their_own_names(real, listed):
    agent = real("codex")
    steps = [Tool("whoami"), Shell("agent-id whoami"), Resource("agent-id://whoami")]
    try:
        with terminal(agent) as one, terminal(agent) as other:
            turns = [one.run(steps), other.run(steps), one.run(steps)]
            first, second = listed()
            daemon = ["codex", "app-server", "daemon", "version"]
            status = subprocess.run(daemon, env=agent.env, capture_output=True, text=True)
            assert json.loads(status.stdout)["status"] == "running"
    finally:
        subprocess.run(["codex", "app-server", "daemon", "stop"], env=agent.env)
    for turn, me, neighbour in zip(
        turns, (first, second, first), (second, first, second), strict=True
    ):
        tool, shell, resource = turn.results
        assert all(me["name"] in text for text in (turn.context, shell)), turn
        assert f'"label":"{me["name"]}"' in tool
        assert "registered" in resource
        assert neighbour["name"] not in shell + resource


def test_a_dialog_outlives_its_terminal_and_go_says_how_to_answer_it(home, real, listed, standing):
    agent = real("codex")
    call = agent.shell("touch ran")
    outside = {"sandbox_permissions": "require_escalated", "justification": "lab"}
    try:
        with terminal(agent) as screen:
            scripts = screen.begin([call._replace(args=call.args | outside)])
            screen.wait(lambda text: "Yes, proceed" in text)
        assert standing() == ["blocked permission"]
        (record,) = listed()
        assert f"`codex resume {record['session_id']}`" in home.error("go")
        with terminal(agent, "resume", record["session_id"], ready="Yes, proceed") as screen:
            screen.answer("y", lambda _: (home.project / "ran").exists())
            screen.finish(scripts)
            screen.wait(lambda _: standing() == ["idle finished"])
    finally:
        subprocess.run(["codex", "app-server", "daemon", "stop"], env=agent.env)


def test_an_overlap_is_listed_in_a_sandbox_where_nothing_can_be_written(home, real):
    agent, side = real("codex"), home.path / "side"
    home.repository(home.project)
    (home.project / "pay.py").write_text("pay\n")
    commit(home)
    home.git("worktree", "add", side)
    for session_id, folder in (("A", home.project), ("B", side)):
        (folder / "pay.py").write_text(session_id)
        home.run("register", session_id, cwd=folder)
        home.run("annotate", session_id, "--file", "pay.py", cwd=folder)
    (side / "pay.py").write_text("Changed again, so the two must be merged afresh")
    script = "mktemp || touch here || AGENT_ID_SESSION_ID=A agent-id whoami --json"
    sandbox = ["codex", "sandbox", "-c", "sandbox_mode=read-only", "--", "sh", "-c", script]
    done = subprocess.run(sandbox, env=agent.env, cwd=home.project, capture_output=True, text=True)
    assert done.stdout.startswith("{"), done
    (overlap,) = json.loads(done.stdout)["overlaps"]
    assert (overlap["file"], overlap["conflict"]) == ("pay.py", True)


@pytest.mark.parametrize("is_set_up", [False, True])
def test_hooks_copied_from_claude_code_make_one_agent_of_codex(home, real, listed, is_set_up):
    real("claude")
    codex, file = real("codex", setup=is_set_up, trust=False), home.path / ".codex/hooks.json"
    hooks = json.loads(file.read_text())["hooks"] if is_set_up else {}
    copied = json.loads((home.path / ".claude/settings.json").read_text())["hooks"]
    for event in ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"):
        hooks[event] = copied[event] + hooks.get(event, [])
    file.write_text(json.dumps({"hooks": hooks}))
    codex.trust_hooks()
    turn = codex.run([Shell("agent-id whoami")])
    (record,) = listed("--all")
    assert (record["harness"], turn.history.count(f"You are {record['name']}")) == ("codex", 1)
