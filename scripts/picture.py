"""Save the README's pictures of terminals: the demo, `watch` and the status line.

The last two are captured from tmux, with real harnesses at work on the lab's scripted model. It
runs under tests/lab/isolate.sh.
"""

import io
import re
import subprocess
import tempfile

from rich.console import Console
from rich.text import Text

from tests.lab.driver import Ask, Shell, Subagent, Tool, Write
from tests.lab.harnesses import Claude, Codex
from tests.lab.terminal import Terminal
from tests.support.home import CLI, REPOSITORY, Home
from tests.support.terminal import on_terminal
from tests.support.tmux import running_tmux

WIDTH = 90
ENDLESS = Shell("tail -f /dev/null")


def task(summary, **more):
    return Tool("annotate", {"summary": summary, **more})


WORK = {
    "docs/shipping": (Claude, [task("Document the shipping rates")]),
    "feature/checkout": (
        Claude,
        [
            task("Keep the basket when a card is declined", alias="checkout"),
            Write("pay.py", "RETRIES = 3\n"),
            Subagent([task("Find every caller of charge()"), ENDLESS]),
        ],
    ),
    "release/2.4": (
        Codex,
        [
            task("Cut the 2.4 release"),
            Tool("wait", {"identifier": "checkout", "timeout_seconds": 120}),
        ],
    ),
    "fix/rounding": (
        Claude,
        [
            task("Migrate the orders table to integer cents"),
            Write("pay.py", "CENTS = 100\n"),
            Ask("Round half a cent up?"),
        ],
    ),
}


def save(name, title, printed, width):
    console = Console(record=True, width=width, file=io.StringIO())
    console.print(Text.from_ansi(printed.strip("\n")))
    picture = console.export_svg(title=title, unique_id=name)
    without_web_fonts = re.sub(r"\s*@font-face \{.*?\}", "", picture, flags=re.DOTALL)
    aligned = without_web_fonts.replace("<svg ", '<svg xml:space="preserve" ', 1)
    (REPOSITORY / f"docs/{name}.svg").write_text(aligned, encoding="utf-8")


def prepare(home, shop, branch, kind):
    worktree = home.path / f"shop-{branch.partition('/')[2]}"
    home.git("worktree", "add", "-b", branch, worktree, cwd=shop)
    # Codex takes its trust in a worktree from the repository.
    agent = kind(home.path, shop if kind is Codex else worktree)
    agent.project = worktree
    subprocess.check_output([CLI, "setup", agent.name, "--yes"], env=agent.env)
    if kind is Codex:
        agent.trust_hooks()
    return agent


def begin(tmux, agent, steps):
    flags = ["--no-daemon"] if isinstance(agent, Codex) else agent.flags
    variables = [f"{name}={value}" for name, value in agent.env.items()]
    pane = tmux.open(*variables, agent.name, *flags, cwd=agent.project, size=(WIDTH, 30))
    tmux("select-window", "-t", pane.id)
    pane.wait(agent.ready)
    (script, *_) = Terminal(agent, tmux.socket).begin(steps)
    pane.wait(lambda _: len(script.results) >= len(steps) - 1)
    return pane


def main():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        home = Home(scratch)
        save("demo", "agent-id demo", on_terminal(home, "demo"), 80)
        shop = home.repository(home.path / "shop", "git@example.com:team/shop.git")
        team = {branch: prepare(home, shop, branch, kind) for branch, (kind, _) in WORK.items()}
        with running_tmux(home.env, shop) as tmux:
            panes = {branch: begin(tmux, team[branch], work[1]) for branch, work in WORK.items()}
            watch = tmux.watch("--scope", "repo", size=(WIDTH, 24))
            for news in (
                "blocked: question",
                "every caller",
                "Waits for",
                "1 overlap",
                "1 finished",
            ):
                watch.wait(news)
            save("watch", "agent-id watch", watch.screen("-e", "-N"), WIDTH)
            pane = panes["feature/checkout"]
            pane.wait("1 blocked · 1 overlap")
            lines = pane.screen("-e").splitlines()
            at = max(number for number, line in enumerate(lines) if "1 overlap" in line)
            save("status-line", "Claude Code", "\n".join(lines[at - 3 : at + 1]), WIDTH)


if __name__ == "__main__":
    main()
