"""A made-up machine, on which requests from any ancestry are answered in this process."""

import json
import threading

from identity.callers.caller import Client, Sender
from identity.hooks.later import work_on
from identity.request import Request
from identity.sources.processes import LocalProcess
from identity.store.registry import Registry


class Channel:
    """Stands between a hook and its harness."""

    def __init__(self, payload, *, is_taken=True):
        self.data, self.is_taken, self.reply = json.dumps(payload).encode(), is_taken, None

    def read(self, limit):
        return self.data

    def send(self, text):
        self.reply = json.loads(text) if text and self.is_taken else None
        return self.is_taken

    def abandon(self):
        pass


class Machine:
    """It is also the registry's `Probe`, so only the processes started here are alive."""

    machine, boot, namespace = "machine", "boot", "1"

    def __init__(self, home):
        self.home, self._running, self._next_pid = home, set(), 10
        self.registry = Registry(home.env, probe=self)
        self.jobs, self.environs, self.in_terminals = [], {}, set()
        self.registry.take_job = self.jobs.append
        self._own = threading.local()

    def own_pid(self):
        """Each thread stands for a command of its own."""
        if not hasattr(self._own, "process"):
            self._own.process = self.start("agent-id")
        return self._own.process.pid

    def environ(self, pid):
        return self.environs.get(pid, {})

    def has_terminal(self, pid):
        return pid in self.in_terminals

    def work(self):
        """Do the later work that is due, as a server or a helper would."""
        jobs, self.jobs[:] = list(self.jobs), []
        self.jobs += [left[0] for job in jobs if (left := work_on(self.registry, job))]

    def inspect(self, pid):
        return (0, 1) if pid in self._running else None

    def start(self, command):
        self._next_pid += 1
        self._running.add(self._next_pid)
        return LocalProcess(pid=self._next_pid, started=1, argv=tuple(command.split()))

    def kill(self, process):
        self._running.remove(process.pid)

    def sender(self, *ancestors, env=None, cwd=None, client=None):
        env, directory = self.home.env | (env or {}), str(cwd or self.home.project)
        return Sender(env=env, directory=directory, ancestors=ancestors, client=client)

    def shell(self, *ancestors, session_id=None, **options):
        """A request from a command."""
        return Request(self.registry, self.sender(*ancestors, **options), session_id)

    def server(self, *ancestors, name="claude-code", meta=None, session_id=None, **options):
        """A request to an MCP server."""
        client = Client(
            name=name, meta=meta or {}, connection_id="mcp-1", server=self.start("agent-id-mcp")
        )
        return Request(self.registry, self.sender(*ancestors, client=client, **options), session_id)

    def hook(self, process, payload, *, harness=None, is_taken=True, above=(), **options):
        """Return the hook's reply, if it has one."""
        request = self.shell(process, *above, **options)
        project = json.dumps(request.sender.directory)[1:-1]
        payload = json.loads(json.dumps(payload).replace("/home/user/project", project))
        channel = Channel(payload, is_taken=is_taken)
        request.hook(harness or process.argv[0], channel)
        return channel.reply

    def state(self, session_id):
        return self.shell().lookup(session_id).state.value
