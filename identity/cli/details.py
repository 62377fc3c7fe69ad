"""One agent's details on a terminal. Whatever an agent wrote goes in as `Text`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from identity.cli.table import joined, state_text
from identity.model.clock import age, local_stamp
from identity.model.log import StateChange
from identity.model.results import OverlapInfo
from identity.model.text import one_line, reveal_invisible, without_controls
from identity.views.for_people.details import Details
from identity.views.for_people.turns import describe_turn
from identity.views.roster import describe_wait, project_to_read, where_they_overlap

_FILES_SHOWN = 10


def details_page(found: Details, pane: str | None = None) -> RenderableType:
    snapshot = found.snapshot
    state = state_text(snapshot.state.value, snapshot.state.reason)
    since = f" for {age(snapshot.taken_at - snapshot.state.at)}" + ", unseen" * snapshot.is_unseen
    title = Text.assemble((one_line(str(snapshot.agent.name)), "bold"), "  ", state, (since, "dim"))
    doing = joined(
        Text(one_line(describe_wait(snapshot)), "yellow"),
        Text(one_line(snapshot.summary.text if snapshot.summary else "")),
    )
    asking = Text((found.asking and f"Asks: {one_line(found.asking)}") or "", "bold red")
    return Group(
        *filter(None, (title, asking, doing)),
        Text(),
        _facts(found, pane),
        *_section("LAST TURNS", found.turns),
        *_section("THE GUARD", found.guarded),
        *_section("RECENT EVENTS", found.events),
    )


def _facts(found: Details, pane: str | None) -> Table:
    snapshot = found.snapshot
    agent = snapshot.agent
    launch, location, used = agent.launch, agent.location, agent.reading.context_percent
    terminal = None if snapshot.state.value == "stopped" else launch.terminal
    files = [f"{status:<11}  {path}" for path, status in found.files.items()]
    if more := len(files[_FILES_SHOWN:]):
        files[_FILES_SHOWN:] = [f"… and {more} more"]
    background = snapshot.background.to_dict() if snapshot.background else {}
    own_instructions = map(reveal_invisible, (found.instructions or "").splitlines())
    facts: dict[str, Iterable[str | None]] = {
        "Overlaps": _overlaps(found.overlaps, agent.name.realm),
        "Harness": [launch.harness],
        "Model": [agent.reading.model],
        "Mode": [agent.reading.permission_mode],
        "Context": [None if used is None else f"{used}% used"],
        "Alias": [agent.alias],
        "Role": [launch.role],
        "Its rules": [
            *own_instructions,
            "(has yet to hear of a change)" * snapshot.has_yet_to_hear,
        ],
        "Seat": [launch.seat],
        "Parent": [snapshot.parent_name],
        "Started by": [snapshot.starter_name],
        "Background": [f"{kind}: {count}" for kind, count in background.items() if count],
        "Successor": [snapshot.successor_name],
        "Project": [project_to_read(location.project)],
        "Branch": [snapshot.branch],
        "Folder": [agent.cwd or location.directory],
        "Machine": [location.machine_to_show],
        "Edited": files,
        "Pane": [pane or (terminal and f"{terminal.kind} {terminal.pane}")],
        "Reach it": [found.way_there],
        "Session": [agent.session_id],
        "Known as": [snapshot.address and f"{snapshot.address}, to its harness's other sessions"],
    }
    table = _grid()
    for label, values in facts.items():
        if lines := [each for each in values if each]:
            text = "\n".join(map(without_controls, lines))
            table.add_row(label, Text(text, "yellow" if label == "Overlaps" else ""))
    return table


def _overlaps(overlaps: Iterable[OverlapInfo], realm: str) -> Iterator[str]:
    """Yield a line for each file, which names all who have edited it."""
    others: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for each in overlaps:
        others[each.file][where_they_overlap(each)].append(each.agent.removesuffix(f" of {realm}"))
    for file, places in others.items():
        yield f"{file}: " + "; ".join(f"{', '.join(who)}, {where}" for where, who in places.items())


def _section(title: str, lines: list[StateChange]) -> list[RenderableType]:
    table = _grid()
    for line in lines:
        table.add_row(local_stamp(line.at), _what_happened(line))
    return [Text(), Text(title, "dim"), table] if lines else []


def _what_happened(line: StateChange) -> Text:
    if turn := line.turn:
        task = one_line(turn.summary.text if turn.summary else "")
        return joined(Text(describe_turn(turn)), Text(task, "dim"))
    if line.guard:
        return Text(one_line(f"{line.guard.outcome} {line.guard}"), "yellow")
    if line.role is not None:
        return Text(one_line(f"role: {line.role or 'none'}"))
    return state_text(line.state, line.reason)


def _grid() -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    return table
