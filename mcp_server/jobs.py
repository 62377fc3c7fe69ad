"""The server's thread for later work. What is left when the server ends goes to a helper."""

import threading
import time

from identity.hooks.backlog import Backlog
from identity.hooks.jobs import start_helper
from identity.hooks.later import RETRY_SECONDS, work_on
from identity.hooks.pipeline import describe_bug
from identity.hooks.watching import has_looks_due
from identity.model.agent import Process
from identity.model.errors import AgentIdError
from identity.model.frozen import replace
from identity.model.jobs import Job
from identity.sources.settings import data_root, load_settings
from identity.store import problem_log
from identity.store.pool import RegistryPool
from identity.store.registry import Registry

_FIRST_LOOK_SECONDS = 0.5  # A turn's hooks come in bursts, and one look does for them all.
_LOCK_TIMEOUT = 3.0


class Jobs:
    def __init__(self, registries: RegistryPool) -> None:
        self._registries = registries
        self._waiting: dict[str, tuple[Job, float]] = {}
        """Each process's job, and when it is due."""
        self._under_way: Job | None = None
        self._changed = threading.Condition()

    def start(self) -> None:
        self._registries.take_job = self.add
        threading.Thread(target=self._run, daemon=True).start()

    def add(self, job: Job, delay: float = _FIRST_LOOK_SECONDS) -> None:
        key, due = _key(job.process), time.monotonic() + delay
        with self._changed:
            if key in self._waiting:
                other, other_due = self._waiting[key]
                ids = tuple(dict.fromkeys((*other.session_ids, *job.session_ids)))
                job, due = replace(job, session_ids=ids), min(due, other_due)
            else:
                self._changed.notify()
            self._waiting[key] = job, due

    def hand_over(self) -> None:
        """Start a helper for each job that must not go undone."""
        with self._changed:
            jobs = [self._under_way, *(job for job, _ in self._waiting.values())]
        for job in filter(None, jobs):
            registry = Registry(job.env)
            if (
                load_settings(job.env).notify_command
                or Backlog(registry.root, job.process).events()
                or has_looks_due(registry, job.process)
            ):
                start_helper(registry, job)

    def _run(self) -> None:
        while True:
            job = self._next()
            try:
                with self._registries.lend(_LOCK_TIMEOUT) as registry:
                    left = work_on(registry, job)
            except AgentIdError:
                left = job, RETRY_SECONDS
            except Exception as error:  # A bug in one job must not end the others.
                left = None
                problem_log.note_problem(data_root(job.env), "server", describe_bug(error))
            if left:
                self.add(*left)
            self._under_way = None

    def _next(self) -> Job:
        """Wait until a job is due, and take it."""
        with self._changed:
            while True:
                first = min(self._waiting.values(), key=lambda each: each[1], default=None)
                remaining = first and first[1] - time.monotonic()
                if first and remaining is not None and remaining <= 0:
                    self._under_way = self._waiting.pop(_key(first[0].process))[0]
                    return self._under_way
                self._changed.wait(remaining)


def _key(process: Process | None) -> str:
    return process.key if process else ""
