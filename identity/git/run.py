"""The one place that runs git. It takes no optional lock and fetches nothing."""

import os
import time

from identity.sources.programs import command_line
from identity.sources.variables import Environment

_TIME_LIMIT = 0.8  # for all the questions of one request, so that a hook still answers in time


class Unanswered(OSError):
    """Git is missing, failed or ran out of time."""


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

    @property
    def is_out_of_time(self) -> bool:
        return self._seconds_left <= 0

    def run(
        self, folder: str, *arguments: str, given: str = "", env: dict[str, str] | None = None
    ) -> str:
        """Return what a command prints in a folder. `given` is its input."""
        import subprocess

        argv = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", folder]
        started = time.monotonic()
        if self.is_out_of_time:
            raise Unanswered
        try:
            done = subprocess.run(
                command_line([*argv, *arguments], self._env),
                input=os.fsencode(given),
                capture_output=True,
                env=self._env | (env or {}),
                timeout=self._seconds_left,
            )
        except (OSError, ValueError, subprocess.TimeoutExpired):
            raise Unanswered from None
        finally:
            self._seconds_left -= time.monotonic() - started
        if done.returncode not in (0, 1):  # 1 means "no", or a conflict.
            raise Unanswered
        return os.fsdecode(done.stdout)
