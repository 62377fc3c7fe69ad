"""Moving a registry in and out, and adopting what the Rust agent-id left."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from identity import journal, signals
from identity.configuring import new_uid
from identity.model.errors import Refused
from identity.model.files import reason
from identity.model.frozen import Frozen, replace
from identity.model.records import Agent
from identity.model.revisions import Revision
from identity.presence import Presence
from identity.standpoint import Standpoint
from identity.store.batches import next_batch
from identity.store.exchange import Exchange
from identity.store.selection import Selection

if TYPE_CHECKING:
    from identity.store.protocol import Store


class Transfer(Frozen):
    agents: int
    revisions: int
    problems: list[str]


def adopt(store: Store, root: str, warn: Callable[[str], None]) -> None:
    """Once per registry, so that a record pruned later does not come back."""
    source = Exchange(root)
    try:
        agents = [_from_rust(record) for record in source.read_records()]
    except OSError as error:
        raise Refused(f"cannot read {error.filename}: {reason(error)}; check it") from None
    with store.writing():
        if store.marked("adopted"):
            return
        for agent in agents:
            _take(store, agent, source.problems)
        store.mark("adopted")
    for problem in source.problems:
        message = f"not adopted: {problem}. Once it is mended, run `agent-id import {root}`"
        journal.note_problem(root, "adoption", message)
        warn(message)


def import_from(standpoint: Standpoint, directory: str) -> Transfer:
    """Repeatable: adds what is new, updates what is newer, and never renames anyone."""
    registry, source = standpoint.registry, Exchange(directory)
    store = registry.store
    if not source.exists():
        raise Refused(
            f"{directory} has no by-session directory; give the Rust agent-id's data directory or "
            "one that `agent-id export` wrote"
        )
    revisions = [_rehomed(each, "", store.site) for each in source.read_revisions()]
    if revisions and standpoint.caller.is_agent and registry.settings.self_edit != "open":
        raise Refused("self_edit forbids an agent to import profiles; ask the user to run this")
    details = {
        each.session_id: _rehomed_agent(each, "", store.site) for each in source.read_details()
    }
    try:
        records = deque(source.read_records())
    except OSError as error:
        raise Refused(f"cannot read {error.filename}: {reason(error)}; check it") from None
    taken = 0
    while records:
        with store.writing():
            for record in next_batch(records):
                agent = _joined(
                    record, details.get(record.session_id), store.get(record.session_id)
                )
                taken += _take(store, agent, source.problems)
    with store.writing():
        added = _take_revisions(store, revisions)
    return Transfer(agents=taken, revisions=added, problems=source.problems)


def export_to(presence: Presence, directory: str) -> Transfer:
    store, target = presence.registry.store, Exchange(directory)
    revisions = [_rehomed(each, store.site, "") for each in store.revisions(None)]
    found = (agent for ended in (False, True) for agent in store.select(Selection(ended=ended)))
    agents = {agent.session_id: agent for agent in found}.values()
    try:
        target.write_revisions(revisions)
        written = [
            agent for agent in agents if target.write_record(_as_rust_sees_it(presence, agent))
        ]
        target.write_details(_rehomed_agent(agent, store.site, "") for agent in written)
    except OSError as error:
        raise Refused(f"cannot write in {directory}: {reason(error)}; choose another") from None
    return Transfer(agents=len(written), revisions=len(revisions), problems=target.problems)


def _as_rust_sees_it(presence: Presence, agent: Agent) -> Agent:
    """The Rust agent-id knows of no holder or hook, and would list the dead for ever."""
    stopped = presence.stopped(agent)
    return signals.say(agent, stopped, stopped.at) if stopped and stopped != agent.said else agent


def _from_rust(record: Agent) -> Agent:
    said = signals.signal_in(record.extensions.get(signals.OWN_OWNER))
    ended = said if said and said.value == "stopped" else None
    return replace(record, said=said, ended=ended, seen_at=record.updated_at)


def _joined(record: Agent, details: Agent | None, stored: Agent | None) -> Agent:
    """The record's fields, over what else is known of the agent."""
    known = [each for each in (stored, details) if each and each.slug == record.slug]
    if not known:
        return _from_rust(record)
    base = max(known, key=lambda each: each.updated_at)
    texts = [each.summary and each.summary.text for each in (base, record)]
    summary = base.summary if texts[0] == texts[1] else record.summary
    if base.updated_at == record.updated_at:  # Nothing but a person's edit can differ.
        return replace(base, summary=summary, cwd=record.cwd)
    rust = _from_rust(record)
    return replace(
        base,
        summary=summary,
        cwd=rust.cwd,
        extensions=rust.extensions,
        said=rust.said,
        ended=rust.ended or (base.ended if rust.said == base.said else None),
        holders=() if rust.ended else base.holders,
        updated_at=rust.updated_at,
    )


def _take(store: Store, agent: Agent, problems: list[str]) -> bool:
    before = store.get(agent.session_id)
    if before and before.slug != agent.slug:
        problems.append(f"session {agent.session_id} is {before.name} here, not {agent.name}")
        return False
    if before and before.updated_at >= agent.updated_at:
        return False
    if not before and (namesakes := store.find("slug", agent.slug)):
        problems.append(
            f"session {agent.session_id} is named {agent.name}, which is session "
            f"{namesakes[0].session_id} here; prune that one, then import again"
        )
        return False
    holders = store.find("alias", agent.alias) if agent.alias else []
    if any(holder.session_id != agent.session_id for holder in holders):
        agent = replace(agent, alias=None)
    store.save(agent, before)
    return True


def _take_revisions(store: Store, revisions: Iterable[Revision]) -> int:
    """Numbers are kept where they are free. In each layer the newest change stays current."""
    known = {revision.uid: revision for revision in store.revisions(None)}
    numbers: dict[int, int] = {}
    displaced: dict[str, Revision] = {}
    added = 0
    for revision in sorted(revisions, key=lambda each: each.number):
        if here := known.get(revision.uid):
            numbers[revision.number] = here.number
            if here.status == "pending" and revision.status != "pending":
                store.save_revision(replace(here, status=revision.status))
            continue
        head = _head(store, revision)
        if head and head.uid in known and revision.status == "applied":
            displaced[head.uid] = head
        number = numbers[revision.number] = max(revision.number, store.last_revision() + 1)
        store.save_revision(replace(revision, number=number, base=numbers.get(revision.base, 0)))
        added += 1
    for own in displaced.values():
        if (head := _head(store, own)) and head.at < own.at:
            number, note = store.last_revision() + 1, f"revision {own.number}, newer than an import"
            store.save_revision(
                replace(own, number=number, uid=new_uid(), base=head.number, reason=note)
            )
    return added


def _head(store: Store, revision: Revision) -> Revision | None:
    heads = store.heads(revision.audience)
    return next((head for head in heads if head.scope == revision.scope), None)


def _rehomed(revision: Revision, old: str, new: str) -> Revision:
    """In an export the exporting site is the empty one, and the importing site takes its place."""
    return replace(revision, site=new) if revision.site == old else revision


def _rehomed_agent(agent: Agent, old: str, new: str) -> Agent:
    holders = tuple(replace(each, site=new) if each.site == old else each for each in agent.holders)
    return replace(agent, holders=holders, site=new if agent.site == old else agent.site)
