"""JavaScript for the harnesses that have plugins instead of command hooks."""

import json
import os
from pathlib import Path

import agent_id_client as client
from identity.harnesses.common import HOOK_SECONDS
from identity.setup.install import Install
from identity.setup.wiring import MARK, OwnFile


def plugin(
    harness: str,
    folder: str,
    install: Install,
    *parts: str,
    name: str = "agent-id",
    **constants: object,
) -> OwnFile:
    """Return the file that forwards events: `send.js`, the harness's own part, and any others."""
    command = [install.cli, "hook", harness]
    constants |= {
        "HOOK": command,
        "HOOK_TIMEOUT_MS": HOOK_SECONDS * 1000,
        "INSTALLATION": client.INSTALLATION,
        "SOCKET_DIRECTORY": client.DIRECTORY_PREFIX,
        "GREETING_TIMEOUT_MS": int(client.GREETING_SECONDS * 1000),
    }
    text = script("send", harness, *parts, **constants)
    return OwnFile(os.path.join(folder, f"{name}.js"), text, json.dumps(command))


def script(*parts: str, **constants: object) -> str:
    """Return one self-contained file: the constants, then these files of this folder."""
    header = "".join(f"const {name} = {json.dumps(value)};\n" for name, value in constants.items())
    sources = (Path(__file__).with_name(f"{name}.js").read_text("utf-8") for name in parts)
    return "\n".join([f"// {MARK}\n{header}", *sources])
