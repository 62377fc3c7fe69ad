"""Reading the documents of format 1, from rows and backups that have not been written since.

That format kept all of an agent's fields in one object, and copies of its signals among its
extensions. Keys that are not listed here were bookkeeping, and are dropped.
"""

from identity.model.agent import Agent
from identity.model.frozen import Frozen
from identity.model.revisions import Revision
from identity.model.text import Json, text_at
from identity.rust_format.extensions import OWNER

_AGENT = (
    "session_id created_at updated_at summary title files cwd alias least_version changes_logged"
)
_GROUPS = {
    "name": "first family realm",
    "launch": "harness role seat parent agent_key session_file status_dir inherited in_daemon "
    "is_chat terminal shows_titles",
    "location": "site machine launch_dir harness_cwd workspace directory project checkout git_dir "
    "branch",
    "life": "processes seen_at ended own_signal waiting_on successor recent_turns "
    "last_event_from last_event_at",
}
_STORED_AS = {
    "first": "first_name",
    "family": "family_name",
    "in_daemon": "shared",
    "processes": "holders",
    "own_signal": "said",
}
_PHASES = {"working": "running", "idle": "finished", "blocked": "running"}
_PHASES_BY_REASON = {"new": "new", "error": "failed"}


def upgrade(kind: type[Frozen], old: Json) -> Json:
    """Return a document in format 2."""
    return _agent(old) if kind is Agent else _revision(old) if kind is Revision else old


def _agent(old: Json) -> Json:
    def pick(fields: str) -> Json:
        keys = {field: _STORED_AS.get(field, field) for field in fields.split()}
        return {field: old[key] for field, key in keys.items() if key in old}

    extensions = old.get("extensions", {})
    _drop_copy(extensions, old.get("harness"), old.get("observed"))
    _drop_copy(extensions, OWNER, old.get("said"))
    if text_at(extensions, OWNER, "data", "session_file"):
        old["session_file"] = extensions[OWNER]["data"].pop("session_file")
    groups = {group: pick(fields) for group, fields in _GROUPS.items()}
    groups["life"] |= _facts(old)
    return pick(_AGENT) | groups | {"extensions": extensions}


def _facts(old: Json) -> Json:
    """Return the facts that give the same state as the one signal which hooks had left."""
    facts: Json = {"announced_at": old["updated_at"]}
    if text_at(old, "said", "source") == "wait":  # That call went with the old server.
        facts |= {"own_signal": None, "waiting_on": None}
    if not (signal := old.get("observed")):
        return facts
    at, reason = signal["at"], signal.get("reason")
    phase = _PHASES_BY_REASON.get(reason) or _PHASES.get(signal["value"], "new")
    facts["turn"] = {"phase": phase, "since": at, "is_announced": phase != "running"}
    if signal["value"] == "blocked" and phase == "running":
        facts["dialogs"] = [{"reason": reason or "permission", "at": at}]
    if reason == "background":
        facts["tasks"] = [{"kind": "shell"}]
    return facts


def _drop_copy(extensions: Json, owner: str | None, signal: Json | None) -> None:
    """Remove the copy of a signal from one owner's data, and the owner if it has nothing else."""
    if signal and owner and text_at(extensions, owner, "data", "state", "value") == signal["value"]:
        data = extensions[owner]["data"]
        if data["state"].keys() == {"value", "updated_at"}:
            del data["state"]
            if extensions[owner] == {"data": {}, "at": signal["at"]}:
                del extensions[owner]


def _revision(old: Json) -> Json:
    audience, scope = old.pop("audience"), old.pop("scope")
    if old.pop("in_every_project", False) and not audience.get("projects"):
        scope = "user"
    return old | {"layer": {"scope": scope, "audience": audience}}
