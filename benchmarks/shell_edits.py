"""What it costs to find the files that a shell command has changed."""

import statistics
import time
from contextlib import nullcontext

from benchmarks import rig
from benchmarks.targets import report
from tests.support.home import wait_for

LARGE = 100_000


def around_commands(home, bin):
    works = {
        "plain": rig.relayed_commands(home, bin)["hook that writes"],
        "reads": rig.shell_call(home, bin, "ls -l | head"),
        "other": rig.shell_call(home, bin, "make test"),
        "status": rig.command(home, ["git", "status", "--porcelain"]),
    }
    for how, server in (("with no server", nullcontext()), ("served", rig.serving(home, bin))):
        with server:
            took = rig.time_in_turns(works, 151)
        two_plain = 2 * took["plain"]
        print(f"\nThe two hooks around a command, {how}; git status takes {took['status']:.1f} ms")
        report("that only reads", f"{took['reads']:.2f} ms", took["reads"] / two_plain, 1.1)
        beyond = took["other"] - took["status"]
        report("any other, less a git status", f"{took['other']:.2f} ms", beyond / two_plain, 1.1)


def guard(scratch, bin):
    """The hook before a command, in a checkout where a neighbour has an uncommitted edit."""
    with rig.populated(scratch / "guard", bin, stored=20, live=20) as home:
        (home.project / "theirs.py").touch()
        (home.project / "mine.py").touch()
        home.run("register", "neighbour")
        home.run("annotate", "neighbour", "--file", "theirs.py", "--state", "working")
        hook = [bin / "agent-id", "hook", "claude"]

        def before(*lines, expect=b""):
            calls = ({"tool_name": "Bash", "tool_input": {"command": each}} for each in lines)
            given = (
                rig.events(home, "PreToolUse", **each, tool_use_id="call")[0] for each in calls
            )
            return rig.command(home, hook, *given, expect=expect)

        works = {
            "plain": rig.relayed_commands(home, bin)["hook that writes"],
            "no git": before("make test"),
            "allowed": before("git add mine.py && git commit -m Mine"),
            "refused": before(*(f"git add -A # {n}" for n in range(151)), expect=b"deny"),
        }
        with rig.serving(home, bin):
            took = rig.time_in_turns(works, 151)
    print("\nThe hook before a command, served, over a hook that writes")
    for name, target in {"no git": 1.1, "allowed": 3, "refused": 3}.items():
        report(name, f"{took[name]:.2f} ms", took[name] / took["plain"], target)


def in_a_large_repository(scratch, bin):
    with rig.populated(scratch / "large-repository", bin, stored=20, live=20) as home:
        for number in range(LARGE):
            (folder := home.project / f"src/{number // 100}").mkdir(parents=True, exist_ok=True)
            (folder / f"{number}.py").write_text(str(number))
        home.git("add", ".")
        home.git("-c", "gc.auto=0", "commit", "-m", "Many")
        home.git("status")
        with rig.serving(home, bin):
            held = [_change(home, bin, [f"src/0/{number}.py"])[0] for number in range(10)]
            found = {
                count: statistics.median(
                    _change(home, bin, [f"src/{n // 100}/{n}.py" for n in range(count)])[1]
                    for _ in range(3)
                )
                for count in (500, 5000)
            }
    print(f"\nIn a repository of {LARGE:,} files, served")
    report("both hooks, slowest of 10", "seconds", max(held), 0.3)
    report("finding 5,000 files, over 500", f"{found[5000]:.2f} s", found[5000] / found[500], 10)


def _change(home, bin, paths):
    """Return the seconds for which the hooks held the harness up, and until all was recorded."""
    spent = []

    def write():
        began = time.perf_counter()
        for path in paths:
            (home.project / path).write_text(str(began))
        spent.append(time.perf_counter() - began)

    began = time.perf_counter()
    rig.shell_call(home, bin, "format src", write)()
    held = time.perf_counter() - began - spent[0]
    wait_for(lambda: not any((home.root / "calls").iterdir()), timeout=120)
    found = time.perf_counter() - began - spent[0]
    assert set(home.json("lookup", "me")["files"]) & set(paths)
    return held, found
