"""The commands. Each is a module: its docstring, `EXAMPLES`, `add_arguments` and `run`.

Those that the session's server can answer also have `answer`, which both ways go through.
"""

from importlib import import_module
from types import ModuleType

COMMANDS = {
    "setup": "connect agent-id to your harnesses and editors",
    "doctor": "check the installation and say how to mend it",
    "demo": "watch three agents find each other, in a scratch registry",
    "whoami": "print the calling agent's name",
    "current": "print the calling agent's name or record, or fail",
    "register": "give a session its permanent name",
    "annotate": "say what an agent is doing",
    "lookup": "find one agent",
    "discover": "list the agents that are running",
    "watch": "keep a live list of agents on screen",
    "show": "show one agent's task, dialog, files and last turns",
    "go": "show an agent's terminal pane",
    "resume": "bring stopped agents back",
    "wait": "wait until an agent finishes, needs you or stops",
    "log": "print what has happened to agents",
    "who": "list the agents that have edited a file",
    "config": "read, change and review standing instructions",
    "role": "print or change the role of an agent",
    "prime": "print the guide for agents",
    "prune": "forget old agents and free their names",
    "import": "read agents and profiles from a directory",
    "export": "write agents and profiles to a directory",
    "completion": "print a script for Tab completion in your shell",
    "statusline": "print a harness's status line",
    "hook": "handle one event from a harness",
}


def load(command: str) -> ModuleType:
    return import_module(f"{__name__}.{'import_' if command == 'import' else command}")
