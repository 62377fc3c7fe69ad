"""Carrying out a command that leads the user to an agent."""

import os
import signal
import subprocess
import sys

from identity.callers.launch import tmux_socket
from identity.model.agent import Agent
from identity.model.errors import Refused
from identity.request import Request
from identity.sources import panes
from identity.sources.files import reason
from identity.sources.programs import command_line
from identity.sources.variables import Environment


def carry_out(request: Request, command: panes.Command) -> int:
    """Run a command and return its status. One that takes the terminal replaces this process."""
    if not command.takes_terminal:
        panes.run(command, request.sender.env)
        return 0
    request.registry.close()
    sys.stdout.flush()
    inherited = {k: v for k, v in request.sender.env.items() if k not in command.unset}
    env = inherited | dict(command.variables)
    try:
        if command.directory:
            os.chdir(command.directory)
            env["PWD"] = command.directory
        if sys.platform == "win32":  # It has no true exec.
            signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the harness to handle.
            return subprocess.run(command_line(command.argv, env), env=env).returncode
        for ignored in (
            signal.SIGPIPE,
            signal.SIGXFSZ,
        ):  # Python ignores these, and exec keeps that.
            signal.signal(ignored, signal.SIG_DFL)
        os.execvpe(command.argv[0], command.argv, env)
    except OSError as error:
        program = command.argv[0]
        raise Refused(f"cannot run {program}: {reason(error)}; put it on your PATH") from None


def resume_command(agent: Agent) -> panes.Command:
    """Return the `agent-id resume` for an agent, which asks the user whatever it must."""
    from identity.setup.install import Install

    argv = (Install.running().cli, "resume", agent.name.slug)
    return panes.Command(
        argv=argv, directory=agent.location.launch_dir, takes_terminal=True, shows_errors=True
    )


def resume_in_tmux(agent: Agent, env: Environment, *, shows: bool) -> bool:
    """Resume an agent in a new window of the tmux around this process. Return False if none is."""
    if socket := tmux_socket(env):
        key = f"{agent.name.slug}-{agent.updated_at}"  # It changes once the agent is back.
        panes.tmux_window(
            socket, agent.name.first, resume_command(agent), key, shows=shows, env=env
        )
    return bool(socket)
