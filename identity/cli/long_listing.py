"""Working out a list of thousands on several cores, since each agent's process must be probed.

The list is cut into spans of time. Each worker takes the next span when it is free, so one that
runs slowly holds up nobody.
"""

import gc
import heapq
import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from io import BufferedReader, BufferedWriter
from itertools import islice
from operator import itemgetter

from identity.agents.discover import Query, Span
from identity.agents.snapshot import Snapshot
from identity.model.errors import AgentIdError, Unavailable
from identity.model.frozen import replace
from identity.session import Session

_MOST_WORKERS = 4
_BATCH = 500
_TICKET_BYTES = 2

_Entry = tuple[str | None, str]
"""An agent's session id, unless it has ended, and its text."""
_Batch = tuple[int, list[_Entry]]
"""The number of a span, and some of its agents."""
_Lister = Callable[[Span], Iterator[_Entry]]


def render_in_spans(
    session: Session, query: Query, spans: Sequence[Span], render: Callable[[Snapshot], str]
) -> Iterator[str]:
    """Yield the text of each agent that the query finds, newest first. It needs `fork`."""

    def list_span(span: Span) -> Iterator[_Entry]:
        for each in session.discover(replace(query, span=span)):
            yield None if each.agent.life.ended else each.agent.session_id, render(each)

    def entries() -> Iterator[_Entry]:
        for _, batch in heapq.merge(*map(_receive, receivers), key=itemgetter(0)):
            yield from batch
        moved_to_the_top = list_span(Span(since=spans[0].before))
        yield from ((session_id, text) for session_id, text in moved_to_the_top if session_id)

    receivers = _start_workers(session, spans, list_span)
    given: set[str] = set()
    for session_id, text in entries():
        if session_id not in given:
            if session_id:
                given.add(session_id)
            yield text


def _start_workers(
    session: Session, spans: Sequence[Span], list_span: _Lister
) -> list[BufferedReader]:
    tickets, writing = os.pipe()
    with os.fdopen(writing, "wb") as unsold:
        unsold.writelines(number.to_bytes(_TICKET_BYTES) for number in range(len(spans)))

    def batches() -> Iterator[_Batch]:
        while ticket := os.read(tickets, _TICKET_BYTES):
            entries = list_span(spans[number := int.from_bytes(ticket)])
            while batch := list(islice(entries, _BATCH)):
                yield number, batch

    session.registry.close()  # Each worker must open a connection of its own.
    receivers: list[BufferedReader] = []
    for _ in range(min(len(os.sched_getaffinity(0)), _MOST_WORKERS)):
        reading, writing = os.pipe()
        receivers.append(os.fdopen(reading, "rb"))
        with os.fdopen(writing, "wb") as sender:
            if os.fork() == 0:
                try:
                    for inherited in receivers:  # So that it ends when its parent has gone.
                        inherited.close()
                    with closing(session.registry), sender:
                        _send(batches(), sender)
                finally:
                    os._exit(0)
    os.close(tickets)
    return receivers


def _send(batches: Iterator[_Batch], sender: BufferedWriter) -> None:
    """Send the batches, and then None or an error's message."""
    gc.disable()  # Listing makes no cycles.
    try:
        for batch in batches:
            pickle.dump(batch, sender)
            sender.flush()
        pickle.dump(None, sender)
    except AgentIdError as error:
        pickle.dump(str(error), sender)


def _receive(receiver: BufferedReader) -> Iterator[_Batch]:
    try:
        while message := pickle.load(receiver):
            if isinstance(message, str):
                raise Unavailable(message)
            yield message
    except (EOFError, pickle.UnpicklingError):
        raise Unavailable("a process that was listing agents ended early; try again") from None
