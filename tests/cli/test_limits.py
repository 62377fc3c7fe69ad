"""Endless or oversized input is refused by a process that has little memory to take it in."""

import subprocess
import sys

import pytest

from tests.support.home import CLI
from tests.support.wire import raw_server

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on address space")

COMPOSED = {"AGENT_COMPOSE_SESSION_BUNDLE": "bundle", "AGENT_COMPOSE_SESSION_LAYOUT": "claude"}


def capped(megabytes):
    # Each thread would otherwise reserve an arena of address space that it never uses.
    script = f'ulimit -v {megabytes * 1024}; MALLOC_ARENA_MAX=1 exec "$@"'
    return ["sh", "-c", script, "sh"]


def run_capped(home, *args):
    with open("/dev/zero", "rb") as endless:
        options = {"env": home.env | COMPOSED, "cwd": home.project, "stdin": endless}
        argv = [*capped(200), CLI, *args]
        return subprocess.run(argv, capture_output=True, text=True, timeout=60, **options)


@pytest.mark.parametrize(
    ("file", "command"),
    [
        (".config/agent-id/config.toml", "lookup nobody"),
        (".config/agent-id/realm", "register s"),
        ("project/bundle/manifest.json", "whoami"),
        ("project/in/by-session/s.json", "import in"),
        ("project/in/profiles.jsonl", "import in"),
        ("project/prompt.md", "config set --file prompt.md"),
        ("unused", "config set --file -"),
    ],
)
def test_an_endless_file_is_refused_by_its_limit(home, file, command):
    (path := home.path / file).parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to("/dev/zero")
    done = run_capped(home, *command.split())
    assert done.returncode == 1 and "limit" in done.stderr and "Traceback" not in done.stderr


def test_an_endless_event_is_dropped(home):
    for command in ("hook claude", "statusline"):
        assert run_capped(home, *command.split()).returncode == 0
    assert "larger than the limit" in (home.root / "problems.log").read_text()


def test_each_argument_past_its_limit_is_refused_by_the_server(home):
    huge, many = "x" * 3_000_000, {f"k{number}": 0 for number in range(200_000)}
    text_arguments = {
        "register": ("session_id", "family", "realm", "cwd"),
        "annotate": ("summary", "cwd", "alias", "waiting_on"),
        "discover": ("query", "realm"),
        "lookup": ("identifier",),
        "configure": ("system_prompt", "append_prompt"),
    }
    calls = [(tool, {name: huge}) for tool, names in text_arguments.items() for name in names]
    calls += [("annotate", {"extensions": many}), ("annotate", {"extensions": {"a": huge}})]
    calls += [
        ("configure", {"extra_config": many}),
        ("configure", {"clear": "extra_config", "reason": huge}),
    ]
    with raw_server(home, {"AGENT_ID_SESSION_ID": "s"}, prefix=capped(500)) as server:
        server.open()
        for tool, arguments in calls:
            result = server.call(tool, **arguments)
            text = result["content"][0]["text"]
            assert result["isError"] and "limit" in text and len(text) < 500, (tool, *arguments)
    assert home.json("discover", "--all") == home.json("config", "history", "--all") == []
