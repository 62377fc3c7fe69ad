"""How each harness is recognised. Every request needs all of this, but at most one adapter."""

from collections.abc import Callable, Mapping

from identity.model.frozen import Frozen
from identity.model.rules import WAIT_SECONDS
from identity.model.text import NO_KEYS, Json, text_at
from identity.model.tools import SERVER
from identity.sources.variables import CONFIG_HOME, DATA_HOME, Environment, variable


class NamedCaller(Frozen):
    session_id: str
    parent_id: str | None = None


class Resume(Frozen):
    """How a conversation is brought back. It has flags only for what the harness would forget."""

    command: tuple[str, ...]
    """The session id is added to it."""
    folder_variables: tuple[str, ...]
    """They decide where the harness looks for the conversation."""
    model_flag: str | None = None
    mode_flags: Mapping[str, str] = NO_KEYS
    """The flag for each `permission_mode`."""
    mode_without_approvals: str | None = None
    mode_with_approvals: str = "default"
    outside_daemon: tuple[str, ...] = ()
    """The flags for a conversation that had a process of its own."""
    is_silent: bool = False
    """No hook runs until the next prompt."""


class Program(Frozen):
    """How a harness is recognised from the outside, and what it offers."""

    name: str
    """Both the harness's name here and its command."""
    newest_tried: str
    """Its newest release that the tests have run. A test holds this to the lab's pins."""
    client: str
    """Its MCP `clientInfo.name`."""
    marker: str
    """A variable that it sets for its shell commands."""
    installed_under: tuple[str, ...] = ()
    """Parts of the path it runs from, when that does not end in its command."""
    daemon_commands: tuple[str, ...] = ()
    """Subcommands under which one process holds many conversations at once."""
    other_commands: tuple[str, ...] = ()
    """Subcommands after which a word such as those above is only part of the prompt."""
    flags_with_a_value: tuple[str, ...] = ()
    """Flags whose value could be taken for a subcommand."""
    headless_words: tuple[str, ...] = ("-p", "--prompt", "--acp")
    """Flags and subcommands with which it runs without a screen of its own."""
    session_variable: str | None = None
    """The variable that holds the conversation's id in its shell."""
    subagent_variable: str | None = None
    """The variable that holds a subagent's `agent_id` in its shell."""
    has_stray_session_ids: bool = False
    """In some shells that variable holds an id which no hook reports."""
    pid_variable: str | None = None
    """The variable that holds the harness's pid in its shell."""
    copies_hooks_of: str | None = None
    """The harness whose settings it can import, with our hooks in them."""
    sandbox_flag: str | None = None
    """The flag that lets its sandbox, which holds our server too, write to one more folder."""
    lead_flag: str | None = None
    """The flag by which a teammate's process is given its lead's session id."""
    fork_flags: tuple[str, ...] = ()
    """The flags whose value is the conversation that a fork is a copy of."""
    publishes_state: bool = False
    """Its status files show changes of state that no hook reports."""
    caller_in_meta: Callable[[Json], NamedCaller | None] | None = None
    """Reads the caller from an MCP request's `_meta`."""
    announces_calls: bool = False
    """Its hook cannot add the caller to a tool call, and gives `Event.call` instead."""
    context_bytes: int = 9900
    """The longest context that one hook can add. Claude Code and Codex cut it at about 10,000."""
    holds_context: bool = False
    """It repeats the latest context in every request, so a new one replaces the old."""
    resume: Resume
    wait_seconds: int = WAIT_SECONDS
    """How long a tool may wait, safely within the harness's own limit for a call."""
    is_addressed_by_id: bool = False
    """Its own messaging takes a session id."""

    def session_in(self, env: Environment) -> str | None:
        return variable(env, self.session_variable) if self.session_variable else None


CLAUDE = Program(
    name="claude",
    newest_tried="2.1.358",
    client="claude-code",
    marker="CLAUDECODE",
    installed_under=("/@anthropic-ai/claude-code", "/claude/versions/"),
    session_variable="CLAUDE_CODE_SESSION_ID",
    headless_words=("-p", "--print", "--output-format"),
    pid_variable="CLAUDE_PID",
    lead_flag="--parent-session-id",
    fork_flags=("--resume", "-r"),
    publishes_state=True,
    resume=Resume(
        command=("claude", "--resume"),
        folder_variables=("CLAUDE_CONFIG_DIR",),
        model_flag="--model",
        mode_flags={
            mode: f"--permission-mode={mode}"
            for mode in ("default", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions")
        },
        mode_without_approvals="bypassPermissions",
    ),
    wait_seconds=110,
)


def _caller_in_codex_meta(meta: Json) -> NamedCaller | None:
    thread = text_at(meta, "threadId")
    parent = text_at(meta, "x-codex-turn-metadata", "parent_thread_id")
    return NamedCaller(session_id=thread, parent_id=parent) if thread else None


CODEX = Program(
    name="codex",
    newest_tried="0.177.3",
    client="codex-mcp-client",
    marker="CODEX_THREAD_ID",
    daemon_commands=("app-server", "mcp-server"),
    other_commands=("exec",),
    headless_words=("exec", "mcp-server"),
    flags_with_a_value=("-p", "--profile", "-m", "--model", "-C", "--cd"),
    session_variable="CODEX_THREAD_ID",
    copies_hooks_of="claude",
    caller_in_meta=_caller_in_codex_meta,
    resume=Resume(
        command=("codex", "resume"),
        folder_variables=("CODEX_HOME",),
        model_flag="--model",
        mode_flags={
            "bypassPermissions": "--ask-for-approval=never",
            "on-request": "--ask-for-approval=on-request",
        },
        mode_with_approvals="on-request",
        mode_without_approvals="bypassPermissions",
        outside_daemon=("--no-daemon",),
        is_silent=True,
    ),
    wait_seconds=280,
    is_addressed_by_id=True,
)

GEMINI = Program(
    name="gemini",
    newest_tried="0.72.0",
    client="gemini-cli-mcp-client",
    marker="GEMINI_CLI",
    installed_under=("/gemini-cli/",),
    sandbox_flag="--include-directories",
    # It may pick a model for each request, so naming the last one would change it.
    resume=Resume(command=("gemini", "--resume"), folder_variables=("GEMINI_CLI_HOME",)),
    wait_seconds=280,
)


def _caller_in_opencode_meta(meta: Json) -> NamedCaller | None:
    session_id = text_at(meta, "ai.opencode/sessionID")
    return NamedCaller(session_id=session_id) if session_id else None


OPENCODE = Program(
    name="opencode",
    newest_tried="2.2.5",
    client="opencode",
    marker="OPENCODE",
    daemon_commands=("serve", "web", "acp"),
    other_commands=("run",),
    headless_words=("run", "acp"),
    flags_with_a_value=("-p", "-m", "--model", "--agent", "--prompt"),
    session_variable="OPENCODE_SESSION_ID",
    caller_in_meta=_caller_in_opencode_meta,
    resume=Resume(
        command=("opencode", "--session"),
        folder_variables=(CONFIG_HOME, DATA_HOME, "OPENCODE_CONFIG_DIR"),
        is_silent=True,
    ),
    wait_seconds=55,
    holds_context=True,
)

OMP = Program(
    name="omp",
    newest_tried="18.1.21",
    client="omp-coding-agent",
    marker="OMPCODE",
    installed_under=("/@oh-my-pi/",),
    daemon_commands=("acp",),
    headless_words=("-p", "--print", "--mode", "acp"),
    flags_with_a_value=("-p", "--print", "--model"),
    resume=Resume(
        command=("omp", "--resume"),
        folder_variables=("PI_CONFIG_DIR", "PI_CODING_AGENT_DIR", "OMP_PROFILE", "PI_PROFILE"),
    ),
)

PI = Program(
    name="pi",
    newest_tried="1.11.0",
    client="pi",
    marker="PI_CODING_AGENT",
    installed_under=("/@earendil-works/pi-coding-agent/",),
    headless_words=("-p", "--print", "--mode"),
    session_variable="PI_SESSION_ID",
    resume=Resume(
        command=("pi", "--session"),
        folder_variables=("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"),
    ),
    wait_seconds=280,  # Its limit of a minute starts afresh at each report of progress.
)

COPILOT = Program(
    name="copilot",
    newest_tried="1.0.102",
    client="copilot-cli",
    marker="COPILOT_CLI",
    installed_under=("/@github/copilot/", "/@github/copilot-"),
    daemon_commands=("--acp", "--server", "--headless"),
    flags_with_a_value=("-p", "--prompt", "-i", "--interactive"),
    session_variable="COPILOT_AGENT_SESSION_ID",
    has_stray_session_ids=True,
    publishes_state=True,
    resume=Resume(
        command=("copilot", "--resume"), folder_variables=("COPILOT_HOME",), is_silent=True
    ),
)

QWEN = Program(
    name="qwen",
    newest_tried="0.24.4",
    client=f"qwen-cli-mcp-client-{SERVER}",
    marker="QWEN_CODE",
    installed_under=("/@qwen-code/qwen-code/",),
    daemon_commands=("serve", "--acp", "--experimental-acp"),
    flags_with_a_value=("-p", "--prompt", "-i", "--prompt-interactive"),
    session_variable="QWEN_CODE_SESSION_ID",
    subagent_variable="QWEN_CODE_AGENT_ID",
    sandbox_flag="--include-directories",
    announces_calls=True,
    resume=Resume(
        command=("qwen", "--resume"),
        folder_variables=("QWEN_HOME",),
        model_flag="--model",
        mode_flags={
            mode: f"--approval-mode={mode.replace('_', '-')}"
            for mode in ("default", "auto_edit", "plan", "auto", "yolo")
        },
        mode_without_approvals="yolo",
    ),
    wait_seconds=280,
)

PROGRAMS = (CLAUDE, CODEX, GEMINI, OPENCODE, OMP, COPILOT, QWEN, PI)
