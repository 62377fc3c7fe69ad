"""The tables of one database, and the transactions that change them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from identity.model.frozen import Frozen
from identity.model.text import Json
from identity.store import codec
from identity.store.agents import AgentTable
from identity.store.database import Database
from identity.store.edits import EditTable, OverlapTable
from identity.store.log import LogTable
from identity.store.migrations import FORMAT_QUERY, check_format
from identity.store.revisions import RevisionTable
from identity.store.sql import insert, short_key

_NEWS = """
SELECT (SELECT MAX(number) FROM revisions),
    EXISTS (SELECT 1 FROM agents WHERE ended = 0 AND waiting_on = ?),
    EXISTS (SELECT 1 FROM edits WHERE ended = 0 AND checkout = ? AND at > ? AND session_id <> ?),
    EXISTS (SELECT 1 FROM shared_edits WHERE session_id = ? AND told = 0)
"""


class PossibleNews(Frozen):
    """What an agent may have to be told. A flag can be due to a neighbour that died unnoticed."""

    latest_revision: int
    has_waiters: bool
    has_editors: bool
    is_owed_overlaps: bool


class Store:
    """The tables, for one thread at a time. Any method may raise `Unavailable`."""

    def __init__(self, database: Database) -> None:
        self.database, self.site = database, database.site
        self.agents, self.log = AgentTable(database), LogTable(database)
        self.edits, self.overlaps = EditTable(database), OverlapTable(database)
        self.revisions = RevisionTable(database)

    def now(self) -> int:
        return self.database.now()

    @contextmanager
    def writing(self, *, exclusive: bool = False, wait: bool = True) -> Iterator[None]:
        """Open an all-or-nothing transaction, which every write needs.

        Unless it is `exclusive`, others may run beside it, so it must lock each agent before
        reading it to change it.
        """
        with self.database.transaction(exclusive=exclusive, wait=wait):
            # A later release may have migrated the registry since it was opened.
            self.database.execute(FORMAT_QUERY, (), partial(check_format, self.database))
            yield

    def news_for(self, session_id: str, checkout: str | None, edited_after: int) -> PossibleNews:
        """Return in one query where an agent may have news. At most hooks it has none."""
        key = checkout and short_key(self.site, checkout)
        (row,) = self.database.query(_NEWS, [session_id, key, edited_after, session_id, session_id])
        return PossibleNews(
            latest_revision=row[0] or 0,
            has_waiters=bool(row[1]),
            has_editors=bool(row[2]),
            is_owed_overlaps=bool(row[3]),
        )

    def memo(self, kind: str, name: str) -> Json | None:
        """Return a small record that belongs to no agent."""
        sql = "SELECT document FROM memos WHERE kind = ? AND name = ?"
        rows = self.database.query(sql, [kind, name])
        return json.loads(rows[0][0]) if rows else None

    def put_memo(self, kind: str, name: str, document: object) -> None:
        columns = {"kind": kind, "name": name, "document": codec.dumps(document)}
        insert(self.database, "memos", columns, key=("kind", "name"))
