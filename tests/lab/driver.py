"""One interface to a real harness that talks to the scripted model.

A step's result keeps the harness's wrapping, and a refused call is a result, not an exception.
"""

import functools
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from tests.lab.model import Call, Json, Model, Script

shared_model = functools.cache(Model)


class Tool(NamedTuple):
    """A call to one of our MCP tools."""

    name: str
    args: Json | Callable[[str], Json] | None = None  # a function is given the previous result


class Resource(NamedTuple):
    uri: str


class Shell(NamedTuple):
    command: str


class Write(NamedTuple):
    """Create or overwrite a file with the harness's own tool. The path is within the project."""

    path: str
    text: str


class Edit(NamedTuple):
    """Replace one whole line with the harness's own tool, after reading the file if it must."""

    path: str
    old: str
    new: str


class Ask(NamedTuple):
    """Put a question to the user, with two answers to choose from."""

    question: str


class Subagent(NamedTuple):
    steps: "Steps"


class Together(NamedTuple):
    """Steps of one call each, which the model makes in a single reply."""

    steps: "Sequence[Step]"


Step = Tool | Resource | Shell | Write | Edit | Ask | Together | Call  # a Call is sent as it is
Steps = Sequence[Step | Subagent]


class Turn(NamedTuple):
    results: list[str]  # one per step, as the model received it
    subagent_results: list[str]
    context: str  # all the text in the turn's first model request
    subagent_context: str
    exit_code: int | None  # None in a terminal
    output: str  # stdout and stderr, or the screen
    history: str  # all the text in the turn's last model request
    subagent_history: str
    after: list[str]  # for each step, all the text in the request that brought its result


def merge(old: Json, new: Json) -> Json:
    return old | {
        key: merge(old.get(key, {}), item) if isinstance(item, dict) else item
        for key, item in new.items()
    }


class Harness:
    name: str
    commands: tuple[str, str]  # what precedes the prompt, to start and to resume
    tool_prefix, shell_name = "agent-id_", "bash"
    flags: Sequence[str] = ()  # replace or extend them on an instance
    sign_off: Sequence[Call] = ()  # how a subagent must end
    has_subagents = True
    ready: str  # on the screen once the interactive interface takes input
    plan_mode: str | None = None  # the command without which it asks no questions
    busy = re.compile(r"esc (to )?(interrupt|cancel)\b")  # on the screen during a turn

    def __init__(self, home: Path, project: Path) -> None:
        if b"isolate" not in Path("/proc/1/cmdline").read_bytes().split(b"\0"):
            raise RuntimeError("harnesses run only under tests/lab/isolate.sh")
        installed = Path(os.environ.get("LAB_HARNESSES", ""), "bin")
        if not (installed / (command := type(self).__name__.lower())).exists():
            raise RuntimeError(f"{command} is not in LAB_HARNESSES; see tests/lab/install.sh")
        self.home, self.project, self.model = home.resolve(), project.resolve(), shared_model()
        for directory in (self.home / "tmp", self.project):
            directory.mkdir(parents=True, exist_ok=True)
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": f"{self.home}/tmp",
            "PATH": f"{installed}:{os.environ['PATH']}",
        }
        self.env |= {
            "SHELL": "/bin/bash",
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            "DO_NOT_TRACK": "1",
        }
        self.configure()

    @property
    def screen_flags(self) -> Sequence[str]:
        """The flags for the interactive interface, in a process of its own."""
        return self.flags

    def configure(self) -> None:
        raise NotImplementedError

    def close(self) -> None:
        """Stop whatever it has left running."""

    def spawn(self, prompt: str) -> list[Call]:
        raise NotImplementedError

    def create(self, path: str, text: str) -> Call:
        raise NotImplementedError

    def edit(self, path: str, old: str, new: str) -> list[Call]:
        raise NotImplementedError

    def ask(self, question: Json) -> Call:
        raise NotImplementedError

    def refuse_edits(self) -> None:
        """Make edits need an approval, which a headless run cannot give."""
        self.flags = ()

    def tool(self, step: Tool) -> Call:
        return Call(self.tool_prefix + step.name, step.args or {})

    def shell(self, command: str) -> Call:
        return Call(self.shell_name, {"command": command, "description": "lab"})

    def write(self, name: str, settings: Json) -> None:
        """Merge settings into a JSON file under the scratch home."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            json.dumps(
                merge(json.loads(path.read_text()) if path.exists() else {}, settings), indent=2
            )
        )

    def calls(self, step: Step) -> list[Call]:
        match step:
            case Tool():
                return [self.tool(step)]
            case Resource(uri):  # as Codex and OpenCode name it
                return [Call("read_mcp_resource", {"server": "agent-id", "uri": uri})]
            case Shell(command):
                return [self.shell(command)]
            case Write(path, text):
                return [self.create(str(self.project / path), text)]
            case Edit(path, old, new):
                return self.edit(str(self.project / path), old, new)
            case Ask(question):
                options = [{"label": each, "description": each} for each in ("Red", "Blue")]
                return [self.ask({"question": question, "header": "Lab", "options": options})]
            case Together(steps):
                *first, last = (call for each in steps for call in self.calls(each))
                return [*(call._replace(with_next=True) for call in first), last]
            case Call():
                return [step]

    def load(self, steps: Steps, ending: Sequence[Call] = ()) -> list[Script]:
        """Teach the model these steps. Returns their script, then those of their subagents."""
        calls: list[Call] = []
        children: list[Script] = []
        for step in steps:
            if isinstance(step, Subagent):
                scripts = self.load(step.steps, self.sign_off)
                calls += self.spawn(scripts[0].marker)
                children += scripts
            else:
                calls += self.calls(step)
        script = Script([*calls, *ending])
        self.model.scripts[script.marker] = script
        return [script, *children]

    def run(
        self, steps: Steps, resume: bool = False, prompt: str = "", timeout: float = 120
    ) -> Turn:
        """One headless turn. `resume` continues the project's latest conversation."""
        scripts = self.load(steps)
        argv = [
            *self.commands[resume].split(),
            f"{prompt} {scripts[0].marker}".strip(),
            *self.flags,
        ]
        with tempfile.TemporaryFile(
            "w+", errors="replace"
        ) as log:  # an orphan could hold a pipe open
            done = subprocess.run(
                argv,
                env=self.env,
                cwd=self.project,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                timeout=timeout,
            )
            log.seek(0)
            return report(scripts, done.returncode, log.read())


def report(scripts: list[Script], exit_code: int | None, output: str) -> Turn:
    main, *children = scripts
    results = [result for child in children for result in child.results]
    return Turn(
        main.results,
        results,
        main.context,
        "\n".join(child.context for child in children),
        exit_code,
        output,
        main.history,
        "\n".join(child.history for child in children),
        main.after,
    )
