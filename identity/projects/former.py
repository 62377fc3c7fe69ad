"""The names that a repository's project had before it was moved, renamed or given a new origin."""

import time
from collections.abc import Iterator

from identity.git.project import Place, Repository
from identity.git.refs import born_at, head_commit, was_cloned
from identity.git.run import Git, NotYet, Unanswered
from identity.model.clock import LATEST, SECOND
from identity.model.errors import Unavailable
from identity.model.frozen import Frozen
from identity.model.projects import KnownRepository, repository_key
from identity.model.revisions import Revision
from identity.sources.variables import Environment
from identity.store.store import Store

_COARSE_CLOCK = 10**7  # A file's time may be this many nanoseconds behind the real one.


class FormerName(Frozen):
    projects: tuple[str, ...]
    repository: Repository
    is_shared: bool
    """Whether other repositories may still have the name, and so must keep its instructions."""
    known: KnownRepository | None = None
    """The record that it comes from. Without one, it is one of the repository's paths."""
    saved_after: int = 0
    saved_before: int = LATEST

    def revisions(self, store: Store) -> list[Revision]:
        stored = store.revisions.of_projects(self.projects)
        return [each for each in stored if self.saved_after < each.at < self.saved_before]


class Survey(Frozen):
    """What the registry has yet to learn about a place's repositories."""

    names: list[FormerName]
    """Those whose instructions and edits must follow."""
    records: list[KnownRepository]
    """Those that differ from the stored ones."""


def survey(store: Store, env: Environment, place: Place) -> Survey:
    """Compare a place with what is remembered of it. If it has not changed, this is one query."""
    names, records = [], []
    for each in place.repositories:
        alike = store.memos.repositories_like(each.git_dir, each.born)
        known = next((r for r in alike if (r.git_dir, r.born) == (each.git_dir, each.born)), None)
        found = _names_of(store, env, place, each, known, alike)
        names += [n for n in found if n.projects[0] not in place.projects or _has_moved(n)]
        record = KnownRepository(
            site=store.site,
            git_dir=each.git_dir,
            born=each.born,
            commit=head_commit(each.git_dir) or None,
            projects=place.projects,
            first_seen=known.first_seen if known else time.time_ns(),
        )
        records += [record] if record != known else []
    paths = [name.projects[0] for name in names if not name.known]
    if paths and not store.has_anything_under(paths):
        names = [name for name in names if name.known]
    return Survey(names=names, records=records)


def _has_moved(name: FormerName) -> bool:
    known, now = name.known, name.repository
    return known is not None and (known.git_dir, known.born) != (now.git_dir, now.born)


def _names_of(
    store: Store,
    env: Environment,
    place: Place,
    repository: Repository,
    known: KnownRepository | None,
    alike: list[KnownRepository],
) -> Iterator[FormerName]:
    if known is None or known.has_left:
        known = next((each for each in alike if _is_same(env, each, repository, place)), None)
    if known:
        is_shared = not _had_no_origin(known)
        names = _with_later_names(store, known.projects) if is_shared else known.projects
        yield FormerName(projects=names, repository=repository, is_shared=is_shared, known=known)
        return
    # Format 1 named a repository with no origin by its path alone.
    at_path = (each for each in alike if each.git_dir == repository.git_dir)
    if all(each.first_seen >= repository.born for each in at_path):
        has_origin = place.project != repository.key
        yield FormerName(
            projects=(repository.git_dir,),
            repository=repository,
            is_shared=has_origin,
            # Anything older may be another repository's, and must not spread to every clone.
            saved_after=repository.born if has_origin else 0,
        )
    if not was_cloned(repository.git_dir):  # It may have been a plain folder until it was born.
        until = repository.born + _COARSE_CLOCK
        folder = (repository.checkout,)
        yield FormerName(
            projects=folder, repository=repository, is_shared=False, saved_before=until
        )


def _is_same(env: Environment, known: KnownRepository, now: Repository, place: Place) -> bool:
    """Return whether a repository is one that was seen with another path or time of birth."""
    if known.has_left:
        return False
    if known.git_dir == now.git_dir:  # A restored copy has a new time, but so has a new clone.
        has_no_origin = _had_no_origin(known) and place.project == now.key
        return has_no_origin and _has_commit(env, now, known.commit)
    if born_at(known.git_dir) == known.born:  # The original is still there, so this is a copy.
        return False
    # Two repositories may well be born in the same whole second, as in an image.
    return known.born % SECOND != 0 or _has_commit(env, now, known.commit)


def _had_no_origin(known: KnownRepository) -> bool:
    return known.projects[0] == repository_key(known.git_dir, known.born)


def _with_later_names(store: Store, projects: tuple[str, ...]) -> tuple[str, ...]:
    """Return a local clone's names, with those that its source has gone on to since."""
    git_dir, _, born = projects[-1].partition("//")
    source = store.memos.repository(store.site, git_dir, int(born)) if born.isdecimal() else None
    later = [name for name in (source.projects if source else ()) if name not in projects]
    return _with_later_names(store, (*projects, *later)) if later else projects


def _has_commit(env: Environment, repository: Repository, commit: str | None) -> bool:
    if not commit:
        return False
    git, directory = Git(env), repository.git_dir
    try:
        check = ("rev-parse", "--quiet", "--verify", "--end-of-options", f"{commit}^{{commit}}")
        return bool(git.run(directory, f"--git-dir={directory}", *check))
    except NotYet:
        raise Unavailable(f"git did not answer in {directory}; try again") from None
    except Unanswered:
        return False
