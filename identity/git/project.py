"""Which project a directory belongs to.

This runs for most requests, so it reads git's files and seldom starts a program.
"""

import os
import sys

from identity.git.refs import born_at, common_dir, follow_pointer, read_git_file
from identity.git.remotes import (
    expand_aliases,
    may_be_alias,
    normalise_remote,
    origin_url,
    spellings,
)
from identity.model.agent import Location
from identity.model.frozen import Frozen, replace
from identity.model.projects import is_path, repository_key
from identity.sources.files import (
    native_path,
    resolved_path,
    upwards,
)
from identity.sources.variables import Environment

_CLONES_FOLLOWED = 4


class Repository(Frozen):
    git_dir: str
    """The directory that its worktrees share."""
    checkout: str
    born: int

    @property
    def key(self) -> str:
        return repository_key(self.git_dir, self.born)


class Place(Frozen):
    directory: str | None = None
    projects: tuple[str, ...] = ()
    """The project's name, and then its origin's other spellings."""
    checkout: str | None = None
    git_dir: str | None = None
    repositories: tuple[Repository, ...] = ()
    """The checkout's repository and any local ones that it was cloned from."""

    @property
    def project(self) -> str | None:
        return self.projects[0] if self.projects else None


def locate(
    directory: str | None, launch_dir: str | None, home: str, env: Environment | None = None
) -> Place:
    """Return the repository around `directory`, else that around `launch_dir`, else the latter.

    Without `env` to run them in, no question is put to `git` or `ssh`.
    """
    directory = resolved_path(directory)
    found = _repository_of(directory, home, env)
    launch_dir = directory if launch_dir == directory else resolved_path(launch_dir)
    outer = _repository_of(launch_dir, home, env) if launch_dir != directory else None
    if not found or (outer and _is_part_of(found, outer, home)):
        found = outer
    if found:
        place = _place_of(*found, env)
        # Git knows nothing of the files in a workspace of Jujutsu's.
        git_dir = place.git_dir if os.path.exists(f"{found[0]}/.git") else None
        return replace(
            place,
            directory=directory,
            projects=_with_mac_spellings(place.projects),
            git_dir=git_dir,
        )
    if not launch_dir or launch_dir in (resolved_path(home), os.path.dirname(launch_dir)):
        return Place(directory=directory)
    return Place(
        directory=directory, projects=_with_mac_spellings((launch_dir,)), checkout=launch_dir
    )


def _with_mac_spellings(projects: tuple[str, ...]) -> tuple[str, ...]:
    """On a Mac, add the other form of a path's accents, under which data may be stored."""
    if sys.platform != "darwin":
        return projects
    from unicodedata import normalize

    return tuple(dict.fromkeys((*projects, *(normalize("NFD", each) for each in projects))))


def removed_checkout(directory: str | None, earlier: Location) -> Place | None:
    """Return the earlier place if `directory` lies in its checkout, and that has been removed."""
    checkout, git_dir = earlier.checkout, earlier.git_dir
    if not (checkout and git_dir and earlier.project) or os.path.exists(f"{checkout}/.git"):
        return None
    if not (directory := resolved_path(directory)) or checkout not in upwards(directory):
        return None
    worktrees = os.path.dirname(git_dir)
    shared = os.path.dirname(worktrees) if os.path.basename(worktrees) == "worktrees" else git_dir
    spelt = [name for name in _place_of(checkout, shared, None).projects if not is_path(name)]
    projects = tuple(dict.fromkeys((earlier.project, *spelt)))
    return Place(directory=directory, projects=projects, checkout=checkout, git_dir=git_dir)


def _repository_of(
    directory: str | None, home: str, env: Environment | None
) -> tuple[str, str] | None:
    """Return the checkout and git directory that own a directory.

    A repository of dotfiles surrounds the whole home folder, but owns only what it has committed.
    """
    found = _repository(directory)
    if not (found and directory) or found[0] == directory or found[0] != resolved_path(home):
        return found
    from identity.git.questions import is_committed

    folder = os.path.relpath(directory, found[0])
    return found if env and is_committed(found[1], folder, env) else None


def _repository(directory: str | None) -> tuple[str, str] | None:
    """Return the checkout and its git directory."""
    for checkout in upwards(directory) if directory else ():
        dot_git = os.path.join(checkout, ".git")
        if os.path.exists(dot_git):
            git_dir = dot_git if os.path.isdir(dot_git) else follow_pointer(dot_git, checkout)
        else:
            git_dir = _behind_jujutsu(os.path.join(checkout, ".jj"))
        if git_dir and os.path.exists(os.path.join(git_dir, "HEAD")):
            return checkout, git_dir
    return None


def _behind_jujutsu(folder: str) -> str | None:
    """Return the git directory in which a workspace's `.jj` keeps its commits, if it is one."""
    if not os.path.exists(own := os.path.join(folder, "repo")):
        return None
    store = os.path.join(follow_pointer(own, folder) or own, "store")
    return follow_pointer(os.path.join(store, "git_target"), store)


def _is_part_of(inner: tuple[str, str], outer: tuple[str, str], home: str) -> bool:
    """Return whether `inner` is a submodule or vendored repository of `outer`, not a worktree."""
    nested = inner[0].startswith(outer[0] + os.sep) and outer[0] != resolved_path(home)
    return nested and common_dir(inner[1]) != common_dir(outer[1])


def _place_of(
    checkout: str, git_dir: str, env: Environment | None, clones: int = _CLONES_FOLLOWED
) -> Place:
    shared = common_dir(git_dir)
    own = Repository(git_dir=shared, checkout=checkout, born=born_at(shared))

    def named(*names: str, cloned_from: tuple[Repository, ...] = ()) -> Place:
        projects, repositories = tuple(dict.fromkeys(names)), (own, *cloned_from)
        return Place(
            projects=projects, checkout=checkout, git_dir=git_dir, repositories=repositories
        )

    if not (url := origin_url(read_git_file(os.path.join(shared, "config")))):
        return named(own.key)
    meant = expand_aliases(url, shared, env) if env and may_be_alias(url, checkout) else None
    if written := normalise_remote(url):
        return named(*spellings(meant or written), written)
    path = native_path(url.removeprefix("file://")).removesuffix("/.git")
    source = resolved_path(os.path.join(checkout, path.removesuffix(os.sep + ".git"))) or path
    if meant:
        return named(*spellings(meant), source)
    found = _repository(source)
    if found and found[0] == source and clones:
        # A clone belongs to its source's project. A younger repository there is not its source.
        origin = _place_of(*found, env, clones - 1)
        if origin.repositories[0].born <= own.born:
            return named(*origin.projects, cloned_from=origin.repositories)
    is_bare = os.path.exists(os.path.join(source, "HEAD"))
    return named(source if is_bare else own.key)
