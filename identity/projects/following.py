"""Moving a repository's instructions, edits and running agents from its former names."""

import os
from typing import TypeVar

from identity.agents.saving import relocate
from identity.git.project import Place
from identity.git.refs import has_moved
from identity.model.agent import Agent, Location
from identity.model.edits import EditedFile
from identity.model.frozen import replace
from identity.model.projects import is_path, shown_project
from identity.model.revisions import Revision, heads_of, joined
from identity.model.text import Json, one_line, same_json
from identity.projects.former import FormerName, survey
from identity.sources.files import upwards
from identity.store.registry import Registry
from identity.store.selection import Selection
from identity.store.store import Store

_Path = TypeVar("_Path", str, str | None)
_PATH_FIELDS = ("launch_dir", "directory", "checkout", "git_dir")


def follow_repository(registry: Registry, place: Place, *, wait: bool = True) -> None:
    """Remember the place's repository, and bring along what is stored under its former names."""
    store = registry.store
    found = survey(store, registry.env, place)
    if not (found.names or found.records):
        return
    with store.writing(exclusive=bool(found.names), wait=wait):
        if found.names:  # Another process may have got the lock first.
            found = survey(store, registry.env, place)
        for name in found.names:
            _move_instructions(store, name, place)
            _move_edits_and_agents(store, name, place)
            if name.known:
                store.memos.put_repository(
                    replace(name.known, projects=place.projects, has_left=True)
                )
        for record in found.records:
            store.memos.put_repository(record)


def carried_over(store: Store, name: FormerName, place: Place) -> list[Revision]:
    """Return the revisions, not yet saved, that add a former name's instructions to the place's."""
    if name.projects[0] in place.projects:
        return []
    stored, former, carried = store.revisions.of_projects(place.projects), name.revisions(store), []
    own_heads, built_on = heads_of(stored), {each.base for each in stored}
    brought = {each.joins for each in stored}
    brought_before = heads_of(each for each in former if each.uid in brought)
    for key, old in heads_of(former).items():
        if old.number in built_on or not (old.system_prompt or old.extra_config):
            continue
        own, new = own_heads.get(key), _added_since(old, brought_before.get(key))
        revision = joined(own, new) if own else replace(old, joins=old.uid)
        if not (own and same_json(own.content, revision.content)):
            why = f"carried over from {one_line(shown_project(name.projects[0]))}"
            changes: Json = {"base": own.number if own else 0, "reason": why, "undoes": None}
            number = max(old.number, revision.number)
            carried.append(replace(_placed(revision, store, place), number=number, **changes))
    return carried


def _added_since(revision: Revision, earlier: Revision | None) -> Revision:
    """Leave out what another clone has brought along already. It may have been removed since."""
    if earlier is None:
        return revision
    had, config = earlier.system_prompt.split("\n"), earlier.extra_config
    lines = [line for line in revision.system_prompt.split("\n") if line not in had]
    keys = {k: v for k, v in revision.extra_config.items() if not same_json(v, config.get(k))}
    return replace(revision, system_prompt="\n".join(lines), extra_config=keys)


def _move_instructions(store: Store, name: FormerName, place: Place) -> None:
    """Copy them. From the repository's own name, move the history of any layer that is new here."""
    carried = carried_over(store, name, place)
    if not name.is_shared and name.projects[0] not in place.projects:
        has_history = heads_of(store.revisions.of_projects(place.projects))
        for revision in name.revisions(store):
            if revision.layer.key not in has_history or revision.status == "pending":
                store.revisions.save(_placed(revision, store, place))
        if is_path(place.projects[0]):  # Only an origin's other machines need a new revision.
            carried = [each for each in carried if each.base]
    for revision in carried:
        store.revisions.add(replace(revision, author_id=None, at=store.now()))


def follow_worktree(store: Store, place: Place) -> None:
    """Bring the edits in a linked worktree along, if it has been moved or renamed."""
    if not (
        place.project
        and place.checkout
        and place.git_dir
        and has_moved(place.checkout, place.git_dir)
    ):
        return
    for edit in store.edits.one_in_each_checkout(place.project, only_live=True):
        is_its = (edit.site, edit.git_dir) == (store.site, place.git_dir)
        if is_its and not os.path.exists(edit.checkout):
            with store.writing(exclusive=True):
                store.edits.move(edit, replace(edit, checkout=place.checkout))


def _placed(revision: Revision, store: Store, place: Place) -> Revision:
    audience = replace(revision.layer.audience, projects=place.projects)
    return replace(revision, layer=replace(revision.layer, audience=audience), site=store.site)


def _move_edits_and_agents(store: Store, name: FormerName, place: Place) -> None:
    old, new = (name.known or name.repository).git_dir, name.repository.git_dir
    is_whole_checkout = os.path.basename(old) == os.path.basename(new) == ".git"
    source, target = map(os.path.dirname, (old, new)) if is_whole_checkout else (old, new)

    def moved(path: _Path) -> _Path:
        return target + path[len(source) :] if path and source in upwards(path) else path

    def is_ours(where: EditedFile | Location) -> bool:
        if where.git_dir is None:
            return where.site == store.site and where.checkout == name.repository.checkout
        return where.site == store.site and old in upwards(where.git_dir)

    def relocated(agent: Agent) -> Agent:
        paths: Json = {field: moved(getattr(agent.location, field)) for field in _PATH_FIELDS}
        location = replace(agent.location, project=place.project, **paths)
        return replace(agent, cwd=moved(agent.cwd), location=location)

    for project in name.projects:
        for edit in filter(is_ours, store.edits.one_in_each_checkout(project)):
            paths: Json = {"checkout": moved(edit.checkout), "git_dir": moved(edit.git_dir)}
            if (after := replace(edit, project=place.projects[0], **paths)) != edit:
                store.edits.move(edit, after)
    for agent in list(store.agents.newest_first(Selection(projects=name.projects))):
        if is_ours(agent.location) and relocated(agent) != agent:
            relocate(store, agent.session_id, relocated)
