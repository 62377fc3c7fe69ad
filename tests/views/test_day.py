"""What a person sees of a day's work: dialogs, finishes, turns and details."""

import json

import pytest

from identity.agents.annotate import Annotation
from identity.agents.discover import Query
from identity.agents.wait import Wait, overall_outcome
from identity.harnesses.dialogs import asking
from identity.harnesses.status_line import parse_status_line
from identity.model.errors import Refused
from identity.views.for_people.turns import turn_json
from tests.support import claude as cc
from tests.support.bell import Bell
from tests.support.both_stores import *  # noqa: F403
from tests.support.editor import editor
from tests.support.home import wait_for
from tests.support.shop import shop, worktree  # noqa: F401
from tests.support.terminal import on_terminal, uncoloured

QUESTION = "PermissionRequest.AskUserQuestion"


def turns(machine, *keys):
    lines = map(turn_json, machine.shell().desk.log(turns=True))
    return [tuple(line[key] for key in keys) for line in lines]


@pytest.mark.parametrize(
    ("tool", "given", "line"),
    [
        ("Bash", {"command": "rm -r build", "description": "Clean up"}, "Bash: Clean up"),
        (
            "Bash",
            {"command": "echo hunter2 | sudo -S x && git push x"},
            "Bash: echo, sudo, git push",
        ),
        ("Bash", {"command": "PW=hunter2 make"}, "Bash: make"),
        ("WebFetch", {"url": "https://me:pw@example.com/a?key=1"}, "WebFetch: example.com"),
        ("Write", {"file_path": "/shop/pay.py", "content": "x"}, "Write: pay.py"),
        ("ExitPlanMode", {"plan": "# Use cents\nFirst"}, "Use cents"),
        ("Ask", {"questions": [{"question": "Red?"}, {"question": "Big?"}]}, "Red? Big?"),
    ],
)
def test_a_dialog_is_put_in_one_line(tool, given, line):
    assert str(asking(tool, given)) == line


def test_what_it_asks_is_for_people_and_goes_with_the_dialog(home, machine, talk, monkeypatch):
    monkeypatch.setattr("identity.hooks.later.HOLD", 0)
    bell, ada, bob = Bell(home), talk("A"), talk("B")
    ada.send(QUESTION)
    assert machine.shell().desk.details("A").asking == "Which colour?"
    assert bob.shell.desk.details("A").asking is None
    assert bob.shell.overview(Query()).roster.asking == {}
    machine.work()
    assert wait_for(lambda: bell.records)[0]["asking"] == "Which colour?"
    home.settings('auto_summary = "off"')
    assert machine.shell().desk.details("A").asking is None
    ada.send("PostToolBatch", tool_calls=[])
    ada.send(QUESTION)
    assert "colour" not in repr(ada.snapshot.agent)


def test_a_dialog_that_holds_a_secret_is_not_stored(machine, talk):
    given = {"command": "login", "description": "Use the password: hunter2"}
    (ada := talk("A")).send("PermissionRequest.mcp", tool_name="Bash", tool_input=given)
    assert ada.state[0] == "blocked" and "hunter2" not in repr(ada.snapshot.agent)
    assert machine.shell().desk.details("A").asking == "Bash"


def test_a_subagents_dialog_shows_with_its_parent(machine, talk):
    (ada := talk("A")).start_subagent("x")
    ada.send(QUESTION, agent_id="x")
    assert machine.shell().desk.details("A").asking.endswith("its subagent: Which colour?")


@pytest.mark.anyio
async def test_no_tool_or_resource_tells_an_agent_what_another_asks(home, harness):
    cc.start(claude := harness(), "A")
    claude.hook(cc.event(QUESTION, "A"))
    async with editor(home, "legacy", home.project, panel=True) as code:
        panel = await code.result("show_agents", "chat")
        read = [panel.content, panel.structured_content, await code.read("neighbors")]
        read += [await code.call("discover"), await code.call("lookup", identifier="A")]
        read.append(await code.call("wait", identifier="A", timeout_seconds=0))
    read += [home.out(*each.split()) for each in ("discover --json", "log --json")]
    home.run("export", "out")
    read += [each.read_text() for each in (home.project / "out").glob("*.jsonl")]
    assert "colour" not in repr(read) and "blocked" in repr(read)
    assert panel.meta["agent-id/panel"]["asking"] == {"A": "Which colour?"}


def test_an_agent_is_unseen_from_its_finish_until_its_next_prompt(talk):
    ada = talk("A")
    steps = (ada.prompt, lambda: ada.finish("subagent:x"), ada.finish, ada.prompt)
    seen = [(step(), ada.snapshot.is_unseen)[1] for step in steps]
    assert seen == [False, False, True, False]


@pytest.mark.posix("bash")
def test_a_turns_line_has_its_task_files_and_commits(home, machine, talk, shop):  # noqa: F811
    (ada := talk("A")).prompt()
    ada.shell.annotate(Annotation(summary="Use cents"))
    ada.edit("pay.py")
    ada.edit("pay.py")
    ada.start_subagent("x")
    ada.run("echo x > tax.py; git add -A; git commit -m One", agent_id="x")
    ada.send("SubagentStop", agent_id="x")
    ada.run("git commit --amend -m Two")
    ada.finish()
    head = home.bash("git rev-parse HEAD").stdout.strip()
    ada.shell.annotate(Annotation(summary="Next"))
    ada.prompt()
    ada.run("touch {1..25}.txt")
    ada.run("echo again | tee {1..25}.txt")
    ada.kill()
    first, second = map(turn_json, machine.shell().desk.log(turns=True))
    expected = "finished", "Use cents", ["pay.py", "tax.py"], [head]
    assert (first["outcome"], first["summary"], first["files"], first["commits"]) == expected
    assert (second["outcome"], len(second["files"]), second["files_left_out"]) == (
        "interrupted",
        20,
        5,
    )


def test_each_turn_has_one_line_however_it_ends(machine, talk):
    (ada := talk("A")).prompt()
    ada.finish()
    ada.edit("pay.py")  # A hook of the user's has sent it back to work.
    assert turns(machine, "outcome") == []
    ada.finish()
    ada.prompt()
    ada.send("StopFailure")
    ada.prompt()
    ada.prompt()
    assert turns(machine, "outcome") == [("finished",), ("failed",), ("unknown",)]


def test_show_and_turns_fit_80_columns_and_come_as_json(home, harness, shop):  # noqa: F811
    cc.start(claude := harness(), "A")
    claude.hook(cc.event(cc.PROMPT, "A"))
    (shop / "pay.py").write_text("cents")
    home.run("annotate", "A", "--summary", "Migrate the orders, " * 10, "--file", "pay.py")
    home.run("config", "set", "--agent", "A", "Be brief.")
    claude.hook(cc.event("Stop", "A"))
    claude.hook(cc.event(QUESTION, "A", prompt_id="next"))
    page, log = (
        uncoloured(on_terminal(home, *each)) for each in (["show", "A"], ["log", "--turns"])
    )
    assert all(each in page for each in ("Asks: Which colour?", "uncommitted  pay.py", "Be brief."))
    assert all("finished after" in each and ", 1 file" in each for each in (page, log))
    assert max(map(len, (page + log).splitlines())) <= 80
    shown = home.json("show", "A")
    assert shown["edits"] == [{"file": "pay.py", "status": "uncommitted"}]
    assert shown["turns"] == [json.loads(home.out("log", "--turns", "--json"))]


def test_an_agent_is_addressed_by_its_branch_or_folder(machine, talk, worktree):  # noqa: F811
    ada, _ = talk("A"), talk("B", cwd=worktree)
    ada.start_subagent("x")
    found = [machine.shell().session_id_of(each) for each in ("main", "project/", "side")]
    assert found == ["A", "A", "B"]
    (worktree / "src").mkdir()
    assert talk("D", cwd=worktree / "src").id == machine.shell().session_id_of("side/src/")
    ada.shell.annotate(Annotation(alias="side"))
    assert machine.shell().session_id_of("side") == "A"
    with pytest.raises(Refused, match=f"fits several agents: {talk('C').name}.*{ada.name}"):
        machine.shell().lookup("main")


def test_running_agents_have_different_first_names(talk, monkeypatch):
    firsts = iter(["Ada", "Ada", "Ada", "Bo", "Ada"])
    monkeypatch.setattr(
        "identity.agents.names._pick", lambda kind: next(firsts) if kind == "first" else next(rest)
    )
    rest = iter(["Oak", "Elm", "Ash", "Fir", "Yew", "Bay"])
    ada, bo = talk("A"), talk("B")
    ada.send("SessionEnd.other")
    assert [each.name.split()[0] for each in (ada, bo, talk("C"))] == ["Ada", "Bo", "Ada"]


@pytest.mark.parametrize(
    ("second", "ends_at_first", "outcomes"),
    [
        ("Stop", False, ["finished", "finished", "finished"]),
        (cc.PROMPT, False, ["timeout", "finished", "timeout"]),
        (cc.PROMPT, True, ["finished", "finished", None]),
        (QUESTION, False, ["blocked", "finished", "blocked"]),
    ],
)
def test_a_wait_for_several(machine, talk, monkeypatch, second, ends_at_first, outcomes):
    monkeypatch.setattr("identity.agents.wait.HOLD", 0)
    lead = talk("lead")
    for agent, event in ((talk("A"), "Stop"), (talk("B"), second)):
        agent.prompt()
        agent.send(event)
    awaited = Wait(identifiers=("A", "B"), ends_at_first=ends_at_first, timeout_seconds=0.05)
    endings = lead.shell.wait(awaited)
    overall = overall_outcome(endings, ends_at_first=ends_at_first)
    assert [overall, *(each.outcome for each in endings)] == outcomes
    assert lead.state[0] == "idle"


def test_the_wait_command_prints_a_line_for_each(home):
    for session_id, state in (("A", "working"), ("B", "blocked")):
        home.run("register", session_id)
        home.run("annotate", session_id, "--state", state)
    done = home.run("wait", "A", "B", check=False)
    assert [line.split("\t")[1] for line in done.stdout.splitlines()] == ["pending", "blocked"]
    as_json = json.loads(home.run("wait", "A", "B", "--json", check=False).stdout)
    assert (done.returncode, as_json["outcome"], len(as_json["agents"])) == (3, "blocked", 2)


@pytest.mark.anyio
async def test_annotate_and_wait_can_be_brief(home):
    home.run("register", "A")
    home.run("annotate", "A", "--state", "idle")
    async with editor(home, "legacy", home.project) as code:
        own = await code.call("annotate", "chat", summary="Review", brief=True)
        waited = await code.call("wait", "chat", identifier="A", brief=True)
    assert own.keys() == {"name", "state", "age", "summary", "project"}
    assert waited["outcome"] == "finished" and "session_id" not in waited["agent"]


def test_the_status_line_counts_who_needs_the_user_in_other_projects(home, machine, talk):
    ada, bob, far = talk("A"), talk("B"), talk("C", cwd=home.repository(home.path / "blog"))
    for each in (ada, bob, far):
        each.send(QUESTION)
    line = ada.shell.status_line(parse_status_line({"session_id": "A"}), target=None)
    assert (line.blocked, line.blocked_elsewhere) == (1, 1)


def test_a_long_list_is_counted_before_it_is_cut(machine, talk, shop):  # noqa: F811
    for session_id in ("idle-1", "idle-2"):
        (idle := talk(session_id)).edit("pay.py")
        idle.send("Notification.idle_prompt")
    talk("alone").send(QUESTION)
    for number in range(6):
        (lead := talk(f"lead-{number}")).prompt()
        for child in "abcdefghi":
            lead.start_subagent(f"{child}{number}")
        lead.send(QUESTION, agent_id=f"i{number}")
    roster = machine.shell().roster(Query())
    shown = [each for each, _ in roster.most_urgent(50)]
    assert (len(roster.rows), roster.terminals_blocked, roster.shared_files) == (63, 7, 1)
    assert (len(shown), sum(each.state.value == "blocked" for each in shown)) == (50, 7)
