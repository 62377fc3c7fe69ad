"""The tables of edited files, and of the overlaps that have been found between them.

An edit's `ended` is a copy of its agent's, so that the edits of running agents are found by index
however many others there are.
"""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress

from identity.model.edits import Claim, EditedFile, Overlap
from identity.model.rules import FILES_PER_AGENT
from identity.store import codec
from identity.store.database import Database
from identity.store.migrations import FORMAT
from identity.store.sql import Condition, all_of, insert, one_of, short_key

_MOST_READ = 1000
_SLACK = 20
_KEY = ("session_id", "project", "path", "checkout")


class EditTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, session_id: str, edits: Iterable[EditedFile], *, ended: bool) -> None:
        """Add to one agent's edits, and drop its oldest beyond the limit."""
        for edit in edits:
            columns = {
                "session_id": session_id,
                "project": short_key(edit.site, edit.project),
                "path": edit.path,
                "checkout": short_key(edit.site, edit.checkout),
                "ended": int(ended),
                "at": edit.at,
                "format": FORMAT,
                "document": codec.dumps(edit),
            }
            insert(self._database, "edits", columns, key=_KEY)
        # Trimming in batches spares most edits the sort, and the pages that a deletion writes.
        count = "SELECT COUNT(*) FROM edits WHERE session_id = ?"
        newest = "SELECT at FROM edits WHERE session_id = ? ORDER BY at DESC LIMIT 1 OFFSET ?"
        self._database.execute(
            f"DELETE FROM edits WHERE session_id = (SELECT CAST(? AS TEXT) WHERE ({count}) > ?) "
            f"AND at <= ({newest})",
            [session_id, session_id, FILES_PER_AGENT + _SLACK, session_id, FILES_PER_AGENT],
        )

    def one_in_each_checkout(self, project: str) -> list[EditedFile]:
        """Return an edit from each checkout that a project's edits were made in."""
        sql = "SELECT MIN(document) FROM edits WHERE project = ? GROUP BY checkout"
        rows = self._database.query(sql, [short_key(self._database.site, project)])
        return [edit for (document,) in rows if (edit := _decode(document))]

    def move(self, old: EditedFile, new: EditedFile) -> None:
        """Move all edits, with their overlaps, from one edit's project and checkout to another's.

        The database rewrites the documents itself, since there may be very many.
        """
        run, site = self._database.execute, old.site
        before, after = (
            [short_key(site, e.project), short_key(site, e.checkout)] for e in (old, new)
        )
        there = "project = ? AND checkout = ?"
        # A file that has been edited again since the move has its row already.
        again = f"(session_id, path) IN (SELECT session_id, path FROM edits WHERE {there})"
        run(f"DELETE FROM edits WHERE {there} AND {again}", before + after)
        run(
            f"{_ADD} SELECT session_id, other_id, ?, path, told FROM shared_edits "
            f"WHERE project = ? AND session_id IN (SELECT session_id FROM edits WHERE {there}) "
            "ON CONFLICT DO NOTHING",
            [after[0], before[0], *before],
        )
        fields = ("project", "checkout", "git_dir")
        texts = [f'"{name}":{json.dumps(getattr(e, name))}' for name in fields for e in (old, new)]
        rewritten = "replace(replace(replace(document, ?, ?), ?, ?), ?, ?)"
        update = f"UPDATE edits SET project = ?, checkout = ?, document = {rewritten} WHERE {there}"
        run(update, after + texts + before)

    def of(self, session_id: str) -> list[EditedFile]:
        """Return an agent's edits, newest first."""
        return self._select(
            (f"session_id = ? ORDER BY at DESC LIMIT {FILES_PER_AGENT}", [session_id])
        )

    def by_others(self, site: str, project: str, paths: Sequence[str], me: str) -> list[EditedFile]:
        """Return the edits of these paths by other agents that are not known to have ended."""
        named, parameters = one_of("path", paths)
        where = f"project = ? AND ended = 0 AND {named} AND session_id <> ?"
        return self._select((where, [short_key(site, project), *parameters, me]))

    def made_in(self, checkout: str, *, after: int) -> list[EditedFile]:
        """Return the newest edits in a checkout by agents that are not known to have ended."""
        where = f"ended = 0 AND checkout = ? AND at > ? ORDER BY at DESC LIMIT {_MOST_READ}"
        return self._select((where, [short_key(self._database.site, checkout), after]))

    def _select(self, where: Condition) -> list[EditedFile]:
        rows = self._database.query(f"SELECT document FROM edits WHERE {where[0]}", where[1])
        return [edit for (document,) in rows if (edit := _decode(document))]


def _decode(document: str) -> EditedFile | None:
    """Return an edit, or None if it is damaged. The file's next edit replaces that one."""
    with suppress(*codec.DECODING_ERRORS):
        return codec.build(EditedFile, json.loads(document))
    return None


_ONE = "session_id = ? AND other_id = ? AND project = ? AND path = ?"
_ADD = "INSERT INTO shared_edits (session_id, other_id, project, path, told)"
_WITH_EDITS = """
SELECT own.document, other.document FROM shared_edits AS shared
JOIN edits AS own ON (own.session_id, own.project, own.path)
    = (shared.session_id, shared.project, shared.path)
JOIN edits AS other ON (other.session_id, other.project, other.path)
    = (shared.other_id, shared.project, shared.path)
WHERE other.ended + own.ended = 0
"""


class OverlapTable:
    """A row for each of the two agents, in `shared_edits`: PostgreSQL reserves "overlaps"."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, overlap: Overlap) -> None:
        """Note it as owed to its first agent, unless it is known already."""
        sql = f"{_ADD} VALUES (?, ?, ?, ?, 0) ON CONFLICT DO NOTHING"
        self._database.execute(sql, _key(overlap))

    def of(self, session_ids: Sequence[str]) -> list[Overlap]:
        return self._select(one_of("shared.session_id", session_ids))

    def owed_to(self, session_id: str, unless: Sequence[Claim] = ()) -> list[Overlap]:
        """Return those that the agent has not been told of, unless they have one of the claims."""
        owed: Condition = ("shared.session_id = ? AND shared.told = 0", [session_id])
        free = [("COALESCE(shared.document, '') <> ?", [codec.dumps(each)]) for each in unless]
        return self._select(all_of([owed, *free]))

    def claims(self, session_id: str) -> list[Claim]:
        sql = "SELECT DISTINCT document FROM shared_edits WHERE session_id = ? AND told = 0"
        rows = self._database.query(sql, [session_id])
        return [codec.build(Claim, json.loads(document)) for (document,) in rows if document]

    def update(
        self, overlap: Overlap, *, is_told: bool = False, claim: Claim | None = None
    ) -> None:
        sql = f"UPDATE shared_edits SET told = ?, document = ? WHERE {_ONE}"
        self._database.execute(sql, [int(is_told), claim and codec.dumps(claim), *_key(overlap)])

    def delete(self, overlap: Overlap) -> None:
        self._database.execute(f"DELETE FROM shared_edits WHERE {_ONE}", _key(overlap))

    def drop_unedited(self, session_id: str) -> None:
        """Delete an agent's overlaps in files that have dropped out of its edits."""
        self._database.execute(
            "DELETE FROM shared_edits WHERE session_id = ? AND (project, path) NOT IN "
            "(SELECT project, path FROM edits WHERE session_id = ?)",
            [session_id, session_id],
        )

    def hand_over(self, earlier: str, successor: str) -> None:
        """Give an agent's overlaps to its successor, without telling anybody of them again."""
        for columns, side, rest in (
            ("?, other_id", "session_id", "other_id"),
            ("session_id, ?", "other_id", "session_id"),
        ):
            self._database.execute(
                f"{_ADD} SELECT {columns}, project, path, told FROM shared_edits "
                f"WHERE {side} = ? AND {rest} <> ? ON CONFLICT DO NOTHING",
                [successor, earlier, successor],
            )

    def _select(self, where: Condition) -> list[Overlap]:
        sql = f"{_WITH_EDITS} AND {where[0]} ORDER BY own.at DESC LIMIT {_MOST_READ}"
        pairs = (map(_decode, row) for row in self._database.query(sql, where[1]))
        return [Overlap(own=own, other=other) for own, other in pairs if own and other]


def _key(overlap: Overlap) -> list[object]:
    own = overlap.own
    return [own.session_id, overlap.other.session_id, short_key(own.site, own.project), own.path]
