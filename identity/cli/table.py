"""A list of agents as a table for a terminal, from the same views that the tools return."""

import os
from collections.abc import Iterator

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from identity.model.clock import age, parse_moment
from identity.model.text import Json, one_line

_STATE_STYLES = {"blocked": "bold red", "waiting": "yellow", "working": "green", "idle": "cyan"}
_BRANCH_WIDTH = 14


def console() -> Console:
    # Rich's own NO_COLOR keeps bold and dim; people who set it expect no escapes at all.
    return Console(color_system=None if os.environ.get("NO_COLOR") else "auto", highlight=False)


def agent_table(agents: list[Json], now: int, *, blocked_first: bool = False) -> RenderableType:
    if not agents:
        return Text("No agents to list. New here? Try `agent-id demo` or `agent-id setup`.")
    table = Table(box=None, pad_edge=False, padding=(0, 1), header_style="dim", expand=False)
    table.add_column("AGENT", no_wrap=True, max_width=38)
    table.add_column("STATE", no_wrap=True)
    table.add_column("WHERE", no_wrap=True, max_width=_BRANCH_WIDTH)
    table.add_column("DOING", overflow="fold")
    for agent, depth in _families(agents, blocked_first):
        table.add_row(_who(agent, depth), _state(agent, now), _where(agent), _doing(agent))
    return table


def _families(agents: list[Json], blocked_first: bool) -> Iterator[tuple[Json, int]]:
    """Each agent with its depth, children under their parent."""
    names = {agent["name"] for agent in agents}

    def family(agent: Json, depth: int) -> list[tuple[Json, int]]:
        children = [each for each in agents if each.get("parent") == agent["name"]]
        return [(agent, depth), *ordered([family(child, depth + 1) for child in children])]

    def ordered(families: list[list[tuple[Json, int]]]) -> list[tuple[Json, int]]:
        if blocked_first:
            families.sort(key=lambda rows: all(agent["state"] != "blocked" for agent, _ in rows))
        return [row for rows in families for row in rows]

    yield from ordered([family(agent, 0) for agent in agents if agent.get("parent") not in names])


def _who(agent: Json, depth: int) -> Text:
    position = "@".join(agent[key] for key in ("role", "harness") if key in agent)
    handles = ("you" if agent.get("self") else None, agent.get("alias"), agent.get("seat"))
    details = " · ".join(filter(None, (*handles, position, agent.get("machine"))))
    text = _two_lines(agent["name"], "bold", details, indent="  " * depth)
    return Text("  " * (depth - 1) + "└ ") + text if depth else text


def _state(agent: Json, now: int) -> Text:
    since = age(now - parse_moment(agent["state_since"], "state_since"))
    style = _STATE_STYLES.get(agent["state"], "dim")
    return Text.assemble((agent["state"], style), (f" {since}", "dim"))


def _where(agent: Json) -> Text:
    folder = os.path.basename((agent.get("cwd") or agent.get("project", "")).removesuffix("/.git"))
    return _two_lines(agent.get("branch", ""), "", folder and f"{folder}/")


def _doing(agent: Json) -> Text:
    wait = f"waits for {agent['waiting_on']}" if "waiting_on" in agent else ""
    if agent.get("waiting_on_state") == "stopped":
        wait += " (stopped)"
    return _two_lines(agent.get("summary", ""), "", wait, lower_style="yellow")


def _two_lines(
    upper: str, style: str, lower: str, *, indent: str = "", lower_style: str = "dim"
) -> Text:
    """As `Text`, which Rich never reads as markup."""
    lines = (Text(one_line(upper), style), Text(lower and indent + one_line(lower), lower_style))
    return Text("\n").join(line for line in lines if line.plain)
