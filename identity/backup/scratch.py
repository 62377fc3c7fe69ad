"""A backup's records by session id, in a temporary file, since the memory may not hold them all."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from identity.model.agent import Agent
from identity.model.edits import EditedFile
from identity.store import codec

_Record = TypeVar("_Record", Agent, EditedFile)


class BySession(Generic[_Record]):
    def __init__(self, kind: type[_Record], records: Iterable[_Record]) -> None:
        self._kind: type[_Record] = kind
        self._scratch = sqlite3.connect("")
        self._scratch.execute("CREATE TABLE records (session_id TEXT, document TEXT)")
        self._scratch.execute("CREATE INDEX by_session ON records (session_id)")
        self._add(records)

    def put(self, session_id: str, records: Iterable[_Record]) -> None:
        self._scratch.execute("DELETE FROM records WHERE session_id = ?", [session_id])
        self._add(records)

    def all_of(self, session_id: str) -> list[_Record]:
        sql = "SELECT document FROM records WHERE session_id = ? ORDER BY rowid"
        rows = self._scratch.execute(sql, [session_id])
        return [codec.build(self._kind, json.loads(document)) for (document,) in rows]

    def last_of(self, session_id: str) -> _Record | None:
        return next(reversed(self.all_of(session_id)), None)

    def __len__(self) -> int:
        return int(self._scratch.execute("SELECT COUNT(*) FROM records").fetchone()[0])

    def records(self) -> Iterator[_Record]:
        return (codec.build(self._kind, json.loads(each)) for each in self.documents())

    def documents(self) -> Iterator[str]:
        return (document for (document,) in self._scratch.execute("SELECT document FROM records"))

    def close(self) -> None:
        self._scratch.close()

    def _add(self, records: Iterable[_Record]) -> None:
        rows = ((each.session_id, codec.dumps(each)) for each in records)
        self._scratch.executemany("INSERT INTO records VALUES (?, ?)", rows)
