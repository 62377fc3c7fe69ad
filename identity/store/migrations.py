"""The tables, as one step for each format. Append new steps, and never edit a released one.

A row's `document` is its record as JSON, written in the row's `format`. The other columns are
copies of its fields to search by. The exceptions are an agent's `extensions`, which lists need not
read, and its `seen_at`, which a lease renews alone.

A hook may be the first to open an old registry, so no step may take longer as the registry grows.
Steps therefore leave documents as they are, and `codec.build` converts each as it is read.
"""

from identity.model.errors import Unavailable
from identity.store.database import Database, Row

_FORMAT_1 = (
    """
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
    )
    """,
    "CREATE INDEX agents_newest ON agents (ended, updated_at, domain, seen_at)",
    "CREATE INDEX agents_project ON agents (ended, project, updated_at)",
    "CREATE INDEX agents_checkout ON agents (ended, checkout, updated_at)",
    "CREATE INDEX agents_waiting ON agents (ended, waiting_on, updated_at)"
    " WHERE waiting_on IS NOT NULL",
    "CREATE UNIQUE INDEX agents_alias ON agents (alias) WHERE alias IS NOT NULL",
    "CREATE INDEX agents_key ON agents (agent_key) WHERE agent_key IS NOT NULL",
    "CREATE INDEX agents_file ON agents (session_file) WHERE session_file IS NOT NULL",
    """
    CREATE TABLE holds (
        process TEXT NOT NULL,
        session_id TEXT NOT NULL,
        PRIMARY KEY (process, session_id)
    )
    """,
    "CREATE INDEX holds_session ON holds (session_id)",
    """
    CREATE TABLE revisions (
        number BIGINT PRIMARY KEY,
        status TEXT NOT NULL,
        scope TEXT NOT NULL,
        project TEXT NOT NULL,
        role TEXT NOT NULL,
        record TEXT NOT NULL
    )
    """,
    "CREATE INDEX revisions_layer ON revisions (project, role, status, scope, number)",
    "CREATE TABLE marks (name TEXT PRIMARY KEY)",
)

_FORMAT_2 = (
    # A registry of format 1 may already have these three tables.
    """
    CREATE TABLE IF NOT EXISTS changes (
        session_id TEXT NOT NULL,
        slot INTEGER NOT NULL,
        at BIGINT NOT NULL,
        name TEXT NOT NULL,
        state TEXT NOT NULL,
        reason TEXT,
        PRIMARY KEY (session_id, slot)
    )
    """,
    "CREATE INDEX IF NOT EXISTS changes_at ON changes (at)",
    """
    CREATE TABLE IF NOT EXISTS edits (
        session_id TEXT NOT NULL,
        project TEXT NOT NULL,
        path TEXT NOT NULL,
        checkout TEXT NOT NULL,
        ended INTEGER NOT NULL,
        base TEXT,
        at BIGINT NOT NULL,
        record TEXT NOT NULL,
        PRIMARY KEY (session_id, project, path, checkout)
    )
    """,
    "CREATE INDEX IF NOT EXISTS edits_path ON edits (project, ended, path)",
    "CREATE INDEX IF NOT EXISTS edits_checkout ON edits (checkout, at) WHERE ended = 0",
    """
    CREATE TABLE IF NOT EXISTS shared_edits (
        session_id TEXT NOT NULL,
        other_id TEXT NOT NULL,
        project TEXT NOT NULL,
        path TEXT NOT NULL,
        told INTEGER NOT NULL,
        PRIMARY KEY (session_id, other_id, project, path)
    )
    """,
    "CREATE INDEX IF NOT EXISTS shared_edits_other ON shared_edits (other_id)",
    "DROP TABLE IF EXISTS outlines",
    # Without `record`, an older server that is still connected fails instead of misreading rows.
    "ALTER TABLE agents RENAME COLUMN record TO document",
    "ALTER TABLE revisions RENAME COLUMN record TO document",
    "ALTER TABLE edits RENAME COLUMN record TO document",
    "ALTER TABLE edits RENAME COLUMN ended TO stage",
    "ALTER TABLE agents ADD COLUMN format INTEGER NOT NULL DEFAULT 1",
    "ALTER TABLE revisions ADD COLUMN format INTEGER NOT NULL DEFAULT 1",
    "ALTER TABLE edits ADD COLUMN format INTEGER NOT NULL DEFAULT 1",
    "ALTER TABLE agents ADD COLUMN extensions TEXT",
    # With these, every kind of row can gain a field without another format.
    "ALTER TABLE changes ADD COLUMN document TEXT",
    "ALTER TABLE shared_edits ADD COLUMN document TEXT",
    "UPDATE revisions SET project = '*' WHERE project = '**'",
    # Small records that belong to no agent.
    "CREATE TABLE memos (kind TEXT, name TEXT, document TEXT NOT NULL, PRIMARY KEY (kind, name))",
    "INSERT INTO memos SELECT 'adopted', replace(name, ':adopted', ''), '{}' FROM marks"
    " WHERE name LIKE '%:adopted'",
    "DROP TABLE marks",
)

_STEPS = (_FORMAT_1, _FORMAT_2)
FORMAT = len(_STEPS)
FORMAT_QUERY = "SELECT MAX(number) FROM migrations"


def migrate(database: Database) -> None:
    """Run the steps that have not run, all in one transaction."""
    is_empty = database.start_if_empty()
    if not is_empty and check_format(database, database.query(FORMAT_QUERY)) == FORMAT:
        return
    with database.transaction(exclusive=True):
        database.execute("CREATE TABLE IF NOT EXISTS migrations (number INTEGER PRIMARY KEY)")
        # Another process may have got the lock first.
        done = check_format(database, database.query(FORMAT_QUERY))
        for number, step in enumerate(_STEPS[done:], done + 1):
            for statement in step:
                database.execute(statement)
            database.execute("INSERT INTO migrations (number) VALUES (?)", [number])


def check_format(database: Database, rows: list[Row]) -> int:
    """Return the number that `FORMAT_QUERY` found, and refuse one from a later release."""
    number: int = rows[0][0] or 0
    if number > FORMAT:
        raise Unavailable(
            f"the registry {database.location} has format {number}, newer than this agent-id "
            f"reads ({FORMAT}); upgrade agent-id"
        )
    return number
