"""Where agent-id keeps its files, and what the user has chosen."""

import os
import sys
from typing import Literal, TypeVar, get_args

from identity.model import rules
from identity.model.errors import Refused
from identity.model.frozen import Frozen, replace
from identity.model.revisions import SELF_EDIT_MODES, SelfEdit
from identity.model.text import Json, quoted
from identity.sources import variables
from identity.sources.files import read_text
from identity.sources.variables import Environment, home, variable

AutoSummary = Literal["model", "prompt", "off"]

AUTO_SUMMARY_MODES: tuple[AutoSummary, ...] = get_args(AutoSummary)
_KINDS = {
    "database_url": (str, "text; put it in quotes"),
    "self_edit": (str, "text; put it in quotes"),
    "auto_summary": (str, "text; put it in quotes"),
    "notify_command": (list, 'a program and its arguments; write it as ["program", "argument"]'),
    "overlap_notices": (bool, "true or false, without quotes"),
}
KEYS = tuple(_KINDS)

_Choice = TypeVar("_Choice", bound=str)


class Settings(Frozen):
    self_edit: SelfEdit
    auto_summary: AutoSummary
    notify_command: tuple[str, ...]
    overlap_notices: bool


DEFAULTS = Settings(self_edit="open", auto_summary="model", notify_command=(), overlap_notices=True)


def data_root(env: Environment) -> str:
    if root := variable(env, variables.DATA_ROOT):
        # MCP clients pass their configured variables without a shell to expand the tilde.
        in_home = root.startswith(("~/", f"~{os.sep}"))
        return os.path.abspath(home(env) + root[1:] if in_home else root)
    return _own_directory(env, variables.DATA_HOME, ".local/share")


def config_root(env: Environment) -> str:
    return _own_directory(env, variables.CONFIG_HOME, ".config")


def config_path(env: Environment) -> str:
    return os.path.join(config_root(env), "config.toml")


def _own_directory(env: Environment, name: str, default: str) -> str:
    if base := variable(env, name):
        return os.path.abspath(os.path.join(base, "agent-id"))
    if sys.platform == "win32":
        if local := variable(env, "LOCALAPPDATA"):
            return os.path.join(local, "agent-id")
        import platformdirs  # It asks Windows itself, for a harness that strips the variable.

        return platformdirs.user_data_dir("agent-id", appauthor=False)
    return os.path.join(home(env), default, "agent-id")


def load_settings(env: Environment) -> Settings:
    """Read the settings afresh, so that a running server obeys a change at once."""
    path = config_path(env)
    saved = _read_config(path)

    def read(key: str, name: str, allowed: tuple[_Choice, ...]) -> tuple[_Choice, _Choice]:
        """Return the file's value, and the variable's if there is one, else the file's again."""
        in_file = rules.choice(saved.get(key, allowed[0]), f"{path}: {key}", allowed)
        return in_file, rules.choice(variable(env, name) or in_file, name, allowed)

    self_edit = read("self_edit", variables.SELF_EDIT, SELF_EDIT_MODES)
    return Settings(
        # An agent can set a variable for its own commands, so the variable only ever tightens.
        self_edit=max(self_edit, key=SELF_EDIT_MODES.index),
        auto_summary=read("auto_summary", variables.AUTO_SUMMARY, AUTO_SUMMARY_MODES)[1],
        notify_command=tuple(saved.get("notify_command", DEFAULTS.notify_command)),
        overlap_notices=saved.get("overlap_notices", DEFAULTS.overlap_notices),
    )


def settings_for_hooks(env: Environment) -> Settings:
    """A fault in the settings must not cost an event. `doctor` reports it."""
    try:
        return load_settings(env)
    except Refused:
        return replace(DEFAULTS, auto_summary="off")


def database_url(env: Environment) -> str | None:
    """Read this setting alone, since a bad value in another need not hide the registry."""
    saved = _read_config(config_path(env))
    return variable(env, variables.DATABASE_URL) or variable(saved, "database_url")


def _read_config(path: str) -> Json:
    if not (text := read_text(path)):
        return {}
    import tomllib

    try:
        saved = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Refused(f"{path} is not valid TOML ({error}); correct it") from None
    for key, value in saved.items():
        # A misspelt key must not silently unlock profiles or split a shared registry.
        if key not in KEYS:
            raise Refused(f"{path}: {quoted(key)} is not a setting; use {', '.join(KEYS)}")
        kind, remedy = _KINDS[key]
        words = value if isinstance(value, list) else ()
        is_text = all(isinstance(word, str) for word in words)
        if not (isinstance(value, kind) and is_text) or words[:1] == [""]:
            raise Refused(f"{path}: {key} must be {remedy}")
    return saved
