"""The overlaps between edits, with a row for each of the two agents.

The table is `shared_edits`, since PostgreSQL reserves the word "overlaps".
"""

import json
from collections.abc import Sequence

from identity.model.edits import Finding, Overlap
from identity.store import codec
from identity.store.database import Database
from identity.store.edits import ADD_OVERLAP, IS_LIVE, decode
from identity.store.sql import Condition, one_of, short_key

_OWED, _TOLD = 0, 1
_HARMLESS = 2
"""It needs no notice unless one of its edits changes."""

_ONE = "session_id = ? AND other_id = ? AND project = ? AND path = ?"
_WITH_EDITS = f"""
SELECT own.document, other.document, shared.document FROM shared_edits AS shared
JOIN edits AS own ON (own.session_id, own.project, own.path)
    = (shared.session_id, shared.project, shared.path)
JOIN edits AS other ON (other.session_id, other.project, other.path)
    = (shared.other_id, shared.project, shared.path)
WHERE own.{IS_LIVE} AND other.{IS_LIVE}
"""


class OverlapTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, overlap: Overlap) -> None:
        """Note it as owed to its first agent, unless that one has been told of it."""
        self._database.execute(
            f"{ADD_OVERLAP} VALUES (?, ?, ?, ?, {_OWED}) ON CONFLICT (session_id, other_id, "
            f"project, path) DO UPDATE SET told = {_OWED} WHERE shared_edits.told = {_HARMLESS}",
            _key(overlap),
        )

    def of(self, session_ids: Sequence[str]) -> list[Overlap]:
        return self._select(one_of("shared.session_id", session_ids))

    def owed_to(self, session_id: str) -> list[Overlap]:
        return self._select((f"shared.session_id = ? AND shared.told = {_OWED}", [session_id]))

    def update(self, overlap: Overlap, *, is_told: bool = False) -> None:
        """Store its finding. One that is not a warning is no longer owed."""
        told = _TOLD if is_told else _OWED if overlap.is_warning else _HARMLESS
        self._database.execute(
            f"UPDATE shared_edits SET document = ?, told = CASE told WHEN {_TOLD} THEN told "
            f"ELSE {told} END WHERE {_ONE}",
            [codec.dumps(overlap.finding), *_key(overlap)],
        )

    def delete(self, overlap: Overlap) -> None:
        self._database.execute(f"DELETE FROM shared_edits WHERE {_ONE}", _key(overlap))

    def forget_owed(self, session_id: str) -> None:
        """Delete what is owed to an agent although one of the edits is no longer there."""
        self._database.execute(
            f"DELETE FROM shared_edits WHERE session_id = ? AND told = {_OWED} AND 2 > (SELECT "
            "COUNT(DISTINCT e.session_id) FROM edits AS e WHERE e.session_id IN "
            "(shared_edits.session_id, shared_edits.other_id) AND e.project = shared_edits.project "
            f"AND e.path = shared_edits.path AND e.{IS_LIVE})",
            [session_id],
        )

    def hand_over(self, earlier: str, successor: str) -> None:
        """Give an agent's overlaps to its successor, without telling anybody of them again."""
        for columns, side, rest in (
            ("?, other_id", "session_id", "other_id"),
            ("session_id, ?", "other_id", "session_id"),
        ):
            self._database.execute(
                f"{ADD_OVERLAP} SELECT {columns}, project, path, told FROM shared_edits "
                f"WHERE {side} = ? AND {rest} <> ? ON CONFLICT DO NOTHING",
                [successor, earlier, successor],
            )
            self._database.execute(f"DELETE FROM shared_edits WHERE {side} = ?", [earlier])

    def _select(self, where: Condition) -> list[Overlap]:
        sql = f"{_WITH_EDITS} AND {where[0]} ORDER BY own.at DESC"
        found = []
        for *documents, finding in self._database.query(sql, where[1]):
            own, other = map(decode, documents)
            if own and other:
                finding = codec.build(Finding, json.loads(finding or "{}"))
                found.append(Overlap(own=own, other=other, finding=finding))
        return found


def _key(overlap: Overlap) -> list[object]:
    own = overlap.own
    return [own.session_id, overlap.other.session_id, short_key(own.site, own.project), own.path]
