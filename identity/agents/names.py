"""Choosing a free name, finding an agent by one, and the realm that names this machine."""

import os
from functools import cache

from identity.model import rules
from identity.model.agent import Agent, Name
from identity.model.errors import Refused, Unavailable
from identity.sources.files import read_text, reason, write_private
from identity.sources.settings import config_root
from identity.sources.variables import REALM, Environment, variable
from identity.store.store import Store

KINDS = ("first", "family", "realm")

_TRIES_PER_LENGTH = 12


@cache
def words(kind: str) -> list[str]:
    """Return the list of words for one of `KINDS`."""
    with open(os.path.join(os.path.dirname(__file__), "words", f"{kind}.txt"), "rb") as file:
        return file.read().decode().split()


def _pick(kind: str) -> str:
    return words(kind)[int.from_bytes(os.urandom(4)) % len(words(kind))]


def reserve_free_name(store: Store, family: str | None, realm: str) -> Name:
    """Pick a name whose first part no running agent has. If few are left it doubles: `Ada-rosa`."""
    attempt = 0
    while True:
        parts = 1 + attempt // _TRIES_PER_LENGTH
        first = "-".join(_pick("first") for _ in range(parts)).capitalize()
        name = Name(first=first, family=family or _pick("family"), realm=realm)
        if name.first != name.family and store.agents.reserve_name(name):
            return name
        attempt += 1


def find_exactly(store: Store, identifier: str) -> Agent | None:
    """Find an agent by session id, full name, slug or alias."""
    clean, agents = rules.line(identifier, "identifier", 2 * rules.SESSION_ID_LIMIT), store.agents
    return agents.get(clean) or agents.find("slug", _slug_for(clean)) or agents.find("alias", clean)


def _slug_for(identifier: str) -> str:
    """Return the slug that a full name or slug stands for, however it is spaced or cased."""
    match identifier.lower().split():
        case [first, family, "of", realm] | [first, family, realm]:
            return Name(first=first, family=family, realm=realm).slug
        case _:
            return identifier.strip().lower()


def own_realm(env: Environment) -> str:
    """Read it from `AGENT_REALM` or the realm file, which the first caller creates."""
    if realm := variable(env, REALM):
        return rules.name_part(realm, REALM)
    path = os.path.join(config_root(env), "realm")
    if not os.path.exists(path):
        try:
            write_private(path, _pick("realm") + "\n", overwrite=False)
        except OSError as error:
            raise Unavailable(
                f"cannot save a realm in {path}: {reason(error)}; set AGENT_REALM to one word"
            ) from None
    try:
        return rules.name_part(read_text(path) or "", "the realm")
    except Refused as error:
        raise Refused(f"{path}: {error}; correct the file or delete it") from None
