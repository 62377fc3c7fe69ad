"""A Claude Code conversation on the made-up machine, driven a step at a time."""

import json
import time
from binascii import crc32
from itertools import count

from tests.support import claude as cc


def let_the_file_clock_tick(folder):
    """Return once a new change to a file is dated after now. That clock moves in steps."""
    now, probe = time.time_ns(), folder / "clock"
    probe.touch()
    while probe.stat().st_mtime_ns <= now:
        probe.touch()


def _shell_call(line):
    return {"tool_input": {"command": line}, "tool_use_id": f"call-{crc32(line.encode())}"}


class Conversation:
    """Each step returns the text that its hook gave the model, which is usually none."""

    def __init__(self, machine, session_id, *, cwd=None, env=None):
        self.machine, self.id, self.process = machine, session_id, machine.start("claude")
        self.cwd, self._env = cwd or machine.home.project, env
        self._turns, self._turn = count(), "none"
        self.start_context = self.send(cc.START)

    def send(self, name, *, is_taken=True, **changes):
        event = cc.event(name, self.id, **{"prompt_id": self._turn} | changes)
        options = {"cwd": self.cwd, "env": self._env, "is_taken": is_taken}
        reply = self.machine.hook(self.process, event, **options)
        said = reply["hookSpecificOutput"] if reply else {}
        self.refusal = said.get("permissionDecision") and said["permissionDecisionReason"]
        return said.get("additionalContext")

    def prompt(self, **changes):
        self._turn = f"turn-{next(self._turns)}"
        return self.send(cc.PROMPT, **changes)

    def finish(self, *tasks, **changes):
        """Each task that runs on is given as its type and its id, such as `shell:dev`."""
        listed = [dict(zip(("type", "id"), each.split(":"), strict=True)) for each in tasks]
        return self.send("Stop", background_tasks=listed, **changes)

    def ask(self, command, **changes):
        """Open a dialog for a shell command."""
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        return self.send("PermissionRequest.mcp", **call, **changes)

    def publish(self, status, **fields):
        """Write the status file that Claude Code keeps for its own process."""
        (folder := self.machine.home.path / ".claude/sessions").mkdir(parents=True, exist_ok=True)
        own = {"sessionId": self.id, "status": status, "statusUpdatedAt": time.time_ns() / 10**6}
        (folder / f"{self.process.pid}.json").write_text(json.dumps(own | fields))

    def edit(self, path, **changes):
        """Change a file, and report it as the Edit tool does."""
        (file := self.cwd / path).parent.mkdir(parents=True, exist_ok=True)
        with file.open("a") as opened:
            print(self.id, file=opened)
        return self.send("PostToolUse.Edit", tool_input={"file_path": str(file)}, **changes)

    def begin_command(self, line, **changes):
        """Report that a shell command is about to run."""
        let_the_file_clock_tick(self.machine.home.path)
        return self.send("PreToolUse.Bash", **_shell_call(line), **changes)

    def end_command(self, line, *, has_failed=False, **changes):
        name = "PostToolUseFailure.Bash" if has_failed else "PostToolUse.Bash"
        told = self.send(name, **_shell_call(line), **{"duration_ms": None} | changes)
        let_the_file_clock_tick(self.machine.home.path)
        return told

    def run(self, line, **changes):
        """Run a shell command between its two hooks. Return what both gave the model."""
        before = self.begin_command(line, **changes)
        if self.refusal:
            return self.refusal
        has_failed = self.machine.home.bash(line, self.cwd).returncode != 0
        after = self.end_command(line, has_failed=has_failed, **changes)
        return "\n".join(filter(None, (before, after))) or None

    def start_subagent(self, agent_id):
        self.send("SubagentStart", agent_id=agent_id)

    def clear(self, new_id):
        self.send("SessionEnd.clear")
        self.id = new_id
        return self.send("SessionStart.clear")

    def kill(self):
        self.machine.kill(self.process)

    @property
    def shell(self):
        """A request from this agent's shell tool."""
        return self.machine.shell(self.process, cwd=self.cwd, env=self._env)

    @property
    def snapshot(self):
        return self.machine.shell().lookup(self.id)

    @property
    def name(self):
        return str(self.snapshot.agent.name)

    @property
    def state(self):
        state = self.snapshot.state
        return state.value, state.reason
