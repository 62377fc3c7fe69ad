"""Answering this harness's hooks, status line and `agent-id whoami` over the private socket."""

import os
import threading
import time
from contextlib import suppress

import agent_id_client as client
from identity.callers.caller import Sender
from identity.cli import dispatch
from identity.hooks.deadline import HOOK_LOCK_TIMEOUT
from identity.model.errors import AgentIdError, Refused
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

_RETRY_DELAYS = (0.2, 0.5, 1, 2, 4, 8, 15, 30)


class Relay:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._probe = default_probe()
        self._own_choice = _choice_of_registry(os.environ)
        self._catching_up = threading.Lock()

    def answer(self, command: RelayedCommand, channel: SocketChannel) -> None:
        if not self._would_answer_alike(command):
            return
        ancestors = self._ancestors_from(command.parent_pid)
        sender = Sender(env=command.env, directory=command.directory, ancestors=ancestors)
        with self._core.registries.lend(HOOK_LOCK_TIMEOUT, warn=_decline) as registry:
            request = Request(registry, sender)
            dispatch.answer(request, command.argv, channel)
        if request.has_left_work:
            self._catch_up(sender)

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

    def _catch_up(self, sender: Sender) -> None:
        """Keep trying what the hook could not store, since the next hook may be long in coming."""
        if not self._catching_up.acquire(blocking=False):  # Another thread is at it.
            return
        try:
            for delay in _RETRY_DELAYS:
                time.sleep(delay)
                with (
                    suppress(AgentIdError),
                    self._core.registries.lend(HOOK_LOCK_TIMEOUT) as registry,
                ):
                    Request(registry, sender).catch_up()
                    return
        finally:
            self._catching_up.release()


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
