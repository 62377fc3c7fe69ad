"""The tables of one database, and the transactions that change them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial

from identity.model.hints import TYPE_CHECKING
from identity.store import migrations
from identity.store.agents import AgentTable
from identity.store.database import Database
from identity.store.sql import insert

if TYPE_CHECKING:
    from identity.store.edits import EditTable
    from identity.store.log import LogTable
    from identity.store.overlaps import OverlapTable
    from identity.store.revisions import RevisionTable


class Store:
    """One thread at a time may use it. Any method may raise `Unavailable`."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.site = database.site
        self.agents = AgentTable(database, self._has_additions)

    # Most commands need none of the next four, and so do not load them.

    @cached_property
    def revisions(self) -> "RevisionTable":
        from identity.store.revisions import RevisionTable

        return RevisionTable(self.database)

    @cached_property
    def log(self) -> "LogTable":
        from identity.store.log import LogTable

        return LogTable(self.database, self._has_additions)

    @cached_property
    def edits(self) -> "EditTable":
        from identity.store.edits import EditTable

        return EditTable(self.database, self._has_additions)

    @cached_property
    def overlaps(self) -> "OverlapTable":
        from identity.store.overlaps import OverlapTable

        return OverlapTable(self.database, self._has_additions)

    def now(self) -> int:
        return self.database.now()

    @contextmanager
    def writing(self, *, exclusive: bool = False, wait: bool = True) -> Iterator[None]:
        """Open an all-or-nothing transaction, which every write needs.

        Unless it is `exclusive`, others may run beside it, so it must lock each agent before
        reading it to change it.
        """
        database = self.database
        with database.transaction(exclusive=exclusive or not self._has_additions(), wait=wait):
            # A later release may have migrated the registry since it was opened.
            database.execute(
                migrations.FORMAT_QUERY, (), partial(migrations.check_format, database)
            )
            if not self._has_additions():
                migrations.run_additions(database)
            yield
        database.has_additions = True

    def is_marked(self, name: str) -> bool:
        """Return whether a step that runs once for each site has run."""
        sql = "SELECT 1 FROM marks WHERE name = ?"
        return bool(self.database.query(sql, [f"{self.site}:{name}"]))

    def mark(self, name: str) -> None:
        insert(self.database, "marks", {"name": f"{self.site}:{name}"})

    def _has_additions(self) -> bool:
        """Only a writer adds to an older registry, so a read-only sandbox can still read it."""
        self.database.open()
        return self.database.has_additions
