"""A list of agents as a table for a terminal, from the same views that the tools return.

What an agent is doing goes under its row, where it has the whole width. All of it is `Text`, which
Rich never reads as markup.
"""

import os
from collections.abc import Iterator

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from identity.model.clock import age, parse_moment
from identity.model.text import Json, one_line

_STYLES = {"blocked": "bold red", "waiting": "yellow", "working": "green", "idle": "cyan"}
_URGENCY = [*_STYLES, "unknown", "stopped"]
_WIDEST = {"AGENT": 38, "STATE": 12, "BRANCH": 16, "ABOUT": 200}


def console() -> Console:
    # Rich's own NO_COLOR keeps bold and dim; people who set it expect no escapes at all.
    return Console(color_system=None if os.environ.get("NO_COLOR") else "auto", highlight=False)


def agent_table(agents: list[Json], now: int, *, height: int | None = None) -> RenderableType:
    """With a `height`, it puts the most urgent first and says how many did not fit."""
    if not agents:
        return Text("No agents to list. New here? Try `agent-id demo` or `agent-id setup`.")
    listed = list(_families(agents, by_urgency=height is not None))
    header = [Text(title, "dim") for title in _WIDEST]
    rows = [_cells(agent, depth, now) for agent, depth in listed]
    widths = [
        min(widest, max(row[column].cell_len for row in (header, *rows)))
        for column, widest in enumerate(_WIDEST.values())
    ]
    lines: list[RenderableType] = [_aligned(header, widths)]
    for shown, ((agent, depth), row) in enumerate(zip(listed, rows, strict=True)):
        entry: list[RenderableType] = [_aligned(row, widths)]
        if doing := _doing(agent, wrap=height is None):
            entry.append(Padding(doing, (0, 0, 0, 2 * depth + 2), expand=False))
        if height and len(lines) + len(entry) >= height:
            return Group(*lines, Text(f"… and {len(listed) - shown} more", "dim"))
        lines += entry
    return Group(*lines)


def _families(agents: list[Json], *, by_urgency: bool) -> Iterator[tuple[Json, int]]:
    """Each agent with its depth, children under their parent."""
    names = {agent["name"] for agent in agents}

    def family(agent: Json, depth: int) -> list[tuple[Json, int]]:
        children = [each for each in agents if each.get("parent") == agent["name"]]
        return [(agent, depth), *ordered([family(child, depth + 1) for child in children])]

    def ordered(families: list[list[tuple[Json, int]]]) -> list[tuple[Json, int]]:
        if by_urgency:
            families.sort(key=lambda rows: min(_URGENCY.index(each["state"]) for each, _ in rows))
        return [row for rows in families for row in rows]

    yield from ordered([family(agent, 0) for agent in agents if agent.get("parent") not in names])


def _cells(agent: Json, depth: int, now: int) -> list[Text]:
    branching = "  " * (depth - 1) + "└ " if depth else ""
    since = age(now - parse_moment(agent["state_since"], "state_since"))
    folder = os.path.basename((agent.get("cwd") or agent.get("project", "")).removesuffix("/.git"))
    about = (
        "you" if agent.get("self") else None,
        agent.get("alias"),
        agent.get("seat"),
        "@".join(agent[key] for key in ("role", "harness") if key in agent),
        agent.get("machine"),
        folder and f"{folder}/",
    )
    return [
        Text.assemble(branching, (agent["name"], "bold")),
        Text.assemble((agent["state"], _STYLES.get(agent["state"], "dim")), (f" {since}", "dim")),
        Text(one_line(agent.get("branch", ""))),
        Text(one_line(" · ".join(filter(None, about))), "dim"),
    ]


def _aligned(cells: list[Text], widths: list[int]) -> Text:
    for cell, width in zip(cells[:-1], widths, strict=False):
        cell.truncate(width, overflow="ellipsis", pad=True)
    return Text("  ", no_wrap=True, overflow="ellipsis").join(cells)


def _doing(agent: Json, *, wrap: bool) -> Text:
    wait = f"waits for {agent['waiting_on']}" if "waiting_on" in agent else ""
    if agent.get("waiting_on_state") == "stopped":
        wait += " (stopped)"
    parts = (Text(one_line(wait), "yellow"), Text(one_line(agent.get("summary", ""))))
    separator = Text(" · ", no_wrap=not wrap, overflow="fold" if wrap else "ellipsis")
    return separator.join(part for part in parts if part.plain)
