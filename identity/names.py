"""Choosing a free name, and the realm that names this machine."""

import os
from collections.abc import Callable
from functools import cache

from identity.model import rules
from identity.model.errors import Refused, Unavailable
from identity.model.files import read_text, reason, write_private
from identity.model.records import slug_of
from identity.settings import Environment, config_root, variable

_TRIES_PER_LENGTH = 12


@cache
def words(kind: str) -> list[str]:
    """The `first`, `family` or `realm` list."""
    with open(os.path.join(os.path.dirname(__file__), "words", f"{kind}.txt"), "rb") as file:
        return file.read().decode().split()


def _pick(kind: str) -> str:
    return words(kind)[int.from_bytes(os.urandom(4)) % len(words(kind))]


def free_name(family: str | None, realm: str, is_taken: Callable[[str], bool]) -> tuple[str, str]:
    """A first and family name. As a family fills up, first names double: `Ada-rosa`."""
    attempt = 0
    while True:
        parts = 1 + attempt // _TRIES_PER_LENGTH
        first = "-".join(_pick("first") for _ in range(parts)).capitalize()
        chosen = family or _pick("family")
        if first != chosen and not is_taken(slug_of(first, chosen, realm)):
            return first, chosen
        attempt += 1


def slug_for(identifier: str) -> str:
    """The slug that a full name or slug stands for, however it is spaced or cased."""
    match identifier.lower().split():
        case [first, family, "of", realm] | [first, family, realm]:
            return slug_of(first, family, realm)
        case _:
            return identifier.strip().lower()


def own_realm(env: Environment) -> str:
    """From `AGENT_REALM` or the realm file, which the first caller creates."""
    if realm := variable(env, "AGENT_REALM"):
        return rules.name_part(realm, "AGENT_REALM")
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
