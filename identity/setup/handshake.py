"""A real MCP handshake with the server, in plain JSON-RPC since the core never loads the SDK."""

import json
import subprocess
import tempfile
import threading
from contextlib import suppress
from typing import IO, Any

from identity import __version__
from identity.model.errors import Unavailable
from identity.sources.files import reason
from identity.sources.variables import Environment

_TIMEOUT_SECONDS = 30


def list_tools(server: str, env: Environment) -> list[str]:
    """The names of the server's tools, once it has shown that it can run one."""
    with tempfile.TemporaryFile() as log:
        try:
            process = subprocess.Popen(
                [server], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log
            )
        except OSError as error:
            raise Unavailable(f"{server} does not start: {reason(error)}") from None
        watchdog = threading.Timer(_TIMEOUT_SECONDS, process.kill)
        watchdog.start()
        try:
            with process:
                assert process.stdin and process.stdout
                return _converse(process.stdin, process.stdout)
        except (OSError, ValueError, LookupError, TypeError):
            log.seek(0)
            last_words = log.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise Unavailable(
                f"{server} failed the handshake: {last_words or 'no answer'}"
            ) from None
        finally:
            watchdog.cancel()


def _converse(requests: IO[bytes], replies: IO[bytes]) -> list[str]:
    def send(**message: object) -> None:
        requests.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        requests.flush()

    def ask(method: str, **params: object) -> Any:
        send(id=method, method=method, params=params)
        while "id" not in (reply := json.loads(replies.readline())):
            pass
        return reply["result"]

    client = {"name": "agent-id-doctor", "version": __version__}
    ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
    send(method="notifications/initialized")
    tools = [tool["name"] for tool in ask("tools/list")["tools"]]
    # The answers so far may have come from the start-up cache; only a call needs the SDK.
    ask("tools/call", name="prime", arguments={})
    return tools


def warm_up(server: str, env: Environment) -> None:
    """Fill the server's start-up cache, so that even the first conversation has its tools."""
    with suppress(OSError, subprocess.SubprocessError):
        subprocess.run(
            [server, "--warm"], env=env, input=b"", capture_output=True, timeout=_TIMEOUT_SECONDS
        )
