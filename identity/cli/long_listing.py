"""Working out a list of thousands on several cores, since each agent's process must be probed.

The list is cut into numbered spans of time. The numbers wait in a pipe, and each worker takes the
next when it is free, so one that runs slowly holds up nobody.
"""

import gc
import heapq
import os
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from io import BufferedReader, BufferedWriter
from itertools import chain, islice
from operator import itemgetter

from identity.agents.discover import Query, Span
from identity.agents.snapshot import Snapshot
from identity.model.errors import AgentIdError, Unavailable
from identity.model.frozen import replace
from identity.session import Session

_MOST_WORKERS = 4
_BATCH = 500
_NUMBER_BYTES = 2  # The numbers of all spans must fit in the smallest pipe, of 4,096 bytes.

_Entry = tuple[str, bool, str]
"""An agent's session id, whether it has ended, and its text."""
_Batch = tuple[int, list[_Entry]]
"""The number of a span, and some of its agents."""
_Lister = Callable[[Span], Iterator[_Entry]]


def render_in_spans(
    session: Session, query: Query, spans: Sequence[Span], render: Callable[[Snapshot], str]
) -> Iterator[str]:
    """Yield the text of each agent that the query finds, newest first. It needs `fork`."""

    def list_span(span: Span) -> Iterator[_Entry]:
        for each in session.discover(replace(query, span=span)):
            yield each.agent.session_id, each.agent.life.ended is not None, render(each)

    receivers = _start_workers(session, spans, list_span)
    batches = heapq.merge(*map(_receive, receivers), key=itemgetter(0))
    # An agent that writes meanwhile leaves its span for the top of the list.
    moved = list_span(Span(since=spans[0].before))
    given: set[str] = set()
    for session_id, has_ended, text in chain((e for _, batch in batches for e in batch), moved):
        if session_id not in given:
            if not has_ended:  # The ended hardly ever write, and are too many to remember.
                given.add(session_id)
            yield text


def _start_workers(
    session: Session, spans: Sequence[Span], list_span: _Lister
) -> list[BufferedReader]:
    numbers, writing = os.pipe()
    with os.fdopen(writing, "wb") as pipe:
        pipe.writelines(number.to_bytes(_NUMBER_BYTES) for number in range(len(spans)))

    def work() -> Iterator[_Batch]:
        while taken := os.read(numbers, _NUMBER_BYTES):
            entries = list_span(spans[number := int.from_bytes(taken)])
            while batch := list(islice(entries, _BATCH)):
                yield number, batch
        session.file_deaths()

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
                        _send(work(), sender)
                finally:
                    os._exit(0)
    os.close(numbers)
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
    except BrokenPipeError:  # The reader has seen enough.
        pass
    except Exception:
        sys.excepthook(*sys.exc_info())


def _receive(receiver: BufferedReader) -> Iterator[_Batch]:
    try:
        while message := pickle.load(receiver):
            if isinstance(message, str):
                raise Unavailable(message)
            yield message
    except (EOFError, pickle.UnpicklingError):
        raise Unavailable("a process that was listing agents ended early; try again") from None
