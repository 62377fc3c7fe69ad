"""Writing the registry to a folder. Nothing that is there already is lost, even if this is killed.

So the files of lines are replaced first, each in one step, and the records in `by-session/` last.
"""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain

from identity.agents.presence import Presence
from identity.backup.folder import NOT_WHOLE, Folder, Transfer
from identity.backup.scratch import BySession
from identity.backup.sites import move_agent, move_record
from identity.model.agent import Agent
from identity.model.edits import EditedFile
from identity.model.errors import Refused
from identity.model.frozen import replace
from identity.model.revisions import Revision
from identity.sources.files import reason
from identity.store import codec
from identity.store.batches import Progress, in_batches, not_suspended
from identity.store.selection import Selection
from identity.store.store import Store
from identity.turns.facts import set_own_signal


def export_to(store: Store, presence: Presence, directory: str, progress: Progress) -> Transfer:
    folder = Folder(directory)
    revisions = [move_record(each, store.site, "") for each in store.revisions.history(None)]
    _require_all_of(folder, revisions)
    repositories = {(r.site, r.git_dir, r.born): r for r in folder.repositories.read()}
    for known in (move_record(each, store.site, "") for each in store.memos.repositories()):
        repositories[known.site, known.git_dir, known.born] = known
    try:
        with (
            closing(BySession(Agent, folder.details.read())) as details,
            closing(BySession(EditedFile, folder.edits.read())) as edits,
            closing(BySession(Agent, ())) as records,
        ):
            if not folder.was_cut_short and (lack := folder.shortfall(folder.count_records())):
                remedy = "It now has all that this registry has"
                folder.problems.append(f"what was in {directory} {NOT_WHOLE}: {lack}. {remedy}")
            for each in details.records() if folder.was_cut_short else ():
                folder.catch_up(each)
            folder.begin_export()
            folder.revisions.write(map(codec.dumps, revisions))
            folder.repositories.write(map(codec.dumps, repositories.values()))
            for agent in _all_agents(store, folder.problems):
                shown, session_id = _without_dialog_text(presence.shown(agent)), agent.session_id
                if folder.may_write(shown, details.last_of(session_id)):
                    records.put(session_id, [_as_rust_sees_it(presence, shown)])
                    details.put(session_id, [move_agent(shown, store.site, "")])
                    if agent.files:
                        edits.put(session_id, _edits_of(store, agent))
            folder.edits.write(edits.documents())
            folder.details.write(details.documents())
            total, done = len(records), 0
            for batch in in_batches(records.records()):
                for record in batch:
                    folder.write_record(record)
                progress(done := done + len(batch), total)
            folder.finish_export()
    except OSError as error:
        raise Refused(f"cannot write in {directory}: {reason(error)}; choose another") from None
    return Transfer(agents=total, revisions=len(revisions), problems=folder.problems)


def _require_all_of(folder: Folder, revisions: list[Revision]) -> None:
    """Refuse unless the registry has each of the folder's revisions, and each verdict on one."""
    statuses = {each.uid: each.status for each in revisions}
    for there in folder.revisions.read():
        if there.uid not in statuses or statuses[there.uid] == "pending" != there.status:
            raise Refused(
                f"{folder.revisions.path} holds revisions that this registry lacks; import it "
                "first, or export to an empty directory"
            )


def _all_agents(store: Store, problems: list[str]) -> Iterator[Agent]:
    """Yield the oldest first and the ended last, so that one which changes is met again."""
    agents = chain.from_iterable(
        store.agents.oldest_first(Selection(ended=ended), lambda error: problems.append(str(error)))
        for ended in (False, True)
    )
    return chain.from_iterable(in_batches(agents))


def _without_dialog_text(agent: Agent) -> Agent:
    dialogs = tuple(replace(each, asking=None) for each in agent.life.dialogs)
    return replace(agent, life=replace(agent.life, dialogs=dialogs))


def _edits_of(store: Store, agent: Agent) -> list[EditedFile]:
    with not_suspended():
        return [move_record(each, store.site, "") for each in store.edits.of(agent.session_id)]


def _as_rust_sees_it(presence: Presence, agent: Agent) -> Agent:
    """Return the agent with its death as its own signal, which is all that the Rust format has."""
    stopped = presence.stop_signal(agent)
    return replace(agent, life=set_own_signal(agent.life, stopped)) if stopped else agent
