"""A list of agents as a table for a terminal, for `discover`, `who` and `watch`.

What an agent is doing goes under its row, where it has the whole width. So does a column for which
there is no room. All of it is `Text`, which Rich never reads as markup.
"""

import os
from collections.abc import Mapping
from typing import Literal

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.padding import Padding
from rich.text import Text

from identity.agents.snapshot import Snapshot
from identity.model.agent import State, StateReason
from identity.model.clock import age
from identity.model.text import counted, one_line
from identity.views.roster import Row, arrange, describe_wait

_STYLES = {"blocked": "bold red", "waiting": "yellow", "working": "green", "idle": "cyan"}
_NARROWEST = 24  # A column that would be cut further moves under the row.
GAP = 2
DOT = " · "
NAME_WIDTHS = (12, 38)
UNSEEN_MARK = "●"


def console(*, stderr: bool = False) -> Console:
    # Rich's own NO_COLOR keeps bold and dim; people who set it expect no escapes at all.
    colours: Literal["auto"] | None = None if os.environ.get("NO_COLOR") else "auto"
    return Console(color_system=colours, highlight=False, stderr=stderr)


def agent_table(agents: list[Snapshot]) -> RenderableType:
    return _PrintedTable(arrange(agents, by_urgency=False))


def describe_lost(count: int) -> str:
    return f"{counted(count, 'agent')} can be brought back: run agent-id resume."


def state_text(state: State, reason: StateReason | None) -> Text:
    style = "magenta" if reason == "interrupted" else _STYLES.get(state, "dim")
    return Text(one_line(f"{state}: {reason}" if reason else state), style)


class Rows:
    """The words for each row of a list, without what the list as a whole makes plain."""

    def __init__(self, rows: list[Row]) -> None:
        realms = {snapshot.agent.name.realm for snapshot, _ in rows}
        self._realm = realms.pop() if len(realms) == 1 else None
        self._by_id = {snapshot.agent.session_id: snapshot for snapshot, _ in rows}

    def name(self, snapshot: Snapshot, depth: int) -> str:
        name, branching = snapshot.agent.name, "  " * (depth - 1) + "└ " if depth else ""
        return branching + one_line(f"{name.first} {name.family}" if self._realm else str(name))

    def doing(self, snapshot: Snapshot) -> Text:
        """Return whom it waits for, and its task."""
        wait = describe_wait(snapshot)
        wait = wait.replace(f" of {self._realm}", "") if self._realm else wait
        task = snapshot.summary.text if snapshot.summary else ""
        edit = f"Its edit is {snapshot.edit.status}" if snapshot.edit else ""
        return joined(Text(edit, "bold"), Text(one_line(wait), "yellow"), Text(one_line(task)))

    def facts(self, snapshot: Snapshot) -> dict[str, str]:
        """Return its branch, alias, folder and the like. A subagent's parent's are left empty."""
        facts, launch = _whereabouts(snapshot), snapshot.agent.launch
        if parent := self._by_id.get(launch.parent or ""):
            shared = _whereabouts(parent)
            facts = {key: None if each == shared[key] else each for key, each in facts.items()}
        facts["harness"] = "@".join(filter(None, (launch.role, facts["harness"])))
        facts |= {"alias": snapshot.agent.alias, "you": "you" if snapshot.is_caller else None}
        return {key: one_line(each) if each else "" for key, each in facts.items()}


def _whereabouts(snapshot: Snapshot) -> dict[str, str | None]:
    agent, folder = snapshot.agent, snapshot.agent.folder
    return {
        "branch": snapshot.branch,
        "seat": agent.launch.seat,
        "harness": agent.launch.harness,
        "machine": agent.location.machine_to_show,
        "folder": folder and f"{folder}/",
    }


def first_columns(snapshot: Snapshot, name: str) -> dict[str, Text]:
    branching, mark, rest = name.rpartition("└ ")
    state = snapshot.state
    return {
        "AGENT": Text.assemble((branching + mark, "dim"), (rest, "bold")),
        "STATE": state_text(state.value, state.reason),
        "FOR": Text(age(snapshot.taken_at - state.at).rjust(3), "dim"),
    }


def aligned(cells: Mapping[str, Text], widths: Mapping[str, int]) -> Text:
    """Return one line of the columns that have a width. This changes the cells."""
    for title, width in widths.items():
        cells[title].truncate(width, overflow="ellipsis", pad=True)
    line = Text(" " * GAP, no_wrap=True, overflow="ellipsis").join(cells[e] for e in widths)
    line.rstrip()
    return line


def header(widths: Mapping[str, int]) -> Text:
    return aligned({title: Text(title, "dim") for title in widths}, widths)


def joined(*parts: Text) -> Text:
    return Text(overflow="fold").join(
        Text.assemble((DOT if number else "", "dim"), part)
        for number, part in enumerate(filter(None, parts))
    )


class _PrintedTable:
    def __init__(self, rows: list[Row]) -> None:
        self._rows, self._words = rows, Rows(rows)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        table = [self._cells(*row) for row in self._rows]
        yield header(widths := _fit(table, options.max_width))
        for (snapshot, depth), cells in zip(self._rows, table, strict=True):
            yield aligned(cells, widths)
            left_over = (Text(cell.plain, "dim") for e, cell in cells.items() if e not in widths)
            if under := joined(self._words.doing(snapshot), *left_over):
                yield Padding(under, (0, 0, 0, 2 * depth + 2), expand=False)

    def _cells(self, snapshot: Snapshot, depth: int) -> dict[str, Text]:
        facts = self._words.facts(snapshot)
        about = (facts[key] for key in ("you", "alias", "seat", "harness", "machine", "folder"))
        return first_columns(snapshot, self._words.name(snapshot, depth)) | {
            "BRANCH": Text(facts["branch"]),
            "ABOUT": Text(DOT.join(filter(None, about)), "dim"),
        }


def _fit(table: list[dict[str, Text]], width: int) -> dict[str, int]:
    def longest(title: str) -> int:
        cell = max((cells[title].cell_len for cells in table), default=0)
        return cell and max(cell, len(title))

    fixed = {title: longest(title) for title in ("STATE", "FOR")}
    room = width - sum(each + GAP for each in fixed.values())
    least, most = NAME_WIDTHS
    name = min(longest("AGENT"), max(room, least), most)
    widths, room = {"AGENT": name, **fixed}, room - name
    for title in ("BRANCH", "ABOUT"):
        if (wanted := longest(title)) and room - GAP >= min(wanted, _NARROWEST):
            widths[title] = min(wanted, room - GAP)
            room -= widths[title] + GAP
    return widths
