"""The table of small records that belong to no agent, by their kind and name."""

import json
from typing import Literal

from identity.model.frozen import Frozen
from identity.model.projects import KnownRepository, repository_key
from identity.store import codec
from identity.store.database import Database
from identity.store.sql import Condition, any_of, insert, like, short_key

Kind = Literal["adopted", "repository", "unseen revision"]


class MemoTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def names(self, kind: Kind) -> list[str]:
        rows = self._database.query("SELECT name FROM memos WHERE kind = ?", [kind])
        return [name for (name,) in rows]

    def put(self, kind: Kind, name: str, record: Frozen | None = None) -> None:
        columns = {"kind": kind, "name": name, "document": codec.dumps(record or {})}
        insert(self._database, "memos", columns, key=("kind", "name"))

    def delete(self, kind: Kind, name: str) -> None:
        self._database.execute("DELETE FROM memos WHERE kind = ? AND name = ?", [kind, name])

    def put_repository(self, known: KnownRepository) -> None:
        self.put("repository", _name(known.site, known.git_dir, known.born), known)

    def repository(self, site: str, git_dir: str, born: int) -> KnownRepository | None:
        return next(iter(self.repositories(("name = ?", [_name(site, git_dir, born)]))), None)

    def repositories_like(self, git_dir: str, born: int) -> list[KnownRepository]:
        """Return this site's repositories that have this path or this time of birth."""
        site = self._database.site
        at_path, as_old = (
            like("name", short_key(site, git_dir), "{}//%"),
            like("name", f"{born}", "%//{}"),
        )
        found = self.repositories(any_of([at_path, as_old]))
        return [r for r in found if r.site == site and (r.git_dir == git_dir or r.born == born)]

    def repositories(self, where: Condition = ("1 = 1", ())) -> list[KnownRepository]:
        sql = f"SELECT document FROM memos WHERE kind = 'repository' AND {where[0]}"
        rows = self._database.query(sql, where[1])
        return [codec.build(KnownRepository, json.loads(document)) for (document,) in rows]


def _name(site: str, git_dir: str, born: int) -> str:
    return repository_key(short_key(site, git_dir), born)
