"""The table of edited files.

An edit's `stage` lets an index find those that can still matter, however many others there are.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from identity.model.edits import EditedFile
from identity.store import codec
from identity.store.database import Database
from identity.store.migrations import FORMAT
from identity.store.sql import Condition, insert, like, one_of, short_key

UNCOMMITTED, COMMITTED, OVER = 0, 2, 3
RETIRED = 1
"""Its agent stopped long ago."""
IS_LIVE = f"stage IN ({UNCOMMITTED}, {COMMITTED})"
ADD_OVERLAP = "INSERT INTO shared_edits (session_id, other_id, project, path, told)"

_KEY = ("session_id", "project", "path", "checkout")
_ONE = " AND ".join(f"{name} = ?" for name in _KEY)
_PATHS_IN_A_QUERY = 500


class EditTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, edits: Iterable[EditedFile]) -> None:
        """Store edits, each in place of its agent's earlier one. One that is over ends overlaps."""
        for edit in edits:
            key, stage = _key(edit), UNCOMMITTED if edit.status == "uncommitted" else COMMITTED
            if edit.status == "discarded" or edit.is_ignored:
                stage = OVER
                for side in ("session_id", "other_id"):
                    sql = f"DELETE FROM shared_edits WHERE {side} = ? AND project = ? AND path = ?"
                    self._database.execute(sql, key[:3])
            row = {"stage": stage, "at": edit.at, "format": FORMAT, "document": codec.dumps(edit)}
            insert(self._database, "edits", dict(zip(_KEY, key, strict=True)) | row, key=_KEY)

    def delete(self, edit: EditedFile) -> None:
        self._database.execute(f"DELETE FROM edits WHERE {_ONE}", _key(edit))

    def retire(self, edit: EditedFile) -> None:
        self._database.execute(f"UPDATE edits SET stage = {RETIRED} WHERE {_ONE}", _key(edit))

    def hand_over(self, earlier: str, successor: str) -> None:
        """Give one agent's edits to another. Of two edits of one file, the newer stays."""
        same_file = " AND ".join(f"kept.{name} = edits.{name}" for name in _KEY[1:])
        for loser, keeper in ((earlier, successor), (successor, earlier)):
            self._database.execute(
                "DELETE FROM edits WHERE session_id = ? AND EXISTS (SELECT 1 FROM edits AS kept "
                f"WHERE kept.session_id = ? AND {same_file} AND kept.at >= edits.at)",
                [loser, keeper],
            )
        old, new = (f'"session_id":{json.dumps(each)}' for each in (earlier, successor))
        self._database.execute(
            "UPDATE edits SET session_id = ?, document = replace(document, ?, ?) "
            "WHERE session_id = ?",
            [successor, old, new, earlier],
        )

    def one_in_each_checkout(self, project: str, *, only_live: bool = False) -> list[EditedFile]:
        """Return an edit from each checkout that a project's edits were made in."""
        where = f"project = ? AND {IS_LIVE}" if only_live else "project = ?"
        sql = f"SELECT MIN(document) FROM edits WHERE {where} GROUP BY checkout"
        rows = self._database.query(sql, [short_key(self._database.site, project)])
        return [edit for (document,) in rows if (edit := decode(document))]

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
            f"{ADD_OVERLAP} SELECT session_id, other_id, ?, path, told FROM shared_edits "
            f"WHERE project = ? AND session_id IN (SELECT session_id FROM edits WHERE {there}) "
            "ON CONFLICT DO NOTHING",
            [after[0], before[0], *before],
        )
        fields = ("project", "checkout", "git_dir")
        texts = [f'"{name}":{json.dumps(getattr(e, name))}' for name in fields for e in (old, new)]
        rewritten = "replace(replace(replace(document, ?, ?), ?, ?), ?, ?)"
        update = f"UPDATE edits SET project = ?, checkout = ?, document = {rewritten} WHERE {there}"
        run(update, after + texts + before)

    def of(self, session_id: str, limit: int | None = None, under: str = "") -> list[EditedFile]:
        """Return an agent's edits, newest first. With `under`, only paths that begin like it."""
        begins, values = like("path", under, "{}%")
        tail = f"ORDER BY at DESC LIMIT {limit:d}" if limit else "ORDER BY at DESC"
        return self._select((f"session_id = ? AND {begins} {tail}", [session_id, *values]))

    def of_same_paths(self, edits: Iterable[EditedFile]) -> list[EditedFile]:
        """Return all edits of the same paths, in any checkout, that can still matter."""
        by_project: dict[str, dict[str, None]] = defaultdict(dict)
        for edit in edits:
            by_project[short_key(edit.site, edit.project)][edit.path] = None
        found = []
        for project, paths in ((key, list(each)) for key, each in by_project.items()):
            for start in range(0, len(paths), _PATHS_IN_A_QUERY):
                named, values = one_of("path", paths[start : start + _PATHS_IN_A_QUERY])
                found += self._select(
                    (f"project = ? AND {IS_LIVE} AND {named}", [project, *values])
                )
        return found

    def uncommitted_in(self, checkouts: Sequence[str]) -> list[EditedFile]:
        """Return the edits in these checkouts that were uncommitted at the last look."""
        named, keys = one_of("checkout", [short_key(self._database.site, c) for c in checkouts])
        return self._select((f"stage = {UNCOMMITTED} AND {named} ORDER BY at DESC", keys))

    def committed_in(self, project: str, checkout: str) -> list[EditedFile]:
        keys = [short_key(self._database.site, each) for each in (project, checkout)]
        return self._select((f"project = ? AND stage = {COMMITTED} AND checkout = ?", keys))

    def _select(self, where: Condition) -> list[EditedFile]:
        rows = self._database.query(f"SELECT document FROM edits WHERE {where[0]}", where[1])
        return [edit for (document,) in rows if (edit := decode(document))]


def decode(document: str) -> EditedFile | None:
    """Return an edit, or None if it is damaged. The file's next edit replaces that one."""
    with suppress(*codec.DECODING_ERRORS):
        return codec.build(EditedFile, json.loads(document))
    return None


def _key(edit: EditedFile) -> list[str]:
    project, checkout = (short_key(edit.site, each) for each in (edit.project, edit.checkout))
    return [edit.session_id, project, edit.path, checkout]
