"""An agent as the Rust agent-id writes it in `by-session/<id>.json`."""

from identity.model import rules
from identity.model.agent import Agent, Extension, Life, Name, Summary
from identity.model.clock import moment_at, stamp
from identity.model.errors import Refused
from identity.model.frozen import replace
from identity.model.text import Json, quoted, text_at
from identity.rust_format import extensions


def to_record(agent: Agent) -> Json:
    """Return exactly the keys that the Rust reader knows, since it refuses any other."""
    summary = agent.summary
    record: Json = {
        "version": 1,
        "session_id": agent.session_id,
        "name": str(agent.name),
        "slug": agent.name.slug,
        "first_name": agent.name.first,
        "family_name": agent.name.family,
        "realm": agent.name.realm,
        "summary": summary and {"text": summary.text, "updated_at": stamp(summary.at)},
        "cwd": agent.cwd,
    }
    if shown := extensions.with_copies(agent):
        record["extensions"] = {
            owner: {"data": extension.data, "updated_at": stamp(extension.at)}
            for owner, extension in sorted(shown.items())
        }
    return record | {"created_at": stamp(agent.created_at), "updated_at": stamp(agent.updated_at)}


def from_record(record: object) -> Agent:
    if not isinstance(record, dict) or record.get("version") != 1:
        raise Refused("it is not a version 1 agent-id record")
    summary, given = record.get("summary"), record.get("extensions") or {}
    if not isinstance(given, dict):
        raise Refused("extensions is not an object")
    agent = Agent(
        session_id=rules.session_id(_text(record, "session_id")),
        name=Name(
            first=rules.name_part(_text(record, "first_name"), "first_name"),
            family=rules.name_part(_text(record, "family_name"), "family_name"),
            realm=rules.name_part(_text(record, "realm"), "realm"),
        ),
        summary=_summary(summary) if summary else None,
        cwd=rules.directory(_text(record, "cwd")) if record.get("cwd") else None,
        extensions={rules.owner(owner): _extension(owner, e) for owner, e in given.items()},
        created_at=moment_at(record, "created_at"),
        updated_at=moment_at(record, "updated_at"),
    )
    if (name := _text(record, "name")).strip().lower() != str(agent.name).lower():
        raise Refused(f"name {quoted(name)} does not match its parts, {agent.name}")
    written = agent.extensions.get(extensions.OWNER)
    signal = extensions.signal_in(written)
    ended = signal if signal and signal.value == "stopped" else None
    life = Life(own_signal=signal, ended=ended, seen_at=agent.updated_at)
    return extensions.replace_extension(replace(agent, life=life), extensions.OWNER, written)


def _summary(summary: Json) -> Summary:
    return Summary(text=rules.summary(_text(summary, "text")), at=moment_at(summary, "updated_at"))


def _extension(owner: str, extension: object) -> Extension:
    if not isinstance(extension, dict) or "data" not in extension:
        raise Refused(f"extension {owner} has no data")
    rules.check_json(extension["data"], f"extension {owner}", slack=rules.SIGNAL_BYTES)
    return Extension(data=extension["data"], at=moment_at(extension, "updated_at"))


def _text(document: object, key: str) -> str:
    if (value := text_at(document, key)) is None:
        raise Refused(f"{key} is missing or is not text")
    return value
