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
from identity.model.text import NO_KEYS, one_line
from identity.store.database import Row
from identity.views.roster import arrange, describe_wait

_STYLES = {"blocked": "bold red", "waiting": "yellow", "working": "green", "idle": "cyan"}
_GAP = 2
_DOT = " · "
_NAME_WIDTHS = (12, 38)
_NARROWEST = {"PANE": 8, "BRANCH": 24, "ABOUT": 24}
"""The columns that give way, in the order in which they get room, and how far each may be cut."""
_WIDEST_PANE = 16


def console(*, stderr: bool = False) -> Console:
    # Rich's own NO_COLOR keeps bold and dim; people who set it expect no escapes at all.
    colours: Literal["auto"] | None = None if os.environ.get("NO_COLOR") else "auto"
    return Console(color_system=colours, highlight=False, stderr=stderr)


def agent_table(agents: list[Snapshot]) -> RenderableType:
    return _PrintedTable(arrange(agents, by_urgency=False))


def state_text(state: State, reason: StateReason | None) -> Text:
    style = "magenta" if reason == "interrupted" else _STYLES.get(state, "dim")
    return Text(one_line(f"{state}: {reason}" if reason else state), style)


class Layout:
    """The rows' text, in columns that fit a width. `panes` are by session id."""

    def __init__(self, rows: list[Row], width: int, panes: Mapping[str, str] = NO_KEYS) -> None:
        self._rows = rows
        realms = {snapshot.agent.name.realm for snapshot, _ in rows}
        self.realm = realms.pop() if len(realms) == 1 else None
        """The one that all share, which their names leave out."""
        self._panes = panes
        self._by_id = {snapshot.agent.session_id: snapshot for snapshot, _ in rows}
        self._cells = [self._cells_of(snapshot, depth) for snapshot, depth in rows]
        self.widths = self._fit(width)

    @property
    def used(self) -> int:
        """Where a further column would begin."""
        return sum(each + _GAP for each in self.widths.values())

    @property
    def header(self) -> Text:
        return self._align({title: Text(title, "dim") for title in self.widths})

    def columns(self, index: int) -> Text:
        return self._align(self._cells[index])

    def name_span(self, index: int) -> tuple[int, int]:
        cell = self._cells[index]["AGENT"]
        return 2 * self._rows[index][1], min(len(cell), self.widths["AGENT"])

    def doing(self, index: int) -> Text:
        """Return whom it waits for, and its task."""
        snapshot, _ = self._rows[index]
        wait = describe_wait(snapshot)
        wait = wait.replace(f" of {self.realm}", "") if self.realm else wait
        task = snapshot.summary.text if snapshot.summary else ""
        edit = f"Its edit is {snapshot.edit.status}" if snapshot.edit else ""
        return joined(Text(edit, "bold"), Text(one_line(wait), "yellow"), Text(one_line(task)))

    def left_over(self, index: int) -> list[Text]:
        """Return the facts whose columns found no room."""
        cells = (cell for title, cell in self._cells[index].items() if title not in self.widths)
        return [Text(fact, "dim") for cell in cells for fact in cell.plain.split(_DOT) if fact]

    def _cells_of(self, snapshot: Snapshot, depth: int) -> dict[str, Text]:
        agent, state = snapshot.agent, snapshot.state
        branching = "  " * (depth - 1) + "└ " if depth else ""
        name = f"{agent.name.first} {agent.name.family}" if self.realm else str(agent.name)
        whereabouts = self._whereabouts(snapshot)
        if parent := self._by_id.get(agent.launch.parent or ""):  # Its row is above.
            pairs = zip(whereabouts, self._whereabouts(parent), strict=True)
            whereabouts = tuple(None if own == parents else own for own, parents in pairs)
        pane, branch, seat, harness, *place = whereabouts
        position = "@".join(filter(None, (agent.launch.role, harness)))
        about = ("you" if snapshot.is_caller else None, agent.alias, seat, position, *place)
        return {
            "AGENT": Text.assemble((branching, "dim"), (one_line(name), "bold")),
            "STATE": state_text(state.value, state.reason),
            "FOR": Text(age(snapshot.taken_at - state.at).rjust(3), "dim"),
            "PANE": Text(one_line(pane or "")),
            "BRANCH": Text(one_line(branch or "")),
            "ABOUT": Text(one_line(_DOT.join(filter(None, about))), "dim"),
        }

    def _whereabouts(self, snapshot: Snapshot) -> tuple[str | None, ...]:
        """Return what a subagent usually shares with its parent."""
        agent = snapshot.agent
        return (
            self._panes.get(agent.session_id),
            snapshot.branch,
            agent.launch.seat,
            agent.launch.harness,
            agent.location.machine_to_show,
            snapshot.folder and f"{snapshot.folder}/",
        )

    def _fit(self, width: int) -> dict[str, int]:
        def longest(title: str) -> int:
            cell = max((cells[title].cell_len for cells in self._cells), default=0)
            return cell and max(cell, len(title))

        fixed = {title: longest(title) for title in ("STATE", "FOR")}
        room = width - sum(each + _GAP for each in fixed.values())
        least, most = _NAME_WIDTHS
        name = min(longest("AGENT"), max(room, least), most)
        widths, room = {"AGENT": name, **fixed}, room - name
        for title, narrowest in _NARROWEST.items():
            wanted = min(longest(title), _WIDEST_PANE if title == "PANE" else width)
            if wanted and room - _GAP >= min(wanted, narrowest):
                widths[title] = min(wanted, room - _GAP)
                room -= widths[title] + _GAP
        return widths

    def _align(self, cells: Mapping[str, Text]) -> Text:
        fitted = [cells[title].copy() for title in self.widths]
        for cell, width in zip(fitted, self.widths.values(), strict=True):
            cell.truncate(width, overflow="ellipsis", pad=True)
        line = Text(" " * _GAP, no_wrap=True, overflow="ellipsis").join(fitted)
        line.rstrip()
        return line


def joined(*parts: Text) -> Text:
    return Text(overflow="fold").join(
        Text.assemble((_DOT if number else "", "dim"), part)
        for number, part in enumerate(filter(None, parts))
    )


class _PrintedTable:
    def __init__(self, rows: list[Row]) -> None:
        self._rows = rows

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        layout = Layout(self._rows, options.max_width)
        yield layout.header
        for index, (_, depth) in enumerate(self._rows):
            yield layout.columns(index)
            if under := joined(layout.doing(index), *layout.left_over(index)):
                yield Padding(under, (0, 0, 0, 2 * depth + 2), expand=False)
