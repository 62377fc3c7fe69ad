"""The server's end of the socket that `agent_id_client.py` describes."""

import errno
import os
import socket
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress

import agent_id_client as client
from identity.model.frozen import Frozen

_REQUEST_SECONDS = 5.0
_RECEIPT_SECONDS = 2.0
_MOST_THREADS = 256


class RelayedCommand(Frozen):
    installation: str
    parent_pid: int
    directory: str | None
    argv: list[str]
    env: dict[str, str]
    input: bytes


class SocketChannel:
    """A `Channel` to a client. Hanging up without a reply tells it to do the work itself."""

    def __init__(self, connection: socket.socket, data: bytes) -> None:
        self._connection, self._data = connection, data

    def read(self, limit: int) -> bytes:
        return self._data[: limit + 1]

    def send(self, text: str) -> bool:
        try:
            self._connection.settimeout(_RECEIPT_SECONDS)
            self._connection.sendall(client.frame(text.encode(errors="backslashreplace")))
            return self._connection.recv(1) == b"+"
        except OSError:
            return False

    def abandon(self) -> None:
        """The server has time to finish the work after the client has gone."""


class Listener:
    """Listens under its harness's pid, and answers each request on a thread of its own.

    A harness may run several servers. The newest takes the socket, and `keep_up` takes it back.
    Where there can be no private socket, nothing happens and every client does its own work.
    """

    def __init__(
        self, harness_pid: int, answer: Callable[[RelayedCommand, SocketChannel], None]
    ) -> None:
        self._harness_pid, self._answer = harness_pid, answer
        self._socket: socket.socket | None = None
        self._path, self._file_id = "", (0, 0)
        self._is_closed = sys.platform == "win32"
        self._changing = threading.RLock()
        self._threads = ThreadPoolExecutor(_MOST_THREADS)  # An idle one is quicker than a new one.

    def start(self) -> None:
        with self._changing, suppress(OSError):
            if not self._is_closed:
                self._listen()

    def keep_up(self) -> None:
        if not self._is_ours() and not _is_listening(self._path):
            self.start()

    def close(self) -> None:
        with self._changing, suppress(OSError):
            self._is_closed = True
            if self._is_ours():
                os.unlink(self._path)
                os.rmdir(os.path.dirname(self._path))  # unless other servers use it

    def _listen(self) -> None:
        with suppress(FileExistsError):
            os.mkdir(f"{client.DIRECTORY_PREFIX}{os.getuid()}", 0o700)
        if (directory := client.private_directory()) is None:
            return
        _remove_dead_sockets(directory)
        self._path = client.socket_path(directory, self._harness_pid)
        draft = os.path.join(directory, f"new-{os.urandom(6).hex()}")
        with ExitStack() as on_failure:
            listening = on_failure.enter_context(socket.socket(socket.AF_UNIX))
            listening.bind(draft)
            listening.listen(socket.SOMAXCONN)
            os.chmod(draft, 0o600)
            self._file_id = _file_id(draft)
            os.rename(draft, self._path)
            on_failure.pop_all()
        if self._socket:
            with self._socket as earlier, suppress(OSError):
                earlier.shutdown(socket.SHUT_RDWR)
        self._socket = listening
        threading.Thread(target=self._accept, args=(listening,), daemon=True).start()

    def _accept(self, listening: socket.socket) -> None:
        with suppress(OSError):
            while True:
                connection = listening.accept()[0]
                with suppress(OSError):
                    connection.sendall(b"+")
                self._threads.submit(self._serve, connection).add_done_callback(Future.result)
        # Leave no socket that nobody answers. `keep_up` makes a new one.
        with self._changing, suppress(OSError):
            if listening is self._socket and self._is_ours():
                os.unlink(self._path)

    def _serve(self, connection: socket.socket) -> None:
        with connection:
            try:
                connection.settimeout(_REQUEST_SECONDS)
                command = parse_command(client.receive(connection))
            except (OSError, ValueError):
                return
            self._answer(command, SocketChannel(connection, command.input))

    def _is_ours(self) -> bool:
        with suppress(OSError):
            return _file_id(self._path) == self._file_id
        return False


def parse_command(message: bytes) -> RelayedCommand:
    """Raise `ValueError` for anything but a request."""
    installation, parent_pid, directory, argument_count, variable_count, rest = message.split(
        b"\0", 5
    )
    arguments, variables = int(argument_count), int(variable_count)
    if not (0 < arguments <= len(rest) and 0 <= variables <= len(rest)):
        raise ValueError("the counts do not fit the request")
    *fields, data = rest.split(b"\0", arguments + variables)
    if len(fields) != arguments + variables:
        raise ValueError("the request is cut short")
    words = [os.fsdecode(field) for field in fields]
    return RelayedCommand(
        installation=os.fsdecode(installation),
        parent_pid=int(parent_pid),
        directory=os.fsdecode(directory) or None,
        argv=words[:arguments],
        env={name: value for name, _, value in (word.partition("=") for word in words[arguments:])},
        input=data,
    )


def _remove_dead_sockets(directory: str) -> None:
    """A server that was killed outright could not remove its own."""
    for name in os.listdir(directory):
        if not _is_listening(path := os.path.join(directory, name)):
            with suppress(OSError):
                os.unlink(path)


def _is_listening(path: str) -> bool:
    if not path:
        return False
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        return probe.connect_ex(path) not in (errno.ECONNREFUSED, errno.ENOENT)


def _file_id(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_ino, status.st_mtime_ns
