"""How to recognise each harness from the outside: its process, MCP client and variables."""

import os
import sys
from collections.abc import Mapping
from itertools import pairwise

from identity.model.frozen import Frozen


class Program(Frozen):
    name: str
    """Both the harness's name here and its command."""
    client: str
    """Its MCP `clientInfo.name`."""
    marker: str
    """A variable that it sets for its shell commands."""
    installed_under: tuple[str, ...] = ()
    """Parts of the path it runs from, when that does not end in its command."""
    session_variable: str | None = None
    daemon_commands: tuple[str, ...] = ()
    """Subcommands under which one process holds many conversations at once."""


PROGRAMS = (
    Program(
        name="claude",
        client="claude-code",
        marker="CLAUDECODE",
        installed_under=("/@anthropic-ai/claude-code", "/claude/versions/"),
        session_variable="CLAUDE_CODE_SESSION_ID",
    ),
    Program(
        name="codex",
        client="codex-mcp-client",
        marker="CODEX_THREAD_ID",
        session_variable="CODEX_THREAD_ID",
        daemon_commands=("app-server", "mcp-server"),
    ),
    Program(
        name="gemini",
        client="gemini-cli-mcp-client",
        marker="GEMINI_CLI",
        installed_under=("/gemini-cli/",),
    ),
    Program(
        name="opencode",
        client="opencode",
        marker="OPENCODE",
        daemon_commands=("serve", "web", "acp"),
    ),
    Program(
        name="omp",
        client="omp-coding-agent",
        marker="OMPCODE",
        installed_under=("/pi-coding-agent/",),
    ),
)

_SHELLS = ("sh", "ash", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "fish", "nu", "busybox")
_WINDOWS = ("cmd", "powershell", "pwsh", "py", "agent-id", "agent-id-mcp")
_WRAPPERS = ("env", "nice", "nohup", "setsid", "stdbuf", "sudo", "timeout", "direnv", "mise")
_LAUNCHERS = frozenset((*_SHELLS, *_WINDOWS, *_WRAPPERS, "uv", "uvx", "pipx"))
_INTERPRETERS = ("node", "bun", "deno")
_ONE_SHOT_COMMANDS = ("exec", "run")
_TAKING_A_WORD = ("-p", "--profile", "-m", "--model", "-C", "--cd", "--agent", "--prompt")


def is_interactive_shell(argv: list[str]) -> bool:
    """A shell with neither a command nor a script."""
    return _command(argv[0]) in _SHELLS and all(word.startswith("-") for word in argv[1:])


def is_launcher(argv: list[str]) -> bool:
    # On Windows a virtual environment's python.exe starts the real one with the same arguments.
    redirector = sys.platform == "win32" and argv[1:] == sys.orig_argv[1:]
    return redirector or _command(argv[0]) in _LAUNCHERS


def running(argv: list[str]) -> Program | None:
    path = argv[0]
    if _command(path) in _INTERPRETERS:
        path = next((word for word in argv[1:] if not word.startswith("-")), "")
    command, path = _command(path), path.replace("\\", "/")
    for program in PROGRAMS:
        if command == program.name or any(part in path for part in program.installed_under):
            return program
    return None


def is_daemon(program: Program | None, argv: list[str]) -> bool:
    """Whether the first subcommand says so; a later word may be the user's prompt."""
    commands = program.daemon_commands if program else ()
    words = (word for before, word in pairwise(argv) if before not in _TAKING_A_WORD)
    return next((word for word in words if word in commands + _ONE_SHOT_COMMANDS), "") in commands


def named(name: str | None) -> Program | None:
    """By harness name or MCP client name."""
    return next((each for each in PROGRAMS if name in (each.name, each.client)), None)


def session_in(env: Mapping[str, str], program: Program | None) -> str | None:
    if program is None or program.session_variable is None:
        return None
    return env.get(program.session_variable, "").strip() or None


def _command(path: str) -> str:
    name = os.path.basename(path).lstrip("-").lower()  # a login shell is "-bash"
    return name.removesuffix(".exe").removesuffix(".js")
