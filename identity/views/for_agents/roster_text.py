"""The list in its forms for editors: the panel's data, and a table in Markdown."""

import re
import time

from identity.agents.snapshot import Snapshot
from identity.model.clock import SECOND, age
from identity.model.results import OverlapInfo
from identity.model.text import Json, counted, one_line, without_empty
from identity.sources.texts import passage
from identity.views.for_agents.replies import agent_info
from identity.views.roster import (
    Roster,
    describe_overlaps,
    describe_wait,
    needs_user,
    project_to_read,
)

_MOST_ROWS = 50  # An editor may give the panel's data to the model as well.
_MOST_OVERLAPS = 10
_NOT_DRAWN = ("slug", "state_since", "state_source", "updated_at")
_COLUMNS = ("Agent", "State", "Since", "Harness", "Branch", "Folder", "Task")
# What could open a tag, link, formula or emphasis, or end a cell; and what makes an address a link.
_MARKUP = re.compile(r"[\\`*_~\[\]<>&|$@]|:(?=//)|(?<=www)\.", re.IGNORECASE)


def panel_data(roster: Roster) -> Json:
    project, rows = project_to_read(roster.project), roster.most_urgent(_MOST_ROWS)
    about = {"scope": roster.scope, "project": project, "viewer": roster.viewer}
    counts = {
        "truncated": roster.truncated or None,
        "left_out": len(roster.rows) - len(rows) or None,
        "unseen": roster.unseen or None,
        "terminals_blocked": roster.terminals_blocked or None,
        "shared_files": roster.shared_files or None,
    }
    agents = [_panel_row(each, depth, roster.warnings_of(each)) for each, depth in rows]
    return without_empty(about | counts) | {"agents": agents}


def markdown(roster: Roster) -> str:
    """Return the table under a heading. It gives times, not ages, so it changes only with news."""
    heading = _text(
        f"heading-{roster.scope}", project=_escape(project_to_read(roster.project) or "")
    )
    if not roster.rows:
        return f"{heading}\n\n{_text('nobody')}\n"
    count = len(roster.rows)
    tally = f"Over {count} agents" if roster.truncated else counted(count, "agent")
    if urgent := roster.terminals_blocked:
        tally += f", {urgent} blocked"
    shown = roster.most_urgent(_MOST_ROWS)
    rows = (_cells(each, depth, roster.warnings_of(each)) for each, depth in shown)
    lines = [_COLUMNS, ("---",) * len(_COLUMNS), *rows]
    table = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    more = [_text("truncated", count=len(shown))] if count > len(shown) else []
    return "\n\n".join([heading, _text("tally", tally=tally), table, *more]) + "\n"


def _panel_row(snapshot: Snapshot, depth: int, overlaps: list[OverlapInfo]) -> Json:
    fields = agent_info(snapshot).to_dict()
    extra = {
        "depth": depth,
        "age": age(snapshot.taken_at - snapshot.state.at),
        "folder": snapshot.agent.folder,
        "project": project_to_read(snapshot.agent.location.project),
        "needs_user": needs_user(snapshot),
        "overlap": describe_overlaps(overlaps, snapshot.agent.name.realm),
        "overlaps": [each.to_dict() for each in overlaps[:_MOST_OVERLAPS]],
        "overlaps_left_out": len(overlaps[_MOST_OVERLAPS:]),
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
        _escape(":".join(filter(None, (agent.location.machine_to_show, snapshot.agent.folder)))),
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
