"""Writing the registry to a folder. Nothing that is there already is lost."""

from contextlib import closing
from itertools import chain

from identity.agents.presence import Presence
from identity.backup.folder import Folder, Transfer, move_agent, move_edits, move_revision
from identity.model.agent import Agent
from identity.model.edits import EditedFile
from identity.model.errors import Refused
from identity.model.frozen import replace
from identity.sources.files import reason
from identity.store.batches import Progress, in_batches, not_suspended
from identity.store.selection import Selection
from identity.store.store import Store
from identity.turns.signals import set_own_signal


def export_to(store: Store, presence: Presence, directory: str, progress: Progress) -> Transfer:
    folder = Folder(directory)
    revisions = [move_revision(each, store.site, "") for each in store.revisions.history(None)]
    # Oldest first and the ended last, so that one which writes or ends meanwhile is met again.
    selections = [Selection(ended=ended) for ended in (False, True)]
    total, done, damaged = sum(map(store.agents.count, selections)), 0, list[Exception]()
    agents = chain.from_iterable(
        store.agents.oldest_first(each, damaged.append) for each in selections
    )
    written = 0
    try:
        folder.write_revisions(revisions)
        with closing(folder.read_details()) as details, closing(folder.read_edits()) as edits:
            for batch in in_batches(agents):
                for agent in batch:
                    if folder.write_record(_as_rust_sees_it(presence, agent), details):
                        details.put(agent.session_id, [move_agent(agent, store.site, "")])
                        if agent.files:
                            edits.put(agent.session_id, _edits_of(store, agent))
                        written += 1
                progress(done := done + len(batch), total)
            folder.write_edits(edits)
            folder.write_details(details)
    except OSError as error:
        raise Refused(f"cannot write in {directory}: {reason(error)}; choose another") from None
    problems = [*folder.problems, *map(str, damaged)]
    return Transfer(agents=written, revisions=len(revisions), problems=problems)


def _edits_of(store: Store, agent: Agent) -> list[EditedFile]:
    with not_suspended():
        return move_edits(store.edits.of(agent.session_id), store.site, "")


def _as_rust_sees_it(presence: Presence, agent: Agent) -> Agent:
    """Return the agent with its death as its own signal, which is all that the Rust format has."""
    stopped = presence.stop_signal(agent)
    return replace(agent, life=set_own_signal(agent.life, stopped)) if stopped else agent
