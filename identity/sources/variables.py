"""Every environment variable that decides what agent-id does, listed once."""

import os
import sys
from collections.abc import Mapping

Environment = Mapping[str, str]

SESSION_ID = "AGENT_ID_SESSION_ID"
ROLE = "AGENT_ID_ROLE"
COMPOSE_BUNDLE = "AGENT_COMPOSE_SESSION_BUNDLE"
COMPOSE_LAYOUT = "AGENT_COMPOSE_SESSION_LAYOUT"
SHORT_ID = "AOS_NATIVE_SESSION"
OF_ONE_SESSION = (SESSION_ID, ROLE, COMPOSE_BUNDLE, COMPOSE_LAYOUT, SHORT_ID)
"""A process that serves several terminals has the first one's values of these."""

SELF_EDIT = "AGENT_ID_SELF_EDIT"
AUTO_SUMMARY = "AGENT_ID_AUTO_SUMMARY"
REALM = "AGENT_REALM"
CACHE_HOME = "XDG_CACHE_HOME"
PREFERENCES = (SELF_EDIT, AUTO_SUMMARY, REALM, CACHE_HOME)

DATA_ROOT = "AGENT_ID_HOME"
DATABASE_URL = "AGENT_ID_DATABASE_URL"
DATA_HOME = "XDG_DATA_HOME"
CONFIG_HOME = "XDG_CONFIG_HOME"
HERDR_ENV = "HERDR_ENV"
HERDR_SOCKET = "HERDR_SOCKET_PATH"
HERDR_PROGRAM = "HERDR_BIN_PATH"
_LIBPQ = """
    PGHOST PGHOSTADDR PGPORT PGDATABASE PGUSER PGPASSWORD PGPASSFILE PGSERVICE PGSERVICEFILE
    PGOPTIONS PGSSLMODE PGSSLCERT PGSSLKEY PGSSLROOTCERT PGCHANNELBINDING PGCONNECT_TIMEOUT
"""
OF_THE_REGISTRY = (
    *(DATA_ROOT, DATABASE_URL, DATA_HOME, CONFIG_HOME),
    *(HERDR_ENV, HERDR_SOCKET, HERDR_PROGRAM),
    *_LIBPQ.split(),
)
"""Two processes with the same home and the same values of these see the same list of agents."""

WORKSPACE = "AGENT_ID_WORKSPACE"
"""The folder that an editor has open. Only the server reads it."""

ALL = (*OF_ONE_SESSION, *PREFERENCES, *OF_THE_REGISTRY, WORKSPACE)


def variable(env: Environment, name: str) -> str | None:
    """Return a variable's value. Blank counts as unset."""
    return env.get(name, "").strip() or None


def path_in(env: Environment, name: str) -> str | None:
    """Return the path that a variable holds, with any spaces around it. Blank counts as unset."""
    return env[name] if variable(env, name) else None


def home(env: Environment) -> str:
    # On Windows, harnesses ignore the HOME that Git Bash or a company's log-in may have set.
    name = "USERPROFILE" if sys.platform == "win32" else "HOME"
    return path_in(env, name) or os.path.expanduser("~")
