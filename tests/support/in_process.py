"""The command and the server inside the test's own process, which is many times quicker.

Only start-up differs from the real thing. Mark a test `processes` if it is about that, or about
exits, signals, time limits or the server's socket.
"""

import io
import os
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, asynccontextmanager, chdir, redirect_stderr, redirect_stdout
from unittest import mock

from identity.callers.caller import Client, Sender
from identity.cli import dispatch
from identity.model.tools import TOOLS
from identity.sources.processes import default_probe, lineage
from tests.support.portable import PLAIN_PYTHON

GENEROUS_LIMITS = {
    "identity.git.run._TIME_LIMIT": 60,
    "identity.edits.looking._SECONDS_IN_A_HOOK": 60,
    "identity.hooks.deadline._LIMIT": 60,
    "identity.hooks.deadline._LIMIT_WITH_PROGRESS": 60,
}
"""A slow machine, such as Wine, must not pass for a git or a database that hangs."""


def can_run_here(env):
    """All threads share the variables, and some variables are read only as a process starts."""
    needs_a_start = any(name.startswith(("PYTHON", "LC_", "LD_", "TZ")) for name in env)
    is_main = threading.current_thread() is threading.main_thread()
    return is_main and not needs_a_start and env.get("LANG") == "C.UTF-8"


def sender_under(pid, env, cwd):
    ancestors = tuple(lineage(default_probe(), pid))
    return Sender(env=env, directory=os.path.realpath(cwd), ancestors=ancestors)


def run_command(argv, *, env, cwd, stdin, parent):
    """Do as `subprocess.run` would for `agent-id`, as a child of the process `parent`."""
    streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace", "\n") for _ in range(2)]
    with ExitStack() as stack:
        given = stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8", newline=""))
        given.write(stdin)
        given.seek(0)
        patches = GENEROUS_LIMITS | {
            "sys.argv": argv,
            "sys.stdin": given,
            "identity.cli.dispatch.own_sender": lambda: sender_under(parent, os.environ, cwd),
            "os.execvpe": mock.Mock(side_effect=AssertionError("mark this test `processes`")),
            # `setup` and `doctor` would start real servers.
            "identity.setup.handshake.warm_up": lambda *_: None,
            "identity.setup.handshake.list_tools": lambda *_: list(TOOLS),
        }
        for target, value in patches.items():
            stack.enter_context(mock.patch(target, value))
        stack.enter_context(mock.patch.dict(os.environ, env, clear=True))
        stack.enter_context(chdir(cwd))
        stack.enter_context(redirect_stdout(streams[0]))
        stack.enter_context(redirect_stderr(streams[1]))
        stack.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        try:
            status = dispatch.run(argv[1:])
        except SystemExit as exit:
            status = exit.code
        sys.stderr.flush()
    out, err = (each.detach().getvalue().decode() for each in streams)
    return subprocess.CompletedProcess(argv, status, out, err)


@asynccontextmanager
async def server(env, cwd):
    """Yield a server for the SDK's in-memory client. An idle child stands for its process."""
    from mcp_server.core import Core
    from mcp_server.server import serving

    idle = [PLAIN_PYTHON, "-IS", "-c", "import sys; sys.stdin.read()"]
    with subprocess.Popen(idle, stdin=subprocess.PIPE, env=env) as process:
        own = next(lineage(default_probe(), process.pid))
        connection = Client(connection_id=f"mcp-{os.urandom(12).hex()}", server=own)
        core = Core(sender_under(os.getpid(), env, cwd), connection)
        try:
            async with serving(core) as served:
                yield served
        finally:
            core.registries.close(grace=30)
