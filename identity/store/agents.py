"""The table of agents."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from identity.compat import extensions
from identity.model.agent import Agent, Process
from identity.model.errors import Damaged
from identity.model.frozen import replace
from identity.model.hints import Literal
from identity.model.rules import PATH_LIMIT
from identity.model.text import one_line, without_controls
from identity.store import codec, outlines
from identity.store.database import Database, Row
from identity.store.selection import Selection, searchable
from identity.store.sql import Condition, all_of, index_key, insert, one_of

_LARGEST_CACHED = 4096
_LARGEST_PAGE = 500
_LARGEST_PAGE_OF_WHOLE_RECORDS = 100
_DECODER = json.JSONDecoder()
_KEPT_WITH_AN_AGENT = ("holds", "outlines", "changes", "edits", "shared_edits")
_HELD_BY = "SELECT session_id FROM holds WHERE process = ?"


class DamagedAgent(Damaged):
    def __init__(self, location: str, session_id: str, cause: Exception) -> None:
        self.session_id = session_id
        fault = f"it lacks {cause}" if isinstance(cause, KeyError) else one_line(str(cause))
        super().__init__(
            f"the registry {location} holds a damaged record for session {session_id} ({fault}); "
            "`agent-id import` restores it from a backup, and `agent-id prune` removes it"
        )


class AgentTable:
    def __init__(self, database: Database, has_additions: Callable[[], bool]) -> None:
        self._database = database
        self._has_additions = has_additions

    def get(self, session_id: str) -> Agent | None:
        rows = self._rows(("session_id = ?", [session_id]))
        return self._decode(rows[0]) if rows else None

    def lock(self, session_id: str) -> None:
        """Keep other writers off one agent, whether or not it exists, until the commit."""
        self._database.lock(f"agent:{session_id}")

    def get_to_change(self, session_id: str) -> Agent | None:
        self.lock(session_id)
        return self.get(session_id)

    def find(self, field: Literal["slug", "alias", "agent_key"], value: str) -> Agent | None:
        rows = self._rows((f"{field} = ?", [value.casefold() if field == "alias" else value]))
        return self._decode(rows[0]) if rows else None

    def with_session_file(self, path: str) -> list[str]:
        """Return the session ids of the agents that claim a session file."""
        sql = "SELECT session_id FROM agents WHERE session_file = ?"
        rows = self._database.query(sql, [index_key(self._database.site, path)])
        return [session_id for (session_id,) in rows]

    def reserve_name(self, slug: str) -> bool:
        """Return whether a name is free. If it is, nobody else takes it until the commit."""
        locked: list[bool] = []
        self._database.try_lock(f"name:{slug}", locked.append)
        taken = self._database.query("SELECT 1 FROM agents WHERE slug = ?", [slug])
        return all(locked) and not taken

    def reserve_alias(self, alias: str) -> None:
        self._database.lock(f"alias:{alias.casefold()}")

    def involved(
        self, session_ids: Sequence[str], agent_key: str | None, process: Process | None
    ) -> dict[str, Agent]:
        """Return in one query the agents with these ids, with this key, or in this process.

        A damaged record is passed over, unless it is the one with the first id.
        """
        named, parameters = one_of("session_id", session_ids)
        ids = f"SELECT session_id FROM agents WHERE {named} OR agent_key = ? UNION {_HELD_BY}"
        where = f"session_id IN ({ids})", [*parameters, agent_key, process and process.key]

        def fail_on_first(error: DamagedAgent) -> None:
            if error.session_id in session_ids[:1]:
                raise error

        return {
            each.session_id: each for each in self._decode_all(self._rows(where), fail_on_first)
        }

    def scan(
        self,
        selection: Selection,
        *,
        expected: int = _LARGEST_PAGE,
        whole: bool = False,
        oldest_first: bool = False,
        with_movers: bool = False,
        on_damage: Callable[[DamagedAgent], object] = lambda _: None,
    ) -> Iterator[Agent]:
        """Yield the selected agents, newest first, reading a page at a time.

        `expected` is how many the caller thinks it will take. Unless `whole`, they come without
        their extensions. No lock is held between pages, so an agent that writes meanwhile moves
        to the top and is missed. `with_movers` yields those at the end, some for a second time.
        """
        if selection.edited and not self._has_additions():
            return
        record = "record" if whole or not self._has_additions() else outlines.OUTLINE_OR_RECORD
        direction, beyond = ("ASC", ">") if oldest_first else ("DESC", "<")
        order = f"ORDER BY updated_at {direction}, session_id {direction}"
        after_row = f"updated_at {beyond}= ? AND (updated_at {beyond} ? OR session_id {beyond} ?)"
        conditions = selection.conditions(self._database.site)
        largest = _LARGEST_PAGE_OF_WHOLE_RECORDS if whole else _LARGEST_PAGE
        size, rest = min(expected, largest), all_of(conditions)
        top = None
        while True:
            rows = self._rows(rest, record, f"{order} LIMIT {size:d}")
            is_newest = not (top or selection.updated_before)
            yield from self._decode_all(rows, on_damage, whole, cached=is_newest and not whole)
            if len(rows) < size:
                break
            top = top or rows[0][1]
            session_id, updated_at, *_ = rows[-1]
            rest = all_of([*conditions, (after_row, [updated_at, updated_at, session_id])])
            size = min(size * 8, largest)
        if with_movers and top:
            yield from self.scan(replace(selection, updated_since=top + 1), whole=whole)

    def count(self, selection: Selection) -> int:
        where, parameters = all_of(selection.conditions(self._database.site))
        ((count,),) = self._database.query(f"SELECT COUNT(*) FROM agents WHERE {where}", parameters)
        return int(count)

    def sample_update_times(self, selection: Selection, step: int) -> set[int]:
        """Return when the newest selected agent was updated, and each `step`th one after it."""
        if selection.edited and not self._has_additions():
            return set()
        where, parameters = all_of(selection.conditions(self._database.site))
        ranked = (
            "SELECT updated_at, ROW_NUMBER() OVER (ORDER BY updated_at DESC) AS place "
            f"FROM agents WHERE {where}"
        )
        sql = f"SELECT updated_at FROM ({ranked}) AS ranked WHERE place % {step:d} = 1"
        return {at for (at,) in self._database.query(sql, parameters)}

    def unchanged(self, agents: Sequence[Agent]) -> set[str]:
        """Return the ids of those that have not been updated since they were read."""
        read_as = {agent.session_id: agent.updated_at for agent in agents}
        where, parameters = one_of("session_id", list(read_as))
        sql = f"SELECT session_id, updated_at FROM agents WHERE {where}"
        return {key for key, at in self._database.query(sql, parameters) if read_as[key] == at}

    def save(self, agent: Agent, before: Agent | None) -> Agent:
        """Store `agent` in place of `before`, which this transaction read. Return it as stored."""
        assert not agent.is_outline, "saving an outline would erase its extensions"
        if before and agent.version <= before.version:
            agent = replace(agent, least_version=before.version + 1)
        database, session_id = self._database, agent.session_id
        columns, record = _index_columns(agent), codec.dumps(codec.agent_document(agent))
        if before is None:
            insert(database, "agents", columns | {"record": record})
        else:
            old = _index_columns(before)  # Naming only what changed spares the other indexes.
            changed = {name: value for name, value in columns.items() if value != old[name]}
            assignments = ", ".join(f"{name} = ?" for name in (*changed, "record"))
            update = f"UPDATE agents SET {assignments} WHERE session_id = ?"
            database.execute(update, [*changed.values(), record, session_id])
            if "ended" in changed and agent.files:
                update = "UPDATE edits SET ended = ? WHERE session_id = ?"
                database.execute(update, [changed["ended"], session_id])
        if len(record) > outlines.LARGE_RECORD:
            outlines.save(database, agent)
        elif before and before.extensions:
            outlines.delete(database, session_id)
        held_before = before.life.processes if before else ()
        if agent.life.processes != held_before:
            if held_before:
                database.execute("DELETE FROM holds WHERE session_id = ?", [session_id])
            for process in agent.life.processes:
                insert(database, "holds", {"process": process.key, "session_id": session_id})
        return agent

    def delete(self, session_ids: Sequence[str]) -> None:
        where, parameters = one_of("session_id", session_ids)
        for table in (*_KEPT_WITH_AN_AGENT, "agents"):
            self._database.execute(f"DELETE FROM {table} WHERE {where}", parameters)
        where, parameters = one_of("other_id", session_ids)
        self._database.execute(f"DELETE FROM shared_edits WHERE {where}", parameters)

    def orphans(self) -> set[str]:
        """Return the ids of agents that an older release deleted without what is kept with them."""
        if not self._has_additions():
            return set()
        absent = "NOT EXISTS (SELECT 1 FROM agents WHERE session_id = kept.session_id)"
        return {
            session_id
            for table in _KEPT_WITH_AN_AGENT
            for (session_id,) in self._database.query(
                f"SELECT session_id FROM (SELECT DISTINCT session_id FROM {table}) AS kept "
                f"WHERE {absent}"
            )
        }

    def renew(self, process: Process) -> None:
        """Renew the lease of each agent in a process. It needs no transaction."""
        # A row at a time, outside the write lock, so that it cannot deadlock or hold up a hook.
        for (session_id,) in self._database.query(_HELD_BY, [process.key]):
            update = "UPDATE agents SET seen_at = ? WHERE session_id = ?"
            self._database.query(update, [self._database.now(), session_id])

    def _rows(self, where: Condition, record: str = "record", tail: str = "") -> list[Row]:
        sql = (
            f"SELECT session_id, updated_at, seen_at, {record} FROM agents WHERE {where[0]} {tail}"
        )
        return self._database.query(sql, where[1])

    def _decode(self, row: Row, whole: bool = True, cached: bool = False) -> Agent:
        session_id, _, seen_at, record = row
        try:
            decode = _cached_agent_from if cached and len(record) < _LARGEST_CACHED else _agent_from
            return decode(record, seen_at, whole)
        except codec.DECODING_ERRORS as error:
            raise DamagedAgent(self._database.location, session_id, error) from None

    def _decode_all(
        self,
        rows: list[Row],
        on_damage: Callable[[DamagedAgent], object],
        whole: bool = True,
        cached: bool = False,
    ) -> Iterator[Agent]:
        for row in rows:
            try:
                yield self._decode(row, whole, cached)
            except DamagedAgent as error:
                on_damage(error)


def _agent_from(record: str, seen_at: int, whole: bool) -> Agent:
    document = _DECODER.raw_decode(record)[0]
    document["seen_at"] = seen_at
    if not whole:
        document.pop("extensions", None)
        document["is_outline"] = True
    return codec.agent_from(document)


# A server lists the same neighbours again and again, and few of them change in between.
_cached_agent_from = lru_cache(maxsize=512)(_agent_from)


def _index_columns(agent: Agent) -> dict[str, object]:
    life, location, site = agent.life, agent.location, agent.location.site
    session_file = without_controls(extensions.session_file(agent) or "")[:PATH_LIMIT]
    signal = life.own_signal or life.hook_signal
    return {
        "session_id": agent.session_id,
        "slug": agent.name.slug,
        "ended": int(life.ended is not None),
        "updated_at": agent.updated_at,
        "seen_at": life.seen_at,
        "domain": life.processes[-1].pid_space if life.processes else None,
        "signal": signal.value if signal and len(life.processes) == 1 else None,
        "realm": agent.name.realm,
        "project": index_key(site, location.project),
        "directory": index_key(site, location.directory),
        "checkout": index_key(site, location.checkout),
        "alias": agent.alias and agent.alias.casefold(),
        "waiting_on": life.waiting_on,
        "agent_key": agent.launch.agent_key,
        "session_file": index_key(site, session_file or None),
        "search": searchable(agent, agent.summary or agent.title, location.branch),
    }
