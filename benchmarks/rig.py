"""What the benchmarks share: an installed package, a populated registry, and interleaved timing."""

import ctypes
import itertools
import json
import statistics
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

from identity.agents.location import move
from identity.agents.names import words
from identity.model.agent import Agent, Launch, Life, Location, Name, Signal, Summary, Turn
from identity.model.clock import MINUTE
from identity.model.edits import EditedFile
from identity.sources.processes import LocalProcess, Procfs
from identity.store.registry import Registry
from tests.support.home import REPOSITORY, Home
from tests.support.wire import raw_server

WORKTREES = 4


def install(directory, *others):
    """Install as `uv tool install --compile-bytecode` would. Return the commands' directory."""
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, directory], check=True)
    target = ["--compile-bytecode", "--python", directory / "bin/python"]
    packages = [f"{REPOSITORY}[postgres]", *others]
    subprocess.run(
        [*uv, "pip", "install", *target, "--refresh-package", "agent-id-mcp", *packages],
        check=True,
    )
    return directory / "bin"


FILES_PER_AGENT = 200


def typical(timings):
    """Return the mean without the fastest and the slowest tenth.

    A shared machine switches between a fast and a slow pace, and a median jumps from one to the
    other. So a work's median and its baseline's can come from different paces.
    """
    tenth = len(timings) // 10
    return statistics.fmean(sorted(timings)[tenth : len(timings) - tenth])


def time_in_turns(works, rounds):
    """Return each function's typical milliseconds. They take turns, so noise falls on all alike."""
    timings = {name: [] for name in works}
    for _ in range(rounds):
        for name, work in works.items():
            start = time.perf_counter()
            work()
            timings[name].append((time.perf_counter() - start) * 1000)
    return {name: typical(each) for name, each in timings.items()}


def command(home, argv, *inputs, expect=b""):
    """Return a function that runs one process, taking turns with the inputs."""
    turns = itertools.cycle(inputs or [b""])

    def run():
        options = {"env": home.env, "cwd": home.project, "capture_output": True, "check": True}
        output = subprocess.run(argv, input=next(turns), **options).stdout
        assert expect in output, output

    return run


def events(home, *names, **fields):
    common = {"session_id": "me", "cwd": str(home.project), **fields}
    return [json.dumps({"hook_event_name": name, **common}).encode() for name in names]


def bare_python(home, bin):
    return command(home, [bin / "python", "-c", "pass"])


def relayed_commands(home, bin):
    cli = bin / "agent-id"
    turn = events(home, "UserPromptSubmit", "Stop")  # Each changes the state, so each writes.
    return {
        "hook that writes": command(home, [cli, "hook", "claude"], *turn),
        "whoami": command(home, [cli, "whoami"], expect=b" of "),
        "statusline": command(home, [cli, "statusline"], *events(home, ""), expect=b"neighbours"),
    }


def result_hook(home, bin):
    return command(home, [bin / "agent-id", "hook", "claude"], *events(home, "PostToolBatch"))


def shell_call(home, bin, line, act=lambda: None):
    """Return a function that runs the two hooks around a command, and `act` between them."""
    call = {"tool_name": "Bash", "tool_input": {"command": line}, "tool_use_id": "call"}
    hook = [bin / "agent-id", "hook", "claude"]
    before, after = (
        command(home, hook, e) for e in events(home, "PreToolUse", "PostToolUse", **call)
    )
    return lambda: (before(), act(), after())


def edit_hook(home, bin):
    edits = (
        events(home, "PostToolUse", tool_name="Edit", tool_input={"file_path": f"src/file{n}.py"})
        for n in range(FILES_PER_AGENT)
    )
    return command(home, [bin / "agent-id", "hook", "claude"], *itertools.chain(*edits))


def add_edits(home, count, *, first_agent):
    """Give stopped agents many edits each, all of the same few files."""
    with closing(Registry(home.env)) as registry:
        store, place = registry.store, move(registry, Location(), str(home.project))
        where = {"project": place.project, "checkout": place.checkout, "git_dir": place.git_dir}
        with store.writing(exclusive=True):
            for number in range(first_agent, first_agent + count // FILES_PER_AGENT):
                who = {"session_id": f"session-{number}", "site": store.site, "base": "", **where}
                edits = (
                    EditedFile(**who, path=f"src/file{n}.py", at=n) for n in range(FILES_PER_AGENT)
                )
                store.edits.put(edits := list(edits))
                for edit in edits:
                    store.edits.retire(edit)


def everyday_commands(home, bin):
    lines = ("discover", "annotate --summary Busy", "lookup me --json", "prime", "config show")
    return {
        line.split(" --")[0]: command(home, [bin / "agent-id", *line.split()]) for line in lines
    }


@contextmanager
def populated(directory, bin, *, stored, live, database_url=None):
    """A home whose live agents have real processes, in four worktrees. This process runs `me`."""
    home = Home(directory)
    if database_url:
        home.env["AGENT_ID_DATABASE_URL"] = database_url
    checkouts = [home.repository(home.project, "https://example.com/team/shop.git")]
    for number in range(1, WORKTREES):
        checkouts.append(home.path / f"worktree{number}")
        home.git("worktree", "add", checkouts[-1])
    sleeper = _build_sleeper(home.path / "sleeper")
    processes = [subprocess.Popen([sleeper]) for _ in range(live - 1)]
    try:
        with closing(Registry(home.env)) as registry:
            save_all(registry.store, _agents(registry, checkouts, processes, stored - 1))
        command(home, [bin / "agent-id", "hook", "claude"], *events(home, "SessionStart"))()
        yield home
        assert not (home.root / "problems.log").exists()
    finally:
        for holder in processes:
            holder.kill()
            holder.wait()


def _build_sleeper(path):
    """Static, since a kernel that samples memory use spends a core on 10,000 mappings of libc."""
    source = b"#include <unistd.h>\nint main(void) { return pause(); }"
    subprocess.run(["cc", "-static", "-x", "c", "-o", path, "-"], input=source, check=True)
    return path


def save_all(store, agents):
    while batch := list(itertools.islice(agents, 1000)):
        with store.writing(exclusive=True):
            for agent in batch:
                store.agents.save(agent, None)


def _agents(registry, checkouts, processes, count):
    now, statuses = registry.store.now(), Path(registry.home, ".claude/sessions")
    statuses.mkdir(parents=True)
    locations = [move(registry, Location(), str(checkout)) for checkout in checkouts]
    names = itertools.product(words("first"), words("family"))
    for number, (first, family) in zip(range(count), names, strict=False):
        at, session = now - number * MINUTE, f"session-{number}"
        turn = Turn(phase="running", since=at)
        if number < len(processes):
            pid = processes[number].pid
            status = {"sessionId": session, "status": "busy"}
            (statuses / f"{pid}.json").write_text(json.dumps(status))
            local = LocalProcess(pid=pid, started=Procfs().inspect(pid)[1])
            life = Life(turn=turn, processes=(registry.processes.identify(local),))
        else:
            life = Life(turn=turn, ended=Signal(value="stopped", at=at, source="hook"))
        location = locations[number % len(locations)]
        yield Agent(
            session_id=session,
            name=Name(first=first, family=family, realm="Bench"),
            created_at=at,
            updated_at=at,
            summary=Summary(text=f"Tracing the retry logic for task {number}", at=at),
            cwd=location.directory,
            launch=Launch(harness="claude", status_dir=str(statuses)),
            location=location,
            life=life,
        )


@contextmanager
def serving(home, bin):
    """Run the session's server, with this process as its harness."""
    with raw_server(home, command=[bin / "agent-id-mcp"]) as server:
        server.open()
        assert server.call("whoami")["structuredContent"]["registered"]
        yield server
        server.process.stdin.close()
        server.process.wait()


_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def peak_megabytes(home, argv):
    """Run a command under a small parent, since a child's peak includes its parent's size."""
    argv = [sys.executable, "-IS", "-c", _PEAK, *argv]
    return int(subprocess.check_output(argv, env=home.env, cwd=home.project)) / 1024


def processor_seconds(pid):
    """By the process's own clock, which counts nanoseconds, and threads that have ended."""
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(int(pid), ctypes.byref(clock)) == 0
    return time.clock_gettime(clock.value)
