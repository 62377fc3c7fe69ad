"""The tutorial's commands print what it says. Stand-ins play the two agents, in real tmux."""

import re

import pytest

from tests.support import claude as cc
from tests.support import seeding
from tests.support.home import REPOSITORY, payload
from tests.support.tmux import running_tmux

TEXT = (REPOSITORY / "docs/tutorial.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", TEXT, re.DOTALL)


def plain(text):
    """Without what changes from run to run: ages, and the spacing that follows from them."""
    return re.sub(r"\b\d+[sm]\b", "AGE", text).split()


@pytest.mark.processes("the installed commands")
def test_the_tutorial_prints_what_it_says(home):
    shop = home.repository(home.path / "shop", "git@example.com:team/shop.git")
    for number, (first, family) in enumerate((("Rowan", "Oak"), ("Levi", "Denim"))):
        name = {"first": first, "family": family, "realm": "Darkwood"}
        seeding.seed(home, [seeding.agent(number, session_id=first, **name)])
    printed = dict(re.findall(r"^\$ (.*)\n((?:[^$].*\n|\n)*)", "".join(blocks("console")), re.M))

    with running_tmux(home.env, shop) as tmux:

        def run(command, keys=()):
            pane = tmux.open("sh", "-c", f"{command}; echo status $?; cat", size=(90, 500))
            if keys:
                pane.wait("[y/N]")
                pane.press(*keys)
            pane.wait(lambda screen: re.search(r"^status \d", screen, re.MULTILINE))
            output, status = pane.screen("-J").rsplit("status ", 1)
            assert status.strip() == "0", output
            return output

        def check(command):
            output = run(command)
            assert plain(output) == plain(printed.pop(command)), output

        def codex_hook(name, **changes):
            return codex.hook(payload(f"codex/hook.{name}", session_id="Levi", **changes))

        set_up, add_worktree = (each.strip() for each in blocks("sh"))
        run(set_up, keys=("y", "Enter"))
        run(add_worktree)
        claude, codex = tmux.harness(), tmux.harness("codex", cwd=home.path / "shop-refunds")
        codex_hook("SessionStart.startup")
        codex_hook("UserPromptSubmit")
        codex.shell("agent-id annotate --summary 'Add partial refunds'")
        cc.start(claude, "Rowan")
        claude.hook(cc.event(cc.PROMPT, "Rowan", session_title="Round prices in the basket"))
        check("agent-id discover")

        claude.hook(cc.event("PermissionRequest.AskUserQuestion", "Rowan"))
        terminal = tmux.attach()
        check("agent-id discover --state blocked")
        check("agent-id go")
        assert tmux.in_view() == {terminal: claude.pane.id}

        claude.hook(cc.event("PostToolBatch", "Rowan"))
        (shop / "pay.py").write_text("Rowan's")
        claude.hook(cc.event("PostToolUse.Edit", "Rowan", tool_input={"file_path": "pay.py"}))
        (home.path / "shop-refunds/pay.py").write_text("Levi's")
        patch = {"command": "*** Begin Patch\n*** Add File: pay.py\n+Levi's\n*** End Patch"}
        told = codex_hook("PostToolUse.apply_patch.several-files", tool_input=patch)
        assert [cc.context(told).split()] == [each.split() for each in blocks("text")]
        check("agent-id who pay.py")

        claude.shell("agent-id config set --append 'Prices are in cents.'")
        check("agent-id config show")
        assert "Prices are in cents." in cc.context(codex_hook("UserPromptSubmit"))
        check("agent-id config undo")
    assert printed == {}
