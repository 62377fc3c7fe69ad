"""The table of profile revisions."""

import json
import os
from collections.abc import Sequence

from identity.model.errors import Damaged
from identity.model.frozen import replace
from identity.model.revisions import Audience, Revision, RevisionStatus, joined
from identity.store import codec
from identity.store.database import Database
from identity.store.migrations import FORMAT
from identity.store.sql import Condition, all_of, index_key, insert, one_of

_EVERY_PROJECT = "*"
"""The column `project` of a layer with the scope `user`."""


class RevisionTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def heads(self, audience: Audience) -> list[Revision]:
        """Return the newest applied revision of each layer that applies, in joining order."""
        where, parameters = all_of([self._in_projects(audience), ("status = ?", ["applied"])])
        newest = f"SELECT MAX(number) FROM revisions WHERE {where} GROUP BY project, scope, role"
        found = self._select((f"number IN ({newest})", parameters), audience)
        # Format 1 may hold a layer for each spelling of a role. The exact spelling wins.
        found.sort(key=lambda head: head.layer.audience.role == audience.role)
        by_rank: dict[tuple[int, bool, str], Revision] = {}
        for head in reversed(found):
            winner = by_rank.setdefault(head.layer.rank, head)
            is_named_alike = winner.layer.audience.projects[:1] == head.layer.audience.projects[:1]
            if not (is_named_alike or self._was_built_on(head, audience)):
                by_rank[head.layer.rank] = joined(winner, head)
        return sorted(by_rank.values(), key=lambda head: audience.joining_order(head.layer))

    def history(
        self,
        audience: Audience | None,
        status: RevisionStatus | None = None,
        *,
        any_role: bool = False,
    ) -> list[Revision]:
        """Return revisions, oldest first. Without an audience, return everyone's."""
        conditions = [self._in_projects(audience) if audience else ("number > 0", [])]
        where = all_of([*conditions, ("status = ?", [status])] if status else conditions)
        return self._select(where, None if any_role else audience)

    def of_projects(self, projects: Sequence[str]) -> list[Revision]:
        """Return every revision that is stored under these names, oldest first."""
        return self._select(
            one_of("project", [index_key(self._database.site, p) for p in projects])
        )

    def applied_after(self, number: int) -> list[Revision]:
        return self._select(("number > ? AND status = 'applied'", [number]))

    def get(self, number: int) -> Revision | None:
        return next(iter(self._select(("number = ?", [number]))), None)

    def next_number(self) -> int:
        """Return the first free number."""
        return int(self._database.query("SELECT MAX(number) FROM revisions")[0][0] or 0) + 1

    def add(self, revision: Revision) -> Revision:
        """Save it under the next number and a new `uid`. This needs an exclusive transaction."""
        self.save(added := replace(revision, number=self.next_number(), uid=os.urandom(12).hex()))
        return added

    def save(self, revision: Revision) -> None:
        layer = revision.layer
        project = index_key(revision.site, next(iter(layer.audience.projects), ""))
        if layer.scope == "user":
            project = _EVERY_PROJECT
        elif layer.scope == "agent":
            project = _of_agent(layer.agent)
        columns = {
            "number": revision.number,
            "status": revision.status,
            "scope": layer.scope,
            "project": project,
            "role": layer.audience.role or "",
            "format": FORMAT,
            "document": codec.dumps(revision),
        }
        insert(self._database, "revisions", columns, key=["number"])

    def delete_of_agents(self, session_ids: Sequence[str]) -> None:
        """Delete the agents' own layers. The newest row stays empty, so no number is used twice."""
        where, parameters = one_of("project", list(map(_of_agent, session_ids)))
        emptied = "status = 'pruned', project = '@', document = '{}'"
        self._database.execute(f"UPDATE revisions SET {emptied} WHERE {where}", parameters)
        older = "number < (SELECT MAX(number) FROM revisions)"
        self._database.execute(f"DELETE FROM revisions WHERE project = '@' AND {older}")

    def _was_built_on(self, head: Revision, audience: Audience) -> bool:
        """Return whether a later change, under another spelling of the origin, knew this text."""
        return any(
            each.number > head.number
            and each.layer.key == head.layer.key
            and head.layer.audience.projects[0] in each.layer.audience.projects
            for each in self.history(audience, "applied")
        )

    def _in_projects(self, audience: Audience) -> Condition:
        names = [index_key(self._database.site, name) for name in audience.projects or ("",)]
        return one_of("project", [_EVERY_PROJECT, *names, *map(_of_agent, audience.agents)])

    def _select(self, where: Condition, audience: Audience | None = None) -> list[Revision]:
        """Return revisions, oldest first. Roles are compared here, as SQLite folds only ASCII."""
        columns = "number, role, format, document"
        sql = f"SELECT {columns} FROM revisions WHERE status <> 'pruned' AND {where[0]} ORDER BY 1"
        return [
            self._decode(number, written_in, document)
            for number, role, written_in, document in self._database.query(sql, where[1])
            if audience is None or not role or audience.has_role(role)
        ]

    def _decode(self, number: int, written_in: int, document: str) -> Revision:
        try:
            return codec.build(Revision, json.loads(document), written_in)
        except codec.DECODING_ERRORS as error:
            raise Damaged(
                f"the registry {self._database.location} holds a damaged record for profile "
                f"revision {number} ({error}); restore the registry from a backup"
            ) from None


def _of_agent(session_id: str) -> str:
    """Return the column `project` of a layer with the scope `agent`."""
    return f"@{session_id}"
