"""Who is running, in what state and where, with real processes and real git."""

import json
import sys
from pathlib import Path

import pytest

from identity.agents.discover import AgentLists, Query
from identity.agents.presence import Presence
from identity.agents.saving import record_deaths
from identity.git.project import Place
from identity.model.clock import HOUR, SECOND
from identity.model.frozen import replace
from tests.support import claude as cc
from tests.support import limits, seeding
from tests.support.home import BIN, wait_for

needs_boot_id = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's boot id")


def age(home, session, span):
    seeding.rewrite(home, session, lambda agent: {"seen_at": agent.life.seen_at - span})


def test_a_killed_harness_and_its_subagents_leave_the_very_next_list(home, harness):
    victim, bystander = harness(), harness()
    cc.start(victim, "A")
    victim.hook(cc.event("SubagentStart", "A", agent_id="x"))
    cc.start(bystander, "B")
    assert len(bystander.call("discover")["agents"]) == 3
    victim.process.kill()
    victim.process.stdout.read()  # It is dead, but a zombie until somebody waits for it.
    before_listing = home.json("lookup", "A")
    assert [agent["session_id"] for agent in bystander.call("discover")["agents"]] == ["B"]
    assert home.json("lookup", "A") == before_listing and cc.state(home, "A.x") == "stopped"
    cc.start(harness(), "A", "resume")
    assert cc.state(home, "A") == "idle"


@pytest.mark.parametrize(
    "change", [{"started": 1}, pytest.param({"boot": "an-earlier-boot"}, marks=needs_boot_id)]
)
def test_a_reused_pid_does_not_bring_the_dead_back(home, harness, change):
    cc.start(harness(), "A")
    seeding.rewrite(
        home, "A", lambda agent: {"processes": (replace(agent.life.processes[0], **change),)}
    )
    assert cc.state(home, "A") == "stopped"


@pytest.mark.parametrize("jump", [-HOUR, 12 * HOUR])
def test_no_jump_of_the_clock_stops_a_live_agent(home, harness, jump):
    cc.start(harness(), "A")
    age(home, "A", jump)
    assert cc.running(home, "--state", "idle") == {"A"}


def test_a_container_and_its_host_go_by_leases_for_each_other(home, harness):
    host, container = harness(), harness(prefix=limits.own_pids())
    cc.start(host, "host")
    cc.start(container, "contained")

    def seen_by(observer):
        records = json.loads(observer.shell("agent-id discover --json"))
        return {each["session_id"]: each["state"]["value"] for each in records}

    assert seen_by(host) == seen_by(container) == {"host": "idle", "contained": "idle"}
    for session in ("host", "contained"):
        age(home, session, 121 * SECOND)
    assert seen_by(host) == {"host": "idle", "contained": "unknown"}
    assert seen_by(container) == {"host": "unknown", "contained": "idle"}
    for session in ("host", "contained"):
        age(home, session, HOUR)
    assert (seen_by(container), seen_by(host)) == ({"contained": "idle"}, {"host": "idle"})
    assert cc.state(home, "contained") == "unknown"


def test_a_server_renews_its_sessions_lease_and_nothing_else(home, harness):
    hurried = home.patched("import identity.turns.state as p; p.LEASE_RENEWAL = 10**8")
    container = harness(prefix=limits.own_pids())
    cc.start(container, "A")
    before = home.json("lookup", "A")
    age(home, "A", 2 * HOUR)
    assert cc.running(home) == set()
    container.serve(hurried)
    assert wait_for(lambda: home.json("discover")) == [before]


def test_the_harnesses_own_status_corrects_a_turn_that_was_interrupted(home, harness):
    claude = harness()
    claude.hook(cc.event(cc.PROMPT, "A"))

    def state():
        agent = claude.call("lookup", identifier="A")
        return agent["state"], agent["state_source"]

    cc.publish(home, claude, "another conversation", status="idle")
    assert state() == ("working", "hook")
    cc.publish(home, claude, "A", status="idle", statusUpdatedAt=1798194443349)
    assert state() == ("idle", "harness")
    assert claude.call("lookup", identifier="A")["state_since"] == "2026-12-25T10:27:23.349Z"
    claude.call("annotate", state="waiting")
    assert state() == ("waiting", "agent")


def test_hooks_signal_the_turn_and_a_late_tool_event_changes_nothing(home, harness):
    claude = harness()
    for name, expected in (
        (cc.START, "idle"),
        (cc.PROMPT, "working"),
        ("PermissionRequest.mcp", "blocked"),
        ("PostToolBatch", "working"),
        ("Stop", "idle"),
        ("PostToolBatch", "idle"),
        ("SessionEnd.other", "stopped"),
        ("PostToolBatch", "stopped"),
        (cc.PROMPT, "working"),
    ):
        claude.hook(cc.event(name, "A"))
        record = home.json("lookup", "A")
        assert record["state"] == record["extensions"]["claude"]["data"]["state"]
        assert record["state"]["value"] == expected, name


def test_a_wait_shows_on_both_sides_and_lasts_until_the_next_prompt(home, harness):
    waiter, worker = harness(), harness()
    waiter.hook(cc.event(cc.PROMPT, "A"))
    cc.start(worker, "B")
    name = worker.call("annotate", alias="builder")["name"]
    me = waiter.call("annotate", waiting_on="Builder")
    assert (me["state"], me["waiting_on"], me["waiting_on_state"]) == ("waiting", name, "idle")
    assert worker.call("whoami")["waited_on_by"] == [me["name"]]
    waiter.hook(cc.event("PostToolBatch", "A"))
    waiter.hook(cc.event("Stop", "A"))
    worker.kill()
    me = waiter.call("whoami")["identity"]
    assert (me["state"], me["waiting_on_state"]) == ("waiting", "stopped")
    waiter.hook(cc.event(cc.PROMPT, "A"))
    me = waiter.call("whoami")["identity"]
    assert me["state"] == "working" and "waiting_on" not in me


def test_worktrees_share_a_project_and_show_their_branch_as_of_now(home, harness):
    main, worktree = home.repository(home.path / "a/shop"), home.path / "shop-topic"
    home.git("worktree", "add", "-b", "topic", worktree, cwd=main)
    namesake = home.repository(home.path / "b/shop")
    places = {"main": main, "worktree": worktree, "namesake": namesake, "homeless": home.path}
    without_git = {"PATH": str(BIN)}
    agents = {name: harness(cwd=path, env=without_git) for name, path in places.items()}
    told = [cc.start(claude, name) for name, claude in agents.items()]
    assert not any("checkout" in each for each in told)
    home.git("switch", "-c", "feature/new", cwd=worktree)

    def listed(name, **filters):
        found = agents[name].call("discover", **filters)["agents"]
        return {agent["session_id"]: agent.get("branch") for agent in found}

    assert listed("main") == listed("worktree") == {"main": "main", "worktree": "feature/new"}
    assert listed("main", scope="directory") == {"main": "main"}
    assert listed("main", scope="all").keys() == listed("homeless").keys() == places.keys()
    assert cc.running(home, "--scope", "repo", cwd=worktree) == {"main", "worktree"}
    assert "no project" in agents["homeless"].refusal("discover", scope="repo")
    (main / "src").mkdir()
    agents["main"].hook(cc.event(cc.PROMPT, "main"))
    cc.start(rival := harness(cwd=main / "src"), "rival")
    told = cc.context(rival.hook(cc.event(cc.PROMPT, "rival")))
    assert f"checkout: {home.out('lookup', 'main')}." in told


def test_two_spellings_of_an_origin_are_one_project_and_the_token_is_stored_nowhere(home, harness):
    origins = {"a": "https://user:t0ken@Example.com/o/r.git", "b": "git@example.com:o/r"}
    for name, origin in origins.items():
        cc.start(harness(cwd=home.repository(home.path / name, origin)), name)
    home.run("config", "set", "Text.", cwd=home.path / "a")
    assert {record["project"] for record in home.json("discover")} == {"example.com/o/r"}
    stored = b"".join(path.read_bytes() for path in home.root.rglob("*") if path.is_file())
    assert b"t0ken" not in stored


def test_prune_keeps_an_agent_whose_process_is_alive(home, harness):
    cc.start(harness(), "alive")
    cc.start(dead := harness(), "dead")
    dead.kill()
    report = home.json("prune", "--before", "2200-01-01")
    assert [each["session_id"] for each in report["kept"]] == ["alive"]
    assert cc.running(home, "--all") == {"alive"}
    assert "still running" in home.out("prune", "--before", "2200-01-01")


def test_a_session_with_no_process_behind_it_is_not_listed_for_ever(home, harness):
    cc.start(dead := harness(), "dead")
    dead.call("register", session_id="reserved")
    dead.kill()
    home.run("annotate", "dead", "--summary", "From a script")
    assert cc.running(home) == {"dead", "reserved"}
    for session in ("dead", "reserved"):
        age(home, session, 2 * HOUR)
    assert cc.running(home) == set()
    cc.start(resumed := harness(), "dead", "resume")
    resumed.hook(cc.event("SessionEnd.other", "dead"))
    assert cc.state(home, "dead") == "stopped"


@needs_boot_id
def test_a_new_host_name_changes_nothing_for_a_running_session(home, harness):
    home.repository(home.project)
    cc.start(claude := harness(), "A")
    seeding.rewrite(
        home,
        "A",
        lambda agent: {
            "machine": "old",
            "processes": (replace(agent.life.processes[0], machine="old"),),
        },
    )
    home.git("switch", "-c", "topic")
    assert claude.call("annotate", summary="Still here")["branch"] == "topic"
    cc.clear(claude, "A", "B")
    assert cc.running(home) == {"B"}


def test_a_local_clone_shares_its_sources_project_and_profile(home):
    home.repository(home.project, "https://example.com/o/r")
    home.git("clone", home.project, clone := home.path / "clone")
    home.run("config", "set", "One.")
    home.run("config", "set", "--append", "Two.", cwd=clone)
    assert home.json("config", "show")["system_prompt"] == "One.\nTwo."
    assert home.json("register", "s", cwd=clone)["project"] == "example.com/o/r"


def test_a_conversation_sent_to_the_background_is_one_agent_and_a_spare_is_none(home, harness):
    terminal, background, spare = harness(), harness(), harness()
    cc.start(terminal, "A")
    family = terminal.call("annotate", alias="me")["name"].split()[1]
    cc.publish(home, terminal, "A", parkedJobId="ca559a48")
    cc.start(background, "ca559a48-3617", "fork")
    cc.start(spare, "S", agent_type="claude")
    cc.publish(home, spare, "S", spare=True)
    assert cc.running(home) == {"ca559a48-3617"}
    assert background.call("annotate", alias="me")["name"].split()[1] == family
    cc.publish(home, spare, "S")
    assert "S" in cc.running(home) and "role" not in home.json("lookup", "S")


def test_a_nested_repository_is_part_of_the_project_and_a_worktree_has_its_branch(home, harness):
    home.repository(home.project)
    home.repository(home.project / "vendor/lib")
    home.git("worktree", "add", ".trees/topic")
    cc.start(claude := harness(), "A")
    for directory, branch in (("vendor/lib", "main"), (".trees/topic", "topic")):
        claude.hook(cc.event("Stop", "A", cwd=f"/home/user/project/{directory}"))
        me = claude.call("whoami")["identity"]
        assert Path(me["cwd"]) == home.project / directory
        assert (me["project"], me["branch"]) == (str(home.project / ".git"), branch)


def test_a_list_writes_nothing_until_deaths_are_recorded(machine, talk):
    talk("A").kill()
    store, presence = machine.registry.store, Presence(machine.registry)
    assert list(AgentLists(store, presence).discover(Place(), Query())) == []
    assert store.agents.get("A").life.ended is None
    record_deaths(store, presence)
    assert store.agents.get("A").life.ended.source == "process"
