"""The table of agents."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Literal

from identity.model.agent import Agent, Extension, Name, Process
from identity.model.errors import Damaged
from identity.model.frozen import replace
from identity.model.rules import PATH_LIMIT
from identity.model.text import one_line, without_controls
from identity.rust_format import extensions
from identity.store import codec
from identity.store.database import Database, Row
from identity.store.migrations import FORMAT
from identity.store.selection import Selection, searchable
from identity.store.sql import Condition, all_of, index_key, insert, like, one_of
from identity.turns.state import recorded_state

_LARGEST_CACHED = 4096
_PAGE = 100
_NOT_READ: Mapping[str, Extension] = {}
"""The extensions of an agent that was read without them."""
_KEPT_WITH_AN_AGENT = ("holds", "changes", "edits", "shared_edits")
_ORDERED_BY = "session_id, updated_at"
_HELD_BY = "SELECT session_id FROM holds WHERE process = ?"


class DamagedAgent(Damaged):
    def __init__(self, location: str, session_id: str, cause: Exception) -> None:
        self.session_id = session_id
        fault = one_line(str(cause))
        super().__init__(
            f"the registry {location} holds a damaged record for session {session_id} ({fault}); "
            "`agent-id import` restores it from a backup, and `agent-id prune` removes it"
        )


class AgentTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, session_id: str) -> Agent | None:
        rows = self._rows(("session_id = ?", [session_id]))
        return self._decode(rows[0]) if rows else None

    def get_if_readable(self, session_id: str | None) -> Agent | None:
        """Return an agent, or None if it has been pruned or its record is damaged."""
        with suppress(Damaged):
            return self.get(session_id) if session_id else None
        return None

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

    def reserve_name(self, name: Name) -> bool:
        """Return whether a name is free, and no running agent has its first part.

        If so, nobody else takes either until the commit.
        """
        first, locked = name.slug[: len(name.first) + 1], list[bool]()
        self._database.try_lock(f"name:{first}", locked.append)
        shares_first, parameters = like("slug", first, "{}%")
        sql = (
            "SELECT 1 FROM agents WHERE slug = ? "
            f"UNION ALL SELECT 1 FROM agents WHERE ended = 0 AND {shares_first} LIMIT 1"
        )
        taken = self._database.query(sql, [name.slug, *parameters])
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

        agents = self._decode_all(self._rows(where), fail_on_first)
        return {each.session_id: each for each in agents}

    def newest_first(
        self, selection: Selection, *, expected: int = _PAGE, with_extensions: bool = False
    ) -> Iterator[Agent]:
        """Yield each selected agent once, even if it writes, stops or is resumed meanwhile.

        `expected` is how many the caller thinks it will take. A caller that takes more costs one
        query for the ids of all the others, which are then read a page at a time.
        """
        columns = _columns(with_extensions)
        rows = self._in_order(selection, columns, f"LIMIT {expected:d}")
        yield from self._decode_all(rows, with_extensions=with_extensions)
        if len(rows) < expected:
            return
        given = {row[0] for row in rows}
        rest = (key for key, _ in self._in_order(selection, _ORDERED_BY) if key not in given)
        while page := list(islice(rest, _PAGE)):
            found = {row[0]: row for row in self._rows(one_of("session_id", page), columns)}
            rows = [found[key] for key in page if key in found]
            yield from self._decode_all(rows, with_extensions=with_extensions)

    def oldest_first(
        self, selection: Selection, on_damage: Callable[[DamagedAgent], object]
    ) -> Iterator[Agent]:
        """Yield the selected agents, whole, in constant memory. One that writes is met again."""
        selected = where = selection.condition(self._database.site)
        order = f"ORDER BY updated_at, session_id LIMIT {_PAGE}"
        while rows := self._rows(where, tail=order):
            yield from self._decode_all(rows, on_damage)
            session_id, at, *_ = rows[-1]
            later = "updated_at >= ? AND (updated_at > ? OR session_id > ?)", [at, at, session_id]
            where = all_of([selected, later])

    def count(self, selection: Selection) -> int:
        where, parameters = selection.condition(self._database.site)
        ((count,),) = self._database.query(f"SELECT COUNT(*) FROM agents WHERE {where}", parameters)
        return int(count)

    def unchanged(self, agents: Sequence[Agent]) -> set[str]:
        """Return the ids of those that have not been updated since they were read."""
        read_as = {agent.session_id: agent.updated_at for agent in agents}
        where, parameters = one_of("session_id", list(read_as))
        sql = f"SELECT session_id, updated_at FROM agents WHERE {where}"
        return {key for key, at in self._database.query(sql, parameters) if read_as[key] == at}

    def save(self, agent: Agent, before: Agent | None) -> Agent:
        """Store `agent` in place of `before`, which this transaction read. Return it as stored."""
        assert agent.extensions is not _NOT_READ, "saving it would erase its extensions"
        if before and agent.version <= before.version:
            agent = replace(agent, least_version=before.version + 1)
        database, session_id, columns = self._database, agent.session_id, _index_columns(agent)
        content = {
            "format": FORMAT,
            "document": codec.dumps(replace(agent, extensions={})),
            "extensions": codec.dumps(agent.extensions) if agent.extensions else None,
        }
        if before is None:
            insert(database, "agents", columns | content)
        else:
            old = _index_columns(before)  # Naming only what changed spares the other indexes.
            changed = {name: each for name, each in columns.items() if each != old[name]} | content
            assignments = ", ".join(f"{name} = ?" for name in changed)
            update = f"UPDATE agents SET {assignments} WHERE session_id = ?"
            database.execute(update, [*changed.values(), session_id])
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

    def renew(self, process: Process) -> None:
        """Renew the lease of each agent in a process. It needs no transaction."""
        # A row at a time, outside the write lock, so that it cannot deadlock or hold up a hook.
        for (session_id,) in self._database.query(_HELD_BY, [process.key]):
            update = "UPDATE agents SET seen_at = ? WHERE session_id = ?"
            self._database.query(update, [self._database.now(), session_id])

    def _rows(self, where: Condition, columns: str = "", tail: str = "") -> list[Row]:
        sql = f"SELECT {columns or _columns(True)} FROM agents WHERE {where[0]} {tail}"
        return self._database.query(sql, where[1])

    def _in_order(self, selection: Selection, columns: str, limit: str = "") -> list[Row]:
        """Return rows, newest first. The running and the ended are apart in the index."""
        halves = (False, True) if selection.ended is None else (selection.ended,)
        parts = [replace(selection, ended=each).condition(self._database.site) for each in halves]
        tail = f"ORDER BY updated_at DESC, session_id DESC {limit}"
        selects = [f"SELECT {columns} FROM agents WHERE {where} {tail}" for where, _ in parts]
        both = " UNION ALL ".join(f"SELECT * FROM ({each}) AS half" for each in selects)
        sql = f"{both} {tail}" if selects[1:] else selects[0]
        return self._database.query(sql, [value for _, values in parts for value in values])

    def _decode(self, row: Row, with_extensions: bool = True) -> Agent:
        session_id, _, seen_at, written_in, document, extensions = row
        try:
            decode = _agent_from if len(document) < _LARGEST_CACHED else _agent_from.__wrapped__
            agent = decode(document, written_in, seen_at, with_extensions)
            if extensions:
                stored = json.loads(extensions).items()
                agent = replace(agent, extensions={k: Extension(**each) for k, each in stored})
        except codec.DECODING_ERRORS as error:
            raise DamagedAgent(self._database.location, session_id, error) from None
        return agent

    def _decode_all(
        self,
        rows: list[Row],
        on_damage: Callable[[DamagedAgent], object] = lambda _: None,
        with_extensions: bool = True,
    ) -> Iterator[Agent]:
        for row in rows:
            try:
                yield self._decode(row, with_extensions)
            except DamagedAgent as error:
                on_damage(error)


def _columns(with_extensions: bool) -> str:
    extensions = "extensions" if with_extensions else "NULL AS extensions"
    return f"{_ORDERED_BY}, seen_at, format, document, {extensions}"


@lru_cache(maxsize=600)  # A server or `watch` lists the same neighbours again and again.
def _agent_from(document: str, written_in: int, seen_at: int, with_extensions: bool) -> Agent:
    agent = codec.build(Agent, json.loads(document), written_in)
    if agent.life.seen_at != seen_at:
        agent = replace(agent, life=replace(agent.life, seen_at=seen_at))
    return agent if with_extensions else replace(agent, extensions=_NOT_READ)


def _index_columns(agent: Agent) -> dict[str, object]:
    life, location, site = agent.life, agent.location, agent.location.site
    session_file = without_controls(extensions.session_file(agent) or "")[:PATH_LIMIT]
    signal = recorded_state(life)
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
        "waiting_on": " ".join(life.awaited) or None,
        "agent_key": agent.launch.agent_key,
        "session_file": index_key(site, session_file or None),
        "search": searchable(agent, agent.summary or agent.title, location.branch),
    }
