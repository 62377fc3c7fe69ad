"""A real process that stands where a harness would: the parent of hooks, shells and a server.

Until `serve` starts a real server, its hooks and tool calls are answered in the test's own process,
with the ancestors that they would have under the stand-in.
"""

import json
import subprocess
from contextlib import closing
from pathlib import Path

from identity.callers.caller import Client, Sender
from identity.request import Request
from identity.sources.processes import default_probe, lineage
from identity.store.registry import Registry
from tests.support import in_process
from tests.support.portable import PLAIN_PYTHON, WINDOWS

_SCRIPT = Path(__file__).with_name("stand_in_process.py")


class StandIn:
    def __init__(self, home, name="claude", *, client=None, env=None, cwd=None, args=(), prefix=()):
        self.name, self.env, self.cwd = name, home.env | (env or {}), str(cwd or home.project)
        self.client = client or {"claude": "claude-code"}.get(name, name)
        self.server_pid, self._is_confined = None, bool(prefix)
        self._starts_processes = home.starts_processes or self._is_confined
        self.process = subprocess.Popen(
            [*prefix, PLAIN_PYTHON, "-IS", _SCRIPT, *args],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self.env,
            cwd=self.cwd,
            text=True,
        )

    def _ask(self, **command):
        print(json.dumps(command), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def run(self, *argv, stdin="", env=None):
        """Run a child. Returns its exit code, stdout and stderr."""
        return self._run(argv, stdin, env)

    def _run(self, argv, stdin="", env=None):
        options = {"args": argv, "input": stdin, "env": self.env | (env or {}), "cwd": self.cwd}
        return tuple(self._ask(run=options))

    def shell(self, command, **options):
        """Run a command in `sh`, or on Windows in `cmd`."""
        line = f'cmd /d /s /c "{command}"' if WINDOWS else ["sh", "-c", f"{command}; exit $?"]
        code, out, err = self._run(line, **options)
        assert code == 0, err
        return out.removesuffix("\n")

    def hook(self, payload, env=None):
        """Send one hook payload from this stand-in's directory. Returns the reply, if any."""
        options = self._hook_options(payload, env)
        if self._starts_processes or self.server_pid or not in_process.can_run_here(options["env"]):
            return _reply(*self._ask(run=options))
        done = in_process.run_command(
            options["args"],
            env=options["env"],
            cwd=self.cwd,
            stdin=options["input"],
            parent=self.process.pid,
        )
        return _reply(done.returncode, done.stdout, done.stderr)

    def hooks_at_once(self, payloads, env=None):
        together = [self._hook_options(payload, env) for payload in payloads]
        return [_reply(*result) for result in self._ask(together=together)]

    def _hook_options(self, payload, env):
        text = json.dumps(payload).replace("/home/user/project", json.dumps(self.cwd)[1:-1])
        argv = ["agent-id", "hook", self.name]
        return {"args": argv, "input": text, "env": self.env | (env or {}), "cwd": self.cwd}

    def serve(self, env=None):
        """Start, or restart, this harness's MCP server."""
        options = {"args": ["agent-id-mcp"], "env": self.env | (env or {}), "cwd": self.cwd}
        self.server_pid = self._ask(serve=options)

    def request(self, method, meta=None, **params):
        if self.server_pid is None and not self._is_confined:
            return self._answer_here(method, meta or {}, params)
        if self.server_pid is None:
            self.serve()
        params["_meta"] = (meta or {}) | {
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": {"name": self.client, "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": {},
        }
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return self._ask(request=request)["result"]

    def _answer_here(self, method, meta, params):
        from mcp_server import resources, tools

        ancestors = tuple(lineage(default_probe(), self.process.pid))
        connection = {"connection_id": f"mcp-{self.process.pid}", "server": ancestors[0]}
        client = Client(name=self.client, meta=meta, **connection)
        origin = Sender(env=self.env, directory=self.cwd, ancestors=ancestors, client=client)
        with closing(Registry(self.env)) as registry:
            session = Request(registry, origin)
            if method == "resources/read":
                return {"contents": [{"text": resources.read(session, params["uri"]).text}]}
            result = tools.call(session, params["name"], params["arguments"])
            return result.model_dump(by_alias=True, exclude_none=True)

    def call(self, tool, meta=None, **arguments):
        result = self.request("tools/call", meta, name=tool, arguments=arguments)
        assert not result.get("isError"), result
        return result.get("structuredContent") or result["content"][0]["text"]

    def refusal(self, tool, meta=None, **arguments):
        result = self.request("tools/call", meta, name=tool, arguments=arguments)
        assert result["isError"], result
        return result["content"][0]["text"]

    def read(self, name):
        (content,) = self.request("resources/read", uri=f"agent-id://{name}")["contents"]
        return content["text"] if name == "prime" else json.loads(content["text"])

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()
        self.process.stdout.close()


def _reply(code, out, err):
    assert (code, err) == (0, "")
    return json.loads(out) if out.strip() else None
