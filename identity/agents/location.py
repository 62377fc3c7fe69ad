"""Where an agent works, and so which project it belongs to."""

import os

from identity.callers.caller import Caller
from identity.git import project
from identity.git.project import Place
from identity.git.refs import branch_name
from identity.model import rules
from identity.model.agent import Agent, Location
from identity.model.errors import Refused
from identity.model.frozen import replace
from identity.model.text import quoted, without_controls
from identity.sources.files import native_path, resolved_path
from identity.sources.processes import hostname
from identity.sources.variables import Environment, home
from identity.store.registry import Registry


def locate(registry: Registry, directory: str | None, known: Location | None) -> Place:
    """Return a directory's place, given what is known of the agent that is in it."""
    if known is None or known.site != registry.store.site:
        return project.locate(directory, directory, registry.home, registry.env)
    removed = project.removed_checkout(directory, known)
    launch_dir = known.launch_dir or directory
    return removed or project.locate(directory, launch_dir, registry.home, registry.env)


def place_of(registry: Registry, agent: Agent | None, fallback: str | None) -> Place:
    """Return where the agent's record says it is, else the place of the fallback directory."""
    is_here = agent and agent.location.site == registry.store.site
    directory = agent.location.directory if agent and is_here else None
    return locate(registry, directory or fallback, agent and agent.location)


def move(registry: Registry, location: Location, directory: str | None) -> Location:
    """Return the location of an agent that now works in this directory."""
    location = replace(location, site=registry.store.site, machine=hostname())
    place = locate(registry, directory, location)
    return replace(
        location,
        directory=place.directory,
        project=place.project,
        checkout=place.checkout,
        git_dir=place.git_dir,
        branch=place.git_dir and branch_name(place.git_dir),
    )


def move_as_told(registry: Registry, agent: Agent, caller: Caller, cwd: str) -> Location:
    """Return the location of an agent that says where it works.

    If its client could not tell us, that also stands for where it was started, so that a folder
    which is no repository can be its project.
    """
    location = agent.location
    if is_unplaced(agent, caller, location.launch_dir, registry.home):
        location = replace(location, launch_dir=resolved_path(cwd))
    return move(registry, location, cwd)


def newly_opened(agent: Agent, caller: Caller) -> str | None:
    """Return the folder that the caller's editor has open, if the agent has yet to follow it."""
    workspace = caller.sender.client and caller.sender.client.workspace
    if not workspace or workspace == agent.location.workspace or agent.has_hooks:
        return None
    return workspace if caller.may_register or agent.launch.is_chat else None


def is_unplaced(agent: Agent | None, caller: Caller, directory: str | None, home: str) -> bool:
    """Return whether this directory is only where a client happened to start the server."""
    if caller.sender.client is None or (agent and agent.has_hooks):
        return False
    return is_nowhere(directory, home)


def is_nowhere(directory: str | None, home: str) -> bool:
    """Return whether a resolved directory is missing, the home folder or a file system's root."""
    return not directory or directory in (os.path.dirname(directory), resolved_path(home))


def existing_directory(path: str | None) -> str | None:
    """Return a folder that a client named, with links resolved, or None if there is none such."""
    try:
        path = os.path.expanduser(native_path(rules.directory(path or "")))
    except Refused:
        return None
    return resolved_path(path) if os.path.isabs(path) and os.path.isdir(path) else None


def absolute_directory(cwd: str, base: str | None, env: Environment) -> str:
    """Check a directory that a caller gave, which no shell may have expanded."""
    if not os.path.isdir(os.path.join(base or "", rules.directory(cwd))):
        cwd = cwd.strip()
        if cwd != without_controls(cwd):
            raise Refused(f"cwd {quoted(cwd)} holds control characters, and is no folder; check it")
    cwd = native_path(cwd)
    if cwd == "~" or cwd.startswith(("~/", "~" + os.sep)):
        cwd = home(env) + cwd[1:].replace("/", os.sep)
    if os.path.isabs(cwd):
        return cwd
    return rules.directory(os.path.normpath(os.path.join(base or "", os.path.expanduser(cwd))))
