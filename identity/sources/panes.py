"""The commands that make a terminal show one of its panes."""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Mapping

from identity.model.agent import Terminal
from identity.model.errors import Refused
from identity.model.frozen import Frozen, replace
from identity.model.text import NO_KEYS, one_line, quoted, without_controls
from identity.sources.files import reason
from identity.sources.programs import command_line, quote_for_powershell
from identity.sources.variables import Environment

_SECONDS = 5
_WEZTERM = ("wezterm", "cli", "--no-auto-start")
_PLAIN_WORD = r"-*[A-Za-z][\w-]*"  # PowerShell would read `1e3` as a number, and split `-a.b`.


class Command(Frozen):
    argv: tuple[str, ...]
    variables: Mapping[str, str] = NO_KEYS
    unset: tuple[str, ...] = ()
    """Variables that it must not inherit."""
    directory: str | None = None
    takes_terminal: bool = False
    """It runs in the user's terminal until they leave it."""
    shows_errors: bool = False
    """It needs the terminal for its standard error too."""
    needs: str | None = None
    """What it cannot work without, to be named if it fails."""
    harmless_error: str | None = None
    """Part of an error message which only says that there was nothing to do."""
    caveat: str | None = None
    """What is left for the user to do once it has run."""
    then: "Command | None" = None
    """The command to run once this one has succeeded."""
    trial: tuple[str, ...] = ()
    """An `argv` that changes nothing, and fails whenever this command would."""

    def __str__(self) -> str:
        """Return it as a line for this system's usual shell."""
        return self.for_powershell() if sys.platform == "win32" else self.for_posix()

    def for_powershell(self) -> str:
        quote = quote_for_powershell
        steps = [f"$env:{name} = {quote(value)}" for name, value in self.variables.items()]
        steps += [f"$env:{name} = $null" for name in self.unset]
        if self.directory:
            steps.insert(0, f"cd -LiteralPath {quote(self.directory)} -ErrorAction Stop")
        words = (word if re.fullmatch(_PLAIN_WORD, word) else quote(word) for word in self.argv)
        return "; ".join([*steps, " ".join(words)])

    def for_posix(self) -> str:
        words = [f"{name}={_quote_bytes(value)}" for name, value in self.variables.items()]
        words += ["env", *(f"-u {name}" for name in self.unset)] if self.unset else []
        line = " ".join([*words, shlex.join(self.argv)])
        line += f" && {self.then.for_posix()}" if self.then else ""
        return f"cd {_quote_bytes(self.directory)} && {line}" if self.directory else line


def _quote_bytes(path: str) -> str:
    """Quote a path for a shell, spelling out its bytes if a terminal could not show them."""
    if path == without_controls(path):
        return shlex.quote(path)
    return "$'" + "".join(f"\\{byte:03o}" for byte in os.fsencode(path)) + "'"


class TmuxPane(Frozen):
    pid: int
    """Of the process that tmux started in it."""
    position: str
    """As tmux shows it to people: `session:window.pane`."""
    is_in_view: bool
    """A terminal is attached to its session."""


def focus_command(terminal: Terminal, env: Environment) -> Command:
    """Return the command for a pane of anything but tmux."""
    pane = terminal.pane
    match terminal.kind:
        case "zellij":
            session = (f"--session={terminal.session}",) if terminal.session else ()
            return Command(
                argv=("zellij", *session, "action", "focus-pane-id", pane),
                needs="zellij 0.44.1 or later",
                harmless_error="is already focused",
                caveat=_left_in_zellij(terminal.session, env),
            )
        case "wezterm":
            socket = {"WEZTERM_UNIX_SOCKET": terminal.socket} if terminal.socket else {}
            return Command(
                argv=(*_WEZTERM, "activate-pane", f"--pane-id={pane}"),
                trial=(*_WEZTERM, "list"),
                variables=socket,
                caveat=_left_in_wezterm(pane, socket, env),
            )
        case "kitty":
            to = (f"--to={terminal.socket}",) if terminal.socket else ()
            return Command(
                argv=("kitty", "@", *to, "focus-window", f"--match=id:{pane}"),
                trial=("kitty", "@", *to, "ls") if to else (),
                takes_terminal=not to,  # Without a socket, it talks to kitty through the terminal.
                needs="allow_remote_control in kitty.conf",
            )
    raise Refused(f"this agent-id cannot show a pane of {terminal.kind}; upgrade agent-id")


def _left_in_zellij(session: str | None, env: Environment) -> str | None:
    """zellij reports success for a session that nobody sees, and for one that it does not have."""
    try:
        names = run(Command(argv=("zellij", "list-sessions", "--short")), env).splitlines()
    except Refused:  # The command itself will say what is wrong.
        return None
    if session and session not in names:
        raise Refused(
            f"zellij no longer has a session called {quoted(session)}; find its new name with "
            "`zellij list-sessions`, and attach to that"
        )
    if session in (None, env.get("ZELLIJ_SESSION_NAME")):
        return None
    attach = Command(argv=("zellij", "attach", session or ""))
    return f"it is in another zellij session; if no terminal shows that, run `{attach}`"


def _left_in_wezterm(pane: str, socket: Mapping[str, str], env: Environment) -> str | None:
    """WezTerm chooses a pane without raising its window or changing the workspace."""
    argv = (*_WEZTERM, "list", "--format=json")
    try:
        listed = json.loads(run(Command(argv=argv, variables=socket), env))
        found = {str(each["pane_id"]): each for each in listed}
        theirs, own = found[pane], found.get(env.get("WEZTERM_PANE", ""))
        if own and own["window_id"] == theirs["window_id"]:
            return None
        where = f"{quoted(theirs['window_title'])}, in the workspace {quoted(theirs['workspace'])}"
    except (Refused, ValueError, KeyError, TypeError):
        return "if it is in another window of WezTerm, bring that to the front"
    return f"bring the WezTerm window {where} to the front"


def tmux_viewers(terminal: Terminal, env: Environment) -> list[int]:
    """Return the pids of the clients that show a pane's session, or else of all. Latest first."""
    listing = ("list-clients", "-F", "#{client_activity} #{client_pid}")
    for scope in (("-t", terminal.pane), ()):
        if lines := run(_tmux(terminal.socket, *listing, *scope), env).splitlines():
            return [int(each.split()[1]) for each in sorted(lines, reverse=True)]
    return []


def tmux_panes(socket: str | None, env: Environment) -> dict[str, TmuxPane]:
    """Return a server's panes by id."""
    fields = "#{pane_id} #{pane_pid} #{session_attached} #S:#I.#P"
    found: dict[str, TmuxPane] = {}
    for line in run(_tmux(socket, "list-panes", "-a", "-F", fields), env).split("\n")[:-1]:
        pane, pid, clients, position = line.split(" ", 3)
        if pane not in found or clients != "0":  # A window can be in several sessions.
            found[pane] = TmuxPane(pid=int(pid), position=position, is_in_view=clients != "0")
    return found


def tmux_started_at(socket: str, env: Environment) -> int | None:
    """Return the second in which a tmux server started, in nanoseconds, or None if none runs."""
    try:
        return int(run(_tmux(socket, "display-message", "-p", "#{start_time}"), env)) * 10**9
    except (Refused, ValueError):
        return None


def tmux_window(
    socket: str, title: str, typed: Command, key: str, *, shows: bool, env: Environment
) -> None:
    """Open a window with the user's usual shell and type a command, unless one has this `key`."""
    listed = run(_tmux(socket, "list-windows", "-a", "-F", "#{@agent-id}"), env)
    if key in listed.splitlines():
        raise Refused(f"{title} has a window already; see what it says, or close it")
    folder = (typed.directory or ".").replace("#", "##") + "/"
    options = ("-P" if shows else "-Pd", "-F", "#{pane_id}", "-n", title, "-c", folder)
    target = ("-t", run(_tmux(socket, "new-window", *options), env).strip())
    run(_tmux(socket, "set-option", "-w", *target, "@agent-id", key), env)
    line = str(replace(typed, directory=None))
    run(_tmux(socket, "send-keys", *target, "-l", line, ";", "send-keys", *target, "Enter"), env)


def tmux_focus(
    terminal: Terminal, pane: TmuxPane, env: Environment, *, own: str | None, may_attach: bool
) -> Command:
    """`own` is the socket of the tmux that the user is in, if any."""
    socket, target = terminal.socket, ("-t", terminal.pane)
    select = ("select-window", *target, ";", "select-pane", *target)
    if pane.is_in_view and own != socket:
        return _tmux(socket, *select)  # Switching could take over a terminal that shows another.
    if run(_tmux(socket, "list-clients"), env).strip():
        return _tmux(socket, *select, ";", "switch-client", *target)
    if may_attach and not own:
        return replace(_tmux(socket, *select, ";", "attach-session", *target), takes_terminal=True)
    attach = _tmux(socket, "attach-session", *target)
    return replace(_tmux(socket, *select), caveat=f"no terminal shows that tmux; run `{attach}`")


def run(command: Command, env: Environment) -> str:
    """Run a command to its end, and return its output unless that went to the terminal."""
    program = command.argv[0]
    try:
        done = subprocess.run(
            command_line(command.argv, env),
            env={**env, **command.variables},
            stdin=None if command.takes_terminal else subprocess.DEVNULL,
            stdout=None if command.takes_terminal else subprocess.PIPE,
            stderr=None if command.shows_errors else subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            timeout=None if command.takes_terminal else _SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Refused(f"{program} did not answer in {_SECONDS} seconds; try again") from None
    except OSError as error:
        raise Refused(f"cannot run {program}: {reason(error)}; put it on your PATH") from None
    errors = done.stderr or ""
    if done.returncode and not (command.harmless_error and command.harmless_error in errors):
        said = one_line(errors.strip().partition("\n")[0])[:300]
        remedy = f"this needs {command.needs}" if command.needs else f"try `{command}` by hand"
        raise Refused(f"{program} refused: {said or f'status {done.returncode}'}; {remedy}")
    return run(command.then, env) if command.then else done.stdout or ""


def _tmux(socket: str | None, *words: str) -> Command:
    return Command(argv=("tmux", *(("-S", socket) if socket else ()), *words))
