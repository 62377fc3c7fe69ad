"""Whose edits are where, as they stand now. This only reads."""

from collections import Counter
from collections.abc import Sequence

from identity.agents.presence import Presence
from identity.edits.calls import Calls
from identity.edits.neighbours import Authors
from identity.edits.recording import openable_path
from identity.git.refs import submodules
from identity.git.run import Git, NotYet
from identity.model.agent import Agent
from identity.model.clock import stamp
from identity.model.edits import EditedFile, EditStatus
from identity.model.frozen import Frozen
from identity.model.results import EditInfo, OthersWork, Uncommitted
from identity.store.registry import Registry
from identity.store.selection import PathInProject


class NewEditors(Frozen):
    agents: list[Agent]
    edits_seen: int


def checkouts_of(agent: Agent) -> list[str]:
    """Return the agent's checkout and its submodules, if it is in a repository."""
    checkout = agent.location.checkout
    return [checkout, *submodules(checkout)] if checkout and agent.location.git_dir else []


def uncommitted_work(registry: Registry, presence: Presence, agent: Agent) -> Uncommitted | None:
    """Return whose uncommitted edits are in an agent's checkout. Its subagents' are its own."""
    checkouts = checkouts_of(agent) if presence.is_local(agent) else []
    stored = registry.store.edits.uncommitted_in(checkouts) if checkouts else []
    edits, is_late = _current(registry, stored)
    authors, mine, counts = Authors(registry.store, presence), set(), Counter[str]()
    for edit in (each for each in edits if each.is_open):
        if authors.is_below(edit.session_id, agent.session_id):
            mine.add(openable_path(edit, agent))
        elif author := authors.agent(edit.session_id):
            counts[str(author.name)] += 1
    calls = (call for each in checkouts for call in Calls(registry.root).in_checkout(each))
    is_late = is_late or any(call.ended and not call.is_a_reminder for call in calls)
    others = tuple(OthersWork(agent=name, count=count) for name, count in counts.most_common())
    work = Uncommitted(mine=tuple(sorted(mine)), others=others, incomplete=is_late)
    return work if mine or others or is_late else None


def new_editors(
    registry: Registry, presence: Presence, agent: Agent, seen: int
) -> NewEditors | None:
    """Return the neighbours whose uncommitted edits in the agent's checkout all came after `seen`.

    Return None if git has yet to say.
    """
    authors, me = Authors(registry.store, presence), agent.session_id
    stored = registry.store.edits.uncommitted_in(checkouts_of(agent))
    newest = max((each.at for each in stored if each.session_id != me), default=seen)
    active = {each.session_id for each in stored if each.at > seen}
    neighbours = {each: authors.neighbour_here(me, each) for each in active}
    edits, is_late = _current(registry, [e for e in stored if neighbours.get(e.session_id)])
    told = {each.session_id for each in edits if each.is_open and each.began_at <= seen}
    new = dict.fromkeys(e.session_id for e in edits if e.is_open and e.session_id not in told)
    found = NewEditors(agents=list(filter(None, map(neighbours.get, new))), edits_seen=newest)
    return None if is_late else found


def edit_of(registry: Registry, agent: Agent, wanted: PathInProject) -> EditInfo | None:
    """Return an agent's edit of a file. In a folder it is its newest, uncommitted if any is."""
    stored = registry.store.edits.of(agent.session_id, under=wanted.path)
    edits, _ = _current(registry, [e for e in stored if wanted.covers(e.project, e.path)])
    edit = min(edits, key=lambda each: each.status != "uncommitted", default=None)
    return edit and EditInfo(at=stamp(edit.at), status=edit.status)


def edits_of(registry: Registry, agent: Agent) -> dict[str, EditStatus]:
    """Return the status of each file that an agent has edited: the uncommitted, then the newest."""
    edits, _ = _current(registry, registry.store.edits.of(agent.session_id) if agent.files else [])
    edits.sort(key=lambda each: each.status != "uncommitted")
    statuses: dict[str, EditStatus] = {}
    for edit in (each for each in edits if not each.is_ignored):
        statuses.setdefault(openable_path(edit, agent), edit.status)
    return statuses


def _current(registry: Registry, edits: Sequence[EditedFile]) -> tuple[list[EditedFile], bool]:
    """Return the edits as they stand now, and whether git has yet to answer about some."""
    if not edits:
        return [], False
    from identity.edits.status import CurrentEdits

    checkouts = {each.checkout for each in edits}
    beside = (
        each for each in registry.store.edits.of_same_paths(edits) if each.checkout in checkouts
    )
    current = CurrentEdits(Git(registry.env), registry.store.site, [*edits, *beside])
    is_late = any(isinstance(each, NotYet) for each in current.faults.values())
    return list(map(current.of, edits)), is_late
