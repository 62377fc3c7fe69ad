"""agent-id beside hcom, a Rust tool of the same kind. `speed` runs this without a network."""

import itertools
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks import rig
from benchmarks.targets import finish, report
from tests.support import seeding
from tests.support.home import Home

# Our work, and the work of hcom's that it is set against.
PAIRS = {"whoami": "whoami", "discover": "list", "hook that writes": "hook", "plugin event": "hook"}
MUST_WIN = {("plugin event", 20), ("plugin event", 10_000)}


def hcom_commands(home, hcom, count):
    """One agent joins as Claude Code would; the others are rows, listening as of now."""
    home.env |= {"HCOM_PROCESS_ID": "me", "HCOM_LAUNCHED": "1"}
    fields = {"transcript_path": "/unused", "prompt": "hi", "source": "startup"}
    rig.command(home, [hcom, "start"])()
    rig.command(home, [hcom, "sessionstart"], *rig.events(home, "SessionStart", **fields))()
    soon = int(time.time()) + 3600  # so that none turns stale while this runs
    rows = [(f"n{seeding.letters(n)}", f"s{n}", soon, soon, soon, soon) for n in range(count - 1)]
    with closing(sqlite3.connect(home.path / ".hcom/hcom.db")) as database, database:
        database.executemany(
            "INSERT INTO instances (name, session_id, status_time, last_seen, last_stop, "
            "created_at, status) VALUES (?, ?, ?, ?, ?, ?, 'listening')",
            rows,
        )
    prompt = rig.events(home, "UserPromptSubmit", **fields)
    return {
        "whoami": rig.command(home, [hcom, "list", "self", "name"]),
        "list": rig.command(home, [hcom, "list"], expect=rows[-1][0].encode()),
        "hook": rig.command(home, [hcom, "userpromptsubmit"], *prompt),
    }


def hooks_recorded(home):
    with closing(sqlite3.connect(home.path / ".hcom/hcom.db")) as database:
        return database.execute("SELECT count(*) FROM events").fetchone()[0]


@contextmanager
def plugin_events(home, bin):
    """Yield a function that has OpenCode's plugin report one change of state."""
    rig.command(home, [bin / "agent-id", "setup", "opencode", "--yes"])()
    shutil.copy(next(home.path.glob(".config/opencode/*/*.js")), home.path / "plugin.mjs")
    host = shutil.copy(Path(__file__).with_name("plugin_host.mjs"), home.path)
    argv = [shutil.which("node"), host, bin / "agent-id-mcp"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    kinds = itertools.cycle([b"permission.asked\n", b"permission.replied\n"])
    with subprocess.Popen(argv, env=home.env, cwd=home.project, **pipes) as node:

        def send():
            node.stdin.write(next(kinds))
            assert node.stdout.read(100) == b"sent\n"

        send()
        assert home.json("lookup", "plugin")["state"]["value"] == "blocked"
        yield send


def measure(scratch, bin, count, rounds):
    theirs = Home(scratch / "theirs")
    works = {("hcom", name): w for name, w in hcom_commands(theirs, bin / "hcom", count).items()}
    with (
        rig.populated(scratch / "ours", bin, stored=count, live=count) as home,
        plugin_events(home, bin) as plugin_event,
        rig.serving(home, bin),
    ):
        ours = rig.relayed_commands(home, bin) | {"plugin event": plugin_event}
        ours["discover"] = rig.command(home, [bin / "agent-id", "discover", "--limit", "0"])
        timings = rig.time_in_turns(works | {("ours", name): ours[name] for name in PAIRS}, rounds)
    assert hooks_recorded(theirs) > rounds, "hcom's hook wrote nothing"
    return timings


def main(bin):
    print("\nOver hcom, with every agent live, our server running, and both listing them all")
    for count, rounds in ((20, 61), (10_000, 15)):
        with tempfile.TemporaryDirectory() as scratch:
            timings = measure(Path(scratch), bin, count, rounds)
        for work, theirs in PAIRS.items():
            us, them = timings["ours", work], timings["hcom", theirs]
            target = 1 if (work, count) in MUST_WIN else None
            report(f"{work}, {count:,} agents", f"{us:.1f} ms, {them:.1f} ms", us / them, target)
    finish()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
