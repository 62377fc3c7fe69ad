"""The files that an agent has edited: where each one lies, and adding them to its record."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress

from identity.git import project
from identity.git.content import changed_at, object_ids
from identity.git.project import Place
from identity.git.refs import (
    common_dir,
    current_branch,
    head_commit,
    newest_stash,
    reflog_size,
    refs_version,
    submodules,
)
from identity.model.agent import Agent
from identity.model.clock import SECOND
from identity.model.edits import EditedFile
from identity.model.errors import Refused
from identity.model.frozen import replace
from identity.model.rules import (
    FILE_PATH_BYTES,
    FILES_IN_A_CALL,
    FILES_IN_A_LISTING,
    PATH_LIMIT,
    is_file_path,
)
from identity.model.text import quoted
from identity.sources.files import native_path, resolved_path, upwards
from identity.store.registry import Registry
from identity.store.selection import PathInProject
from identity.store.store import Store
from identity.turns.history import with_work

_REPORTED_WITHIN = 10 * SECOND


def locate_edits(
    registry: Registry, agent: Agent, paths: Sequence[str], directory: str | None, now: int
) -> list[EditedFile]:
    """Return the edits, as of now, of these files. One that is in no project is left out."""
    # Each gets a moment of its own, which keeps their order.
    moments = enumerate(paths, now - len(paths))
    edits = (_locate_edit(registry, agent, path, directory, at) for at, path in moments)
    return [edit for edit in edits if edit]


def require_edits(
    registry: Registry, agent: Agent, paths: Sequence[str], directory: str | None, now: int
) -> list[EditedFile]:
    """Return the edits of files that an agent names itself, and refuse what cannot be recorded."""
    if len(paths) > FILES_IN_A_CALL:
        raise Refused(f"that is {len(paths):,} files; the limit is {FILES_IN_A_CALL}. Name fewer")
    edits = []
    for at, path in enumerate(paths, now - len(paths)):
        if os.path.isdir(_absolute(registry, path, directory) or ""):
            raise Refused(f"{quoted(path)} is a folder; name the files in it")
        if (edit := _locate_edit(registry, agent, path, directory, at)) is None:
            raise _outside_any_project(path)
        edits.append(replace(edit, source="report"))
    return edits


def _locate_edit(
    registry: Registry, agent: Agent, path: str, directory: str | None, at: int
) -> EditedFile | None:
    absolute = _absolute(registry, path, directory)
    known = _own_place_around(registry, agent, absolute) if absolute else None
    found = _locate(registry, absolute, agent.location.launch_dir, known)
    if found is None or not found[1]:
        return None
    place, relative = found
    assert place.project and place.checkout
    git_dir, file = place.git_dir, os.path.join(place.checkout, relative)
    head = head_commit(git_dir) if git_dir else ""
    return EditedFile(
        session_id=agent.session_id,
        project=place.project,
        site=registry.store.site,
        checkout=place.checkout,
        git_dir=place.git_dir,
        path=relative,
        at=at,
        changed_at=changed_at(file),
        contents=object_ids(file, head),
        base=head,
        log_size=reflog_size(git_dir) if git_dir else None,
        newest_stash=git_dir and newest_stash(git_dir),
        refs_version=git_dir and refs_version(git_dir),
    )


def locate_wanted(
    registry: Registry, path: str, directory: str | None, own: Place
) -> PathInProject:
    """Return the file or folder that a caller asks about."""
    absolute = _absolute(registry, path, directory)
    if own.checkout and not (absolute and os.path.lexists(absolute)):
        # Replies give paths from the top of the checkout, and a caller may pass one back.
        from_top = _absolute(registry, path, own.checkout)
        absolute = from_top if from_top and os.path.lexists(from_top) else absolute
    if not absolute or not (found := _locate(registry, absolute, own.checkout)):
        raise _outside_any_project(path)
    place, relative = found
    may_be_folder = not os.path.isfile(absolute)
    return PathInProject(projects=place.projects, path=relative, may_be_folder=may_be_folder)


def _outside_any_project(path: str) -> Refused:
    return Refused(
        f"{quoted(path)} is not a path in a project; give one inside a checkout, of up to "
        f"{FILE_PATH_BYTES:,} bytes and without control characters"
    )


def add_edits(
    store: Store, agent: Agent, edits: Sequence[EditedFile]
) -> tuple[Agent, list[EditedFile]]:
    """Store an agent's edits, oldest first. Return the agent, still to be saved, and the edits."""
    stored = {each.key: each for each in store.edits.of_same_paths(edits)}
    agent = _with_turns_files(agent, edits, stored.values())
    edits = [_following(each, stored.get(each.key)) for each in edits]
    reported = {(e.checkout, e.path, e.contents[:1]): e for e in edits if e.source == "tool"}
    for each in stored.values():
        # A neighbour's command ended between this agent's edit and its report.
        own = reported.get((each.checkout, each.path, each.contents[:1]))
        is_guess = each.source == "shell" and not each.since and each.session_id != agent.session_id
        if own and is_guess and each.is_open and own.at - each.at < _REPORTED_WITHIN:
            store.edits.delete(each)
    store.edits.put(edits)
    return _with_files(agent, edits[::-1]), edits


def _following(edit: EditedFile, earlier: EditedFile | None) -> EditedFile:
    """Return an edit with what still holds of its agent's earlier one of that file."""
    if earlier is None:
        return edit
    stashes = (*earlier.earlier_stashes, *filter(None, [earlier.stash]))
    edit = replace(edit, earlier_stashes=stashes).as_still_stashed()
    if earlier.is_open and earlier.base == edit.base:
        edit = replace(edit, since=earlier.began_at)
    elif earlier.is_open and edit.base and edit.git_dir:  # It may have been committed unseen.
        earlier = replace(earlier, commit=edit.base, branch=current_branch(edit.git_dir) or None)
    if edit.commit or not earlier.commit:
        return edit
    status = "committed" if edit.status == "discarded" else edit.status
    return replace(edit, status=status, commit=earlier.commit, branch=earlier.branch)


def inherit_edits(store: Store, earlier: Agent, heir: Agent) -> Agent:
    """Give one agent's edits and overlaps to another, which is returned still to be saved."""
    if earlier.launch.parent:
        edits = store.edits.of(earlier.session_id)[::-1]
        heir = _with_turns_files(heir, edits, store.edits.of_same_paths(edits))
    store.overlaps.hand_over(earlier.session_id, heir.session_id)
    store.edits.hand_over(earlier.session_id, heir.session_id)
    return _with_files(heir, store.edits.of(heir.session_id, FILES_IN_A_LISTING))


def heir_of(store: Store, session_id: str) -> str:
    """Return who has an agent's edits now: its successor, its parent once it has ended, or it."""
    seen = set()
    while (agent := store.agents.get_if_readable(session_id)) and session_id not in seen:
        seen.add(session_id)
        if agent.life.ended:
            session_id = agent.life.successor or agent.launch.parent or session_id
    return session_id


def openable_path(edit: EditedFile, agent: Agent) -> str:
    """Return an edit's path from the top of the agent's checkout, also if it is in a submodule."""
    top = agent.location.checkout
    if top and top != edit.checkout and edit.checkout in submodules(top):
        return f"{os.path.relpath(edit.checkout, top).replace(os.sep, '/')}/{edit.path}"
    return edit.path


def _with_turns_files(
    agent: Agent, edits: Sequence[EditedFile], stored: Iterable[EditedFile]
) -> Agent:
    """Add edits to the agent's latest turn, unless `stored` shows that it has those files."""
    began_at = agent.life.turn.began_at if agent.life.turn else 0
    own = (each for each in stored if each.session_id == agent.session_id)
    counted = {(each.checkout, each.path) for each in own if each.at >= began_at}
    new = (each for each in edits if (each.checkout, each.path) not in counted)
    return with_work(agent, files=(openable_path(each, agent) for each in new))


def _with_files(agent: Agent, newest_first: Sequence[EditedFile]) -> Agent:
    paths = (openable_path(each, agent) for each in newest_first[:FILES_IN_A_LISTING])
    return replace(agent, files=tuple(dict.fromkeys((*paths, *agent.files)))[:FILES_IN_A_LISTING])


def _absolute(registry: Registry, path: str, directory: str | None) -> str | None:
    """Return the path with its links resolved, or None if it cannot be."""
    if path.startswith(("~/", f"~{os.sep}")):
        path = registry.home + path[1:]
    path = native_path(path)
    if not path.strip() or len(path) > PATH_LIMIT or not (directory or os.path.isabs(path)):
        return None
    return resolved_path(os.path.join(directory or "", path))


def _own_place_around(registry: Registry, agent: Agent, absolute: str) -> Place | None:
    """Return the agent's recorded place if the path is in it, which spares working it out again."""
    own = agent.location
    nearest = next((each for each in upwards(absolute) if os.path.exists(f"{each}/.git")), None)
    if not (own.git_dir and own.project and own.site == registry.store.site):
        return None
    with suppress(OSError):
        settings = os.stat(os.path.join(common_dir(own.git_dir), "config"))
        is_unchanged = settings.st_mtime_ns < agent.created_at  # So it has the same origin.
        if is_unchanged and nearest == own.checkout != resolved_path(registry.home):
            return Place(projects=(own.project,), checkout=own.checkout, git_dir=own.git_dir)
    return None


def _locate(
    registry: Registry,
    absolute: str | None,
    plain_project: str | None,
    known: Place | None = None,
) -> tuple[Place, str] | None:
    """Return the innermost repository around a path, else the plain project, and the path in it."""
    if absolute is None:
        return None
    folder = absolute if os.path.isdir(absolute) else os.path.dirname(absolute)
    place = known or project.locate(folder, folder, registry.home, registry.env)
    if place.git_dir is None:
        place = project.locate(folder, plain_project, registry.home, registry.env)
    if place.checkout is None or place.checkout not in upwards(absolute):
        return None
    relative = absolute[len(place.checkout) :].replace(os.sep, "/").lstrip("/")
    return (
        (place, relative) if is_file_path(relative) and ".git" not in relative.split("/") else None
    )
