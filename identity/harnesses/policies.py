"""The settings that switch agent-id off, in harnesses that merge several files.

Each function returns those that hold in a directory, as "KEY in PATH". `own` is the user's file.
"""

import os
import sys
from fnmatch import fnmatchcase
from glob import escape, glob

from identity.model.text import text_at
from identity.model.tools import SERVER
from identity.setup.layers import Layers
from identity.sources.files import read_start, upwards

_MAC_SUPPORT, _MAC_PROFILES = "/Library/Application Support", "/Library/Managed Preferences"
_LINUX_SETTINGS = "/etc"


def claude_vetoes(own: str, server: str, directory: str | None) -> list[str]:
    system = _system_folder("claude-code", "ClaudeCode", "C:/Program Files/ClaudeCode")
    managed = [
        os.path.join(os.path.dirname(own), "remote-settings.json"),
        *glob(f"{_MAC_PROFILES}/**/com.anthropic.claudecode.plist", recursive=True),
        *sorted(glob(f"{escape(system)}/managed-settings.d/*.json"), reverse=True),
        f"{system}/managed-settings.json",
    ]
    local = _in_project(directory, ".claude", "settings.local.json", "settings.json")
    company, layers = Layers(managed), Layers([*managed, *local, own])

    def has_name(entry: object) -> bool:
        return text_at(entry, "serverName") == SERVER

    def has_command(entry: object) -> bool:
        return entry == {"serverCommand": [server]}

    found = layers.switch(("disableAllHooks",), True)
    found += layers.listing(("permissions", "deny"), _is_our_tools)
    found += layers.listing(("deniedMcpServers",), lambda each: has_name(each) or has_command(each))
    allowing = company if company.switch(("allowManagedMcpServersOnly",), True) else layers
    # Once any command is listed, a name no longer admits a local server.
    by_command = allowing.listing(
        ("allowedMcpServers",), lambda each: isinstance(each, dict) and "serverCommand" in each
    )
    found += allowing.omitting(("allowedMcpServers",), has_command if by_command else has_name)
    if not any(b"hook claude" in read_start(each, 1 << 20) for each in managed):
        found += company.switch(("allowManagedHooksOnly",), True)
    only = f"{system}/managed-mcp.json"  # If this file exists, only its servers are started.
    if os.path.exists(only) and not Layers([only]).values(("mcpServers", SERVER)):
        found.append(f"mcpServers in {only}")
    return found


def codex_vetoes(own: str, directory: str | None) -> list[str]:
    system = _system_folder("codex", None, "C:/ProgramData/OpenAI/Codex")
    managed = [f"{system}/requirements.toml", f"{system}/managed_config.toml"]
    is_untrusted = any(
        Layers([own]).switch(("projects", each, "trust_level"), "untrusted")
        for each in _project_folders(directory)
    )
    local = [] if is_untrusted else _in_project(directory, ".codex", "config.toml")
    layers = Layers([*managed, *local, own])
    return [
        *Layers(managed).switch(("allow_managed_hooks_only",), True),
        *layers.switch(("features", "hooks"), False),
        *layers.switch(("mcp_servers", SERVER, "enabled"), False),
    ]


def gemini_vetoes(own: str, directory: str | None) -> list[str]:
    system = _system_folder("gemini-cli", "GeminiCli", "C:/ProgramData/gemini-cli")
    paths = [f"{system}/settings.json", *_in_project(directory, ".gemini", "settings.json"), own]
    layers = Layers(paths)
    found = layers.switch(("hooksConfig", "enabled"), False)
    found += layers.listing(("hooksConfig", "disabled"), _is_our_name)
    found += layers.listing(("mcp", "excluded"), _is_our_name)
    for each in (Layers([path]) for path in paths):  # Every list must allow a server.
        found += _not_allowed(each)
    return found


def qwen_vetoes(own: str, directory: str | None) -> list[str]:
    system = _system_folder("qwen-code", "QwenCode", "C:/ProgramData/qwen-code")
    layers = Layers(
        [f"{system}/settings.json", *_in_project(directory, ".qwen", "settings.json"), own]
    )
    return [
        *layers.switch(("disableAllHooks",), True),
        *layers.listing(("permissions", "deny"), _is_our_tools),
        *layers.listing(("mcp", "excluded"), _is_our_name),
        *_not_allowed(layers),
    ]


def _not_allowed(layers: Layers) -> list[str]:
    """In Gemini CLI and Qwen Code, an empty list allows every server."""
    keys = ("mcp", "allowed")
    return layers.omitting(keys, _is_our_name) if layers.listing(keys, bool) else []


def _is_our_name(pattern: object) -> bool:
    return isinstance(pattern, str) and fnmatchcase(SERVER, pattern)


def _is_our_tools(rule: object) -> bool:
    return rule in (f"mcp__{SERVER}", f"mcp__{SERVER}__*")


def _system_folder(name: str, on_a_mac: str | None, on_windows: str) -> str:
    if sys.platform == "win32":
        return on_windows
    is_mac = sys.platform == "darwin" and on_a_mac
    return f"{_MAC_SUPPORT}/{on_a_mac}" if is_mac else f"{_LINUX_SETTINGS}/{name}"


def _in_project(directory: str | None, folder: str, *names: str) -> list[str]:
    places = _project_folders(directory)
    return [os.path.join(place, folder, name) for place in places for name in names]


def _project_folders(directory: str | None) -> list[str]:
    """Return a directory, and the top of its checkout."""
    tops = (each for each in upwards(directory or "") if os.path.exists(f"{each}/.git"))
    return list(dict.fromkeys((directory, next(tops, directory)))) if directory else []
