"""The `Store`, in the SQL that SQLite and PostgreSQL have in common."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from identity.model import lean_json
from identity.model.errors import Unavailable
from identity.model.records import Agent, Process, is_path
from identity.model.revisions import Audience, Revision
from identity.model.rules import PATH_LIMIT
from identity.model.text import text_at, without_controls
from identity.store import codec
from identity.store.migrations import schema_version
from identity.store.selection import Selection

TYPE_CHECKING = False
if TYPE_CHECKING:
    from identity.store.protocol import Database

_EVERY_PROJECT = "*"
_LONGEST_KEY = 500  # characters of up to 4 bytes; a PostgreSQL index entry holds about 2,700
_UNIQUE_ENOUGH = ("slug", "alias", "agent_key", "session_file")


class SqlStore:
    """See `Store` for what each method promises."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._query = database.query
        self.site = database.site

    def now(self) -> int:
        return self._database.now()

    @contextmanager
    def writing(self, *, wait: bool = True) -> Iterator[None]:
        with self._database.transaction(wait=wait):
            schema_version(self._database)  # A newer release may have migrated it since we opened.
            yield

    def check(self) -> str:
        location = self._database.check()
        self.select(Selection())
        return location

    def get(self, session_id: str) -> Agent | None:
        return next(iter(self._agents("session_id = ?", [session_id])), None)

    def find(self, field: str, value: str) -> list[Agent]:
        assert field in _UNIQUE_ENOUGH
        keys = {"alias": value.casefold(), "session_file": _placed(self.site, value)}
        return self._agents(f"{field} = ?", [keys.get(field, value)])

    def held_by(self, process: Process) -> list[Agent]:
        held = "SELECT session_id FROM holds WHERE process = ?"
        return self._agents(f"session_id IN ({held})", [process.key])

    def select(self, selection: Selection, limit: int | None = None) -> list[Agent]:
        conditions = list(self._conditions(selection))
        where = " AND ".join(condition for condition, _ in conditions)
        parameters = [value for _, values in conditions for value in values]
        cut = "" if limit is None else f" LIMIT {limit:d}"
        return self._agents(f"{where} ORDER BY updated_at DESC{cut}", parameters)

    def _conditions(self, wanted: Selection) -> Iterator[tuple[str, Sequence[object]]]:
        yield "ended = ?", [int(wanted.ended)]
        if wanted.reachable:
            yield "(domain IS NULL OR domain = ? OR seen_at > ?)", wanted.reachable
        if wanted.signalled:
            yield "(signal IS NULL OR domain = ? OR signal = ?)", wanted.signalled
        if wanted.session_ids is not None:
            yield _one_of("session_id", wanted.session_ids)
        if wanted.projects is not None:
            yield _one_of("project", [_placed(self.site, name) for name in wanted.projects])
        if wanted.text:
            literal = (
                wanted.text.casefold().replace("!", "!!").replace("%", "!%").replace("_", "!_")
            )
            yield "search LIKE ? ESCAPE '!'", [f"%{literal}%"]
        comparisons = {
            "directory = ?": _placed(self.site, wanted.directory),
            "checkout = ?": _placed(self.site, wanted.checkout),
            "realm = ?": wanted.realm,
            "waiting_on = ?": wanted.waiting_on,
            "updated_at >= ?": wanted.updated_since,
            "updated_at < ?": wanted.updated_before,
        }
        yield from ((sql, [value]) for sql, value in comparisons.items() if value is not None)

    def _agents(self, where: str, parameters: Sequence[object]) -> list[Agent]:
        rows = self._query(f"SELECT record, seen_at FROM agents WHERE {where}", parameters)
        with self._decoding():
            return [codec.agent_from(lean_json.loads(row) | {"seen_at": at}) for row, at in rows]

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, KeyError) as error:
            raise Unavailable(
                f"the registry {self._database.location} holds a damaged record ({error}); "
                "restore it from a backup"
            ) from None

    def save(self, agent: Agent, before: Agent | None) -> None:
        columns = _columns(agent)
        if before is None:
            self._insert("agents", columns)
        else:
            old = _columns(before)  # Naming only what changed spares the other indexes a write.
            changed = {name: value for name, value in columns.items() if value != old[name]}
            changed["record"] = columns["record"]
            assignments = ", ".join(f"{name} = ?" for name in changed)
            update = f"UPDATE agents SET {assignments} WHERE session_id = ?"
            self._query(update, [*changed.values(), agent.session_id])
        if agent.holders != (before.holders if before else ()):
            if before and before.holders:
                self._query("DELETE FROM holds WHERE session_id = ?", [agent.session_id])
            for holder in agent.holders:
                self._insert("holds", {"process": holder.key, "session_id": agent.session_id})

    def delete(self, session_id: str) -> None:
        self._query("DELETE FROM holds WHERE session_id = ?", [session_id])
        self._query("DELETE FROM agents WHERE session_id = ?", [session_id])

    def renew(self, process: Process) -> None:
        # A row at a time, outside the write lock: it cannot deadlock or hold up a hook.
        for (held,) in self._query("SELECT session_id FROM holds WHERE process = ?", [process.key]):
            self._query("UPDATE agents SET seen_at = ? WHERE session_id = ?", [self.now(), held])

    def marked(self, name: str) -> bool:
        return bool(self._query("SELECT 1 FROM marks WHERE name = ?", [f"{self.site}:{name}"]))

    def mark(self, name: str) -> None:
        self._insert("marks", {"name": f"{self.site}:{name}"})

    def heads(self, audience: Audience) -> list[Revision]:
        where, parameters = self._applying(audience)
        newest = f"SELECT MAX(number) FROM revisions WHERE {where} AND status = ? GROUP BY scope"
        return self._revisions(f"number IN ({newest})", [*parameters, "applied"])

    def revisions(self, audience: Audience | None, status: str | None = None) -> list[Revision]:
        where, parameters = self._applying(audience) if audience else ("number > 0", [])
        if status:
            return self._revisions(f"{where} AND status = ?", [*parameters, status])
        return self._revisions(where, parameters)

    def revision(self, number: int) -> Revision | None:
        return next(iter(self._revisions("number = ?", [number])), None)

    def last_revision(self) -> int:
        return int(self._query("SELECT MAX(number) FROM revisions")[0][0] or 0)

    def save_revision(self, revision: Revision) -> None:
        project = _placed(revision.site, next(iter(revision.audience.projects), ""))
        self._query("DELETE FROM revisions WHERE number = ?", [revision.number])
        self._insert(
            "revisions",
            {
                "number": revision.number,
                "status": revision.status,
                "scope": revision.scope,
                "project": _EVERY_PROJECT if revision.scope == "user" else project,
                "role": revision.audience.role or "",
                "record": codec.encode(revision),
            },
        )

    def _applying(self, audience: Audience) -> tuple[str, Sequence[object]]:
        names = [_placed(self.site, name) for name in audience.projects or ("",)]
        where, projects = _one_of("project", [_EVERY_PROJECT, *names])
        return f"{where} AND role IN ('', ?)", [*projects, audience.role or ""]

    def _revisions(self, where: str, parameters: Sequence[object]) -> list[Revision]:
        rows = self._query(
            f"SELECT record FROM revisions WHERE {where} ORDER BY number", parameters
        )
        with self._decoding():
            return [codec.revision_from(lean_json.loads(record)) for (record,) in rows]

    def _insert(self, table: str, columns: dict[str, object]) -> None:
        names, marks = ", ".join(columns), ", ".join("?" * len(columns))
        self._query(f"INSERT INTO {table} ({names}) VALUES ({marks})", list(columns.values()))


def _columns(agent: Agent) -> dict[str, object]:
    words = (agent.name, agent.slug, agent.seat, agent.alias, agent.summary and agent.summary.text)
    own = agent.extensions.get("omp") or agent.extensions.get(agent.harness or "")
    session_file = without_controls((own and text_at(own.data, "session_file")) or "")[:PATH_LIMIT]
    signal = agent.said or agent.observed
    return {
        "session_id": agent.session_id,
        "slug": agent.slug,
        "ended": int(agent.ended is not None),
        "updated_at": agent.updated_at,
        "seen_at": agent.seen_at,
        "domain": agent.holders[-1].domain if agent.holders else None,
        "signal": signal.value if signal and len(agent.holders) == 1 else None,
        "realm": agent.realm,
        "project": _placed(agent.site, agent.project),
        "directory": _placed(agent.site, agent.directory),
        "checkout": _placed(agent.site, agent.checkout),
        "alias": agent.alias and agent.alias.casefold(),
        "waiting_on": agent.waiting_on,
        "agent_key": agent.agent_key,
        "session_file": _placed(agent.site, session_file or None),
        "search": "\n".join(word for word in words if word).casefold(),
        "record": codec.encode(agent),
    }


def _placed(site: str, name: str | None) -> str | None:
    """A path or project as it is indexed: a path belongs to its site, and a long key is hashed."""
    key = site + name if name and is_path(name) else name
    if key is None or len(key) <= _LONGEST_KEY:
        return key
    from hashlib import sha256

    return sha256(key.encode()).hexdigest()


def _one_of(column: str, values: Sequence[object]) -> tuple[str, Sequence[object]]:
    return f"{column} IN ({', '.join('?' * len(values)) or 'NULL'})", values
