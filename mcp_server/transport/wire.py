"""The lines on standard input and output, between the client and the SDK.

The SDK reads lines of any length, stays silent about those it cannot parse, and drops replies at
the end of input. This bounds what comes in, explains each refusal, and waits for what is owed.
"""

import json
import os
import re
import sys
import threading
from collections.abc import Callable
from typing import Any, BinaryIO

from identity.model.rules import deeper_than
from identity.model.text import text_at
from mcp_server.transport.warm_start import WarmStart

Message = dict[str, Any]

LINE_LIMIT = 4 << 20
DEPTH_LIMIT = 100

_PARSE_ERROR, _INVALID_REQUEST = -32700, -32600
# These follow JSON-RPC, where an error's unknown id is null. Later schemas want it left out.
_WITH_NULL_IDS = ("2024-11-05", "2025-03-26", "2025-06-18")
_LAST_REPLIES_SECONDS = 10
_EDGE = 512
_SCALAR = rb'(?:-?\d+|"[^"\\]*")'
_MEMBER = rb'\s*"\w+"\s*:\s*' + _SCALAR + rb"\s*"
_ID = rb'\s*"id"\s*:\s*(' + _SCALAR + rb")\s*"
_ID_FIRST = rb"^\s*\{(?:" + _MEMBER + rb",)*" + _ID + rb","
_ID_LAST = rb"," + _ID + rb"(?:," + _MEMBER + rb")*\}\s*$"


class Wire:
    def __init__(self, warm_start: WarmStart, on_close: Callable[[], None]) -> None:
        self._warm_start = warm_start
        self._on_close = on_close
        self._input, self._output = _claim_standard_streams()
        self._writing = threading.Lock()
        self._owed: set[int | str] = set()
        self._settled = threading.Condition()
        self._backlog: list[Message] = []
        self._deliver: Callable[[Message], None] = self._backlog.append
        self._delivering = threading.Lock()
        self._version: str | None = None

    def start(self) -> None:
        threading.Thread(target=self._read, daemon=True).start()

    def attach(self, deliver: Callable[[Message], None]) -> None:
        """Hand every message so far, and from now on, to the SDK."""
        with self._delivering:
            while self._backlog:
                deliver(self._backlog.pop(0))
            self._deliver = deliver

    def from_sdk(self, line: str, answers: int | str | None) -> None:
        if answers is None or self._warm_start.is_news(answers, line):
            self._write(line)
        self._settle(answers)

    def reject(self, message: Message) -> None:
        """Refuse a message that is JSON, but not JSON-RPC."""
        if "method" not in message and message.keys() & {"result", "error"}:
            return  # A reply gets no reply: its id is ours, and may also be one of the client's.
        request_id = message.get("id") if type(message.get("id")) in (int, str) else None
        fault = 'Invalid request: it needs "jsonrpc": "2.0", a method, an id and object params'
        self.from_sdk(self._error(request_id, _INVALID_REQUEST, fault), request_id)

    def _read(self) -> None:
        try:
            while line := self._input.readline(LINE_LIMIT + 1):
                if len(line) > LINE_LIMIT:
                    self._refuse_long(line)
                elif line.strip():
                    self._receive(line)
            with self._settled:
                self._settled.wait_for(lambda: not self._owed, _LAST_REPLIES_SECONDS)
        finally:
            self._on_close()

    def _receive(self, line: bytes) -> None:
        try:
            message = _parse(line)
        except ValueError as error:
            self._refuse(line, _PARSE_ERROR, f"Parse error: {error}")
            return
        if not isinstance(message, dict):
            fault = "Invalid request: send one JSON-RPC object a line; batches are not supported"
            self._refuse(line, _INVALID_REQUEST, fault)
            return
        method, request_id = message.get("method"), message.get("id")
        if method == "initialize":
            self._version = self._version or text_at(message, "params", "protocolVersion")
        if method and type(request_id) in (int, str):
            if reply := self._warm_start.answer(message):
                self._write(reply)
            elif method != "subscriptions/listen":  # That one is answered only when it ends.
                with self._settled:
                    self._owed.add(message["id"])
        elif method and request_id is not None:
            self.reject(message)
            return
        elif method == "notifications/cancelled" and isinstance(message.get("params"), dict):
            self._settle(message["params"].get("requestId"))
        with self._delivering:
            self._deliver(message)

    def _settle(self, request_id: object) -> None:
        if isinstance(request_id, int | str):
            with self._settled:
                self._owed.discard(request_id)
                self._settled.notify()

    def _refuse_long(self, start: bytes) -> None:
        head, tail = start[:_EDGE], start[-_EDGE:]
        while not tail.endswith(b"\n") and (more := self._input.readline(1 << 16)):
            tail = (tail + more)[-_EDGE:]
        fault = f"Request too large: the limit is {LINE_LIMIT:,} bytes a line. Send less"
        self._refuse(head + b"\0" + tail, _INVALID_REQUEST, fault)

    def _refuse(self, line: bytes, code: int, message: str) -> None:
        """Send an error, with the request's id if that can be found, so the client can go on."""
        found = re.search(_ID_FIRST, line[:_EDGE]) or re.search(_ID_LAST, line[-_EDGE:])
        try:
            request_id = json.loads(found[1]) if found else None
        except ValueError:
            request_id = None
        self._write(self._error(request_id, code, message))

    def _write(self, line: str) -> None:
        try:
            with self._writing:
                self._output.write(line.encode() + b"\n")
                self._output.flush()
        except OSError:
            self._on_close()

    def _error(self, request_id: object, code: int, message: str) -> str:
        has_id = request_id is not None or self._version in _WITH_NULL_IDS
        head = {"jsonrpc": "2.0", "id": request_id} if has_id else {"jsonrpc": "2.0"}
        return json.dumps(head | {"error": {"code": code, "message": message}})


def _parse(line: bytes) -> object:
    too_deep = f"the request is nested more than {DEPTH_LIMIT} levels deep. Flatten it"
    try:
        message = json.loads(line)
        json.dumps(message, ensure_ascii=False).encode()
    except RecursionError:
        raise ValueError(too_deep) from None
    except UnicodeError:
        raise ValueError("the request holds a lone surrogate or is not UTF-8") from None
    if line.count(b"[") + line.count(b"{") > DEPTH_LIMIT and deeper_than(message, DEPTH_LIMIT):
        raise ValueError(too_deep)
    return message


def _claim_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Return private copies, so that no stray print or child process can touch the protocol."""
    streams = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return streams
