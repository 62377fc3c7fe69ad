"""A process that stands where a harness would: the parent of hooks, shells and a server.

Run as a script it obeys one JSON command a line. `StandIn` drives it from a test.
"""

import json
import subprocess
import sys


def obey():
    server = None
    for command in map(json.loads, sys.stdin):
        if "serve" in command:
            pipe = subprocess.PIPE
            server = subprocess.Popen(**command["serve"], stdin=pipe, stdout=pipe, text=True)
            answer = server.pid
        elif "request" in command:
            print(json.dumps(command["request"]), file=server.stdin, flush=True)
            answer = json.loads(server.stdout.readline())
        else:
            done = subprocess.run(**command["run"], capture_output=True, encoding="utf-8")
            answer = [done.returncode, done.stdout, done.stderr]
        print(json.dumps(answer), flush=True)


class StandIn:
    def __init__(self, home, name="claude", *, client=None, env=None, cwd=None, args=(), prefix=()):
        self.name, self.env, self.cwd = name, home.env | (env or {}), str(cwd or home.project)
        self.client = client or {"claude": "claude-code"}.get(name, name)
        self.server_pid = None
        self.process = subprocess.Popen(
            [*prefix, sys.executable, "-I", __file__, *args],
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
        options = {"args": argv, "input": stdin, "env": self.env | (env or {}), "cwd": self.cwd}
        return tuple(self._ask(run=options))

    def shell(self, command, **options):
        code, out, err = self.run("sh", "-c", f"{command}; exit $?", **options)
        assert code == 0, err
        return out.removesuffix("\n")

    def hook(self, payload, env=None):
        """Send one hook payload from this stand-in's directory. Returns the reply, if any."""
        text = json.dumps(payload).replace("/home/user/project", json.dumps(self.cwd)[1:-1])
        code, out, err = self.run("agent-id", "hook", self.name, stdin=text, env=env)
        assert (code, err) == (0, "")
        return json.loads(out) if out.strip() else None

    def serve(self, env=None):
        """Start, or restart, this harness's MCP server."""
        options = {"args": ["agent-id-mcp"], "env": self.env | (env or {}), "cwd": self.cwd}
        self.server_pid = self._ask(serve=options)

    def request(self, method, meta=None, **params):
        if self.server_pid is None:
            self.serve()
        params["_meta"] = (meta or {}) | {
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": {"name": self.client, "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": {},
        }
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return self._ask(request=request)["result"]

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


if __name__ == "__main__":
    obey()
