"""Each recipe works as it is written."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import claude as cc
from tests.support.home import REPOSITORY, wait_for
from tests.support.tmux import running_tmux

pytestmark = pytest.mark.posix("recipes for sh and tmux")

TEXT = (REPOSITORY / "docs/recipes.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", TEXT, re.DOTALL)


def run(home, script):
    options = {"env": home.env, "cwd": home.project, "text": True}
    return subprocess.check_output(["sh", "-ec", script], **options)


@pytest.fixture
def program(home, put):
    """Puts a stand-in for a program on the path."""
    home.env["PATH"] = f"{home.path}/bin{os.pathsep}{home.env['PATH']}"
    return lambda name, text: put(f"bin/{name}", text).chmod(0o755)


def test_the_tmux_key_and_counter(home, put):
    (settings,) = blocks("tmux")
    with running_tmux(home.env, home.project) as tmux:
        tmux("source-file", put("tmux.conf", settings))
        cc.start(claude := tmux.harness(), "A")
        terminal, key = tmux.attach(), shlex.split(tmux("list-keys", "-T", "prefix", "a"))[4:]
        tmux(*key)
        assert "message: Nobody to go to" in tmux("show-messages")
        claude.hook(cc.event("PermissionRequest.mcp", "A"))
        tmux(*key)
        wait_for(lambda: tmux.in_view() == {terminal: claude.pane.id})
        counter = re.search(r"#\((.*)\)", tmux("show", "-gv", "status-right"))[1]
        assert run(home, counter) == "1\n"


@pytest.mark.parametrize(
    ("number", "name", "body"), [(0, "notify-send", "-u &lt;b&gt;"), (1, "osascript", "-u <b>")]
)
def test_a_notification_gets_the_agents_text_as_text(home, harness, program, number, name, body):
    os.mkfifo(pipe := home.path / "pipe")
    script = f"import json, sys; print(json.dumps(sys.argv), file=open({str(pipe)!r}, 'w'))"
    program(name, f"#!{sys.executable}\n{script}")
    home.settings(blocks("toml")[number])
    cc.start(claude := harness(), "A")
    claude.call("annotate", summary="-u <b>")
    claude.hook(cc.event("PermissionRequest.AskUserQuestion", "A"))
    assert json.loads(pipe.read_text())[-3:] == ["--", f"{home.out('lookup', 'A')}: question", body]


def test_a_reviewer_gets_its_own_instructions(home, harness, put, program):
    event = put("event.json", json.dumps(cc.event(cc.START, "A", cwd=str(home.project))))
    program("claude", f"#!/bin/sh\nagent-id hook claude < {shlex.quote(str(event))}")
    assert "Never edit files." in cc.context(
        json.loads(run(home, blocks("sh")[0]).splitlines()[-1])
    )
    assert "Never edit files." not in cc.start(harness(), "B")


def test_a_script_waits_for_its_worker(home):
    assert "It has finished." in run(home, blocks("sh")[1])
    assert cc.state(home, "nightly") == "idle"


@pytest.mark.harness
def test_an_extension_lists_and_subscribes(home, put):
    modules = Path(os.environ["LAB_HARNESSES"], "mcp-inspector/node_modules")
    (home.path / "node_modules").symlink_to(modules)
    name = home.out("register", "A")
    argv = ["node", put("extension.mjs", blocks("js")[0])]
    env = home.env | {"PATH": os.environ["PATH"]}
    with subprocess.Popen(
        argv, env=env, cwd=home.project, stdout=subprocess.PIPE, text=True
    ) as node:
        try:
            assert node.stdout.readline() == f"{name}: unknown\n"
            home.run("annotate", "A", "--state", "blocked")
            assert node.stdout.readline() == f"{name}: blocked\n"
        finally:
            node.kill()
