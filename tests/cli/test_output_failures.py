"""Output that cannot be written ends a command with one line, and a hook quietly."""

import json
import os

import pytest

from tests.support import claude as cc
from tests.support import seeding
from tests.support.home import wait_for

pytestmark = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")


def complaint(stand_in, line):
    status, _, errors = stand_in.run("sh", "-c", line)
    assert len(errors.splitlines()) == 1 and status == 1, errors
    return errors


@pytest.mark.parametrize(
    "command",
    ["whoami", "statusline", "lookup A --json", "discover --limit 0", "--help", "watch", "demo"],
)
def test_a_full_disk_is_named(home, harness, command):
    seeding.seed(home, map(seeding.agent, range(400)))  # more than a buffer holds
    cc.start(claude := harness(), "A")
    assert "output: No space left" in complaint(claude, f"agent-id {command} >/dev/full")


def test_so_it_is_when_the_server_answers_and_when_output_is_closed(harness):
    cc.start(claude := harness(), "A")
    claude.serve()
    claude.call("whoami")
    assert "output: No space left" in complaint(claude, "agent-id whoami >/dev/full")
    assert "output: Bad file" in complaint(claude, "agent-id whoami >&-")


@pytest.mark.parametrize("has_server", [False, True])
@pytest.mark.parametrize("redirection", [">&-", ">/dev/full", ">&- 2>&-"])
def test_a_hook_exits_0_and_still_owes_its_reply(home, harness, redirection, has_server):
    claude = harness()
    if has_server:
        claude.serve()
        claude.call("whoami")
    start, line = (
        json.dumps(cc.event(cc.START, "A")),
        f"agent-id hook claude {redirection}; exit $?",
    )
    assert claude.run("sh", "-c", line, stdin=start) == (0, "", "")
    assert cc.state(home, "A") == "idle"
    wait_for(lambda: not list(home.root.glob("notes/*/told/of-A")))
    assert "You are" in cc.context(claude.hook(cc.event(cc.PROMPT, "A")))
