"""Which of its two files Codex's hooks go in, and the settings that switch them off.

Codex reads hooks from `hooks.json` and `config.toml`, but warns at each start if both have some.
"""

import os
import re
from contextlib import suppress
from dataclasses import replace

from identity.model.errors import Refused
from identity.setup.document import Document, Keys
from identity.setup.entries import Hooks, other_handlers, own_handlers
from identity.setup.jsonc import JsonDocument
from identity.setup.wiring import SettingsFile


def with_hooks(config: SettingsFile, hooks: Hooks) -> tuple[list[SettingsFile], list[SettingsFile]]:
    """Return the files to write, and those that our hooks must leave."""
    separate = SettingsFile(os.path.join(os.path.dirname(config.path), "hooks.json"), [hooks])
    in_config, in_separate = _read(config), _read(separate)
    switches = [
        _feature_switch(in_config),
        *_hook_switches(config.path, in_config),
        *_hook_switches(separate.path, in_separate),
    ]
    config = replace(config, vetoes={**config.vetoes, **dict.fromkeys(switches, _is_false)})
    prefers_config = any(other_handlers(in_config)) and not any(other_handlers(in_separate))
    if not (prefers_config or any(own_handlers(in_config))):
        return [config, separate], []
    if any(own_handlers(in_separate)):  # Until they have moved, they work where they are.
        hooks = replace(hooks, are_still_elsewhere=True)
    return [replace(config, entries=[*config.entries, hooks])], [separate]


def _feature_switch(config: Document) -> Keys:
    """Return the setting that turns hooks off. Its older name counts only without the newer."""
    has_newer = config.get(("features", "hooks")) is not None
    return "features", "hooks" if has_newer else "codex_hooks"


def _hook_switches(path: str, document: Document) -> list[Keys]:
    """Return where `/hooks` notes that the user has switched one of ours off."""
    switches: list[Keys] = []
    for _, event, group, _, position in own_handlers(document):
        snake_case = re.sub(r"\B(?=[A-Z])", "_", str(event)).lower()
        switches.append(("hooks", "state", f"{path}:{snake_case}:{group}:{position}", "enabled"))
    return switches


def _is_false(value: object) -> bool:
    return value is False


def _read(file: SettingsFile) -> Document:
    with suppress(Refused, OSError):  # Reported when the file comes to be checked or changed.
        return file.read()
    return JsonDocument("")
