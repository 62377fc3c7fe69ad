"""Starting a program that nobody waits for."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from functools import partial

from identity.sources.programs import command_line
from identity.sources.variables import Environment


def start_detached(
    argv: Sequence[str],
    given: str,
    env: Environment,
    directory: str,
    on_failure: Callable[[str], None],
) -> None:
    """Start a program that outlives this one, and shares none of its streams.

    `on_failure` hears of a bad exit status, if this process is still there by then.
    """
    with tempfile.TemporaryFile() as stdin:  # Not a pipe, which the program might never read.
        stdin.write(given.encode())
        stdin.seek(0)
        start = partial(
            subprocess.Popen,
            command_line([os.path.expanduser(argv[0]), *argv[1:]], env),
            stdin=stdin,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=env,
            cwd=directory,
        )
        if sys.platform == "win32":
            apart = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
            try:
                process = start(creationflags=apart | subprocess.CREATE_BREAKAWAY_FROM_JOB)
            except PermissionError:  # The harness's job object lets no process leave it.
                process = start(creationflags=apart)
        else:
            process = start(start_new_session=True)

    def reap() -> None:
        if status := process.wait():
            on_failure(f"it ended with status {status}")

    threading.Thread(target=reap, daemon=True).start()


def start_orphan(
    argv: Sequence[str],
    given: str,
    env: Environment,
    directory: str,
    on_failure: Callable[[str], None],
) -> None:
    """Start a program that survives a harness which ends all our descendants as it exits.

    The program ignores SIGTERM until it calls `obey_termination`.
    """
    if sys.platform == "win32":
        start_detached(argv, given, env, directory, on_failure)
    else:
        script = 'trap "" TERM; exec 3<&0; "$@" <&3 3<&- &'
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        try:
            start_detached(
                ["/bin/sh", "-c", script, "sh", *argv], given, env, directory, on_failure
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def obey_termination() -> None:
    """Have SIGTERM end this process again, after `start_orphan` has started it."""
    if sys.platform != "win32":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # This discards one that is pending.
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
