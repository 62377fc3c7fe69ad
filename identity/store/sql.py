"""Pieces of the SQL that SQLite and PostgreSQL have in common."""

from collections.abc import Mapping, Sequence

from identity.model.projects import is_path
from identity.model.text import as_key
from identity.store.database import Database

Condition = tuple[str, Sequence[object]]

_LONGEST_KEY = 500  # characters of up to 4 bytes; a PostgreSQL index entry holds about 2,700


def index_key(site: str, name: str | None) -> str | None:
    """Return a path or project as it is indexed: a path with its site, a long one hashed."""
    key = name and as_key(site + name if is_path(name) else name)
    return key if key is None or len(key) <= _LONGEST_KEY else _digest(key)


def short_key(site: str, name: str) -> str:
    """Return a path or project for an index that holds several, whose entries must still fit."""
    key = as_key(site + name if is_path(name) else name)
    return key if len(key.encode()) <= _LONGEST_KEY else _digest(key)


def _digest(key: str) -> str:
    from hashlib import sha256

    return sha256(key.encode()).hexdigest()


def one_of(column: str, values: Sequence[object]) -> Condition:
    return f"{column} IN ({', '.join('?' * len(values)) or 'NULL'})", values


def all_of(conditions: Sequence[Condition]) -> Condition:
    parameters = [value for _, values in conditions for value in values]
    return " AND ".join(sql for sql, _ in conditions), parameters


def like(column: str, text: str, pattern: str = "%{}%") -> Condition:
    """Match the text literally, at its place in the pattern."""
    literal = text.replace("!", "!!").replace("%", "!%").replace("_", "!_")
    return f"{column} LIKE ? ESCAPE '!'", [pattern.format(literal)]


def any_of(conditions: Sequence[Condition]) -> Condition:
    parameters = [value for _, values in conditions for value in values]
    return f"({' OR '.join(sql for sql, _ in conditions)})", parameters


def insert(
    database: Database, table: str, columns: Mapping[str, object], key: Sequence[str] = ()
) -> None:
    """Add a row. With a `key`, it replaces one that has the same values in those columns."""
    names, marks = ", ".join(columns), ", ".join("?" * len(columns))
    sql = f"INSERT INTO {table} ({names}) VALUES ({marks})"
    if key:
        updates = ", ".join(f"{name} = excluded.{name}" for name in columns if name not in key)
        sql += f" ON CONFLICT ({', '.join(key)}) DO UPDATE SET {updates}"
    database.execute(sql, list(columns.values()))
