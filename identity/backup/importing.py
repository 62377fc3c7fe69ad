"""Reading a folder into the registry. It can be repeated, and never undoes a later write."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing

from identity.agents.presence import Presence
from identity.backup.folder import NOT_WHOLE, Folder, Transfer, version_in_folder
from identity.backup.histories import take_revisions
from identity.backup.scratch import BySession
from identity.backup.sites import move_agent, move_record
from identity.callers.caller import Caller
from identity.model.agent import Agent
from identity.model.edits import EditedFile
from identity.model.errors import Damaged, Refused
from identity.model.frozen import replace
from identity.model.text import as_unicode
from identity.profiles.unheard import mark_unheard
from identity.sources.settings import load_settings
from identity.store import problem_log
from identity.store.batches import Progress, in_batches, one_step, taking_turns
from identity.store.store import Store


def adopt(store: Store, root: str, warn: Callable[[str], None]) -> None:
    """Take in the Rust agent-id's records, once, so that one pruned later does not come back."""
    folder = Folder(root)
    with store.writing(exclusive=True):
        if store.site in store.memos.names("adopted"):
            return
        for record in folder.read_records():
            _take_agent(store, record, None, [], folder.problems)
        store.memos.put("adopted", store.site)
    for problem in folder.problems:
        message = f"not adopted: {problem}. Once it is mended, run `agent-id import {root}`"
        problem_log.note_problem(root, "adoption", message)
        warn(message)


def import_from(
    store: Store, presence: Presence, caller: Caller, directory: str, progress: Progress
) -> Transfer:
    """Add what is new and update what is newer. Nobody is renamed."""
    folder = Folder(directory)
    if not folder.exists():
        raise Refused(
            f"{directory} has no by-session directory; give the Rust agent-id's data directory or "
            "one that `agent-id export` wrote"
        )
    revisions = [move_record(each, "", store.site) for each in folder.revisions.read()]
    if revisions and caller.is_agent and load_settings(caller.sender.env).self_edit != "open":
        raise Refused("self_edit forbids an agent to import profiles; ask the user to run this")
    repositories = [move_record(each, "", store.site) for each in folder.repositories.read()]
    total, done, taken = folder.count_records(), 0, 0
    is_restoring = store.is_empty()  # Then its agents have been told of its instructions.
    progress(done, total)
    with (
        closing(BySession(Agent, folder.details.read())) as all_details,
        closing(BySession(EditedFile, folder.edits.read())) as edits,
    ):
        if shortfall := folder.shortfall(total):
            remedy = "What it holds is imported; import a whole backup for the rest"
            folder.problems.append(f"{directory} {NOT_WHOLE}: {shortfall}. {remedy}")
        for batch in in_batches(_with_details(folder, all_details)):
            queue = deque(batch)
            while queue:
                with taking_turns(), store.writing(exclusive=True):
                    for record, details in one_step(queue):
                        details = details and move_agent(details, "", store.site)
                        own = edits.all_of(record.session_id)
                        own = [move_record(each, "", store.site) for each in own]
                        taken += _take_agent(store, record, details, own, folder.problems)
            progress(done := done + len(batch), max(done, total))
    with taking_turns(), store.writing(exclusive=True):
        for known in repositories:
            if not store.memos.repository(known.site, known.git_dir, known.born):
                store.memos.put_repository(known)
        last_number = store.revisions.next_number() - 1
        added, replaced, joined = take_revisions(store, revisions)
        new = [] if is_restoring else store.revisions.applied_after(last_number)
        for head in {(each.layer.key, each.layer.audience.projects): each for each in new}.values():
            mark_unheard(store, presence, head)
    return Transfer(
        agents=taken, revisions=added, problems=folder.problems, replaced=replaced, joined=joined
    )


def _with_details(
    folder: Folder, details: BySession[Agent]
) -> Iterator[tuple[Agent, Agent | None]]:
    """Yield each record with its details. They stand in for a file that is missing or behind."""
    for record in folder.read_records():
        own = details.last_of(record.session_id)
        details.put(record.session_id, ())
        yield own if own and folder.is_behind(record, own) else record, own
    yield from ((each, each) for each in details.records())


def _take_agent(
    store: Store, record: Agent, details: Agent | None, edits: list[EditedFile], problems: list[str]
) -> bool:
    """Return whether anything of the record was new."""
    table, session_id = store.agents, record.session_id
    try:
        before = table.get(session_id)
    except Damaged:
        table.delete([session_id])
        before = None
    if before and before.name != record.name:
        problems.append(f"session {session_id} is {before.name} here, not {record.name}")
        return False
    if not before and (namesake := table.find("slug", record.name.slug)):
        problems.append(
            f"session {session_id} is named {record.name}, which is session "
            f"{namesake.session_id} here; prune that one, then import again"
        )
        return False
    version = version_in_folder(record, details)
    if before and before.version >= version:
        agent = _completed(before, details) if details and details.name == before.name else before
        if agent == before and before.version > version:
            return False
    else:
        agent = _merge(record, details, before)
        agent = replace(agent, least_version=version) if version > agent.version else agent
    if agent != before:
        other = agent.alias and table.find("alias", agent.alias)
        is_taken = other and other.session_id != session_id
        table.save(replace(agent, alias=None) if is_taken else agent, before)
    stored = store.edits.of(session_id) if before and edits else []
    times = {each.key: each.at for each in stored}
    missing = [each for each in edits if agent.files and each.at > times.get(each.key, -1)]
    store.edits.put(missing)
    return bool(missing) or agent != before


def _completed(stored: Agent, details: Agent) -> Agent:
    """Return the stored agent with the details that an earlier import did not have."""
    if details.version == stored.version:
        life = replace(details.life, seen_at=stored.life.seen_at)
        return replace(details, summary=stored.summary, cwd=stored.cwd, life=life)
    if stored.location.machine or not details.location.machine:
        return stored
    if details.updated_at == stored.updated_at:
        return details
    return replace(_merge(stored, details, None), alias=stored.alias or details.alias)


def _merge(record: Agent, details: Agent | None, stored: Agent | None) -> Agent:
    """Return the fields of the record's file, over what else is known of the agent."""
    known = [each for each in (stored, details) if each and each.name == record.name]
    if not known:
        return record
    base = max(known, key=lambda each: each.version)
    texts = [each.summary and each.summary.text for each in (base, record)]
    summary = base.summary if texts[0] == texts[1] else record.summary
    cwd = base.cwd if as_unicode(base.cwd or "") == record.cwd else record.cwd
    if base.updated_at == record.updated_at:  # Nothing but a person's edit can differ.
        return replace(base, summary=summary, cwd=cwd)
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
        cwd=cwd,
        extensions=record.extensions,
        launch=replace(base.launch, session_file=record.launch.session_file),
        life=life,
        updated_at=record.updated_at,
    )
