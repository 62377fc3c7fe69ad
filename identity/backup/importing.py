"""Reading a folder into the registry. It can be repeated, and never undoes a later write."""

from collections import deque
from collections.abc import Callable
from contextlib import closing

from identity.backup.folder import (
    Folder,
    Transfer,
    move_agent,
    move_edits,
    move_revision,
    version_in_folder,
)
from identity.callers.caller import Caller
from identity.model.agent import Agent
from identity.model.edits import EditedFile
from identity.model.errors import Damaged, Refused
from identity.model.frozen import replace
from identity.model.revisions import Revision
from identity.profiles.edit import content_of, new_uid
from identity.profiles.layers import head_of
from identity.sources.settings import load_settings
from identity.store import problem_log
from identity.store.batches import Progress, in_batches, one_step, taking_turns
from identity.store.store import Store


def adopt(store: Store, root: str, warn: Callable[[str], None]) -> None:
    """Take in the Rust agent-id's records, once, so that one pruned later does not come back."""
    folder = Folder(root)
    with store.writing(exclusive=True):
        if store.memo("adopted", store.site) is not None:
            return
        for record in folder.read_records():
            _take_agent(store, record, None, folder.problems)
        store.put_memo("adopted", store.site, {})
    for problem in folder.problems:
        message = f"not adopted: {problem}. Once it is mended, run `agent-id import {root}`"
        problem_log.note_problem(root, "adoption", message)
        warn(message)


def import_from(store: Store, caller: Caller, directory: str, progress: Progress) -> Transfer:
    """Add what is new and update what is newer. Nobody is renamed."""
    folder = Folder(directory)
    if not folder.exists():
        raise Refused(
            f"{directory} has no by-session directory; give the Rust agent-id's data directory or "
            "one that `agent-id export` wrote"
        )
    revisions = [move_revision(each, "", store.site) for each in folder.read_revisions()]
    if revisions and caller.is_agent and load_settings(caller.sender.env).self_edit != "open":
        raise Refused("self_edit forbids an agent to import profiles; ask the user to run this")
    total, done, taken = folder.count_records(), 0, 0
    progress(done, total)
    with closing(folder.read_details()) as all_details, closing(folder.read_edits()) as edits:
        for batch in in_batches(folder.read_records()):
            queue = deque((record, all_details.last_of(record.session_id)) for record in batch)
            while queue:
                with taking_turns(), store.writing(exclusive=True):
                    for record, details in one_step(queue):
                        details = details and move_agent(details, "", store.site)
                        if agent := _take_agent(store, record, details, folder.problems):
                            _take_edits(store, agent, edits.all_of(agent.session_id))
                            taken += 1
            progress(done := done + len(batch), total)
    with taking_turns(), store.writing(exclusive=True):
        added, replaced = _take_revisions(store, revisions)
    return Transfer(agents=taken, revisions=added, problems=folder.problems, replaced=replaced)


def _take_agent(
    store: Store, record: Agent, details: Agent | None, problems: list[str]
) -> Agent | None:
    """Return the agent as it is now stored, or None if the record was not taken."""
    table, session_id = store.agents, record.session_id
    try:
        before = table.get(session_id)
    except Damaged:
        table.delete([session_id])
        before = None
    if before and before.name != record.name:
        problems.append(f"session {session_id} is {before.name} here, not {record.name}")
        return None
    version = version_in_folder(record, details)
    if before and before.version >= version:
        return None
    if not before and (namesake := table.find("slug", record.name.slug)):
        problems.append(
            f"session {session_id} is named {record.name}, which is session "
            f"{namesake.session_id} here; prune that one, then import again"
        )
        return None
    agent = _merge(record, details, before)
    if version > agent.version:
        agent = replace(agent, least_version=version)
    if (
        agent.alias
        and (other := table.find("alias", agent.alias))
        and other.session_id != session_id
    ):
        agent = replace(agent, alias=None)
    return table.save(agent, before)


def _take_edits(store: Store, agent: Agent, edits: list[EditedFile]) -> None:
    if edits and agent.files:
        moved = move_edits(edits, "", store.site)
        store.edits.add(agent.session_id, moved, ended=bool(agent.life.ended))


def _merge(record: Agent, details: Agent | None, stored: Agent | None) -> Agent:
    """Return the fields of the record's file, over what else is known of the agent."""
    known = [each for each in (stored, details) if each and each.name == record.name]
    if not known:
        return record
    base = max(known, key=lambda each: each.version)
    texts = [each.summary and each.summary.text for each in (base, record)]
    summary = base.summary if texts[0] == texts[1] else record.summary
    if base.updated_at == record.updated_at:  # Nothing but a person's edit can differ.
        return replace(base, summary=summary, cwd=record.cwd)
    old, new = base.life, record.life
    life = replace(
        old,
        own_signal=new.own_signal,
        ended=new.ended or (old.ended if new.own_signal == old.own_signal else None),
        processes=() if new.ended else old.processes,
    )
    return replace(
        base,
        summary=summary,
        cwd=record.cwd,
        extensions=record.extensions,
        launch=replace(base.launch, session_file=record.launch.session_file),
        life=life,
        updated_at=record.updated_at,
    )


def _take_revisions(store: Store, revisions: list[Revision]) -> tuple[int, tuple[Revision, ...]]:
    """Return how many were added, and the revisions of our own that they put out of force.

    Numbers are kept where they are free. In each layer, the newest change stays current.
    """
    table = store.revisions
    known = {revision.uid: revision for revision in table.history(None)}
    numbers: dict[int, int] = {}
    displaced: dict[str, Revision] = {}
    added = 0
    for revision in sorted(revisions, key=lambda each: each.number):
        if here := known.get(revision.uid):
            numbers[revision.number] = here.number
            if here.status == "pending" and revision.status != "pending":
                table.save(replace(here, status=revision.status))
            continue
        head = head_of(store, revision.layer)
        if head and head.uid in known and revision.status == "applied":
            displaced[head.uid] = head
        number = numbers[revision.number] = max(revision.number, table.next_number())
        table.save(replace(revision, number=number, base=numbers.get(revision.base, 0)))
        added += 1
    imported, replaced = {revision.uid for revision in revisions}, []
    for own in displaced.values():
        head = head_of(store, own.layer)
        # If the export holds our revision too, its later ones came after it, whatever the clocks.
        if head and head.at < own.at and own.uid not in imported:
            note = f"revision {own.number}, newer than an import"
            number = table.next_number()
            table.save(replace(own, number=number, uid=new_uid(), base=head.number, reason=note))
        elif content_of(head) != content_of(own):
            replaced.append(own)
    return added, tuple(replaced)
