"""The list as a person is shown it, and its forms for editors: the panel's data and Markdown."""

import re
import time
from collections.abc import Sequence

from identity.activity.overlaps import overlaps_of
from identity.agents.discover import Query, discover
from identity.agents.me import Me
from identity.agents.order import Row, arrange
from identity.agents.presence import Presence
from identity.agents.snapshot import Listing, Snapshot, take_snapshot
from identity.agents.views import agent_info
from identity.model.agent import ListScope
from identity.model.clock import SECOND, age
from identity.model.frozen import Frozen, replace
from identity.model.results import OverlapInfo, to_json
from identity.model.text import Json, counted, one_line, without_empty
from identity.sources.texts import passage

_LONGEST = 50  # An editor may give the panel's data to the model as well.
_MOST_OVERLAPS = 10
_NOT_DRAWN = ("slug", "state_since", "state_source", "updated_at")
_COLUMNS = ("Agent", "State", "Since", "Harness", "Branch", "Folder", "Task")
# What could open a tag, link, formula or emphasis, or end a cell; and what makes an address a link.
_MARKUP = re.compile(r"[\\`*_~\[\]<>&|$@]|:(?=//)|(?<=www)\.", re.IGNORECASE)


class Roster(Frozen):
    scope: ListScope
    project: str | None
    """The viewer's, whatever the scope."""
    viewer: str | None
    """The session id of the agent that asked."""
    rows: list[Row]
    truncated: bool
    overlaps: dict[str, list[OverlapInfo]]
    """By session id."""

    @property
    def blocked_families(self) -> set[str]:
        """The top agent of each terminal that needs the user, who answers its subagents there."""
        found, top = set(), ""
        for snapshot, depth in self.rows:
            top = top if depth else snapshot.agent.session_id
            if needs_user(snapshot):
                found.add(top)
        return found

    @property
    def terminals_blocked(self) -> int:
        return len(self.blocked_families)

    @property
    def shared_files(self) -> int:
        """How many files the overlaps are about."""
        files = {
            (snapshot.agent.location.project, overlap.file)
            for snapshot, _ in self.rows
            for overlap in self.overlaps_of(snapshot)
        }
        return len(files)

    def overlaps_of(self, snapshot: Snapshot) -> list[OverlapInfo]:
        return self.overlaps.get(snapshot.agent.session_id, [])


def read_with_the_blocked(
    presence: Presence, me: Me, query: Query, listing: Listing
) -> list[Snapshot]:
    """Return the listing's agents, and any that need the user but are beyond its limit."""
    agents = list(listing)
    if not listing.truncated or query.state:
        return agents
    listed = {each.agent.session_id for each in agents}
    return agents + [
        take_snapshot(presence, agent, is_caller=agent.session_id == me.caller.session_id)
        for agent in discover(presence, me.place, replace(query, state="blocked"))
        if agent.session_id not in listed
    ]


def draw_up(
    presence: Presence,
    me: Me,
    scope: ListScope,
    agents: list[Snapshot],
    truncated: bool,
    *,
    longest: int = _LONGEST,
) -> Roster:
    """Return the agents, most urgent first. It is cut afterwards, so the urgent ones stay."""
    rows = arrange(agents, by_urgency=True)
    return Roster(
        scope=scope,
        project=me.place.project,
        viewer=me.caller.session_id,
        rows=rows[:longest],
        truncated=truncated or len(rows) > longest,
        overlaps=overlaps_of(presence, [snapshot.agent for snapshot, _ in rows[:longest]]),
    )


def panel_data(roster: Roster) -> Json:
    about = {"scope": roster.scope, "project": roster.project, "viewer": roster.viewer}
    counts = {
        "truncated": roster.truncated or None,
        "terminals_blocked": roster.terminals_blocked or None,
        "shared_files": roster.shared_files or None,
    }
    agents = [_panel_row(each, depth, roster.overlaps_of(each)) for each, depth in roster.rows]
    return without_empty(about | counts) | {"agents": agents}


def markdown(roster: Roster) -> str:
    """Return the table under a heading. It gives times, not ages, so it changes only with news."""
    heading = _text(f"heading-{roster.scope}", project=_escape(roster.project or ""))
    if not roster.rows:
        return f"{heading}\n\n{_text('nobody')}\n"
    count = len(roster.rows)
    tally = f"Over {count} agents" if roster.truncated else counted(count, "agent")
    if urgent := roster.terminals_blocked:
        tally += f", {urgent}{'+' if roster.truncated and urgent == count else ''} blocked"
    rows = (_cells(each, depth, roster.overlaps_of(each)) for each, depth in roster.rows)
    lines = [_COLUMNS, ("---",) * len(_COLUMNS), *rows]
    table = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    more = [_text("truncated")] if roster.truncated else []
    return "\n\n".join([heading, _text("tally", tally=tally), table, *more]) + "\n"


def needs_user(snapshot: Snapshot) -> bool:
    return snapshot.state.value == "blocked"


def describe_wait(snapshot: Snapshot) -> str:
    stopped = " (stopped)" if snapshot.awaited_state == "stopped" else ""
    return f"Waits for {snapshot.awaited_name}{stopped}" if snapshot.awaited_name else ""


def describe_overlaps(overlaps: Sequence[OverlapInfo], realm: str | None = None) -> str:
    """Return one line about the gravest, and a count of the others. A `realm` is left unsaid."""
    if not overlaps:
        return ""
    first = min(overlaps, key=lambda each: (not each.same_checkout, each.file, each.agent))
    where = "in the same checkout" if first.same_checkout else "in another checkout"
    more = f" (+{len(overlaps) - 1} more)" if overlaps[1:] else ""
    agent = first.agent.removesuffix(f" of {realm}") if realm else first.agent
    return f"{agent} also edited {first.file}, {where}{more}"


def _panel_row(snapshot: Snapshot, depth: int, overlaps: list[OverlapInfo]) -> Json:
    fields = to_json(agent_info(snapshot))
    extra = {
        "depth": depth,
        "age": age(snapshot.taken_at - snapshot.state.at),
        "folder": snapshot.folder,
        "needs_user": needs_user(snapshot),
        "overlap": describe_overlaps(overlaps, snapshot.agent.name.realm),
        "overlaps": [to_json(each) for each in overlaps[:_MOST_OVERLAPS]],
    }
    return {
        key: value for key, value in (fields | extra).items() if value and key not in _NOT_DRAWN
    }


def _cells(snapshot: Snapshot, depth: int, overlaps: list[OverlapInfo]) -> tuple[str, ...]:
    agent, state = snapshot.agent, snapshot.state
    notes = ", ".join(filter(None, (agent.alias, "you" if snapshot.is_caller else None)))
    name = "└ " * depth + _escape(f"{agent.name} ({notes})" if notes else str(agent.name))
    value = f"**{state.value}**" if needs_user(snapshot) else state.value
    task = snapshot.summary and snapshot.summary.text
    return (
        name,
        f"{value}: {_escape(state.reason)}" if state.reason else value,
        _local_time(state.at, snapshot.taken_at),
        _escape(agent.launch.harness or ""),
        _escape(snapshot.branch or ""),
        _escape(":".join(filter(None, (agent.location.machine_to_show, snapshot.folder)))),
        _escape(
            " · ".join(filter(None, (describe_wait(snapshot), task, describe_overlaps(overlaps))))
        ),
    )


def _local_time(moment: int, now: int) -> str:
    then, today = time.localtime(moment // SECOND), time.localtime(now // SECOND)
    return time.strftime("%H:%M" if then[:3] == today[:3] else "%Y-%m-%d %H:%M", then)


def _escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def _text(key: str, **values: object) -> str:
    return passage("roster", key, **values)
