"""The screen's words, apart from the list. Whatever an agent wrote goes in as `Text`."""

from rich.text import Text

from identity.agents.snapshot import Snapshot
from identity.cli.table import UNSEEN_MARK, describe_lost, joined
from identity.model.results import OverlapInfo
from identity.model.revisions import InstructionChange, Revision
from identity.model.text import counted, one_line, reveal_invisible
from identity.views.for_agents.replies import project_name
from identity.views.for_people.overview import Overview
from identity.views.roster import Roster, describe_need

_PROPOSALS_SHOWN = 2
_OVERLAPS_SHOWN = 3


def heading(overview: Overview) -> Text:
    """The most pressing comes first, since a narrow screen cuts the end."""
    roster, proposals = overview.roster, len(overview.proposals)
    urgent, shared = roster.terminals_blocked, roster.shared_files
    agents = counted(len(roster.rows), "agent")
    places = {"repo": project_name(roster.project), "directory": "this directory"}
    if place := places.get(roster.scope):
        agents += f" in {one_line(place)}"
    call = f" {describe_need(urgent)} " if urgent else ""
    rest = joined(
        Text(f"{UNSEEN_MARK} {roster.unseen} finished" if roster.unseen else "", "bold cyan"),
        Text(f"{'Over ' if roster.truncated else ''}{agents}", "bold"),
        Text(counted(shared, "overlap") if shared else "", "yellow"),
        Text(f"{proposals} to review" if proposals else "", "yellow"),
    )
    return Text.assemble((call, "bold reverse red"), " " if call else "", rest)


def nobody(overview: Overview, *, is_filtered: bool) -> Text:
    if is_filtered:
        return Text("No agent fits these filters yet.")
    hint = "An agent appears here when it starts.\nNew here? Try agent-id demo or agent-id setup."
    hint = describe_lost(overview.lost) if overview.lost else hint
    return Text.assemble("No agents are running.\n\n", (hint, "dim"))


def to_look_at(overview: Overview) -> Text:
    """Return what else awaits the user: overlaps, instructions, and faults in the settings."""
    lines = [*map(_saved_for_all, overview.unseen), *map(_proposal, overview.proposals)]
    if rest := lines[_PROPOSALS_SHOWN:]:
        more = Text(f"… and {len(rest)} more: agent-id config history --all", "yellow")
        lines[_PROPOSALS_SHOWN:] = [more]
    faults = [Text(one_line(fault), "yellow") for fault in overview.faults[:1]]
    lost = (
        [Text(describe_lost(overview.lost), "magenta")]
        if overview.lost and overview.roster.rows
        else []
    )
    return Text("\n").join(lost + _overlaps(overview.roster) + lines + faults)


def keys(chosen: Snapshot | None, *, in_details: bool) -> Text:
    is_stopped = chosen and chosen.state.value == "stopped" and not chosen.successor_name
    enter = "resume" if is_stopped else "go there"
    in_list = {"↑↓": "choose", "enter": enter, "d": "details"} if chosen else {}
    shown = {"↑↓": "scroll", "enter": enter, "esc": "back"} if in_details else in_list
    pairs = (shown | {"q": "quit"}).items()
    return Text("   ").join(Text.assemble((key, "bold"), (f" {use}", "dim")) for key, use in pairs)


def _overlaps(roster: Roster) -> list[Text]:
    """Return a line for each file that several agents have edited, up to a few."""
    files: dict[tuple[str | None, str], tuple[OverlapInfo, set[str]]] = {}
    for snapshot, _ in roster.rows:
        agent = snapshot.agent
        for each in roster.warnings_of(snapshot):
            _, names = files.setdefault((agent.location.project, each.file), (each, set()))
            names |= {agent.name.first, each.agent.partition(" ")[0]}
    lines = []
    for (_, file), (first, names) in sorted(files.items(), key=lambda each: each[0][1]):
        *others, last = sorted(names)
        where = "in one checkout" if first.same_checkout else "in different checkouts"
        conflict = ", with a conflict" * bool(first.conflict)
        lines.append(f"! {file}: edited by {', '.join(others)} and {last} {where}{conflict}")
    if rest := lines[_OVERLAPS_SHOWN:]:
        lines[_OVERLAPS_SHOWN:] = [f"! … and {len(rest)} more; d shows an agent's"]
    return [Text(one_line(each), "yellow") for each in lines]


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
