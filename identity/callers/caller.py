"""Where a request came from (its `Sender`), and the agent that this shows it to be (its `Caller`).

A sender is captured once, at the edge. The core never asks the operating system who it is, so one
process can answer for another.
"""

import os
from collections.abc import Callable, Iterator
from itertools import islice

from identity.harnesses import editor_named, program_named, program_running
from identity.model.agent import CallerSource, Process
from identity.model.frozen import Frozen
from identity.model.text import Json
from identity.sources.launchers import is_interactive_shell, is_launcher, passes_on
from identity.sources.processes import LocalProcess, default_probe, lineage
from identity.sources.variables import OF_ONE_SESSION, Environment, variable


class Client(Frozen):
    """What an MCP request adds."""

    name: str | None = None
    meta: Json = {}  # noqa: RUF012
    workspace: str | None = None
    """The folder that the client says it has open, with links resolved."""
    connection_id: str
    """The session id that `register` gives to a client that offers none."""
    server: LocalProcess
    """The process that serves the connection."""
    is_cancelled: Callable[[], bool] | None = None
    """Tells long work that the client no longer wants it."""


class Sender(Frozen):
    """The process that a request came from."""

    env: Environment
    directory: str | None = None
    ancestors: tuple[LocalProcess, ...] = ()
    """From the parent upwards."""
    client: Client | None = None
    has_terminal: bool = False
    """Its standard input is a terminal."""

    @property
    def shares_connection(self) -> bool:
        """Whether other conversations call through its MCP connection, with nothing to tell by."""
        editor = self.client and editor_named(self.client.name)
        return bool(editor and editor.shares_connection)

    @property
    def harness_process(self) -> LocalProcess | None:
        """The nearest ancestor that is not a shell or a launcher."""
        return next(self._possible_harnesses(), None)

    def process_of(self, harness: str | None, pid: int | None = None) -> LocalProcess | None:
        """Return the process of the harness that a hook or a client says it belongs to.

        `pid` is the harness's own word on that. A process that we do not recognise may be the
        harness under another name, so it is passed over only on evidence that it is a wrapper.
        """
        nearest, program = self.harness_process, program_named(harness)
        if nearest is None or program is None or program_running(nearest.argv):
            return nearest
        command = "agent-id-mcp" if self.client else "agent-id"
        unknown: list[LocalProcess] = []
        for process in self._possible_harnesses():
            if process.pid == pid:
                return process
            if running := program_running(process.argv):
                # A hook may be a script that calls us. A harness that was started from another's
                # shell looks the same, but for the variable that it has inherited from there.
                is_script = len(unknown) == 1 and not (pid or self.client)
                if is_script and running is program and not variable(self.env, program.marker):
                    return process
                return unknown[0] if unknown else process
            if not passes_on(process.argv, command):
                unknown.append(process)
        return unknown[0] if unknown else nearest

    def _possible_harnesses(self) -> Iterator[LocalProcess]:
        for ancestor in self.ancestors:
            if is_interactive_shell(ancestor.argv):  # Typed by hand, and a terminal is no harness.
                return
            if not is_launcher(ancestor.argv):
                yield ancestor


def own_sender() -> Sender:
    """Describe this process as the sender of its own requests."""
    probe = default_probe()
    ancestors = tuple(islice(lineage(probe, probe.own_pid()), 1, None))
    try:
        directory = os.getcwd()
    except OSError:  # It has been deleted.
        directory = None
    return Sender(
        env=os.environ, directory=directory, ancestors=ancestors, has_terminal=os.isatty(0)
    )


def new_connection() -> Client:
    """Describe an MCP connection that this process serves, before the client has said anything."""
    probe = default_probe()
    server = next(lineage(probe, probe.own_pid()), LocalProcess(pid=os.getpid(), started=0))
    return Client(connection_id=made_up_id(), server=server)


def made_up_id() -> str:
    return f"mcp-{os.urandom(12).hex()}"


class Caller(Frozen):
    """The agent that made a request, and the evidence for that."""

    sender: Sender
    session_id: str | None = None
    source: CallerSource | None = None
    may_register: bool = False
    """Its harness or connection identified it, so its first write registers it."""
    is_agent: bool = True
    """False for a command with no sign of a session, which is taken for the user's."""
    harness: str | None = None
    process: Process | None = None
    """The process whose life it shares."""
    in_daemon: bool = False
    """That process serves several terminals."""
    is_chat: bool = False
    """It is one of many conversations on an MCP connection."""
    is_reserved: bool = False
    """Another agent reserves this name or speaks for it, so the sender is not the worker's."""
    parent_id: str | None = None

    @property
    def env(self) -> Environment:
        """The variables that may be believed about this caller."""
        if self.in_daemon or self.is_reserved:
            return without_session_variables(self.sender.env)
        return self.sender.env


def without_session_variables(env: Environment) -> Environment:
    return {name: value for name, value in env.items() if name not in OF_ONE_SESSION}
