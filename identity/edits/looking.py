"""A look at a checkout: what commands have changed, and what has become of earlier edits."""

import os
import time
from collections import defaultdict
from collections.abc import Sequence

from identity.agents.presence import Presence
from identity.agents.saving import amend
from identity.edits.calls import Call, Calls, cause_of
from identity.edits.crediting import (
    Credit,
    Found,
    LastLook,
    credit,
    read_last_look,
    write_last_look,
)
from identity.edits.neighbours import Authors
from identity.edits.news import Changed, leave_news, withdraw_news
from identity.edits.overlaps import review_overlaps
from identity.edits.recording import add_edits, heir_of
from identity.edits.status import may_have_dropped, settle
from identity.git import project
from identity.git.checkout import Checkout, Move
from identity.git.content import changed_at, object_ids
from identity.git.refs import follow_pointer, is_rebasing
from identity.git.run import Git, NotYet, Unanswered
from identity.model.clock import MINUTE
from identity.model.edits import EditedFile
from identity.model.frozen import replace
from identity.store.registry import Registry
from identity.store.store import Store
from identity.turns.history import with_work

_SECONDS_IN_A_HOOK = 0.2
_MOST_FILES_IN_A_HOOK = 1000
_MAY_COME_BACK_FOR = 10 * MINUTE


def look_at(
    registry: Registry, root: str, git_dir: str, seconds: float | None = None
) -> Unanswered | None:
    """Bring a checkout's edits and their overlaps up to date. Without `seconds`, it is for a hook.

    Return why some of that is left to do, if so. A command is forgotten only once it is dealt with.
    """
    calls = Calls(registry.root)
    noted, alive = calls.in_checkout(root), registry.processes.alive
    if calls.cut_off(each for each in noted if each.process and alive(each.process) is False):
        noted = calls.in_checkout(root)
    ended = [each for each in noted if each.ended and not each.is_a_reminder]
    if not os.path.exists(os.path.join(root, ".git")):
        calls.drop(ended)
        return None
    git_dir = git_dir or follow_pointer(f"{root}/.git", root) or os.path.join(root, ".git")
    last, began = read_last_look(registry.root, root), time.monotonic()
    checkout = Checkout(Git(registry.env, seconds or _SECONDS_IN_A_HOOK), root, git_dir)
    known = registry.store.edits.uncommitted_in([root])
    name = project.locate(root, root, registry.home, registry.env).project or root
    if may_have_dropped(checkout, last.log_size):
        known += registry.store.edits.committed_in(name, root)
    if not (known or ended or last.vanished):
        return None
    vanished = [e for e in last.vanished if time.time_ns() - e.changed_at < _MAY_COME_BACK_FOR]
    known += _bring_back(registry.store, checkout, vanished, ended)
    try:
        credited, found, changed, overtaken = _find(
            registry, checkout, name, noted, last, known, not seconds
        )
    except Unanswered as error:
        return error
    is_slow = time.monotonic() - began > _SECONDS_IN_A_HOOK if ended else last.is_slow
    edits = _store(registry, checkout, noted, found, changed, overtaken)
    _note_commits(registry.store, credited.commits)
    log_size = last.log_size if is_rebasing(git_dir) else checkout.log_size
    vanished = [each for each in vanished if each not in known] + [
        replace(old, changed_at=new.changed_at)
        for old, new in changed
        if old.is_open and _has_gone(old, new) and old.changed_at != new.changed_at
        if not cause_of(noted, new.changed_at, new.path)
    ]
    look = LastLook(
        files=credited.files, log_size=log_size, is_slow=is_slow, vanished=tuple(vanished)
    )
    if look != last:
        write_last_look(registry.root, root, look)
    calls.drop(each for each in ended if each not in credited.undecided)
    fault = review_overlaps(registry, edits, seconds) if edits else None
    return fault or (NotYet("another command is still running") if credited.undecided else None)


def _note_commits(store: Store, commits: Sequence[tuple[Call, Move]]) -> None:
    """Add each commit to the turn of the agent that made it, or of the one above a subagent."""
    for call, move in commits:
        maker = store.agents.get_if_readable(heir_of(store, call.session_id))
        with store.writing():
            if agent := maker and store.agents.get_to_change(maker.lineage[-1]):
                amended = [move.start] if move.action == "commit (amend)" else []
                amend(store, with_work(agent, commits=[move.to], amended=amended), agent)


def _bring_back(
    store: Store, checkout: Checkout, vanished: Sequence[EditedFile], ended: Sequence[Call]
) -> list[EditedFile]:
    """Store and return the edits that were only put aside, as some commit hooks do."""
    back = [
        edit
        for edit in vanished
        if object_ids(checkout.absolute(edit.path), edit.base)[0] in edit.contents
        if not any(call.names(edit.path) for call in ended)
    ]
    live = {(e.checkout, e.path) for e in store.edits.of_same_paths(back) if e.is_open}
    if back := [each for each in back if (each.checkout, each.path) not in live]:
        with store.writing():
            for session_id in sorted({each.session_id for each in back}):
                withdraw_news(store, session_id, "discarded")
            store.edits.put(back)
    return back


def _has_gone(old: EditedFile, new: EditedFile) -> bool:
    return new.status != "uncommitted" and new.commit == old.commit


def _find(
    registry: Registry,
    checkout: Checkout,
    name: str,
    calls: Sequence[Call],
    last: LastLook,
    known: Sequence[EditedFile],
    is_in_a_hook: bool,
) -> tuple[Credit, list[EditedFile], Changed, Changed]:
    """Return what was credited, that as edits, and what has changed of known and of new edits."""
    credited, changes = Credit(found=[], undecided=[], files=dict(last.files)), None
    times = {each.path: changed_at(checkout.absolute(each.path)) for each in known}
    if any(each.ended and not each.is_a_reminder for each in calls):
        if is_in_a_hook and last.is_slow:
            raise NotYet("the checkout is large")
        changes = checkout.changes()
        if is_in_a_hook and len(changes) > _MOST_FILES_IN_A_HOOK:
            raise NotYet("many files have changed")
        credited = credit(checkout, calls, changes, last, [each for each in known if each.is_open])
    # An edit is dated by the registry's clock, at the end of its command.
    offset = registry.store.now() - time.time_ns() if credited.found else 0
    found = [
        _as_edit(
            registry.store.site, checkout, name, each, (each.call.ended or 0) + offset - number
        )
        for number, each in enumerate(credited.found)
    ]
    restoring = [each for each in calls if each.restored and not each.is_cut_off]
    settled = settle(
        checkout,
        [*known, *found],
        changes,
        checks_new=changes is not None,
        restored={
            p
            for p, at in times.items()
            for c in restoring
            if c.restores(p) and c.was_running_at(at)
        },
        changed_since=times,
    )
    # A git command that is still running, or its hooks, may yet put the change back.
    busy = [each for each in calls if each.git_use.acts and not each.ended]
    changed = [
        (old, new)
        for old, new in zip(known, settled, strict=False)
        if old != new and not (_has_gone(old, new) and cause_of(busy, new.changed_at))
    ]
    new = settled[len(known) :]
    overtaken = [
        (a, b) for a, b, f in zip(found, new, credited.found, strict=True) if f.is_overtaken
    ]
    return credited, new, changed, overtaken


def _as_edit(site: str, checkout: Checkout, name: str, found: Found, at: int) -> EditedFile:
    return EditedFile(
        session_id=found.call.session_id,
        project=name,
        site=site,
        checkout=checkout.root,
        git_dir=checkout.git_dir,
        path=found.path,
        at=at,
        source="shell",
        contents=found.contents,
        base=found.call.base,
        log_size=found.call.log_size,
    )


def _store(
    registry: Registry,
    checkout: Checkout,
    calls: Sequence[Call],
    found: Sequence[EditedFile],
    changed: Changed,
    overtaken: Changed,
) -> list[EditedFile]:
    """Store a look's findings, and return the edits whose overlaps may have changed."""
    if not (found or changed):
        return []
    store, by_author = registry.store, defaultdict(list)
    for edit in sorted(found, key=lambda each: each.at):
        by_author[edit.session_id].append(edit)
    heirs = {session_id: heir_of(store, session_id) for session_id in by_author}
    with store.writing():
        for session_id in sorted({*heirs.values(), *(old.session_id for old, _ in changed)}):
            store.agents.lock(session_id)
        stored = set(store.edits.of_same_paths(old for old, _ in changed))
        changed = [(old, new) for old, new in changed if old in stored]  # unless edited meanwhile
        store.edits.put(new for _, new in changed)
        leave_news(store, Authors(store, Presence(registry)), checkout, calls, changed + overtaken)
        touched = {new.key: new for old, new in changed if replace(old, is_checked=True) != new}
        for session_id, edits in by_author.items():
            if agent := store.agents.get(heirs[session_id]):
                own = [replace(each, session_id=agent.session_id) for each in edits]
                with_files, own = add_edits(store, agent, own)
                amend(store, with_files, agent)
                touched |= {each.key: each for each in own}
    return list(touched.values())
