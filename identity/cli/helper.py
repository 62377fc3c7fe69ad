"""The process that does a job when no server can: started by a hook, and gone when it is done."""

import json
import os
import sys
import threading
import time
from contextlib import closing

from identity.hooks.jobs import has_helper
from identity.hooks.later import RETRY_SECONDS, work_on
from identity.hooks.notes import Notes
from identity.model.errors import AgentIdError
from identity.model.frozen import replace
from identity.model.jobs import Job
from identity.sources.detached import obey_termination
from identity.store import codec
from identity.store.registry import Registry

_LOCK_TIMEOUT = 3.0
_OUTLIVES_HARNESS_SECONDS = 120  # After that, the next command, session or server takes over.
_COMMAND_SECONDS = 5  # `doctor` can show the failure of a notification that ends within this.


def main() -> None:
    obey_termination()
    job = replace(codec.build(Job, json.load(sys.stdin)), env=os.environ)
    with closing(Registry(os.environ, lock_timeout=_LOCK_TIMEOUT)) as registry:
        if not (job.process and has_helper(registry, job.process)):
            _run(registry, job)
    deadline = time.monotonic() + _COMMAND_SECONDS
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        thread.join(deadline - time.monotonic())


def _run(registry: Registry, job: Job) -> None:
    notes = Notes(registry.root, job.process)
    is_noted, needed_at = bool(job.process), time.monotonic()
    if is_noted:
        notes.set_helper(registry.processes.own())
    while time.monotonic() - needed_at < _OUTLIVES_HARNESS_SECONDS and os.path.isdir(registry.root):
        try:
            registry.recheck_settings()
            left = work_on(registry, job)
        except AgentIdError:
            left = job, RETRY_SECONDS
        if left is None and not is_noted:
            return
        # A hook that saw our note started no helper, so withdraw it and then look once more.
        if job.process and is_noted != (left is not None):
            is_noted = not is_noted
            notes.set_helper(registry.processes.own() if is_noted else None)
        if job.process and registry.processes.alive(job.process):
            needed_at = time.monotonic()
        if left:
            job = left[0]
            time.sleep(left[1])
