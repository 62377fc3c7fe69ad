"""Where a company's policy or a project's own settings can switch agent-id off."""

import os
import sys
from contextlib import suppress
from glob import escape, glob

from identity.harnesses.common import denied_server_veto, server_list_vetoes
from identity.model.errors import Refused
from identity.model.text import text_at
from identity.model.tools import SERVER
from identity.setup.wiring import SettingsFile, Vetoes, switched_off_in
from identity.sources.files import read_start, upwards

_MAC_SUPPORT, _MAC_PROFILES = "/Library/Application Support", "/Library/Managed Preferences"
_LINUX_SETTINGS = "/etc"


def over_claude(own_folder: str, directory: str | None) -> list[str]:
    system = _system_folder("claude-code", "ClaudeCode", "C:/Program Files/ClaudeCode")
    managed = [
        os.path.join(own_folder, "remote-settings.json"),
        *glob(f"{_MAC_PROFILES}/**/com.anthropic.claudecode.plist", recursive=True),
        *sorted(glob(f"{escape(system)}/managed-settings.d/*.json"), reverse=True),
        f"{system}/managed-settings.json",
    ]
    local = _in_project(directory, ".claude", "settings.local.json", "settings.json")
    anywhere: Vetoes = {
        **denied_server_veto(),
        ("disableAllHooks",): _is_true,
        ("deniedMcpServers",): _names_us,
        ("allowedMcpServers",): lambda listed: SERVER not in str(listed),
    }
    found = switched_off_in([*managed, *local], anywhere)
    if not any(b"hook claude" in read_start(each, 1 << 20) for each in managed):
        found += switched_off_in(managed, {("allowManagedHooksOnly",): _is_true})
    with suppress(Refused, OSError):  # If this file exists, only its servers are started.
        only = SettingsFile(f"{system}/managed-mcp.json", ())
        if os.path.exists(only.path) and not only.read().get(("mcpServers", SERVER)):
            found.append(f"mcpServers in {only.path}")
    return found


def over_codex(directory: str | None) -> list[str]:
    system = _system_folder("codex", None, "C:/ProgramData/OpenAI/Codex")
    vetoes: Vetoes = {
        ("allow_managed_hooks_only",): _is_true,
        ("features", "hooks"): _is_false,
        ("mcp_servers", SERVER, "enabled"): _is_false,
    }
    managed = [f"{system}/requirements.toml", f"{system}/managed_config.toml"]
    return switched_off_in([*managed, *_in_project(directory, ".codex", "config.toml")], vetoes)


def over_gemini(directory: str | None) -> list[str]:
    system = _system_folder("gemini-cli", "GeminiCli", "C:/ProgramData/gemini-cli")
    files = [f"{system}/settings.json", *_in_project(directory, ".gemini", "settings.json")]
    return switched_off_in(files, {**server_list_vetoes(), ("hooksConfig", "enabled"): _is_false})


def over_qwen(directory: str | None) -> list[str]:
    system = _system_folder("qwen-code", "QwenCode", "C:/ProgramData/qwen-code")
    files = [f"{system}/settings.json", *_in_project(directory, ".qwen", "settings.json")]
    return switched_off_in(files, {**server_list_vetoes(), ("disableAllHooks",): _is_true})


def _system_folder(name: str, on_a_mac: str | None, on_windows: str) -> str:
    if sys.platform == "win32":
        return on_windows
    is_mac = sys.platform == "darwin" and on_a_mac
    return f"{_MAC_SUPPORT}/{on_a_mac}" if is_mac else f"{_LINUX_SETTINGS}/{name}"


def _in_project(directory: str | None, folder: str, *names: str) -> list[str]:
    """Return the settings files of a directory, and of the top of its checkout."""
    tops = (each for each in upwards(directory or "") if os.path.exists(f"{each}/.git"))
    places = dict.fromkeys((directory, next(tops, directory))) if directory else ()
    return [os.path.join(place, folder, name) for place in places for name in names]


def _names_us(servers: object) -> bool:
    return isinstance(servers, list) and any(text_at(s, "serverName") == SERVER for s in servers)


def _is_true(value: object) -> bool:
    return value is True


def _is_false(value: object) -> bool:
    return value is False
