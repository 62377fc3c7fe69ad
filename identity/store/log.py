"""The table of changes of state.

Each agent has a fixed number of slots, which it uses in turn. So the log stays bounded, and no hook
has to count its rows.
"""

import json
from collections.abc import Iterator

from identity.model.agent import StateChange, StateReason
from identity.model.rules import LOG_CHANGES_PER_AGENT
from identity.store import codec
from identity.store.database import Database
from identity.store.sql import Condition, all_of, insert

_PAGE = 1000
_TRIMMED_AT_ONCE = 2 * LOG_CHANGES_PER_AGENT  # more than each new agent can add


class LogTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, change: StateChange, number: int) -> None:
        """Store a change. `number` counts the changes of this one agent."""
        columns = {"session_id": change.session_id, "slot": number % LOG_CHANGES_PER_AGENT}
        row = {"at": change.at, "name": change.name, "state": change.state, "reason": change.reason}
        more = {"role": change.role, "guard": change.guard}
        more = {name: value for name, value in more.items() if value is not None}
        row["document"] = codec.dumps(more) if more else None
        insert(self._database, "changes", columns | row, key=list(columns))

    def after(
        self, moment: int, session_id: str | None = None, reason: StateReason | None = None
    ) -> Iterator[StateChange]:
        """Yield the later changes, oldest first. No lock is held between pages."""
        wanted = {"session_id = ?": session_id, "reason = ?": reason}
        filters: list[Condition] = [(sql, [value]) for sql, value in wanted.items() if value]
        rest: Condition = "at > ?", [moment]
        while True:
            where, parameters = all_of([*filters, rest])
            rows = self._database.query(
                f"SELECT at, session_id, slot, name, state, reason, document FROM changes "
                f"WHERE {where} ORDER BY at, session_id, slot LIMIT {_PAGE}",
                parameters,
            )
            for at, whose, _, name, state, why, document in rows:
                columns = {
                    "at": at,
                    "session_id": whose,
                    "name": name,
                    "state": state,
                    "reason": why,
                }
                yield codec.build(StateChange, columns | json.loads(document or "{}"))
            if len(rows) < _PAGE:
                return
            rest = "(at, session_id, slot) > (?, ?, ?)", rows[-1][:3]

    def trim(self, cutoff: int) -> None:
        """Delete the oldest changes before the cutoff, but only so many that a hook can wait."""
        oldest = f"SELECT at FROM changes WHERE at < ? ORDER BY at LIMIT {_TRIMMED_AT_ONCE}"
        sql = f"DELETE FROM changes WHERE at <= (SELECT MAX(at) FROM ({oldest}) AS oldest)"
        self._database.execute(sql, [cutoff])
