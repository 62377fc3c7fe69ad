"""Which project a directory belongs to.

This runs for most requests, so it reads git's files and seldom starts a program.
"""

import os

from identity.git.refs import common_dir, follow_pointer, read_git_file
from identity.git.remotes import (
    expand_aliases,
    may_be_alias,
    normalise_remote,
    origin_url,
    spellings,
)
from identity.model.agent import Location
from identity.model.frozen import Frozen
from identity.sources.files import (
    native_path,
    resolved_path,
    upwards,
)
from identity.sources.variables import Environment

_CLONES_FOLLOWED = 4


class Place(Frozen):
    directory: str | None = None
    projects: tuple[str, ...] = ()
    """The project's name, then the others that agents and profiles may have been stored under:
    its origin's other spellings, and those from before it had an origin or was a repository."""
    checkout: str | None = None
    git_dir: str | None = None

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
        checkout, git_dir = found
        projects = tuple(dict.fromkeys(_names(checkout, git_dir, env)))
        return Place(directory=directory, projects=projects, checkout=checkout, git_dir=git_dir)
    if not launch_dir or launch_dir in (resolved_path(home), os.path.dirname(launch_dir)):
        return Place(directory=directory)
    return Place(directory=directory, projects=(launch_dir,), checkout=launch_dir)


def removed_checkout(directory: str | None, earlier: Location) -> Place | None:
    """Return the earlier place if `directory` lies in its checkout, and that has been removed."""
    checkout, git_dir = earlier.checkout, earlier.git_dir
    if not (checkout and git_dir and earlier.project) or os.path.exists(f"{checkout}/.git"):
        return None
    if not (directory := resolved_path(directory)) or checkout not in upwards(directory):
        return None
    worktrees = os.path.dirname(git_dir)
    shared = os.path.dirname(worktrees) if os.path.basename(worktrees) == "worktrees" else git_dir
    projects = tuple(dict.fromkeys((earlier.project, *_names(checkout, shared, None))))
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
        if not os.path.exists(dot_git):
            continue
        git_dir = dot_git if os.path.isdir(dot_git) else follow_pointer(dot_git, checkout)
        if git_dir and os.path.exists(os.path.join(git_dir, "HEAD")):
            return checkout, git_dir
    return None


def _is_part_of(inner: tuple[str, str], outer: tuple[str, str], home: str) -> bool:
    """Return whether `inner` is a submodule or vendored repository of `outer`, not a worktree."""
    nested = inner[0].startswith(outer[0] + os.sep) and outer[0] != resolved_path(home)
    return nested and common_dir(inner[1]) != common_dir(outer[1])


def _names(
    checkout: str, git_dir: str, env: Environment | None, clones: int = _CLONES_FOLLOWED
) -> tuple[str, ...]:
    """Return a checkout's project name, and then the other names that it may be stored under."""
    shared = common_dir(git_dir)
    url = origin_url(read_git_file(os.path.join(shared, "config")))
    if not url:
        return shared, checkout
    meant = expand_aliases(url, shared, env) if env and may_be_alias(url, checkout) else None
    if written := normalise_remote(url):
        return *spellings(meant or written), written, shared, checkout
    # A clone of a local checkout belongs to that checkout's project, whatever that is called.
    path = native_path(url.removeprefix("file://")).removesuffix("/.git")
    source = resolved_path(os.path.join(checkout, path.removesuffix(os.sep + ".git")))
    found = _repository(source)
    if found and found[0] == source and clones:
        return *_names(*found, env, clones - 1), shared, checkout
    return *(spellings(meant) if meant else ()), *filter(None, [source]), shared, checkout
