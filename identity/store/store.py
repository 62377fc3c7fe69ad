"""The tables of one database, and the transactions that change them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from identity.model.frozen import Frozen
from identity.store.agents import AgentTable
from identity.store.database import Database
from identity.store.edits import EditTable
from identity.store.log import LogTable
from identity.store.memos import MemoTable
from identity.store.migrations import FORMAT_QUERY, check_format
from identity.store.overlaps import OverlapTable
from identity.store.revisions import RevisionTable
from identity.store.selection import waits_for
from identity.store.sql import any_of, index_key, one_of, short_key

_NEWS = """
SELECT (SELECT MAX(number) FROM revisions),
    EXISTS (SELECT 1 FROM agents WHERE ended = 0 AND {waits}),
    EXISTS (SELECT 1 FROM edits WHERE stage = 0 AND {checkouts} AND at > ? AND session_id <> ?),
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
        self.revisions, self.memos = RevisionTable(database), MemoTable(database)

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

    def is_empty(self) -> bool:
        sql = "SELECT EXISTS (SELECT 1 FROM agents) OR EXISTS (SELECT 1 FROM revisions)"
        return not self.database.query(sql)[0][0]

    def has_anything_under(self, projects: Sequence[str]) -> bool:
        """Return whether any revision, edit or running agent has one of these projects."""
        indexed = one_of("project", [index_key(self.site, each) for each in projects])
        short = one_of("project", [short_key(self.site, each) for each in projects])
        sql, parameters = any_of(
            [
                (f"EXISTS (SELECT 1 FROM revisions WHERE {indexed[0]})", indexed[1]),
                (f"EXISTS (SELECT 1 FROM agents WHERE ended = 0 AND {indexed[0]})", indexed[1]),
                (f"EXISTS (SELECT 1 FROM edits WHERE {short[0]})", short[1]),
            ]
        )
        return bool(self.database.query(f"SELECT {sql}", parameters)[0][0])

    def news_for(
        self, session_id: str, checkouts: Sequence[str], edited_after: int
    ) -> PossibleNews:
        """Return in one query where an agent may have news. At most hooks it has none."""
        named, keys = one_of("checkout", [short_key(self.site, each) for each in checkouts])
        waits, (pattern,) = waits_for(session_id)
        parameters = [pattern, *keys, edited_after, session_id, session_id]
        (row,) = self.database.query(_NEWS.format(waits=waits, checkouts=named), parameters)
        return PossibleNews(
            latest_revision=row[0] or 0,
            has_waiters=bool(row[1]),
            has_editors=bool(row[2]),
            is_owed_overlaps=bool(row[3]),
        )
