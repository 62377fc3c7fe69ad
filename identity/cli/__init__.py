"""The `agent-id` command: argument parsing and rendering. It loads only the command it runs."""

import gc
import os
import sys
from contextlib import suppress


def main(already_read: bytes = b"") -> None:
    """Run the command and exit. `already_read` is any input that was taken for the server."""
    gc.disable()  # Importing makes no garbage, and collecting would slow it.
    from identity.cli.dispatch import run

    if sys.stdout is None:  # It is closed. Writing must fail, and no other file may take its place.
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            # On Windows, Git Bash would keep a carriage return in `$(agent-id whoami)`.
            reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    status = run(sys.argv[1:], already_read)
    with suppress(OSError, AttributeError):
        sys.stderr.flush()
    os._exit(status)  # Every write is committed, and tearing Python down takes as long as the work.
