"""Which notifications a real harness gives over a day's work. Each list is exact."""

import json

import pytest

from tests.lab.driver import Ask, Shell, Together, Write
from tests.lab.harnesses import HARNESSES
from tests.lab.model import OUTAGE, Call
from tests.lab.terminal import terminal
from tests.support.bell import Bell
from tests.support.home import wait_for

pytestmark = pytest.mark.harness

ALLOW = {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}


class Day:
    """Holds the notifications to the list that is expected so far."""

    def __init__(self, home, screen):
        self.bell, self.screen, self.expected = Bell(home), screen, []

    def rings(self, *reasons):
        self.expected += reasons
        self.screen.wait(lambda _: len(self.bell.reasons) >= len(self.expected))
        assert self.bell.reasons == self.expected
        return self.bell.records[-1]

    def rings_at_the_end(self, scripts, reason="finished"):
        record = self.rings(reason)
        assert all(script.finished for script in scripts)
        return record


def send_back(home):
    """Return a Stop hook that gives the agent whatever is in the file `more`, once."""
    more = home.path / "more"
    command = f"if [ -e {more} ]; then cat {more} >&2; rm {more}; exit 2; fi"
    return {"hooks": [{"type": "command", "command": command}]}


def add_hook(path, event, entry):
    settings = json.loads(path.read_text()) if path.exists() else {}
    settings.setdefault("hooks", {}).setdefault(event, []).append(entry)
    path.write_text(json.dumps(settings))


def outcome(home, session_id):
    return json.loads(home.run("wait", session_id, "--timeout=0", "--json", check=False).stdout)[
        "outcome"
    ]


def teammate(name, scripts):
    task = {"description": "lab", "prompt": scripts[0].marker, "subagent_type": "general-purpose"}
    return Call("Agent", task | {"name": name})


def test_a_day_in_claude_code(home, real, listed):
    claude = real("claude", env={"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1"})
    settings = home.path / ".claude/settings.json"
    add_hook(settings, "Stop", send_back(home))
    approve = f"if grep -q routine; then echo '{json.dumps({'hookSpecificOutput': ALLOW})}'; fi"
    add_hook(settings, "PermissionRequest", {"hooks": [{"type": "command", "command": approve}]})
    allowed = "--allowedTools=Agent,CronCreate,Bash(sleep:*),Bash(claude:*)"
    flags = "--permission-mode=default", allowed, "--teammate-mode=in-process"
    with terminal(claude, *flags) as screen:
        day = Day(home, screen)
        screen.begin([Call("Bash", {"command": "sleep 900", "run_in_background": True})])
        lead = day.rings("background")
        assert lead["background"] == {"shells": 1, "agents": 0, "scheduled": 0}
        assert outcome(home, lead["session_id"]) == "timeout"

        turn = screen.begin([Together([Shell("touch one; sleep 4"), Shell("touch two")])])
        for file in ("one", "two"):
            day.rings("permission")
            screen.answer("Enter", lambda _, file=file: (home.project / file).exists())
        day.rings_at_the_end(turn)
        assert outcome(home, lead["session_id"]) == "finished"

        day.rings_at_the_end(screen.begin([Shell("touch routine; sleep 4")]))

        (home.path / "more").write_text((more := claude.load([Shell("sleep 8")]))[0].marker)
        screen.begin([])
        day.rings_at_the_end(more)

        runs = [Shell(f"claude -p {claude.load([])[0].marker}") for _ in range(3)]
        day.rings_at_the_end(screen.begin([*runs, Shell("sleep 3")]))
        assert [each.get("started_by") for each in listed("--all")] == [None] + [lead["name"]] * 3

        mates = claude.load([Shell("sleep 4")]), claude.load([Shell("sleep 9")])
        screen.begin([teammate("one", mates[0]), teammate("two", mates[1])])
        day.rings_at_the_end([*mates[0], *mates[1]])
        assert outcome(home, lead["session_id"]) == "finished"

        screen.begin([Shell("touch unwanted")])
        day.rings("permission")
        screen.answer("Escape", lambda text: "Do you want" not in text)
        screen.wait(lambda _: home.out("log", lead["session_id"]).endswith("finished"))

        schedule = {"cron": "* * * * *", "prompt": (tick := claude.load([]))[0].marker}
        screen.begin([Call("CronCreate", schedule | {"recurring": True})])
        screen.wait(lambda _: tick[0].finished, timeout=120)
        if len(day.bell.reasons) > len(day.expected):  # unless the first tick came at once
            assert day.rings("finished")["background"]["scheduled"] == 1
        assert home.run("wait", lead["session_id"]).returncode == 0
        day.rings_at_the_end(screen.begin([Shell("sleep 3")]))

        assert listed()[0]["summary"]
        screen.type("/clear")
        screen.wait(lambda _: [each["state_reason"] for each in listed()] == ["new"])
        assert listed()[0]["summary"] is None
        day.rings_at_the_end(screen.begin([]))
    assert {each["name"] for each in day.bell.records[:-1]} == {lead["name"]}


def test_of_a_team_in_panes_only_the_lead_rings(home, real, listed):
    claude = real("claude", env={"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1"})
    flags = "--permission-mode=default", "--allowedTools=Agent,Bash(sleep:*)"
    with terminal(claude, *flags, "--teammate-mode=tmux") as screen:
        day = Day(home, screen)
        mates = claude.load([Shell("sleep 3")]), claude.load([Shell("touch two; sleep 6")])
        screen.begin([teammate("one", mates[0]), teammate("two", mates[1])])
        lead = day.rings("permission")  # A teammate's dialog opens in its lead's pane.
        screen.answer("Enter", lambda _: (home.project / "two").exists())
        assert day.rings_at_the_end([*mates[0], *mates[1]])["name"] == lead["name"]
        assert outcome(home, lead["session_id"]) == "finished"
        assert [each.get("started_by") for each in listed()] == [None] + [lead["name"]] * 2


def test_a_day_in_codex(home, real, listed, standing):
    codex = real("codex")
    add_hook(home.path / ".codex/hooks.json", "Stop", send_back(home))
    codex.trust_hooks()

    def escalated(command):
        call = codex.shell(command)
        why = {"sandbox_permissions": "require_escalated", "justification": "lab"}
        return call._replace(args=call.args | why)

    with terminal(codex, *codex.screen_flags) as screen:
        day = Day(home, screen)
        turn = screen.begin([Together([Shell("sleep 1"), escalated("touch one")])])
        lead = day.rings("permission")
        assert standing() == ["blocked permission"]
        screen.answer("Enter", lambda _: (home.project / "one").exists())
        day.rings_at_the_end(turn)

        (home.path / "more").write_text((more := codex.load([Shell("sleep 5")]))[0].marker)
        screen.begin([])
        day.rings_at_the_end(more)

        helper = codex.load([Shell("sleep 6")])
        screen.begin([codex.spawn(helper[0].marker)[0]._replace(plumbing=False)])
        screen.wait(lambda _: standing() == ["idle background", "working"])
        day.rings_at_the_end(helper)

        run = f"codex exec --skip-git-repo-check {codex.load([])[0].marker} </dev/null"
        turn = screen.begin([escalated(f"touch two; {run}; sleep 3")])
        day.rings("permission")
        screen.answer("Enter", lambda _: (home.project / "two").exists())
        day.rings_at_the_end(turn)
        assert listed("--all")[-1]["started_by"] == lead["name"]


@pytest.mark.parametrize("name", HARNESSES)
def test_a_run_that_exits_at_once_rings_and_its_record_tells_how_it_went(home, real, listed, name):
    agent, bell = real(name), Bell(home)
    failure = "interrupted" if name in ("gemini", "qwen") else "error"  # No hook of theirs tells.
    agent.run([OUTAGE])
    wait_for(lambda: bell.reasons or failure == "interrupted")
    agent.run([])
    wait_for(lambda: "finished" in bell.reasons)
    assert bell.reasons == ["error"] * (failure == "error") + ["finished"]
    wait_for(lambda: not listed())
    bad, good = listed("--all")
    assert (good["state_reason"], outcome(home, good["session_id"])) == ("ended", "finished")
    assert (bad["state_reason"], outcome(home, bad["session_id"])) == (failure, "stopped")


@pytest.mark.parametrize("name", HARNESSES)
def test_a_question_rings_and_so_does_the_end(home, real, name):
    agent = real(name)
    with terminal(agent, *agent.screen_flags) as screen:
        day = Day(home, screen)
        day.rings_at_the_end(screen.begin([]))
        turn = screen.begin([OUTAGE])
        day.rings("error")
        if agent.plan_mode:
            screen.type(agent.plan_mode)
        turn = screen.begin([Ask("Which colour?"), Shell("touch begun; sleep 3")])
        assert day.rings("question")["asking"] == "Which colour?"
        screen.answer("Enter", lambda _: (home.project / "begun").exists())
        day.rings_at_the_end(turn)


@pytest.mark.parametrize("name", ["claude", "opencode2", "omp", "copilot", "qwen"])
def test_a_subagent_that_outlasts_the_turn_rings_when_it_is_done(home, real, listed, name):
    agent = real(name)
    if name == "omp":
        agent.write(".omp/agent/config.yml", {"async": {"enabled": True}})
    helper = agent.load([Shell("until [ -e go ]; do sleep 0.1; done")], agent.sign_off)
    (spawn,) = agent.spawn(helper[0].marker)
    apart = {"copilot": {"mode": "background"}, "opencode2": {"background": True}, "omp": {}}
    spawn = spawn._replace(args=spawn.args | apart.get(name, {"run_in_background": True}))
    with terminal(agent, *agent.screen_flags) as screen:
        day = Day(home, screen)
        screen.begin([spawn])
        screen.wait(
            lambda _: [each.get("state_reason") for each in listed()] == ["background", None]
        )
        lead = listed()[0]
        assert lead["background"] == {"shells": 0, "agents": 1, "scheduled": 0}
        assert home.run("wait", lead["session_id"], "--timeout=4", check=False).returncode == 124
        assert day.bell.reasons == []
        (home.project / "go").touch()
        assert day.rings("finished")["name"] == lead["name"]


@pytest.mark.parametrize("name", ["gemini", "opencode", "opencode2", "omp", "copilot", "qwen"])
def test_each_of_two_approvals_in_one_reply_rings(home, real, standing, name):
    agent = real(name)
    agent.refuse_edits()
    with terminal(agent, *agent.screen_flags) as screen:
        day = Day(home, screen)
        turn = screen.begin([Together([Write("one", "1"), Write("two", "2")])])
        screen.wait(lambda _: day.bell.reasons)
        shown = screen.screen()
        screen.answer("Enter", lambda text: text != shown)
        day.rings("permission", "permission")
        assert {"one", "two"} & {each["asking"].strip()[-3:] for each in day.bell.records}
        assert standing() == ["blocked permission"]
        screen.answer("Enter", lambda _: turn[0].finished)
        day.rings("finished")
