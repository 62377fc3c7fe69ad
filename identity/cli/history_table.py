"""The history of standing instructions as a table for a terminal."""

import time

from rich.table import Table
from rich.text import Text

from identity.cli.table import console
from identity.model.clock import age
from identity.model.revisions import Revision
from identity.model.text import one_line, reveal_invisible, same_json
from identity.views.for_agents.replies import project_name

_LINES_SHOWN = 2
_LONGEST_LINE = 120


def print_history_table(revisions: list[Revision]) -> None:
    by_number = {each.number: each for each in revisions}
    names_projects = len({each.layer.audience.projects[:1] for each in revisions} - {()}) > 1
    table = Table(box=None, header_style="dim", pad_edge=False)
    table.add_column("REV", justify="right", no_wrap=True)
    table.add_column("AGO", justify="right", no_wrap=True)
    for title in ("LAYER", "BY", "CHANGE"):
        table.add_column(title, overflow="fold")
    for each in revisions:
        audience = each.layer.audience
        project = project_name(audience.projects[0]) if names_projects and audience.projects else ""
        layer = " ".join(
            filter(None, (each.layer.scope, each.layer.agent[:8], audience.role, project))
        )
        table.add_row(
            Text(str(each.number), "bold"),
            Text(age(time.time_ns() - each.at), "dim"),
            Text(one_line(layer)),
            Text(one_line(each.short_author)),
            _describe_change(by_number.get(each.base), each),
        )
    console().print(table)


def _describe_change(old: Revision | None, new: Revision) -> Text:
    before, after = (each.system_prompt.splitlines() if each else [] for each in (old, new))
    lines = []
    if new.status != "applied":
        is_pending = new.status == "pending"
        lines.append(
            Text("awaits review", "bold yellow") if is_pending else Text(new.status, "dim")
        )
    for sign, style, own, other in (("-", "red", before, after), ("+", "green", after, before)):
        changed = [line for line in own if line.strip() and line not in other]
        for line in changed[:_LINES_SHOWN]:
            lines.append(text := Text(f"{sign} {reveal_invisible(line)}", style))
            text.truncate(_LONGEST_LINE, overflow="ellipsis")
        if len(changed) > _LINES_SHOWN:
            lines.append(Text(f"{sign} … and {len(changed) - _LINES_SHOWN} more", style))
    if not same_json(old.extra_config if old else {}, new.extra_config):
        lines.append(Text("extra_config changed"))
    if new.reason:
        lines.append(Text(one_line(new.reason), "dim"))
    return Text("\n").join(lines)
