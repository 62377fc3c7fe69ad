"""The one place that runs git. It takes no optional lock, runs no hook and fetches nothing."""

import os
import time
from collections.abc import Container, Mapping

from identity.model.text import NO_KEYS
from identity.sources.programs import command_line
from identity.sources.variables import Environment

_TIME_LIMIT = 0.8  # for all the questions of one request, so that a hook still answers in time


class Unanswered(OSError):
    """Git is missing or has failed."""


class NotYet(Unanswered):
    """Git ran out of time, or the repository changed under it. Asking again may help."""


class Git:
    """Runs git within one time limit for all its commands.

    Two that have the same variables are equal, so a cached answer from one serves the other.
    """

    def __init__(self, env: Environment, seconds: float | None = None) -> None:
        # A hook of git's own may have started the harness, with variables for another repository.
        self._env = {
            name: value
            for name, value in env.items()
            if not name.startswith("GIT_") or name.startswith("GIT_CONFIG")
        } | {"GIT_NO_LAZY_FETCH": "1"}
        self._seconds_left = seconds or _TIME_LIMIT

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Git) and self._env == other._env

    def __hash__(self) -> int:
        return len(self._env)

    def run(self, folder: str, *arguments: str, ok: Container[int] = (0,)) -> str:
        """Return what a command prints in a folder. `ok` has the exit codes that are answers."""
        return os.fsdecode(self.exchange(folder, *arguments, ok=ok)[1])

    def exchange(
        self,
        folder: str,
        *arguments: str,
        given: str = "",
        env: Mapping[str, str] = NO_KEYS,
        ok: Container[int] = (0,),
    ) -> tuple[int, bytes]:
        """Return a command's exit code and output. `given` is its input."""
        import subprocess

        argv = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", folder]
        started = time.monotonic()
        try:
            if self._seconds_left <= 0:
                raise subprocess.TimeoutExpired(argv, 0)
            done = subprocess.run(
                command_line([*argv, *arguments], self._env),
                input=os.fsencode(given),
                capture_output=True,
                env={**self._env, **env},
                timeout=self._seconds_left,
            )
        except subprocess.TimeoutExpired:
            raise NotYet(f"git did not answer in time in {folder}") from None
        except (OSError, ValueError):
            raise Unanswered("git cannot be run; install it, or put it on PATH") from None
        finally:
            self._seconds_left -= time.monotonic() - started
        if done.returncode not in ok:
            raise Unanswered(f"git failed in {folder}; run `git status` there to see why")
        return done.returncode, done.stdout
