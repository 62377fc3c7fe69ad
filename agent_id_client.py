"""Asking the session's running server to answer a command, which spares loading anything else.

This runs at the start of every hook. So it stands outside our packages, each of which takes time to
find, and imports as little as it can. The plugins' `send.js` has the same protocol:

    server: "+"                       it is awake, so the request will not be acted on late
    client: LENGTH "\\n" REQUEST      see `_request`
    server: LENGTH "\\n" OUTPUT       or it hangs up, and the client does the work itself
    client: "+"                       the output has been passed on
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _socket import socket

# Installed plugins hold this path, and a server answers only a client that names its own.
INSTALLATION = os.path.join(os.path.dirname(__file__), "identity")

# As with tmux's sockets, the path is short, local to this machine, and the same whichever
# variables a harness passes on.
DIRECTORY_PREFIX = "/tmp/agent-id-"

GREETING_SECONDS = 0.3
LARGEST_REQUEST = 36 << 20

_INPUT_SECONDS = 0.2
_REPLY_SECONDS = 7.0
_LARGEST_INPUT = 32 << 20
_MAX_DEPTH = 64
_PROC_PIDT_SHORTBSDINFO = 13


def exit_if_answered(argv: list[str]) -> bytes:
    """Print the server's answer and end this process. Else return the input read so far."""
    # The user's own status line command must run here. So must the report of a closed output.
    if sys.stdout is None or any(word.startswith("--wrap") for word in argv):
        return b""
    if (connection := connect()) is None:
        return b""
    data, is_whole = (b"", True) if argv[0] == "whoami" else _read_input()
    if is_whole and ask(connection, argv, data):
        os._exit(0)
    connection.close()
    return data


def connect() -> "socket | None":
    """Connect to the server of the nearest harness above this process that has one."""
    if (directory := private_directory()) is None:
        return None
    pid = os.getppid()
    for _ in range(_MAX_DEPTH):
        if os.path.exists(path := socket_path(directory, pid)) and (connection := _dial(path)):
            return connection
        if not (pid := _parent_of(pid)):
            break
    return None


def ask(connection: "socket", argv: list[str], data: bytes) -> bool:
    """Send a command, and print the answer. Return whether the command is done."""
    try:
        if connection.recv(1) != b"+":
            return False
        connection.settimeout(_REPLY_SECONDS)
        connection.sendall(frame(_request(argv, data)))
        output = receive(connection)
    except OSError:
        return False
    try:
        while output:
            output = output[os.write(1, output) :]
        connection.sendall(b"+")
    except OSError:  # Without our "+", the server counts it as undelivered.
        return argv[0] == "hook"  # Any other command runs again here, and reports the failure.
    return True


def private_directory() -> str | None:
    """Return the folder of this user's sockets, if it exists and nobody else can reach into it."""
    if sys.platform == "win32":
        return None
    directory = f"{DIRECTORY_PREFIX}{os.getuid()}"
    try:
        status = os.lstat(directory)
    except OSError:
        return None
    is_private = status.st_uid == os.getuid() and status.st_mode & 0o170077 == 0o040000
    return directory if is_private else None


def socket_path(directory: str, harness_pid: int) -> str:
    try:
        namespace = os.stat("/proc/self/ns/pid").st_ino
    except OSError:
        namespace = 0
    return f"{directory}/{namespace}-{harness_pid}"


def frame(message: bytes) -> bytes:
    return b"%d\n%b" % (len(message), message)


def receive(connection: "socket") -> bytes:
    """Read what `frame` made. Raise `OSError` for anything else."""
    received = bytearray()
    while chunk := connection.recv(1 << 16):
        received += chunk
        length, has_ended, _ = received[:16].partition(b"\n")
        if not length.isdigit() or int(length) > LARGEST_REQUEST:
            break
        if has_ended and len(received) > len(length) + int(length):
            return bytes(received[len(length) + 1 :])
    raise ConnectionError("no whole message came")


def _dial(path: str) -> "socket | None":
    import _socket  # The `socket` module only adds comforts, and would take longer than the hook.

    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    connection.settimeout(GREETING_SECONDS)
    try:
        connection.connect(path)
    except OSError:
        connection.close()
        return None
    return connection


def _request(argv: list[str], data: bytes) -> bytes:
    """Join with NULs: installation, parent, directory, two counts, arguments, variables, input."""
    try:
        directory = os.getcwd()
    except OSError:
        directory = ""
    variables = [b"%b=%b" % pair for pair in os.environb.items()]
    words = [INSTALLATION, str(os.getppid()), directory, str(len(argv)), str(len(variables)), *argv]
    return b"\0".join([*map(os.fsencode, words), *variables, data])


def _read_input() -> tuple[bytes, bool]:
    """Return the input, and whether that is all of it. The rest is for the slower path."""
    import select

    data = bytearray()
    try:
        while not os.isatty(0):
            if len(data) > _LARGEST_INPUT or not select.select([0], [], [], _INPUT_SECONDS)[0]:
                return bytes(data), False
            if not (chunk := os.read(0, 1 << 16)):
                break
            data += chunk
    except OSError:
        return bytes(data), False
    return bytes(data), True


def _parent_of(pid: int) -> int:
    """Return 0 if there is none, or if it cannot be told."""
    try:
        if sys.platform == "linux":
            with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
                return int(file.read(1024).rpartition(b")")[2].split()[1])
        if sys.platform == "darwin":  # Importing psutil would double the time that a hook takes.
            import ctypes

            info = (ctypes.c_uint32 * 16)()  # struct proc_bsdshortinfo: pid, parent, and so on
            ask = ctypes.CDLL(None).proc_pidinfo
            ask(pid, _PROC_PIDT_SHORTBSDINFO, ctypes.c_uint64(0), info, ctypes.sizeof(info))
            return int(info[1])
        import psutil

        return psutil.Process(pid).ppid()
    except Exception:
        return 0
