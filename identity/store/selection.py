"""The filters that the database applies itself, through its indexes."""

from identity.model.agent import Agent, State, Summary
from identity.model.frozen import Frozen
from identity.model.text import as_key
from identity.store.edits import COMMITTED, OVER, RETIRED, UNCOMMITTED
from identity.store.sql import Condition, all_of, any_of, index_key, like, one_of, short_key


class PathInProject(Frozen):
    projects: tuple[str, ...]
    path: str
    """Empty for the whole project."""
    may_be_folder: bool

    def covers(self, project: str, path: str) -> bool:
        is_inside = self.may_be_folder and path.startswith(f"{self.path}/".removeprefix("/"))
        return project in self.projects and (path == self.path or is_inside)


class Selection(Frozen):
    ended: bool | None = False
    """True for the agents known to have ended, False for the rest, and None for both."""
    pid_space: str | None = None
    """The reader's own. The next three filters pass every agent in it, which the reader probes."""
    seen_since: int | None = None
    signal: State | None = None
    text: str | None = None
    """Part of what `searchable` returns, in any case."""
    session_ids: tuple[str, ...] | None = None
    projects: tuple[str, ...] | None = None
    submodule: str | None = None
    """Those with uncommitted edits in this checkout count as in the projects too."""
    directory: str | None = None
    checkout: str | None = None
    realm: str | None = None
    waiting_on: str | None = None
    """A session id. This passes those who wait for one that contains it, too."""
    harness: str | None = None
    """Matched as text, so a few other agents pass too."""
    edited: PathInProject | None = None
    starts_with: tuple[str, str] | None = None
    """The start of its slug, or else of its session id. This passes a few others too."""
    updated_since: int | None = None
    updated_before: int | None = None

    def condition(self, site: str) -> Condition:
        assert self.ended is not None, "each half needs a query of its own"
        found: list[Condition] = [("ended = ?", [int(self.ended)])]
        if self.seen_since is not None:
            sql = "(domain IS NULL OR domain = ? OR seen_at > ?)"
            found.append((sql, [self.pid_space, self.seen_since]))
        if self.signal:
            sql = "(signal IS NULL OR domain = ? OR signal = ?)"
            found.append((sql, [self.pid_space, self.signal]))
        if self.session_ids is not None:
            found.append(one_of("session_id", self.session_ids))
        if self.projects is not None:
            within = [one_of("project", [index_key(site, name) for name in self.projects])]
            if self.submodule:
                editors = (
                    f"SELECT session_id FROM edits WHERE stage = {UNCOMMITTED} AND checkout = ?"
                )
                within.append((f"session_id IN ({editors})", [short_key(site, self.submodule)]))
            found.append(any_of(within))
        if self.text:
            is_ours = "domain = ?", [self.pid_space]
            found.append(any_of([like("search", self.text.casefold()), is_ours]))
        if self.waiting_on:
            found.append(waits_for(self.waiting_on))
        if self.harness:
            found.append(like("document", f'"harness":"{self.harness}"'))
        if self.edited:
            found.append(_has_edited(self.edited, site, self.ended))
        if self.starts_with:
            starts = zip(("slug", "session_id"), self.starts_with, strict=True)
            found.append(any_of([like(column, start, "{}%") for column, start in starts]))
        comparisons = {
            "directory = ?": index_key(site, self.directory),
            "checkout = ?": index_key(site, self.checkout),
            "realm = ?": self.realm,
            "updated_at >= ?": self.updated_since,
            "updated_at < ?": self.updated_before,
        }
        found += [(sql, [value]) for sql, value in comparisons.items() if value is not None]
        return all_of(found)


def waits_for(session_id: str) -> Condition:
    # The column lists all that an agent waits for. The first test leads to its index.
    return all_of([("waiting_on > ''", []), like("waiting_on", session_id)])


def searchable(agent: Agent, summary: Summary | None, branch: str | None) -> str:
    """Return the words that a query is matched against."""
    launch, name = agent.launch, agent.name
    words = (str(name), name.slug, launch.seat, launch.role, launch.harness, agent.alias, branch)
    return "\n".join(filter(None, (*words, summary and summary.text))).casefold()


def _has_edited(wanted: PathInProject, site: str, ended: bool) -> Condition:
    projects, keys = one_of("project", [short_key(site, name) for name in wanted.projects])
    paths: list[Condition] = [("path = ?", [wanted.path])]
    if wanted.may_be_folder:  # Not LIKE, which ignores letter case in SQLite.
        folder = as_key(f"{wanted.path}/".removeprefix("/"))
        paths.append((f"substr(path, 1, {len(folder)}) = ?", [folder]))
    matching, values = any_of(paths)
    stages = (UNCOMMITTED, COMMITTED, OVER, *([RETIRED] if ended else []))
    editors = f"SELECT session_id FROM edits WHERE {projects} AND stage IN {stages} AND {matching}"
    return f"session_id IN ({editors})", [*keys, *values]
