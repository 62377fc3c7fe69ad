"""The installed package against its baselines and targets. Linux only: `make benchmark`."""

import itertools
import json
import subprocess
import sys
import tempfile
import time
from contextlib import AsyncExitStack, ExitStack, nullcontext
from functools import partial
from pathlib import Path

import anyio
import psutil
from mcp import Client, StdioServerParameters

from benchmarks import day, rig, shell_edits
from benchmarks.targets import finish, missed, report
from identity.sources.texts import document
from mcp_server.transport.warm_up import opening
from tests.support import claude as cc
from tests.support.bell import Bell
from tests.support.home import REPOSITORY, wait_for
from tests.support.postgres import running_postgres
from tests.support.stand_in import StandIn
from tests.support.wire import raw_server, tool_call

RIVAL = "hcom==0.7.31"
EMPTY = Path(__file__).with_name("empty_server.py")
SCENES = {"small": (20, 20), "large": (100_000, 20), "crowded": (1000, 1000)}  # stored, live
EDITS = (1000, 1_000_000)
MEMORY_CALLS, IDLE_SECONDS = 100_000, 95


def compare(timings, baseline, targets, unit):
    print(f"\n{unit}: baseline {timings[baseline]:.2f} ms")
    for work, target in targets.items():
        small, large, crowded = (timings[scene, work] for scene in SCENES)
        report(work, f"{large:.2f} ms", large / timings[baseline], target)
        report("  against 20 stored", f"{small:.2f} ms", large / small, 1.5)
        print(f"{'  with 1,000 live':<44}{crowded:>19.2f} ms")


def commands(homes, bin):
    works = {"python": rig.bare_python(homes["small"], bin)}
    for scene, home in homes.items():
        ours = rig.relayed_commands(home, bin) | rig.everyday_commands(home, bin)
        works |= {(scene, name): work for name, work in ours.items()}
    heading = "Commands without a server, over `python -c pass`"
    compare(rig.time_in_turns(works, 120), "python", dict.fromkeys(ours, 4.2), heading)


def served(home, bin):
    """Return each command's time over bare Python's, and the latter. One server runs at a time."""
    with rig.serving(home, bin):
        works = {"python": rig.bare_python(home, bin), **rig.relayed_commands(home, bin)}
        timings = rig.time_in_turns(works, 500)
    baseline = timings.pop("python")
    return {name: each / baseline for name, each in timings.items()}, baseline


def served_commands(homes, bin):
    runs = {scene: served(home, bin) for scene, home in homes.items()}
    names, baseline = runs["large"]
    timings = {(scene, name): runs[scene][0][name] * baseline for scene in runs for name in names}
    heading = "Commands that the server answers, over `python -c pass`"
    compare(timings | {"python": baseline}, "python", dict.fromkeys(names, 1.35), heading)


def hook_on_postgres(directory, on_sqlite, bin):
    stored, live = SCENES["large"]
    with running_postgres() as postgres:
        url = postgres.url(database := postgres.create_database())
        with rig.populated(directory, bin, stored=stored, live=live, database_url=url) as home:
            postgres.sql("VACUUM ANALYZE", database)
            (ours, baseline), (local, _) = served(home, bin), served(on_sqlite, bin)
    work = "hook that writes"
    print("\nWith the server running, over SQLite")
    report("hook on PostgreSQL", f"{ours[work] * baseline:.2f} ms", ours[work] / local[work], 1.5)


def result_hooks(home, bin):
    """The hook after a tool, when there is nothing to tell the agent."""
    works = {
        "plain": rig.relayed_commands(home, bin)["hook that writes"],
        "result": rig.result_hook(home, bin),
    }
    print("\nA tool result's hook, over a hook that writes")
    for how, server in (("no server", nullcontext()), ("served", rig.serving(home, bin))):
        with server:
            took = rig.time_in_turns(works, 251)
        report(how, f"{took['result']:.2f} ms", took["result"] / took["plain"], 1.1)


def edit_hooks(scratch, bin):
    """An edit of a file that many stopped agents have edited, and no running one."""
    stored, live = SCENES["large"]
    runs = {}
    for count in EDITS:
        with rig.populated(scratch / f"edits{count}", bin, stored=stored, live=live) as home:
            rig.add_edits(home, count, first_agent=live)
            works = {
                "python": rig.bare_python(home, bin),
                "plain": rig.relayed_commands(home, bin)["hook that writes"],
                "edit": rig.edit_hook(home, bin),
            }
            runs["without a server", count] = rig.time_in_turns(works, 251)
            with rig.serving(home, bin):
                runs["with the server running", count] = rig.time_in_turns(works, 251)
    for how in ("without a server", "with the server running"):
        few, many = (runs[how, count] for count in EDITS)
        growth = (many["edit"] / many["python"]) / (few["edit"] / few["python"])
        print(f"\nAn edit's hook {how}, with {EDITS[1]:,} edits recorded")
        report(
            "over a hook that writes", f"{many['edit']:.2f} ms", many["edit"] / many["plain"], 1.1
        )
        report(f"  against {EDITS[0]:,} edits", "", growth, 1.5)


def waits(home, bin):
    """From the moment a finish has been acknowledged, or a harness killed, to the command's end."""
    targets = {"finish": 0.5, "finish that only a hook reports": 2.5, "death": 2}
    delays = {kind: [] for kind in targets}
    for number, kind in itertools.product(range(20), delays):
        claude, worker = StandIn(home), f"worker-{len(kind)}-{number}"
        prompt, stop = (
            json.loads(each) | {"session_id": worker}
            for each in rig.events(home, "UserPromptSubmit", "Stop")
        )

        def publish(status, claude=claude, worker=worker, kind=kind):
            if kind == "finish":
                cc.publish(home, claude, worker, status=status, statusUpdatedAt=time.time() * 1000)

        claude.hook(prompt)
        publish("busy")
        argv = [bin / "agent-id", "wait", worker]
        with subprocess.Popen(argv, env=home.env, stdout=subprocess.PIPE) as waiter:
            time.sleep(0.5 + number / 20)  # to meet its timers at every phase
            claude.process.kill() if kind == "death" else claude.hook(stop)
            start = time.perf_counter()
            publish("idle")
            assert waiter.wait() == (3 if kind == "death" else 0)
            delays[kind].append(time.perf_counter() - start)
        claude.kill()
    for kind, target in targets.items():
        report(f"after a {kind}", "", max(delays[kind]), target)


def rings(scratch, bin):
    """From the moment a dialog's hook is started to the start of `notify_command`."""
    print("\nThe slowest of 20 notifications of a dialog, in seconds")
    with rig.populated(scratch / "rings", bin, stored=100_000, live=20) as home:
        bell, delays = Bell(home), {"with the server running": [], "without a server": []}
        for number, how in itertools.product(range(20), delays):
            claude, session = StandIn(home), f"asker-{len(how)}-{number}"
            if how == "with the server running":
                claude.serve()
                claude.call("whoami")
            claude.hook(cc.event(cc.PROMPT, session))
            time.sleep(number / 20)  # to meet its timers at every phase
            rung, start = len(bell.records), time.time()
            claude.hook(cc.event("PermissionRequest.mcp", session))
            wait_for(lambda rung=rung: bell.records[rung:])
            delays[how].append(bell.records[rung]["rung_at"] - start)
            claude.kill()
    for how, each in delays.items():
        report(how, "", max(each), 3)


def waits_on_both_stores(scratch, on_sqlite, bin):
    print("\nThe slowest of 20 waits, in seconds, on SQLite")
    waits(on_sqlite, bin)
    print("On PostgreSQL")
    with running_postgres() as postgres:
        url = postgres.url(postgres.create_database())
        with rig.populated(scratch / "waits", bin, stored=20, live=20, database_url=url) as home:
            waits(home, bin)


def peak_memory(scratch, large, bin):
    """This prunes the large registry, so it must come last."""
    print("\nPeak memory, over the same work on 10,000 agents")
    with rig.populated(scratch / "tenth", bin, stored=10_000, live=20) as tenth:
        for words in (["export", "backup"], ["prune", "--before", "2200-01-01"]):
            argv = [bin / "agent-id", *words]
            few, many = (rig.peak_megabytes(home, argv) for home in (tenth, large))
            report(words[0], f"{many:.1f} MB", many / few, 1.5)


def beside_the_rival(bin):
    isolated = [REPOSITORY / "tests/lab/isolate.sh", sys.executable]
    if subprocess.run([*isolated, "-m", "benchmarks.rival", bin]).returncode:
        missed.append("beside hcom")


def start_up(homes, bin):
    def until_listed(home, command):
        start = time.perf_counter()
        with raw_server(home, command=command) as server:
            handshake, initialized, listing = opening("2025-11-25")[:3]
            server.ask(handshake)
            server.send(initialized)
            assert server.ask(listing)["result"]["tools"]
            return (time.perf_counter() - start) * 1000

    servers = {"empty": (homes["small"], [bin / "python", EMPTY])}
    servers |= {
        (scene, "warm start"): (home, [bin / "agent-id-mcp"]) for scene, home in homes.items()
    }
    for home in homes.values():
        rig.command(home, [bin / "agent-id-mcp", "--warm"])()
    rounds = [{name: until_listed(*how) for name, how in servers.items()} for _ in range(15)]
    timings = {name: rig.typical([each[name] for each in rounds]) for name in servers}
    compare(timings, "empty", {"warm start": 0.15}, "Spawn to tools/list, over an empty server")


async def calls(homes, bin):
    async with AsyncExitStack() as stack:

        async def connect(home, command, *args):
            server = StdioServerParameters(
                command=str(command), args=list(args), env=home.env, cwd=home.project
            )
            return await stack.enter_async_context(Client(server))

        works = {"noop": (await connect(homes["small"], bin / "python", str(EMPTY)), "noop")}
        for scene, home in homes.items():
            client = await connect(home, bin / "agent-id-mcp")
            assert (await client.call_tool("whoami", {})).structured_content["registered"]
            assert len((await client.call_tool("discover", {})).structured_content["agents"]) == 20
            works |= {(scene, f"{tool} call"): (client, tool) for tool in ("whoami", "discover")}
        timings = {name: [] for name in works}
        for _ in range(25):
            for name, (client, tool) in works.items():
                for _ in range(20):
                    start = time.perf_counter()
                    assert not (await client.call_tool(tool, {})).is_error
                    timings[name].append((time.perf_counter() - start) * 1000)
    typical = {name: rig.typical(each) for name, each in timings.items()}
    compare(typical, "noop", {"whoami call": 2, "discover call": 3}, "Tool calls, over its no-op")


def notifications(home, bin):
    """From the moment a write has been acknowledged, or a harness killed, to the notice of it."""
    delays = {"write": [], "death": []}
    subscribe = {"method": "resources/subscribe", "params": {"uri": "agent-id://discover"}}
    with raw_server(home, command=[bin / "agent-id-mcp"]) as server:
        server.open()
        server.ask({"jsonrpc": "2.0", "id": 1, **subscribe})
        for number in range(20):
            claude = StandIn(home)
            event = {"hook_event_name": "Stop", "session_id": f"brief-{number}", "cwd": claude.cwd}
            for kind, act in (("write", partial(claude.hook, event)), ("death", claude.kill)):
                time.sleep(number / 20)  # to meet the server's timers at every phase
                act()
                start = time.perf_counter()
                assert server.receive()["method"] == "notifications/resources/updated"
                delays[kind].append(time.perf_counter() - start)
    print("\nThe slowest of 20 notices to a subscriber, in seconds")
    for kind, target in (("write", 0.5), ("death", 2)):
        report(f"after a {kind}", "", max(delays[kind]), target)


def footprint(home, bin):
    def megabytes_after(server, tools, count):
        for number in range(count):
            assert not server.ask(tool_call(tools[number % len(tools)]))["result"].get("isError")
        return psutil.Process(server.process.pid).memory_info().rss / 1e6

    with raw_server(home, command=[bin / "python", EMPTY]) as server:
        server.open()
        empty = megabytes_after(server, ["noop"], 1000)
    print(f"\nMemory, over the empty server: baseline {empty:.1f} MB")
    with raw_server(home, command=[bin / "agent-id-mcp"]) as server:
        server.open()
        early = megabytes_after(server, ["whoami", "discover"], 1000)
        late = megabytes_after(server, ["whoami", "discover"], MEMORY_CALLS)
        report("after 1,000 calls", f"{early:.1f} MB", early / empty, 1.15)
        report(f"  after {MEMORY_CALLS:,} more", f"{late:.1f} MB", late / early, 1.02)


def idle_server(home, bin):
    with raw_server(home, command=[bin / "agent-id-mcp"]) as server:
        tools = server.open()["tools/list"]["result"]["tools"]
        assert not server.ask(tool_call("whoami"))["result"].get("isError")
        before = rig.processor_seconds(server.process.pid)
        time.sleep(IDLE_SECONDS)
        used = rig.processor_seconds(server.process.pid) - before
    print()
    report("Idle, in percent of a core", f"{used * 1000:.0f} ms", 100 * used / IDLE_SECONDS, 0.1)
    read = [{key: tool[key] for key in ("name", "description", "inputSchema")} for tool in tools]
    size = len(json.dumps([read, document("instructions")], separators=(",", ":")))
    report("Catalogue, over 5,800 bytes", f"{size:,} bytes", size / 5800, 1)


def runs_of_git(home, bin):
    """Count them over a session in a repository that has not changed, by a stand-in on PATH."""
    (counting := home.path / "counting").mkdir()
    (git := counting / "git").write_text(f'#!/bin/sh\necho >> "{counting}/runs"; exit 128\n')
    git.chmod(0o755)
    (runs := counting / "runs").touch()
    env = home.env | {"PATH": f"{counting}:{home.env['PATH']}"}
    events = rig.events(home, "SessionStart", "UserPromptSubmit", "PostToolUse", "Stop")
    for event in events:
        hook = [bin / "agent-id", "hook", "claude"]
        subprocess.run(
            hook, input=event, env=env, cwd=home.project, capture_output=True, check=True
        )
    print()
    report("runs of git in an unchanged repository", f"{len(events)} hooks", runs.stat().st_size, 0)


def main(parts):
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        bin = rig.install(Path(scratch, "installed"), RIVAL)
        homes = {
            scene: stack.enter_context(
                rig.populated(Path(scratch, scene), bin, stored=stored, live=live)
            )
            for scene, (stored, live) in SCENES.items()
        }
        every = {
            "reading": lambda: day.reading(homes, bin),
            "watch": lambda: day.idle_watch(Path(scratch), bin),
            "served": lambda: served_commands(homes, bin),
            "commands": lambda: commands(homes, bin),
            "git": lambda: runs_of_git(homes["small"], bin),
            "postgres": lambda: hook_on_postgres(Path(scratch, "postgres"), homes["large"], bin),
            "start": lambda: start_up(homes, bin),
            "calls": lambda: anyio.run(calls, homes, bin),
            "notices": lambda: notifications(homes["large"], bin),
            "results": lambda: result_hooks(homes["large"], bin),
            "edits": lambda: edit_hooks(Path(scratch), bin),
            "shell": lambda: shell_edits.around_commands(homes["large"], bin),
            "guard": lambda: shell_edits.guard(Path(scratch), bin),
            "files": lambda: shell_edits.in_a_large_repository(Path(scratch), bin),
            "waits": lambda: waits_on_both_stores(Path(scratch), homes["large"], bin),
            "rings": lambda: rings(Path(scratch), bin),
            "footprint": lambda: footprint(homes["large"], bin),
            "idle": lambda: idle_server(homes["large"], bin),
            "rival": lambda: beside_the_rival(bin),
            "memory": lambda: peak_memory(Path(scratch), homes["large"], bin),
        }
        if unknown := set(parts) - every.keys():
            sys.exit(f"no part is called {min(unknown)}; choose from {', '.join(every)}")
        print("Times are with 100,000 stored and 20 live agents unless a row says otherwise.")
        for part in parts or every:
            every[part]()
    finish()


if __name__ == "__main__":
    main(sys.argv[1:])
