"""Editors and desktop apps. They get the server alone, with no hooks."""

import os
import sys
from typing import TYPE_CHECKING

from identity.harnesses.common import directory
from identity.harnesses.programs import NamedCaller
from identity.model.frozen import Frozen, replace
from identity.model.text import Json, text_at
from identity.model.tools import SERVER
from identity.sources.variables import WORKSPACE, Environment, home

if TYPE_CHECKING:
    from identity.setup.install import Install
    from identity.setup.wiring import Wiring


class Editor(Frozen):
    name: str
    title: str
    clients: tuple[str, ...]
    """What its MCP `clientInfo.name` is, or starts with before a space or hyphen. Lower case."""
    opens_folders: bool = True
    """If not, the directory in which it starts a server means nothing."""
    shares_connection: bool = False
    """All its conversations call through one connection, and no call says whose it is."""


_CURSOR = Editor(name="cursor", title="Cursor", clients=("cursor",))
_VSCODE = Editor(
    name="vscode",
    title="VS Code",
    clients=("visual studio code", "code - oss", "code-server", "vscodium"),
)
_ZED = Editor(name="zed", title="Zed", clients=("zed",))
_CLAUDE_DESKTOP = Editor(
    name="claude-desktop", title="Claude Desktop", clients=("claude-ai",), opens_folders=False
)
_CODE_TAB = replace(_CLAUDE_DESKTOP, clients=("local-agent-mode",), shares_connection=True)
_EDITORS = (_CURSOR, _VSCODE, _ZED, _CLAUDE_DESKTOP)

_PLACEHOLDERS = (r"\$\{env:(?P<name>\w+)\}", r"\$\{userHome\}")
_DESKTOP_SETTINGS = ("Claude", "claude_desktop_config.json")
NAMES = tuple(editor.name for editor in _EDITORS)


def editor_named(client: str) -> Editor | None:
    """Return the editor that goes by this name as an MCP client."""
    spoken = client.lower() + " "
    for editor in (*_EDITORS, _CODE_TAB):
        if any(spoken.startswith((f"{name} ", f"{name}-")) for name in editor.clients):
            return editor
    return None


def caller_in_meta(meta: Json) -> NamedCaller | None:
    """Return the chat that VS Code, or an editor built on it, names in a request."""
    chat = text_at(meta, "vscode.conversationId")
    return NamedCaller(session_id=chat) if chat else None


def wirings(env: Environment, install: "Install", platform: str = sys.platform) -> list["Wiring"]:
    from identity.setup.entries import Default, Entry, Server
    from identity.setup.wiring import SettingsFile, Wiring

    def wire(editor: Editor, parts: tuple[str, ...], *entries: Entry) -> Wiring:
        path = os.path.join(*parts)
        file = SettingsFile(path, entries)
        expanded = _PLACEHOLDERS if editor in (_CURSOR, _VSCODE) else ()
        return Wiring(
            editor.name, editor.title, os.path.dirname(path), [file], placeholders=expanded
        )

    user, packaged = home(env), None
    if platform == "win32":
        apps = directory(env, "APPDATA", os.path.join("AppData", "Roaming"))
        zed, packaged = os.path.join(apps, "Zed"), _packaged_claude_desktop(env)
    elif platform == "darwin":
        apps = os.path.join(user, "Library", "Application Support")
        zed = os.path.join(user, ".config", "zed")
    else:
        apps = directory(env, "XDG_CONFIG_HOME", ".config")
        zed = os.path.join(apps, "zed")

    plain: Json = {"command": install.server, "args": []}
    typed = {"type": "stdio"} | plain
    usual = ("mcpServers", SERVER)
    # Only for Cursor: in VS Code's user-level file, this variable keeps the server from starting.
    workspace = Default((*usual, "env", WORKSPACE), "${workspaceFolder}")
    return [
        wire(_CURSOR, (user, ".cursor", "mcp.json"), Server(usual, typed), workspace),
        wire(_VSCODE, (apps, "Code", "User", "mcp.json"), Server(("servers", SERVER), typed)),
        wire(_ZED, (zed, "settings.json"), Server(("context_servers", SERVER), plain)),
        wire(_CLAUDE_DESKTOP, (packaged or apps, *_DESKTOP_SETTINGS), Server(usual, plain)),
    ]


def _packaged_claude_desktop(env: Environment) -> str | None:
    """Return what Claude Desktop's default build for Windows takes for %APPDATA%, if it is here."""
    from glob import glob

    packages = os.path.join(
        directory(env, "LOCALAPPDATA", os.path.join("AppData", "Local")), "Packages"
    )
    found = sorted(glob("Claude_*", root_dir=packages))
    return os.path.join(packages, found[0], "LocalCache", "Roaming") if found else None
