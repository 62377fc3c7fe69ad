"""Where agent-id keeps its files, and what the user has chosen."""

import os
import sys
from collections.abc import Mapping

from identity.model import rules
from identity.model.errors import Refused
from identity.model.files import read_text
from identity.model.frozen import Frozen
from identity.model.text import quoted

SELF_EDIT = ("open", "review", "locked")  # from loosest to tightest
AUTO_SUMMARY = ("model", "prompt", "off")
KEYS = ("database_url", "self_edit", "auto_summary")

Environment = Mapping[str, str]


class Settings(Frozen):
    database_url: str | None
    self_edit: str
    auto_summary: str


def variable(env: Environment, name: str) -> str | None:
    """A variable's value; blank counts as unset."""
    return env.get(name, "").strip() or None


def home(env: Environment) -> str:
    return variable(env, "HOME") or os.path.expanduser("~")


def data_root(env: Environment) -> str:
    if root := variable(env, "AGENT_ID_HOME"):
        # MCP clients pass their configured variables without a shell to expand the tilde.
        return os.path.abspath(home(env) + root[1:] if root.startswith("~/") else root)
    return _own_directory(env, "XDG_DATA_HOME", ".local/share")


def config_root(env: Environment) -> str:
    return _own_directory(env, "XDG_CONFIG_HOME", ".config")


def config_path(env: Environment) -> str:
    return os.path.join(config_root(env), "config.toml")


def _own_directory(env: Environment, name: str, default: str) -> str:
    if base := variable(env, name):
        return os.path.abspath(os.path.join(base, "agent-id"))
    if sys.platform == "win32":
        import platformdirs

        return platformdirs.user_data_dir("agent-id", appauthor=False)
    return os.path.join(home(env), default, "agent-id")


def load_settings(env: Environment) -> Settings:
    path = config_path(env)
    saved = _read_config(path)

    def chosen(key: str, allowed: tuple[str, ...]) -> tuple[str, str]:
        """The file's value and the variable's, each falling back to the one before."""
        in_file = rules.choice(saved.get(key, allowed[0]), f"{path}: {key}", allowed)
        name = f"AGENT_ID_{key.upper()}"
        return in_file, rules.choice(variable(env, name) or in_file, name, allowed)

    return Settings(
        database_url=_database_url(env, saved),
        # An agent can set a variable for its own commands, so the variable only ever tightens.
        self_edit=max(chosen("self_edit", SELF_EDIT), key=SELF_EDIT.index),
        auto_summary=chosen("auto_summary", AUTO_SUMMARY)[1],
    )


def database_url(env: Environment) -> str | None:
    """Apart from the other settings, since a bad value in one of them need not hide the store."""
    return _database_url(env, _read_config(config_path(env)))


def _database_url(env: Environment, saved: Mapping[str, str]) -> str | None:
    return variable(env, "AGENT_ID_DATABASE_URL") or variable(saved, "database_url")


def _read_config(path: str) -> dict[str, str]:
    text = read_text(path) or ""
    saved: Mapping[str, object] | None = plain_toml(text)
    if saved is None:
        import tomllib

        try:
            saved = tomllib.loads(text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise Refused(f"{path} is not valid TOML ({error}); correct it") from None
    for key, value in saved.items():
        # A misspelt key must not silently unlock profiles or split a shared registry.
        if key not in KEYS:
            raise Refused(f"{path}: {quoted(key)} is not a setting; use {', '.join(KEYS)}")
        if not isinstance(value, str):
            raise Refused(f"{path}: {key} must be text; put it in quotes")
    return {key: str(value) for key, value in saved.items()}


def plain_toml(text: str) -> dict[str, str] | None:
    """Lines of `key = "text"`, which spares hooks the import of `tomllib`. None for all else."""
    saved: dict[str, str] = {}
    for line in text.split("\n"):
        if not line.isprintable():
            return None
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        key, _, rest = (part.strip() for part in line.partition("="))
        value, closed, comment = rest[1:].partition('"')
        plain = rest.startswith('"') and closed and "\\" not in value
        if key not in KEYS or key in saved or not plain or comment.lstrip()[:1] not in ("", "#"):
            return None
        saved[key] = value
    return saved
