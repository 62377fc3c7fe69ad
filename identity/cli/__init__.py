"""The `agent-id` command: argument parsing and rendering. It loads only the command it runs."""

import gc
import os
import sys

from identity.cli.finder import OwnModuleFinder


def main(already_read: bytes = b"") -> None:
    """`already_read` is the start of standard input, if some was taken for the session's server."""
    gc.disable()  # Importing makes no garbage, and collecting would slow it.
    sys.meta_path.insert(0, OwnModuleFinder())
    from identity.cli.dispatch import run
    from identity.cli.output import is_closed_pipe

    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            # On Windows, Git Bash would keep a carriage return in `$(agent-id whoami)`.
            reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        try:
            status = run([_as_utf8(argument) for argument in sys.argv[1:]], already_read)
        finally:  # Also when the parser exits, after printing help.
            sys.stdout.flush()
    except OSError as error:
        if not is_closed_pipe(error):
            raise
        status = 0
    except KeyboardInterrupt:
        status = 130
    sys.stderr.flush()
    os._exit(status)  # Every write is committed, and tearing Python down takes as long as the work.


def _as_utf8(argument: str) -> str:
    """Under an ASCII locale, Python hands over UTF-8 bytes as escapes."""
    if argument.isascii() or sys.getfilesystemencoding() != "ascii":
        return argument
    return os.fsencode(argument).decode(errors="surrogateescape")
