"""How a project is named and recognised."""

from identity.model.frozen import Frozen


class KnownRepository(Frozen):
    """A repository as it was last seen, by which it is recognised after a move or a new origin."""

    site: str = ""
    git_dir: str
    born: int
    """When git made it. A move keeps this, and a new clone has its own."""
    commit: str | None = None
    projects: tuple[str, ...]
    """The names of its project."""
    first_seen: int
    has_left: bool = False
    """It has been found again under another `git_dir` or `born`."""


def shown_project(project: str) -> str:
    """Return a project as people know it: its origin, or only the path of a `repository_key`."""
    return project.partition("//")[0] if is_path(project) else project


def repository_key(git_dir: str, born: int) -> str:
    """Return the project of a repository with no origin. A later one at its path has another."""
    return f"{git_dir}//{born}"


def short_name(project: str) -> str:
    """Return the last part of an origin, or of a path from any system, but never `.git`."""
    path = shown_project(project)
    if is_path(path) and not path.startswith("/"):
        path = path.replace("\\", "/")
    return path.removesuffix("/.git").rpartition("/")[2]


def is_path(project: str) -> bool:
    """Return whether a project is named by a path, which has a meaning on one machine only."""
    return project.startswith(("/", "\\")) or project[1:2] == ":"
