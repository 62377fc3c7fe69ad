"""A scratch home with an environment built from nothing, and the installed commands."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path

from tests.support import in_process
from tests.support.portable import EXE, WINDOWS, system_variables, write_program

BIN = Path(sys.executable).parent
CLI = str(BIN / f"agent-id{EXE}")
SERVER = str(BIN / f"agent-id-mcp{EXE}")
REPOSITORY = Path(__file__).parents[2]
PAYLOADS = REPOSITORY / "tests/payloads"
ERAS = ("legacy", "auto")


def payload(name, /, **changes):
    """A message captured from a real harness, such as `claude/hook.Stop`."""
    return json.loads((PAYLOADS / f"{name}.json").read_text()) | changes


def wait_for(condition, timeout=30):
    """Poll for something that offers no event to wait on."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def copy_the_product(folder):
    """Make another installation, which a test may change. Return its entry point."""
    for package in ("identity", "mcp_server", "prompts"):
        shutil.copytree(REPOSITORY / package, folder / package)
    for module in REPOSITORY.glob("agent_id_*.py"):
        shutil.copy(module, folder)
    return str(folder / "agent_id_entry.py")


def install_without_warming(folder):
    """Copy the commands, with a server that skips `--warm`: that is three starts for each setup."""
    argv = f"[{SERVER!r}, *sys.argv[1:]]"
    run = f"os.execv({SERVER!r}, {argv})"
    if WINDOWS:
        run = f"import subprocess; sys.exit(subprocess.call({argv}))"
    write_program(Path(folder, "agent-id-mcp"), f"if '--warm' not in sys.argv: {run}")
    return shutil.copy(CLI, folder)


class Home:
    def __init__(self, base, *, starts_processes=True):
        self.starts_processes = starts_processes
        self.path = Path(base).resolve() / "home"
        self.project = self.path / "project"
        self.project.mkdir(parents=True)
        self.root = self.path / ".local/share/agent-id"
        self.config = self.path / ".config/agent-id"
        system = system_variables(self.path)
        self.env = system | {
            "HOME": str(self.path),
            "PATH": os.pathsep.join([str(BIN), system["PATH"]]),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    def run(self, *args, env=None, cwd=None, stdin="", check=True, program=None):
        """Run `agent-id` as a person would from a plain shell."""
        argv = [str(each) for each in (program or CLI, *args)]
        env, cwd = self.env | (env or {}), cwd or self.project
        if self.starts_processes or not in_process.can_run_here(env):
            options = {"capture_output": True, "encoding": "utf-8", "timeout": 120}
            done = subprocess.run(argv, env=env, cwd=cwd, input=stdin, **options)
        else:
            done = in_process.run_command(argv, env=env, cwd=cwd, stdin=stdin, parent=os.getpid())
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == 0 or not check, done.stderr
        return done

    def out(self, *args, **options):
        return self.run(*args, **options).stdout.removesuffix("\n")

    def json(self, *args, **options):
        return json.loads(self.out(*args, "--json", **options))

    def error(self, *args, **options):
        """The one line that a failing command printed."""
        done = self.run(*args, check=False, **options)
        assert done.returncode != 0, done.stdout
        assert len(done.stderr.splitlines()) == 1, done.stderr
        return done.stderr

    def settings(self, text):
        self.config.mkdir(parents=True, exist_ok=True)
        (self.config / "config.toml").write_text(text)

    def patched(self, source):
        """Return variables under which each of our processes runs this Python first."""
        (folder := self.path / "patch").mkdir()
        (folder / "sitecustomize.py").write_text(source)
        return {"PYTHONPATH": str(folder)}

    def git(self, *args, cwd=None):
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        argv = ["git", *author, *map(str, args)]
        subprocess.run(argv, env=self.env, cwd=cwd or self.project, check=True, capture_output=True)

    def bash(self, line, cwd=None):
        names = {f"GIT_{who}_NAME": "Test" for who in ("AUTHOR", "COMMITTER")}
        env = self.env | names | {"EMAIL": "test@example.com", "GIT_EDITOR": "true"}
        options = {"env": env, "cwd": cwd or self.project, "input": "", "text": True}
        return subprocess.run(["bash", "-c", line], capture_output=True, check=False, **options)

    def repository(self, path, origin=None, message="first"):
        """A real git repository with one commit on `main`."""
        path.mkdir(parents=True, exist_ok=True)
        self.git("init", "-b", "main", cwd=path)
        self.git("commit", "--allow-empty", "-m", message, cwd=path)
        if origin:
            self.git("remote", "add", "origin", origin, cwd=path)
        return path

    @asynccontextmanager
    async def client(self, era="auto", *, env=None, cwd=None, name="test-client", **options):
        """The SDK's client, on a server of its own."""
        from mcp import Client, StdioServerParameters
        from mcp.types import Implementation

        env, cwd = self.env | (env or {}), cwd or self.project
        if self.starts_processes or not in_process.can_run_here(env):
            serving = nullcontext(StdioServerParameters(command=SERVER, env=env, cwd=cwd))
        else:
            serving = in_process.server(env, cwd)
        info = Implementation(name=name, version="1")
        async with (
            serving as server,
            Client(server, mode=era, client_info=info, **options) as client,
        ):
            yield client
