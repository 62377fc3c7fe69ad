"""Signs of life during long work, on standard error and only on a terminal."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from identity.store.batches import Progress


def spinner(description: str) -> AbstractContextManager[object]:
    if not sys.stderr.isatty():
        return nullcontext()
    from identity.cli.table import console

    return console(stderr=True).status(description)


@contextmanager
def progress_bar(description: str) -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import progress

    from identity.cli.table import console

    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    # No thread refreshes it: one would take a Ctrl-Z while this one holds the registry's lock.
    with progress.Progress(
        *columns,
        console=console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total, refresh=True)
