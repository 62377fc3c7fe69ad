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
from identity.cli.screen.layout import Layout
from identity.views.roster import needs_user

_GUTTER = 2
_OTHER_LINES = 4  # the heading and the keys

_Line = tuple[int, int]
"""An agent's index, and which of its lines this is."""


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
        self._layout_now: Layout | None = None
        self._lines: list[_Line | None] = []
        """None is a gap between agents, which they have while all fit."""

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
        if (found := self._line_at(y)) is None or self._layout_now is None:
            return Strip.blank(self.size.width, self.rich_style)
        index, number = found
        text = self._layout_now.line(index, number, is_chosen=index == self._chosen)
        line = Text("▌ " if index == self._chosen else " " * _GUTTER, end="")
        line.stylize("red" if needs_user(self._agents[index]) else "blue")
        line.append_text(text)
        line.truncate(self.scrollable_content_region.width, overflow="ellipsis", pad=True)
        return Strip(line.render(self.app.console)).apply_style(self.rich_style)

    def _arrange_lines(self) -> None:
        if self._look is None or not self.size.width:
            return
        rows = self._look.overview.roster.rows
        width = self.size.width - _GUTTER - self.styles.scrollbar_size_vertical
        layout = self._layout_now = Layout(self._look, width)
        # Not by the list's own height, which changes with what is said under it.
        has_gaps = not layout.is_wide and 4 * len(rows) + _OTHER_LINES <= self.app.size.height
        self._lines = []
        for index, (_, depth) in enumerate(rows):
            if has_gaps and index and not depth:
                self._lines.append(None)
            self._lines += [(index, number) for number in range(layout.height_of(index))]
        self.post_message(self.Arranged(Text(" " * _GUTTER) + layout.header))
        self.virtual_size = Size(width, len(self._lines))
        self.refresh()

    def _line_at(self, y: int) -> _Line | None:
        number = self.scroll_offset.y + y
        return self._lines[number] if number < len(self._lines) else None

    def _reveal(self) -> None:
        if own := [at for at, line in enumerate(self._lines) if line and line[0] == self._chosen]:
            self.scroll_to_region(Region(0, own[0], 1, len(own)), animate=False, immediate=True)
