"""Where agent-id keeps its files, and what the user has chosen."""

import os
import sys
from contextlib import suppress
from typing import TypeVar

from identity.model import rules
from identity.model.errors import Refused
from identity.model.frozen import Frozen
from identity.model.revisions import SELF_EDIT_MODES, SelfEdit
from identity.sources import variables
from identity.sources.config_file import AUTO_SUMMARY_MODES, AutoSummary, read_config
from identity.sources.variables import Environment, home, path_in, variable

_Choice = TypeVar("_Choice", bound=str)

LOCK_FILES = (
    "*.lock",
    "*.lockb",
    "*.lockfile",
    "*-lock.json",
    "*-lock.yaml",
    "*.lock.json",
    "go.sum",
    "npm-shrinkwrap.json",
    "Package.resolved",
)


class Settings(Frozen):
    self_edit: SelfEdit
    auto_summary: AutoSummary
    notify_command: tuple[str, ...]
    guard: bool
    overlap_notices: bool
    overlap_ignore: tuple[str, ...]
    faults: tuple[str, ...]
    """What could not be read, for the user. Such a setting has its most careful value."""


def data_root(env: Environment) -> str:
    if root := path_in(env, variables.DATA_ROOT):
        # MCP clients pass their configured variables without a shell to expand the tilde.
        in_home = root.startswith(("~/", f"~{os.sep}"))
        return os.path.abspath(home(env) + root[1:] if in_home else root)
    return _own_directory(env, variables.DATA_HOME, ".local/share")


def close_data_folder(env: Environment) -> None:
    """Keep other users out of the default data folder, whoever made it."""
    if not path_in(env, variables.DATA_ROOT):
        with suppress(OSError):
            os.chmod(data_root(env), 0o700)


def refuse_sudo(env: Environment) -> None:
    """Refuse to act as root in the home of the user who ran sudo."""
    user = variable(env, "SUDO_UID") or "0"
    is_borrowed = user != "0" and os.name == "posix" and os.geteuid() == 0
    if is_borrowed and os.path.isdir(home(env)) and str(os.stat(home(env)).st_uid) == user:
        raise Refused(
            f"under sudo this would leave files in {home(env)} that only root can use, "
            "and your agents' hooks would fail; run it without sudo"
        )


def config_root(env: Environment) -> str:
    return _own_directory(env, variables.CONFIG_HOME, ".config")


def config_path(env: Environment) -> str:
    return os.path.join(config_root(env), "config.toml")


def _own_directory(env: Environment, name: str, default: str) -> str:
    if base := path_in(env, name):
        return os.path.abspath(os.path.join(base, "agent-id"))
    if sys.platform == "win32":
        if local := variable(env, "LOCALAPPDATA"):
            return os.path.join(local, "agent-id")
        import platformdirs  # It asks Windows itself, for a harness that strips the variable.

        return platformdirs.user_data_dir("agent-id", appauthor=False)
    return os.path.join(home(env), default, "agent-id")


def load_settings(env: Environment) -> Settings:
    """Read the settings afresh, so that a running server obeys a change at once. Never fails."""
    saved = read_config(config_path(env))
    faults = list(saved.faults)

    def read(key: str, name: str, allowed: tuple[_Choice, ...]) -> tuple[_Choice, _Choice]:
        """Return the file's value, and the variable's if there is one, else the file's again."""
        in_file = allowed[-1] if saved.is_lost(key) else saved.values.get(key, allowed[0])
        try:
            return in_file, rules.choice(variable(env, name) or in_file, name, allowed)
        except Refused as error:
            faults.append(str(error))
            return in_file, allowed[-1]

    self_edit = read("self_edit", variables.SELF_EDIT, SELF_EDIT_MODES)
    return Settings(
        # An agent can set a variable for its own commands, so the variable only ever tightens.
        self_edit=max(self_edit, key=SELF_EDIT_MODES.index),
        auto_summary=read("auto_summary", variables.AUTO_SUMMARY, AUTO_SUMMARY_MODES)[1],
        notify_command=tuple(saved.values.get("notify_command", ())),
        guard=saved.values.get("guard", True),
        overlap_notices=saved.values.get("overlap_notices", True),
        overlap_ignore=tuple(saved.values.get("overlap_ignore", LOCK_FILES)),
        faults=tuple(faults),
    )


def backlogs_folder(root: str) -> str:
    """Return the folder for events that are still to be stored. It exists only while some are."""
    return os.path.join(root, "backlog")


def database_url(env: Environment) -> str | None:
    """Refuse if it cannot be read: going on without it would split a shared registry in two."""
    saved = read_config(config_path(env))
    if url := variable(env, variables.DATABASE_URL) or variable(saved.values, "database_url"):
        return url
    if saved.is_lost("database_url"):
        has_used_postgres = os.path.exists(os.path.join(data_root(env), "site"))
        if has_used_postgres or "database_url" in saved.unreadable:
            raise Refused("; ".join(saved.faults))
    return None
