"""Save a picture of the panel in real VS Code, beside three real Claude Code sessions.

It runs under tests/lab/isolate.sh. Given a folder, it also saves both themes, narrow and wide.
"""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from playwright.sync_api import expect

from tests.lab.browser import chromium
from tests.lab.driver import Ask, Shell, Subagent, Tool, Write
from tests.lab.harnesses import Claude
from tests.lab.terminal import terminal
from tests.lab.vscode.server import code_server
from tests.lab.vscode.window import open_window
from tests.support.home import REPOSITORY, Home


def task(summary):
    return Tool("annotate", {"summary": summary})


WORK = {
    "docs/shipping": [task("Document the shipping rates")],
    "feature/checkout": [
        task("Keep the basket when a card is declined"),
        Write("pay.py", "RETRIES = 3\n"),
        Subagent([task("Find every caller of charge()"), Shell("tail -f /dev/null")]),
    ],
    "fix/rounding": [
        task("Migrate the orders table to integer cents"),
        Write("pay.py", "CENTS = 100\n"),
        Ask("Round half a cent up?"),
    ],
}


def start_agents(stack, home, shop):
    for branch, steps in WORK.items():
        worktree = home.path / f"shop-{branch.partition('/')[2]}"
        home.git("worktree", "add", "-b", branch, worktree, cwd=shop)
        claude = Claude(home.path, worktree)
        stack.enter_context(terminal(claude, *claude.flags)).begin(steps)


def open_panel(stack, home, shop):
    browser, server = stack.enter_context(chromium()), stack.enter_context(code_server(home))
    window = stack.enter_context(open_window(browser, server, shop))
    window.new_chat().call("annotate", summary="Review the checkout", state="working")
    return window


def main(gallery):
    with ExitStack() as stack:
        home = Home(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        shop = home.repository(home.path / "shop", "git@example.com:team/shop.git")
        home.run("setup", "claude", "vscode", "--yes")
        window = open_panel(stack, home, shop)
        start_agents(stack, home, shop)
        chat = window.shown
        chat.call("show_agents")
        states = ["blocked", "idle", "idle", "working", "working"]
        expect(chat.app().locator(".state")).to_have_text(states, timeout=60_000)
        expect(chat.app().locator("#shared")).to_have_text("1 overlap", timeout=60_000)
        for theme in ("light", "dark") if gallery else ("dark",):
            window.set_theme(theme)
            for width in (340, 800) if gallery else ():
                window.resize_chat(width)
                window.screenshot(gallery / f"{theme}-{width}.png", chat_only=True)
        window.resize_chat(520)
        window.page.mouse.move(0, 0)
        reply = window.chat_view.locator(".interactive-response").last
        reply.screenshot(path=REPOSITORY / "docs/panel.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
