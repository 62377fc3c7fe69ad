"""The schema, as steps that each run once. Append new steps; never edit a released one.

A row's `record` is the whole truth, as JSON. The other columns are copies of its fields to search
by, except `seen_at`, which a lease renews without rewriting the record.
"""

from __future__ import annotations

from identity.model.errors import Unavailable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from identity.store.protocol import Database

_AGENTS_AND_PROFILES = """
CREATE TABLE agents (
    session_id TEXT PRIMARY KEY,
    slug TEXT NOT NULL UNIQUE,
    ended INTEGER NOT NULL,
    updated_at BIGINT NOT NULL,
    seen_at BIGINT NOT NULL,
    domain TEXT,
    signal TEXT,
    realm TEXT NOT NULL,
    project TEXT,
    directory TEXT,
    checkout TEXT,
    alias TEXT,
    waiting_on TEXT,
    agent_key TEXT,
    session_file TEXT,
    search TEXT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX agents_newest ON agents (ended, updated_at, domain, seen_at);
CREATE INDEX agents_project ON agents (ended, project, updated_at);
CREATE INDEX agents_checkout ON agents (ended, checkout, updated_at);
CREATE INDEX agents_waiting ON agents (ended, waiting_on, updated_at) WHERE waiting_on IS NOT NULL;
CREATE UNIQUE INDEX agents_alias ON agents (alias) WHERE alias IS NOT NULL;
CREATE INDEX agents_key ON agents (agent_key) WHERE agent_key IS NOT NULL;
CREATE INDEX agents_file ON agents (session_file) WHERE session_file IS NOT NULL;
CREATE TABLE holds (
    process TEXT NOT NULL,
    session_id TEXT NOT NULL,
    PRIMARY KEY (process, session_id)
);
CREATE INDEX holds_session ON holds (session_id);
CREATE TABLE revisions (
    number BIGINT PRIMARY KEY,
    status TEXT NOT NULL,
    scope TEXT NOT NULL,
    project TEXT NOT NULL,
    role TEXT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX revisions_layer ON revisions (project, role, status, scope, number);
CREATE TABLE marks (name TEXT PRIMARY KEY)
"""

MIGRATIONS = (_AGENTS_AND_PROFILES,)


def migrate(database: Database) -> None:
    if database.has_table("migrations") and schema_version(database) == len(MIGRATIONS):
        return
    with database.transaction():
        database.query("CREATE TABLE IF NOT EXISTS migrations (number INTEGER PRIMARY KEY)")
        done = schema_version(database)  # Another process may have got the lock first.
        for number, script in enumerate(MIGRATIONS[done:], done + 1):
            for statement in script.split(";"):
                database.query(statement)
            database.query("INSERT INTO migrations (number) VALUES (?)", [number])


def schema_version(database: Database) -> int:
    """Refuses a schema from a later release."""
    version: int = database.query("SELECT MAX(number) FROM migrations")[0][0] or 0
    if version > len(MIGRATIONS):
        raise Unavailable(
            f"the registry {database.location} has format {version}, newer than this agent-id "
            f"reads ({len(MIGRATIONS)}); upgrade agent-id"
        )
    return version
