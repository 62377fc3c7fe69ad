"""The git commands that switch a checkout's branch."""

import os
import re
import shlex
from itertools import count

from identity.guard.files import check_out_paths, discard_all
from identity.guard.harm import Harm, InDoubt
from identity.guard.options import UNKNOWN, Options
from identity.guard.scene import Scene

_CREATING = ("b", "create", "orphan")
_REPLACING = ("B", "force-create")


def checkout(scene: Scene, directory: str, options: Options) -> Harm | None:
    first, rest = options.operands[:1], options.all_operands[1:]
    if options.paths and not first:
        return check_out_paths(scene, directory, options.paths, None)
    is_commit = first and first != ["-"] and scene.commit_of(first[0])
    if rest:
        if not is_commit and options.paths is not None:
            raise InDoubt
        paths = rest if is_commit else options.all_operands
        return check_out_paths(scene, directory, paths, first[0] if is_commit else None)
    if first and first != ["-"] and not is_commit and not _on_a_remote(scene, first[0]):
        return check_out_paths(scene, directory, first, None)
    return _switch(scene, "checkout", options)


def switch(scene: Scene, directory: str, options: Options) -> Harm | None:
    if len(options.all_operands) > 1:
        raise InDoubt
    return _switch(scene, "switch", options)


def _switch(scene: Scene, verb: str, options: Options) -> Harm | None:
    start = next(iter(options.all_operands), "HEAD")
    start = scene.checkout.previous_branch() if start == "-" else start
    branches, new = scene.checkout.branches(), options.value(*_CREATING, *_REPLACING)
    is_local = f"refs/heads/{start}" in branches
    remote = None if is_local or new else _on_a_remote(scene, start)
    target = scene.commit_of(remote or start)
    branch = new or (start if (is_local or remote) and not options.has("detach") else "")
    stays = branch == scene.branch if branch else start == "HEAD" and not options.has("detach")
    is_taken = branches.get(f"refs/heads/{branch}")
    would_fail = (
        not target
        or (options.has(*_CREATING) and is_taken is not None)
        or (is_taken and not stays)
        or (verb == "switch" and not branch and not options.has("detach"))
    )
    if would_fail or scene.changes.has_conflicts or scene.branch is None:
        raise InDoubt
    if options.has("force", "discard-changes"):
        if harm := discard_all(scene, verb):
            return harm
    elif target != scene.checkout.head:
        differing = scene.checkout.changed_by([(target, scene.checkout.head)])[target]
        if not differing.keys().isdisjoint(scene.changes.tracked | scene.changes.untracked):
            raise InDoubt  # Git refuses to overwrite them.
    if stays:
        return None
    (owners, files), scene.branch = scene.occupants(), branch
    if not owners:
        return None
    folder = _free_folder(scene.checkout.root, branch if branch and branch != UNKNOWN else "other")
    naming = (
        ["-B" if options.has(*_REPLACING) else "-b", new] if new else [] if branch else ["--detach"]
    )
    words = ["worktree", "add", *naming, folder, start]
    instead = None if new == UNKNOWN else f"{scene.git} {shlex.join(words)}"
    return Harm(kind="switch", verb=verb, owners=owners, files=files, instead=instead)


def _on_a_remote(scene: Scene, name: str) -> str | None:
    """Return the one remote branch from which git would make a local one of this name."""
    pattern = f"refs/remotes/[^/]+/{re.escape(name)}"
    found = [each for each in scene.checkout.branches() if re.fullmatch(pattern, each)]
    return found[0] if len(found) == 1 and name != "HEAD" else None


def _free_folder(root: str, branch: str) -> str:
    beside = f"{root}-{branch.replace('/', '-')}"
    return next(
        f for n in count(1) if not os.path.lexists(f := f"{beside}-{n}" if n > 1 else beside)
    )
