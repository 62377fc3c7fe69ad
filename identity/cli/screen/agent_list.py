"""The scrolling list of agents, and which of them is chosen."""

from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from identity.agents.snapshot import Snapshot
from identity.cli.screen.feed import Look
from identity.cli.table import Layout, joined
from identity.model.text import one_line
from identity.views.roster import Roster, describe_overlaps, needs_user

_GUTTER = 2
_NARROWEST_TASK = 40  # With this much room beside the columns, an agent takes one line.

_Line = tuple[int, Text | None]
"""An agent's index, and a text under its columns or None for the columns themselves."""


class AgentList(ScrollView, can_focus=True):
    """It draws only the lines in view, since the ages of hundreds may change each second."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("home,g", "jump(0)"),
        Binding("end,G", "jump(-1)"),
    ]

    class Arranged(Message):
        def __init__(self, header: Text) -> None:
            super().__init__()
            self.header = header

    def __init__(self) -> None:
        super().__init__()
        self._look: Look | None = None
        self._agents: list[Snapshot] = []
        self._chosen = 0
        self._layout_now = Layout([], 0)
        self._lines: list[_Line | None] = []
        """None is a gap between agents, which they have while all fit."""
        self._task_at: int | None = None

    @property
    def chosen(self) -> Snapshot | None:
        return self._agents[self._chosen] if self._agents else None

    def show(self, look: Look, *, to_urgent: bool) -> None:
        """Keep the same agent chosen, or with `to_urgent` choose one that needs the user."""
        before = self.chosen
        self._look, self._agents = look, [snapshot for snapshot, _ in look.overview.roster.rows]
        ids = [each.agent.session_id for each in self._agents]
        was_at = self._chosen
        if before and before.agent.session_id in ids:
            self._chosen = ids.index(before.agent.session_id)
        self._chosen = max(min(self._chosen, len(ids) - 1), 0)
        if (now := self.chosen) and not needs_user(now):
            was_answered = before and needs_user(before)
            urgent = [index for index, each in enumerate(self._agents) if needs_user(each)]
            if urgent and (to_urgent or was_answered):
                self._chosen = urgent[0]
        self._arrange_lines()
        if self._chosen != was_at or to_urgent:
            self.call_after_refresh(self._reveal)

    def on_resize(self) -> None:
        self._arrange_lines()
        self.call_after_refresh(self._reveal)

    async def on_click(self, event: events.Click) -> None:
        if line := self._line_at(event.y):
            self.action_jump(line[0])
            if event.chain == 2:
                await self.app.run_action("go")

    def action_move(self, step: int) -> None:
        self.action_jump(max(min(self._chosen + step, len(self._agents) - 1), 0))

    def action_page(self, direction: int) -> None:
        in_view = {line[0] for y in range(self.size.height) if (line := self._line_at(y))}
        self.action_move(direction * len(in_view))

    def action_jump(self, index: int) -> None:
        if self._agents:
            self._chosen = index % len(self._agents)
            self._reveal()
            self.refresh()

    def render_line(self, y: int) -> Strip:
        if (found := self._line_at(y)) is None:
            return Strip.blank(self.size.width, self.rich_style)
        index, under = found
        text = under or self._columns(index)
        line = Text("▌ " if index == self._chosen else " " * _GUTTER, end="")
        line.stylize("red" if needs_user(self._agents[index]) else "blue")
        line.append_text(text)
        line.truncate(self.scrollable_content_region.width, overflow="ellipsis", pad=True)
        return Strip(line.render(self.app.console)).apply_style(self.rich_style)

    def _columns(self, index: int) -> Text:
        layout = self._layout_now
        text = layout.columns(index)
        if index == self._chosen:
            text.stylize("reverse", *layout.name_span(index))
        if self._task_at:
            text.truncate(self._task_at, pad=True)
            text.append_text(layout.doing(index))
        return text

    def _arrange_lines(self) -> None:
        if self._look is None or not self.size.width:
            return
        roster = self._look.overview.roster
        width = self.size.width - _GUTTER - self.styles.scrollbar_size_vertical
        layout = self._layout_now = Layout(roster.rows, width, self._look.panes)
        self._task_at = layout.used if width - layout.used >= _NARROWEST_TASK else None
        notes = [self._notes(roster, index, width) for index in range(len(roster.rows))]
        gaps = [index for index, (_, depth) in enumerate(roster.rows) if index and not depth]
        has_room = sum(map(len, notes)) + len(notes) + len(gaps) <= self.size.height
        self._lines = []
        for index, under in enumerate(notes):
            if has_room and not self._task_at and index in gaps:
                self._lines.append(None)
            self._lines += [(index, None), *((index, note) for note in under)]
        header = layout.header
        if self._task_at:
            header.truncate(self._task_at, pad=True)
            header.append("TASK", "dim")
        self.post_message(self.Arranged(Text(" " * _GUTTER) + header))
        self.virtual_size = Size(width, len(self._lines))
        self.refresh()

    def _notes(self, roster: Roster, index: int, width: int) -> list[Text]:
        """Return the lines under an agent's columns."""
        layout, (snapshot, depth) = self._layout_now, roster.rows[index]
        indent = Text("  " * (depth + 1))
        doing = Text() if self._task_at else layout.doing(index)
        for fact in layout.left_over(index):  # The details have those that do not fit.
            if (longer := joined(doing, fact)).cell_len > width - len(indent) and doing:
                break
            doing = longer
        overlap = one_line(describe_overlaps(roster.warnings_of(snapshot), layout.realm))
        notes = doing, Text(overlap and f"! {overlap}", "yellow"), Text(_way_back(snapshot), "dim")
        pending = Text("Has yet to hear of new instructions" * snapshot.has_yet_to_hear, "dim")
        return [Text.assemble(indent, note) for note in (*notes, pending) if note]

    def _line_at(self, y: int) -> _Line | None:
        number = self.scroll_offset.y + y
        return self._lines[number] if number < len(self._lines) else None

    def _reveal(self) -> None:
        if own := [at for at, line in enumerate(self._lines) if line and line[0] == self._chosen]:
            self.scroll_to_region(Region(0, own[0], 1, len(own)), animate=False, immediate=True)


def _way_back(snapshot: Snapshot) -> str:
    if snapshot.state.reason != "interrupted" or snapshot.agent.launch.parent:
        return ""
    return f"To go on: agent-id resume {snapshot.agent.name.slug}"
