"""The list of agents in order of urgency, which `watch`, tables and editors share."""

from collections import defaultdict
from collections.abc import Sequence

from identity.agents.me import Me
from identity.agents.presence import Presence
from identity.agents.snapshot import Listing, Snapshot
from identity.edits.overlaps import overlaps_of
from identity.model.agent import ListScope
from identity.model.clock import DAY
from identity.model.frozen import Frozen
from identity.model.projects import is_path, short_name, shown_project
from identity.model.results import OverlapInfo
from identity.store.registry import Registry

Row = tuple[Snapshot, int]
"""An agent, and how many parents above it are shown."""

_URGENCY = ("blocked", "interrupted", "unseen", "waiting", "working", "idle", "unknown", "stopped")


class Roster(Frozen):
    scope: ListScope
    project: str | None
    """The viewer's, whatever the scope."""
    viewer: str | None
    """The session id of the agent that asked."""
    rows: list[Row]
    truncated: bool
    """More agents are running than were read. None of those needs the user."""
    overlaps: dict[str, list[OverlapInfo]]
    """By session id."""
    asking: dict[str, str]
    """What each open dialog asks, by session id. It is for people only."""

    @property
    def blocked_families(self) -> set[str]:
        """The top agent of each terminal that needs the user, who answers its subagents there."""
        return self.families_blocked_for(None)

    def families_blocked_for(self, span: int | None) -> set[str]:
        """Return those of `blocked_families` that have needed the user for so long."""
        return {
            snapshot.agent.lineage[-1]
            for snapshot, _ in self.rows
            if needs_user(snapshot)
            if span is None or snapshot.taken_at - snapshot.state.at >= span
        }

    @property
    def unseen(self) -> int:
        return sum(snapshot.is_unseen for snapshot, _ in self.rows)

    def most_urgent(self, count: int) -> list[Row]:
        """Return so many rows, in order. All that need the user stay, under their parents."""
        urgent = {key for each, _ in self.rows if needs_user(each) for key in each.agent.lineage}
        ranked = sorted(self.rows, key=lambda row: (row[0].agent.session_id not in urgent, row[1]))
        kept = urgent | {each.agent.session_id for each, _ in ranked[:count]}
        return [row for row in self.rows if row[0].agent.session_id in kept]

    @property
    def terminals_blocked(self) -> int:
        return len(self.blocked_families)

    @property
    def shared_files(self) -> int:
        """How many files the warnings are about."""
        files = {
            (snapshot.agent.location.project, overlap.file)
            for snapshot, _ in self.rows
            for overlap in self.warnings_of(snapshot)
        }
        return len(files)

    def overlaps_of(self, snapshot: Snapshot) -> list[OverlapInfo]:
        return self.overlaps.get(snapshot.agent.session_id, [])

    def warnings_of(self, snapshot: Snapshot) -> list[OverlapInfo]:
        return [each for each in self.overlaps_of(snapshot) if each.conflict is not False]


def build_roster(
    registry: Registry,
    presence: Presence,
    me: Me,
    listing: Listing,
    agents: list[Snapshot],
) -> Roster:
    asking = {e.agent.session_id: presence.asking(e.agent) for e in agents if needs_user(e)}
    return Roster(
        scope=listing.scope,
        project=me.place.project and shown_project(me.place.project),
        viewer=me.caller.session_id,
        rows=arrange(agents, by_urgency=True),
        truncated=listing.truncated,
        overlaps=overlaps_of(registry, presence, [each.agent for each in agents]),
        asking={session_id: text for session_id, text in asking.items() if text},
    )


def arrange(snapshots: list[Snapshot], *, by_urgency: bool) -> list[Row]:
    """Put subagents under their parents. A family is as urgent as its most urgent member."""
    shown = {each.agent.session_id for each in snapshots}
    children: dict[str | None, list[Snapshot]] = defaultdict(list)
    for each in snapshots:
        parent = each.agent.launch.parent
        children[parent if parent in shown else None].append(each)

    def rows_under(parent: str | None, depth: int) -> list[Row]:
        families = [
            [(child, depth), *rows_under(child.agent.session_id, depth + 1)]
            for child in children[parent]
        ]
        if by_urgency:
            families.sort(key=lambda rows: min(_urgency(each) for each, _ in rows))
        return [row for rows in families for row in rows]

    return rows_under(None, 0)


def needs_user(snapshot: Snapshot) -> bool:
    return snapshot.state.value == "blocked"


def describe_calls(roster: Roster) -> str:
    """Return words such as `2 need you, 1 finished`, or nothing if nobody awaits the user."""
    finished = f"{roster.unseen} finished" if roster.unseen else ""
    return ", ".join(filter(None, (describe_need(roster.terminals_blocked), finished)))


def describe_need(count: int) -> str:
    return f"{count} {'needs' if count == 1 else 'need'} you" if count else ""


def describe_wait(snapshot: Snapshot) -> str:
    stopped = " (stopped)" if snapshot.awaited_state == "stopped" else ""
    return f"Waits for {snapshot.awaited_name}{stopped}" if snapshot.awaited_name else ""


def describe_overlaps(overlaps: Sequence[OverlapInfo], realm: str | None = None) -> str:
    """Return one line about the gravest, and a count of the others. A `realm` is left unsaid."""
    if not overlaps:
        return ""
    first = min(overlaps, key=lambda each: (not each.same_checkout, each.file, each.agent))
    more = f" (+{len(overlaps) - 1} more)" if overlaps[1:] else ""
    agent = first.agent.removesuffix(f" of {realm}") if realm else first.agent
    return f"{agent} also edited {first.file}, {where_they_overlap(first)}{more}"


def where_they_overlap(overlap: OverlapInfo) -> str:
    merge = {True: ", with a conflict", False: ", and it merges", None: ""}[overlap.conflict]
    return "in the same checkout" if overlap.same_checkout else f"in another checkout{merge}"


def project_to_read(project: str | None) -> str | None:
    """Return a project's origin or, if it has none, the name of its folder."""
    return project and (short_name(project) if is_path(project) else project)


def _urgency(snapshot: Snapshot) -> tuple[int, int]:
    """Return a sort key, lowest first. Only a change of state moves a row, so lists hold still."""
    state = snapshot.state
    is_fresh_loss = state.reason == "interrupted" and snapshot.taken_at - state.at < DAY
    kind = "interrupted" if is_fresh_loss else "unseen" if snapshot.is_unseen else state.value
    rank = _URGENCY.index(kind)
    if state.value == "blocked":  # The one that has needed the user longest, as for `go`.
        return rank, state.at
    return rank, -(snapshot.agent.created_at if state.value == "unknown" else state.at)
