"""What a person keeps open or runs all day: `watch`, `show` and `log --turns`."""

import time

from benchmarks import rig
from benchmarks.targets import report
from tests.support.tmux import running_tmux

TURNS, WATCHED, IDLE_SECONDS = 50, 200, 30


def reading(homes, bin):
    cli, works = bin / "agent-id", {}
    for scene in ("small", "large"):
        home = homes[scene]
        hook = rig.relayed_commands(home, bin)["hook that writes"]
        for _ in range(2 * TURNS):
            hook()
        name = home.out("lookup", "me").split()[0]
        works[scene, "show"] = rig.command(home, [cli, "show", name], expect=b"LAST TURNS")
        works[scene, "log --turns"] = rig.command(home, [cli, "log", "--turns"], expect=b"finished")
    took = rig.time_in_turns(works, 60)
    print("\nWith 100,000 stored agents, over 20")
    for work in ("show", "log --turns"):
        report(
            work, f"{took['large', work]:.2f} ms", took["large", work] / took["small", work], 1.5
        )


def idle_watch(scratch, bin):
    with (
        rig.populated(scratch / "watched", bin, stored=WATCHED, live=WATCHED) as home,
        running_tmux(home.env, home.project) as tmux,
    ):
        pane = tmux.open(bin / "agent-id", "watch", size=(120, 50))
        pane.wait(f"{WATCHED} agents")
        time.sleep(3)
        before = rig.processor_seconds(pid := pane.ask("pane_pid"))
        time.sleep(IDLE_SECONDS)
        used = rig.processor_seconds(pid) - before
    print()
    report(
        "Idle watch of 200, in percent of a core",
        f"{used * 1000:.0f} ms",
        100 * used / IDLE_SECONDS,
        2,
    )
