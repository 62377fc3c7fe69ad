"""Answering this harness's hooks, status line and `agent-id whoami` over the private socket."""

import os

import agent_id_client as client
from identity.callers.caller import Sender
from identity.cli import dispatch
from identity.hooks.deadline import HOOK_LOCK_TIMEOUT
from identity.model.errors import Refused
from identity.request import Request
from identity.sources.processes import LocalProcess, default_probe, lineage
from identity.sources.variables import (
    CONFIG_HOME,
    DATA_HOME,
    DATA_ROOT,
    OF_THE_REGISTRY,
    Environment,
    home,
    path_in,
)
from mcp_server.core import Core
from mcp_server.listener import RelayedCommand, SocketChannel


class Relay:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._probe = default_probe()
        self._own_choice = _choice_of_registry(os.environ)

    def answer(self, command: RelayedCommand, channel: SocketChannel) -> None:
        if not self._would_answer_alike(command):
            return
        ancestors = self._ancestors_from(command.parent_pid)
        sender = Sender(env=command.env, directory=command.directory, ancestors=ancestors)
        with self._core.registries.lend(HOOK_LOCK_TIMEOUT, warn=_decline) as registry:
            dispatch.answer(Request(registry, sender), command.argv, channel)

    def _ancestors_from(self, pid: int) -> tuple[LocalProcess, ...]:
        """Return a process and its ancestors. From the harness upwards, those are our own."""
        ours, below = self._core.sender.ancestors, list[LocalProcess]()
        for process in lineage(self._probe, pid):
            if process in ours:
                return *below, *ours[ours.index(process) :]
            below.append(process)
        return tuple(below)

    def _would_answer_alike(self, command: RelayedCommand) -> bool:
        """Return whether the client runs this very code, on this very registry.

        So a request never chooses which files this process opens, or which programs it runs.
        """
        return (
            command.installation == client.INSTALLATION
            and _choice_of_registry(command.env) == self._own_choice
            and not _names_a_relative_folder(command.env)
            and not self._core.is_outdated()
        )


def _choice_of_registry(env: Environment) -> list[str | None]:
    return [home(env), *(path_in(env, name) for name in OF_THE_REGISTRY)]


def _names_a_relative_folder(env: Environment) -> bool:
    """Return whether a variable names one of our folders by a relative path.

    The server would resolve that differently from a client in another directory.
    """
    folders = (path_in(env, name) for name in (DATA_ROOT, DATA_HOME, CONFIG_HOME))
    return any(folder and not os.path.isabs(os.path.expanduser(folder)) for folder in folders)


def _decline(warning: str) -> None:
    """Give up the command, so that the client runs it and prints the warning itself."""
    raise Refused(warning)
