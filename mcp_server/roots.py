"""Asking the client which folder it has open, without ever waiting long for the answer.

A client that opened with `initialize` is sent a request, and tells us when to ask again. The
2026-07-28 revision has neither, so each call is sent back once with the question attached.
"""

import math
import os
from contextlib import suppress
from urllib.parse import unquote, urlsplit

import anyio
from anyio.abc import TaskGroup
from mcp import MCPError, types
from mcp.server.session import ServerSession
from pydantic import BaseModel, ValidationError

from identity.agents.location import existing_directory

_KEY = "roots"
_TIMEOUT_SECONDS = 2.0
_REST_SECONDS = 300.0


class _Root(BaseModel):
    uri: str  # The SDK's own type refuses the whole list for one root that is not a file.


class _Answer(BaseModel):
    roots: list[_Root]


class _Question:
    def __init__(self) -> None:
        self.deadline = anyio.current_time() + _TIMEOUT_SECONDS
        self.settled = anyio.Event()


class Roots:
    def __init__(self, background: TaskGroup) -> None:
        self.first: str | None = None
        """The first root that is a folder on this machine, by the client's latest answer."""
        self._background = background
        self._question: _Question | None = None
        self._has_answered = False
        self._rests_until = -math.inf

    async def wait(self) -> None:
        """Give an open question the rest of its time. A later answer serves later calls."""
        if (question := self._question) and not question.settled.is_set():
            with anyio.CancelScope(deadline=question.deadline):
                await question.settled.wait()

    # Asking by a request of our own

    def ask_once(self, session: ServerSession) -> None:
        if self._question is None:
            self.ask(session)

    def ask(self, session: ServerSession) -> None:
        self._question = _Question()
        self._background.start_soon(self._send, session, self._question)

    async def _send(self, session: ServerSession, question: _Question) -> None:
        with suppress(MCPError, ValidationError):
            answer = await session.send_request(types.ListRootsRequest(), _Answer)
            if question is self._question:
                self.first = _first_folder([root.uri for root in answer.roots])
        question.settled.set()

    # Asking in the reply to a call

    def ask_in_reply(
        self, params: types.InputResponseRequestParams
    ) -> types.InputRequiredResult | None:
        """Return the question to send in place of a result, or None if the call can go ahead."""
        if params.request_state == _KEY or params.input_responses:
            self._take((params.input_responses or {}).get(_KEY))
            return None
        now = anyio.current_time()
        if now < self._rests_until:
            return None
        # A client that refuses may drop the call with the question, so that must not happen twice.
        self._rests_until = now + _REST_SECONDS if self._has_answered else math.inf
        self._question = _Question()
        requests: types.InputRequests = {_KEY: types.ListRootsRequest()}
        return types.InputRequiredResult(input_requests=requests, request_state=_KEY)

    def _take(self, answer: object) -> None:
        question, now = self._question, anyio.current_time()
        if isinstance(answer, types.ListRootsResult):
            self.first = _first_folder([str(root.uri) for root in answer.roots])
            self._has_answered = True
            was_slow = question is not None and now > question.deadline
            self._rests_until = now + _REST_SECONDS if was_slow else now
        if question:
            question.settled.set()


def _first_folder(uris: list[str]) -> str | None:
    return next(filter(None, map(_folder, uris)), None)


def _folder(uri: str) -> str | None:
    if os.path.isabs(uri):  # Against the specification, but its meaning is plain.
        return existing_directory(uri)
    with suppress(ValueError, OSError):
        scheme, host, path, *_ = urlsplit(uri)
        if scheme == "file" and host in ("", "localhost"):
            return existing_directory(unquote(path, errors="surrogateescape"))
    return None
