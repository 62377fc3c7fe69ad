"""Where each word goes in the live list. No change of an agent's state or task moves a column."""

from rich.cells import cell_len
from rich.text import Text

from identity.cli.screen.feed import Look
from identity.cli.table import (
    DOT,
    GAP,
    NAME_WIDTHS,
    UNSEEN_MARK,
    Rows,
    aligned,
    first_columns,
    header,
    joined,
)
from identity.model.clock import MINUTE
from identity.model.text import one_line

_ONE_LINE_FROM = 125  # With this width, an agent's task is beside its name and not under it.
_NARROWEST_TASK = 36
_FIXED = {"STATE": len("blocked: permission !"), "FOR": 3}
_OPTIONAL = {"PANE": (8, 16), "ABOUT": (20, 30), "BRANCH": (12, 26), "MODEL": (16, 24)}
"""How narrow and how wide each may be, in the order in which they get room."""
_LONGEST_KEPT = 18  # of an alias or a folder, beside a long task


class Layout:
    """It builds a row's text only when asked, since few of hundreds are in view."""

    def __init__(self, look: Look, width: int) -> None:
        self._roster, self._width = look.overview.roster, width
        self._rows = self._roster.rows
        self._words = Rows(self._rows)
        self.is_wide = width >= _ONE_LINE_FROM
        self._names = [self._words.name(*row) for row in self._rows]
        self._facts = [self._words.facts(snapshot) for snapshot, _ in self._rows]
        self._cells = [self._optional_cells(index, look) for index in range(len(self._rows))]
        self._widths = self._fit()

    @property
    def header(self) -> Text:
        return header(self._widths)

    def height_of(self, index: int) -> int:
        snapshot, _ = self._rows[index]
        is_asking = snapshot.agent.session_id in self._roster.asking
        return 1 if self.is_wide else 2 + is_asking

    def line(self, index: int, number: int, *, is_chosen: bool) -> Text:
        """Return one of an agent's lines."""
        snapshot, depth = self._rows[index]
        asking = self._roster.asking.get(snapshot.agent.session_id)
        question = Text(f"Asks: {one_line(asking)}" if asking else "", "red")
        pending = Text("Has yet to hear of new instructions" * snapshot.has_yet_to_hear, "dim")
        doing = joined(pending, self._words.doing(snapshot))
        if number:
            indent = "  " * (depth + 1)
            is_question = question and number == 1
            under = question if is_question else self._with_facts(index, doing, len(indent))
            return Text.assemble(indent, under)
        cells = first_columns(snapshot, self._names[index])
        cells |= {
            title: Text(text, "dim" if title in ("ABOUT", "MODEL") else "")
            for title, text in self._cells[index].items()
        }
        if snapshot.taken_at - snapshot.state.at < MINUTE:  # Seconds would never hold still.
            cells["FOR"] = Text("<1m", "dim")
        cells["STATE"].append(f" {UNSEEN_MARK}" * snapshot.is_unseen, "bold cyan")
        cells["STATE"].append(" !" * bool(self._roster.warnings_of(snapshot)), "yellow")
        cells["TASK"] = joined(question, doing)
        if is_chosen:
            cells["AGENT"].stylize("reverse", 2 * depth)
        if question and self.is_wide:  # It is what the user needs most, so it gets more room.
            kept = {
                e: width for e, width in self._widths.items() if e in ("AGENT", *_FIXED, "PANE")
            }
            return aligned(
                cells, kept | {"TASK": self._width - sum(e + GAP for e in kept.values())}
            )
        return aligned(cells, self._widths)

    def _optional_cells(self, index: int, look: Look) -> dict[str, str]:
        agent, facts = self._rows[index][0].agent, self._facts[index]
        pane, used = look.panes.get(agent.session_id, ""), agent.reading.context_percent
        about = (facts[key] for key in ("alias", "folder", "harness", "seat", "machine", "you"))
        model = ("" if used is None else f"{used}%", agent.reading.model)
        return {
            "PANE": "" if pane == look.panes.get(agent.launch.parent or "") else one_line(pane),
            "ABOUT": DOT.join(filter(None, about)),
            "BRANCH": facts["branch"],
            "MODEL": " ".join(filter(None, model)),
        }

    def _with_facts(self, index: int, doing: Text, indent: int) -> Text:
        """Return a task with the alias and the folder, and then any other facts that fit."""
        facts, cells, room = self._facts[index], self._cells[index], self._width - indent
        kept = [Text(facts[key], "dim") for key in ("alias", "folder") if facts[key]]
        for each in kept:
            each.truncate(_LONGEST_KEPT, overflow="ellipsis")
        doing.truncate(max(room - sum(e.cell_len + len(DOT) for e in kept), 1), overflow="ellipsis")
        line = joined(doing, *kept)
        others = [facts[key] for key in ("harness", "seat", "machine", "you")]
        others += [cells[title] for title in ("BRANCH", "MODEL") if title not in self._widths]
        for fact in filter(None, others):
            longer = joined(line, Text(fact, "dim"))
            line = longer if longer.cell_len <= room else line
        return line

    def _fit(self) -> dict[str, int]:
        room = self._width - sum(each + GAP for each in _FIXED.values())
        room -= _NARROWEST_TASK + GAP if self.is_wide else 0
        least, most = NAME_WIDTHS
        name = min(max([len("AGENT"), *map(cell_len, self._names)]), max(room, least), most)
        widths, room = {"AGENT": name, **_FIXED}, room - name
        for title, (narrowest, widest) in _OPTIONAL.items():
            longest = max((cell_len(cells[title]) for cells in self._cells), default=0)
            # A percentage grows, so its column does not go by the present one.
            wanted = widest if title == "MODEL" else min(max(longest, len(title)), widest)
            is_under_the_row = title == "ABOUT" and not self.is_wide
            if longest and not is_under_the_row and room - GAP >= min(wanted, narrowest):
                widths[title] = min(wanted, room - GAP)
                room -= widths[title] + GAP
        return widths | ({"TASK": _NARROWEST_TASK + room} if self.is_wide else {})
