"""Each example in the manual works as it is written."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from identity.cli.parser import parse_silently
from tests.support import claude as cc
from tests.support import seeding
from tests.support.home import CLI, REPOSITORY, wait_for
from tests.support.tmux import running_tmux

pytestmark = pytest.mark.posix("examples for sh and tmux")

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
WRITTEN = [page for page in PAGES if page.name not in ("commands.md", "mcp-reference.md")]
NEVER_ENDS = r"agent-id (watch|log --follow)"


def blocks(language, page):
    text = (REPOSITORY / ("docs" if page != "README.md" else "") / page).read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def run(home, script):
    options = {"env": home.env, "cwd": home.project, "text": True}
    return subprocess.check_output(["sh", "-ec", script], **options)


@pytest.fixture
def program(home, put):
    """Puts a stand-in for a program on the path."""
    home.env["PATH"] = f"{home.path}/bin{os.pathsep}{home.env['PATH']}"
    return lambda name, text: put(f"bin/{name}", text).chmod(0o755)


def test_the_tmux_key_and_counter(home, put):
    (settings,) = blocks("tmux", "watch.md")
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
        assert run(home, counter) == "1 needs you\n"


@pytest.mark.parametrize(
    ("number", "name", "body"), [(0, "notify-send", "-u &lt;b&gt;"), (1, "osascript", "-u <b>")]
)
def test_a_notification_gets_the_agents_text_as_text(home, harness, program, number, name, body):
    os.mkfifo(pipe := home.path / "pipe")
    script = f"import json, sys; print(json.dumps(sys.argv), file=open({str(pipe)!r}, 'w'))"
    program(name, f"#!{sys.executable}\n{script}")
    home.settings(blocks("toml", "watch.md")[number])
    cc.start(claude := harness(), "A")
    asked = {"questions": [{"question": "-u <b>"}]}
    claude.hook(cc.event("PermissionRequest.AskUserQuestion", "A", tool_input=asked))
    assert json.loads(pipe.read_text())[-3:] == ["--", f"{home.out('lookup', 'A')}: question", body]


@pytest.mark.processes("the installed commands")
@pytest.mark.parametrize(
    "page", [p.name for p in WRITTEN if blocks("sh", p.name) and p.name != "tutorial.md"]
)
def test_every_command_on_a_page_runs(home, tmux, put, program, warm_cache, page):
    """The tests of installing run the lines that start with `uv`."""
    home.repository(home.project)
    seeding.seed(home, [seeding.agent(0, session_id="A", first="Rowan", alias="reviewer")])
    cc.start(claude := tmux.harness(), "A")
    claude.hook(cc.event("Stop", "A"))
    for worker in ("worker-1", "worker-2"):
        home.run("register", worker)
        home.run("annotate", worker, "--state", "idle")
    events = [json.dumps(cc.event(each, "job")) for each in (cc.START, cc.PROMPT, "Stop")]
    hooks = f"for e in {events!r}: subprocess.run([{CLI!r}, 'hook', 'claude'], input=e.encode())"
    program("claude", f"#!{sys.executable}\nimport subprocess, sys\nif '-p' in sys.argv:\n {hooks}")
    for line in "".join(blocks("sh", page)).splitlines():
        if line.startswith("uv "):
            continue
        ending = "; echo status $?; cat"
        command = line.partition(" #")[0]
        command = f"({command})" if command.endswith("&") else command
        pane = tmux.open(
            f"PATH={home.env['PATH']}",
            "sh",
            "-c",
            f"trap '' HUP; {command}{ending}",
            size=(200, 500),
        )
        if re.match(NEVER_ENDS, line):
            pane.wait("Rowan")
        elif "[y/N]" in pane.wait(lambda text: re.search(r"^status|y/N", text, re.MULTILINE)):
            pane.press("y", "Enter")
        if not re.match(NEVER_ENDS, line):
            assert "status 0" in pane.wait(lambda text: "\nstatus " in f"\n{text}"), line


@pytest.mark.parametrize("page", WRITTEN, ids=lambda page: page.name)
def test_commands_within_sentences_are_real(page):
    for words in re.findall(r"`agent-id ([a-z][^`]*)`", page.read_text("utf-8")):
        argv = words.replace("REV", "1").replace("hook NAME", "hook claude").split()
        assert parse_silently(argv), words


@pytest.mark.harness
def test_an_extension_lists_and_subscribes(home, put):
    modules = Path(os.environ["LAB_HARNESSES"], "mcp-inspector/node_modules")
    (home.path / "node_modules").symlink_to(modules)
    name = home.out("register", "A")
    argv = ["node", put("extension.mjs", blocks("js", "server.md")[0])]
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
