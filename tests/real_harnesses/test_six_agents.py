"""A working day with six agents in three worktrees, with every default left on."""

import json
import re

import pytest

from tests.lab.driver import Ask, Edit, Shell, Subagent, Tool, Write
from tests.lab.harnesses import Codex
from tests.lab.terminal import Terminal
from tests.support.bell import Bell
from tests.support.edits import LINES
from tests.support.home import wait_for
from tests.support.tmux import running_tmux

pytestmark = pytest.mark.harness

DESK = {
    "claude": "main",
    "codex": "main",
    "gemini": "refunds",
    "pi": "refunds",
    "opencode": "docs",
    "qwen": "docs",
}


def test_a_day(home, real, listed):
    trees = {"main": home.repository(home.project, "git@example.com:team/shop.git")}
    for name in ("pay.py", "tax.py", "uv.lock"):
        (home.project / name).write_text(LINES)
    home.git("add", ".")
    home.git("commit", "-m", "Begin")
    for branch in ("refunds", "docs"):
        home.git("worktree", "add", "-b", branch, trees.setdefault(branch, home.path / branch))
    home.git("config", "--global", "user.name", "Test")
    home.git("config", "--global", "user.email", "test@example.com")
    agents, bell = {name: real(name, project=trees[DESK[name]]) for name in DESK}, Bell(home)

    with running_tmux(home.env, home.project) as tmux:
        panes = {}
        for name, agent in agents.items():
            flags = agent.screen_flags if isinstance(agent, Codex) else agent.flags
            variables = (f"{key}={value}" for key, value in agent.env.items())
            panes[name] = tmux.open(*variables, name, *flags, cwd=agent.project, size=(160, 50))
            panes[name].wait(agent.ready)
        terminal = tmux.attach()

        def at(name):
            tmux("select-window", "-t", panes[name].id)
            return Terminal(agents[name], tmux.socket)

        def work(name, *steps):
            """Return all that the model has read, once the user has heard of the turn's end."""
            rung = len(bell.records)
            turn = at(name).run([Tool("annotate", {"summary": f"Task of {name}"}), *steps])
            wait_for(lambda: bell.records[rung:] and not any((home.root / "calls").glob("*")))
            assert [(r["harness"], r["state_reason"]) for r in bell.records[rung:]] == [
                (name, "finished")
            ]
            return turn.history

        lock = Shell("echo $$ >> uv.lock")
        work(
            "claude", Edit("pay.py", "line 3", "cents"), Subagent([Write("cents.py", "x\n")]), lock
        )
        read = work("codex", Shell("sed -i 's/line 19/codex/' tax.py"), Shell("git stash -u"))
        assert read.count("refused this command once") == 1 and "has also edited" not in read
        read = work("gemini", Shell("sed -i 's/line 18/far apart/' pay.py"), lock)
        assert "has also edited" not in read
        read = work("pi", Edit("tax.py", "line 19", "pi"), Shell("git commit -qm Tax tax.py"))
        assert read.count("would conflict") == 1 and "refused" not in read
        work("opencode", Write("guide.md", "How to pay\n"))
        read = work("qwen", Shell("git add -A && git commit -qm Guide && git switch -c review"))
        assert "refused" not in read

        names = {each["harness"]: each["first_name"] for each in listed()}
        assert len(set(names.values())) == 6
        assert home.out("watch", "--count") == "6 finished"
        asking = at("claude").begin([Ask("Round half a cent up?")])
        wait_for(lambda: bell.reasons[-1] == "question")
        watch = tmux.watch(size=(80, 40))
        screen = watch.wait("Asks: Round half a cent up?")
        assert re.search("1 needs you +● 5 finished · 6 agents · 1 overlap", screen), screen
        for name in DESK:
            assert home.out("go").startswith(names[name])
            assert tmux.in_view() == {terminal: panes[name].id}
        at("claude").answer("Enter", lambda _: asking[0].finished)
        wait_for(lambda: bell.reasons[-1] == "finished")
        read = work("opencode")
        assert names["qwen"] in read and "guide.md" in read and "review" in read

        lines = map(json.loads, home.out("log", "--turns", "--json").splitlines())
        assert [
            (sorted(each["files"]), len(each["commits"]))
            for each in lines
            if each["files"] or each["commits"]
        ] == [
            (["cents.py", "pay.py", "uv.lock"], 0),
            (["tax.py"], 0),
            (["pay.py", "uv.lock"], 0),
            (["tax.py"], 1),
            (["guide.md"], 0),
            ([], 1),
        ]
        assert home.out("doctor").startswith("All is well")
