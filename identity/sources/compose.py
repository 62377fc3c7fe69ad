"""Agent Compose: the seat and role that a composition gives, and the short session id."""

import os

from identity.model.errors import Refused
from identity.model.frozen import Frozen
from identity.model.rules import ROLE_LIMIT
from identity.model.text import is_unicode, one_line, text_at
from identity.sources.files import read_json, upwards
from identity.sources.variables import (
    COMPOSE_BUNDLE,
    COMPOSE_LAYOUT,
    SHORT_ID,
    Environment,
    variable,
)

_FORMAT = "agent-compose.bundle"


class Composition(Frozen):
    seat: str | None
    """As it is shown: `Angie [she]`, or the role where the layout has no seat."""
    role: str | None


def composition(env: Environment, directory: str | None) -> Composition | None:
    """Return the one that the variables name, else the nearest one at or above `directory`."""
    bundle, layout = variable(env, COMPOSE_BUNDLE), variable(env, COMPOSE_LAYOUT)
    if bundle and layout:
        return _load(bundle, layout)
    fault: Refused | None = None
    for candidate in upwards(directory) if directory else ():
        path = os.path.join(candidate, ".agent-compose", "projection.json")
        try:
            projection = read_json(path) if os.path.exists(path) else None
        except Refused as error:  # It names no bundle, so the walk goes on to one that does.
            fault = fault or error
            continue
        bundle, layout = text_at(projection, "bundle") or "", _field(projection, "layout") or ""
        if bundle.strip() and layout:
            return _load(os.path.join(candidate, bundle.strip()), layout)
    if fault:
        raise fault
    return None


def short_id(env: Environment) -> str | None:
    value = env.get(SHORT_ID, "").strip().lower()
    letters, digits = value[:2].strip("abcdefghjkmpqrstuvwxyz"), value[2:].strip("456789")
    return value if len(value) == 4 and not letters and not digits else None


def _load(bundle: str, layout: str) -> Composition:
    path = os.path.join(bundle, "manifest.json")
    if (manifest := read_json(path)) is None:
        raise Refused(f"the Agent Compose manifest {path} is missing; compose the bundle again")
    if text_at(manifest, "format") != _FORMAT:
        raise Refused(f"{path} does not have the format {_FORMAT}; compose the bundle again")
    identity = manifest.get("identity")
    seats = identity.get("seats") if isinstance(identity, dict) else None
    role = _field(manifest, "role")
    for seat in seats if isinstance(seats, list) else ():
        name = _field(seat, "name")
        if name and (_field(seat, "key") or _field(seat, "harness")) == layout:
            pronoun = (_field(seat, "pronouns") or "").partition("/")[0].strip()
            return Composition(seat=f"{name} [{pronoun}]" if pronoun else name, role=role)
    return Composition(seat=role, role=role)


def _field(document: object, key: str) -> str | None:
    text = one_line(text_at(document, key) or "")[:ROLE_LIMIT]
    return text if text and is_unicode(text) else None
