"""The screen's words, apart from the list. Whatever an agent wrote goes in as `Text`."""

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from identity.cli.screen.feed import Details, Look
from identity.cli.table import joined, state_text
from identity.model.clock import age, local_stamp
from identity.model.revisions import InstructionChange, Revision
from identity.model.text import counted, one_line, reveal_invisible
from identity.views.for_agents.replies import project_name
from identity.views.for_people.overview import Overview
from identity.views.roster import describe_overlaps, describe_wait

_PROPOSALS_SHOWN = 2
_FILES_SHOWN = 10
_SIDE_BY_SIDE = 110  # columns


def heading(overview: Overview) -> Text:
    """The most pressing comes first, since a narrow screen cuts the end."""
    roster, proposals = overview.roster, len(overview.proposals)
    urgent, shared = roster.terminals_blocked, roster.shared_files
    agents = counted(len(roster.rows), "agent")
    places = {"repo": project_name(roster.project), "directory": "this directory"}
    if place := places.get(roster.scope):
        agents += f" in {one_line(place)}"
    call = f" {urgent} {'needs' if urgent == 1 else 'need'} you " if urgent else ""
    rest = joined(
        Text(f"{'Over ' if roster.truncated else ''}{agents}", "bold"),
        Text(counted(shared, "overlap") if shared else "", "yellow"),
        Text(f"{proposals} to review" if proposals else "", "yellow"),
    )
    return Text.assemble((call, "bold reverse red"), " " if call else "", rest)


def nobody(*, is_filtered: bool) -> Text:
    if is_filtered:
        return Text("No agent fits these filters yet.")
    hint = "An agent appears here when it starts.\nNew here? Try agent-id demo or agent-id setup."
    return Text.assemble("No agents are running.\n\n", (hint, "dim"))


def to_look_at(overview: Overview) -> Text:
    """Return what awaits the user apart from agents: instructions, and faults in the settings."""
    lines = [*map(_saved_for_all, overview.unseen), *map(_proposal, overview.proposals)]
    if rest := lines[_PROPOSALS_SHOWN:]:
        more = Text(f"… and {len(rest)} more: agent-id config history --all", "yellow")
        lines[_PROPOSALS_SHOWN:] = [more]
    faults = [Text(one_line(fault), "yellow") for fault in overview.faults[:1]]
    return Text("\n").join(lines + faults)


def keys(*, in_details: bool, has_agents: bool) -> Text:
    in_list = {"↑↓": "choose", "enter": "go there", "d": "details"} if has_agents else {}
    shown = {"↑↓": "scroll", "enter": "go there", "esc": "back"} if in_details else in_list
    pairs = (shown | {"q": "quit"}).items()
    return Text("   ").join(Text.assemble((key, "bold"), (f" {use}", "dim")) for key, use in pairs)


def details(found: Details, look: Look, width: int) -> RenderableType:
    snapshot = found.snapshot
    state = state_text(snapshot.state.value, snapshot.state.reason)
    since = f" for {age(snapshot.taken_at - snapshot.state.at)}"
    title = Text.assemble((one_line(str(snapshot.agent.name)), "bold"), "  ", state, (since, "dim"))
    doing = joined(
        Text(one_line(describe_wait(snapshot)), "yellow"),
        Text(one_line(snapshot.summary.text if snapshot.summary else "")),
    )
    top = [title, *([doing] if doing else []), Text()]
    facts, events = _facts(found, look), _events(found)
    if width < _SIDE_BY_SIDE:
        return Group(*top, facts, Text(), events)
    both = Table.grid(padding=(0, 4))
    both.add_column()
    both.add_column(no_wrap=True)
    both.add_row(facts, events)
    return Group(*top, both)


def _saved_for_all(change: InstructionChange) -> Text:
    return Text.assemble(
        (f"For every project: agent-id config diff {change.revision.number}", "yellow"),
        (" · ", "dim"),
        f'{one_line(change.revision.short_author)}: "{change.text}"',
    )


def _proposal(revision: Revision) -> Text:
    edit = revision.edit
    words = edit and (edit.append_prompt or edit.system_prompt)
    what = f'"{one_line(reveal_invisible(words))}"' if words else "a change"
    return Text.assemble(
        (f"To review: agent-id config diff {revision.number}", "yellow"),
        (" · ", "dim"),
        f"{one_line(revision.short_author)}: {what}",
    )


def _facts(found: Details, look: Look) -> Table:
    snapshot = found.snapshot
    agent, files = snapshot.agent, snapshot.files
    launch, location = agent.launch, agent.location
    overlaps = look.overview.roster.overlaps_of(snapshot)
    more = len(files) - _FILES_SHOWN
    background = snapshot.background.to_dict() if snapshot.background else {}
    facts: dict[str, list[str | None]] = {
        "Overlaps": [describe_overlaps([each], agent.name.realm) for each in overlaps],
        "Pane": [look.panes.get(agent.session_id)],
        "Harness": [launch.harness],
        "Model": [agent.reading.model],
        "Mode": [agent.reading.permission_mode],
        "Context": [None if (used := agent.reading.context_percent) is None else f"{used}% used"],
        "Alias": [agent.alias],
        "Role": [launch.role],
        "Seat": [launch.seat],
        "Parent": [snapshot.parent_name],
        "Started by": [snapshot.starter_name],
        "Background": [f"{kind}: {count}" for kind, count in background.items() if count],
        "Successor": [snapshot.successor_name],
        "Project": [location.project_to_show],
        "Branch": [snapshot.branch],
        "Folder": [agent.cwd or location.directory],
        "Machine": [location.machine_to_show],
        "Session": [agent.session_id],
        "Messages to": [snapshot.address],
        "Edited": [*files[:_FILES_SHOWN], f"… and {more} more" if more > 0 else None],
    }
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    for label, values in facts.items():
        if lines := [one_line(value) for value in values if value]:
            table.add_row(label, Text("\n".join(lines), "yellow" if label == "Overlaps" else ""))
    return table


def _events(found: Details) -> Text:
    lines = [Text("RECENT EVENTS" if found.events else "No recent events.", "dim")]
    for change in found.events:
        when = local_stamp(change.at)
        what = state_text(change.state, change.reason)
        if change.guard:
            what = Text(one_line(f"guard {change.guard.outcome}: {change.guard}"), "yellow")
        elif change.role is not None:
            what = Text(one_line(f"role: {change.role or 'none'}"))
        lines.append(Text.assemble((when, "dim"), "  ", what))
    return Text("\n").join(lines)
