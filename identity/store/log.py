"""The table of changes of state.

Each agent has a fixed number of slots, which it uses in turn. So the log stays bounded, and no hook
has to count its rows.
"""

import json
from collections.abc import Iterator

from identity.model.agent import StateReason
from identity.model.frozen import fields_set
from identity.model.log import StateChange
from identity.model.rules import LOG_CHANGES_PER_AGENT
from identity.store import codec
from identity.store.database import Database
from identity.store.sql import Condition, all_of, insert

_COLUMNS = ("at", "session_id", "name", "state", "reason")
_IS_OF_A_TURN = "COALESCE(document, '') LIKE ?"
_PAGE = 1000
_TRIMMED_AT_ONCE = 2 * LOG_CHANGES_PER_AGENT  # more than each new agent can add


class LogTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, change: StateChange, number: int) -> None:
        """Store a change. `number` counts the changes of this one agent."""
        columns = {"session_id": change.session_id, "slot": number % LOG_CHANGES_PER_AGENT}
        row = {"at": change.at, "name": change.name, "state": change.state, "reason": change.reason}
        more = {name: value for name, value in fields_set(change).items() if name not in _COLUMNS}
        row["document"] = codec.dumps(more) if more else None
        insert(self._database, "changes", columns | row, key=list(columns))

    def remove(self, session_id: str, number: int) -> None:
        slot = number % LOG_CHANGES_PER_AGENT
        sql = "DELETE FROM changes WHERE session_id = ? AND slot = ?"
        self._database.execute(sql, [session_id, slot])

    def after(
        self,
        moment: int,
        session_id: str | None = None,
        reason: StateReason | None = None,
        *,
        turns: bool = False,
    ) -> Iterator[StateChange]:
        """Yield the later changes, or else the lines about turns, oldest first."""
        wanted = {"at > ?": moment, "session_id = ?": session_id, "reason = ?": reason}
        filters: list[Condition] = [(sql, [v]) for sql, v in wanted.items() if v is not None]
        of_a_turn = _IS_OF_A_TURN if turns else f"NOT {_IS_OF_A_TURN}"
        return self._read([*filters, (of_a_turn, ['{"turn":%'])], newest_first=False)

    def departures(self, since: int) -> Iterator[StateChange]:
        """Yield the stops that the user may not have wanted, newest first."""
        where = "at > ? AND state = 'stopped' AND document LIKE ?", [since, '{"departure":%']
        return self._read([where], newest_first=True)

    def _read(self, filters: list[Condition], *, newest_first: bool) -> Iterator[StateChange]:
        """No lock is held between pages."""
        order, beyond = (" DESC", "<") if newest_first else ("", ">")
        rest: list[Condition] = []
        while True:
            where, parameters = all_of(filters + rest)
            rows = self._database.query(
                f"SELECT slot, document, {', '.join(_COLUMNS)} FROM changes WHERE {where} "
                f"ORDER BY at{order}, session_id{order}, slot{order} LIMIT {_PAGE}",
                parameters,
            )
            for _, document, *values in rows:
                columns = dict(zip(_COLUMNS, values, strict=True))
                yield codec.build(StateChange, columns | json.loads(document or "{}"))
            if len(rows) < _PAGE:
                return
            slot, _, at, session_id, *_ = rows[-1]
            rest = [(f"(at, session_id, slot) {beyond} (?, ?, ?)", [at, session_id, slot])]

    def trim(self, cutoff: int) -> None:
        """Delete the oldest changes before the cutoff, but only so many that a hook can wait."""
        oldest = f"SELECT at FROM changes WHERE at < ? ORDER BY at LIMIT {_TRIMMED_AT_ONCE}"
        sql = f"DELETE FROM changes WHERE at <= (SELECT MAX(at) FROM ({oldest}) AS oldest)"
        self._database.execute(sql, [cutoff])
