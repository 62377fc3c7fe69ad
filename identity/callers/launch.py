"""What a caller was started with: its label, role, seat and terminal pane."""

from identity.callers.caller import Caller
from identity.model import rules
from identity.model.agent import Terminal
from identity.model.errors import Refused
from identity.model.frozen import Frozen
from identity.model.rules import PATH_LIMIT
from identity.sources import compose
from identity.sources.launchers import command_name
from identity.sources.variables import ROLE, Environment, variable


class Label(Frozen):
    seat: str | None = None
    name: str | None = None
    short_id: str | None = None
    fault: str | None = None
    """Why the Agent Compose composition could not be read."""

    @property
    def text(self) -> str | None:
        """The seat or else the name, then the short id, which never stands alone."""
        shown = self.seat or self.name
        return f"{shown} {self.short_id}" if shown and self.short_id else shown


def read_label(env: Environment, directory: str | None, name: str | None) -> Label:
    short_id = compose.short_id(env)
    try:
        found = compose.composition(env, directory)
    except Refused as error:
        return Label(name=name, short_id=short_id, fault=str(error))
    return Label(seat=found and found.seat, name=name, short_id=short_id)


def read_role_and_seat(env: Environment, directory: str | None) -> tuple[str | None, str | None]:
    try:
        found = compose.composition(env, directory)
    except Refused:  # `whoami` reports it; it must not keep an agent from getting a name.
        found = None
    role = rules.fit_role(variable(env, ROLE) or "")
    return role or (found and found.role), found and found.seat


class _Kind(Frozen):
    """The names of a terminal's variables."""

    pane: str
    socket: str = ""
    session: str = ""


# Those that run inside the others come first.
_KINDS = {
    "tmux": _Kind(pane="TMUX_PANE", socket="TMUX"),
    "zellij": _Kind(pane="ZELLIJ_PANE_ID", session="ZELLIJ_SESSION_NAME"),
    "wezterm": _Kind(pane="WEZTERM_PANE", socket="WEZTERM_UNIX_SOCKET"),
    "kitty": _Kind(pane="KITTY_WINDOW_ID", socket="KITTY_LISTEN_ON"),
}


def find_terminal(caller: Caller) -> Terminal | None:
    """Return the caller's pane, or None where its variables may be another terminal's."""
    if caller.process is None or caller.in_daemon or caller.is_chat:
        return None
    env = caller.sender.env
    offered = [kind for kind, names in _KINDS.items() if variable(env, names.pane)]
    if not offered:
        return None
    # A program keeps the variables of every terminal that it was started through.
    programs = (command_name(ancestor.argv[0]) for ancestor in caller.sender.ancestors)
    nearest = next((kind for name in programs for kind in _KINDS if name.startswith(kind)), None)
    named = variable(env, "TERM_PROGRAM") or offered[0]
    return _terminal_in(env, nearest or named.lower())


def tmux_socket(env: Environment) -> str | None:
    """Return the socket of the tmux around a process. A popup has one too, but no pane."""
    value = variable(env, _KINDS["tmux"].socket)
    return value and value.rsplit(",", 2)[0]  # The server's pid and a session follow it.


def _terminal_in(env: Environment, kind: str) -> Terminal | None:
    """Return the pane of one kind that the variables name."""
    names = _KINDS.get(kind)
    if names is None or not (pane := variable(env, names.pane)):
        return None
    socket, session = variable(env, names.socket), variable(env, names.session)
    if kind == "tmux":
        socket = tmux_socket(env)
    if socket and kind == "kitty" and socket.startswith("fd:"):
        socket = None  # Only that window's own programs have the descriptor.
    rest = f"{pane}{socket}{session}"
    if not (pane.removeprefix("%").isdecimal() and rest.isprintable() and len(rest) < PATH_LIMIT):
        return None
    return Terminal(kind=kind, pane=pane, socket=socket, session=session)
