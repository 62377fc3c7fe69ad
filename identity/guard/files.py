"""The git commands that throw away, stage or commit changes to files.

Each function returns the harm that one would do, and leaves the scene as git would.
"""

import os
import shlex

from identity.guard.harm import Harm, InDoubt
from identity.guard.options import UNKNOWN, Options
from identity.guard.scene import Scene
from identity.model.frozen import replace
from identity.sources.files import upwards

_BACK_TO_HEAD = "restore --source=HEAD --staged --worktree"
_MESSAGE_OPTIONS = ("message", "file", "fixup", "reuse-message")
_UNTRACKED_TOO = ("--others", "--exclude-standard")
"""A file that an earlier command of the line adds is not in the real index yet."""


def reset(scene: Scene, directory: str, options: Options) -> Harm | None:
    paths = options.all_operands
    first = next(iter(options.operands), None)
    if first and (first in ("FETCH_HEAD", UNKNOWN) or scene.commit_of(first)):
        paths = paths[1:]
    if options.has("hard", "soft") and paths:
        raise InDoubt
    if options.has("hard"):
        return discard_all(scene, "reset")
    if not options.has("soft"):
        tree = [*_UNTRACKED_TOO, *["--with-tree=HEAD"] * bool(scene.checkout.head)]
        scene.changes.unstage(
            scene.matching(directory, paths, *tree) if paths else scene.changes.staged
        )
    return None


def discard_all(scene: Scene, verb: str) -> Harm | None:
    return _discard(scene, verb, scene.changes.tracked, _BACK_TO_HEAD)


def check_out_paths(
    scene: Scene, directory: str, paths: list[str], source: str | None
) -> Harm | None:
    if source is None:
        return _from_the_index(scene, "checkout", scene.matching(directory, paths))
    matched = scene.matching(directory, paths, f"--with-tree={source}") & scene.changes.tracked
    in_source = scene.checkout.object_ids(f"{source}:{path}" for path in matched)
    lost = {path for path in matched if in_source[f"{source}:{path}"]}
    return _discard(scene, "checkout", lost, f"checkout {shlex.quote(source)}")


def restore(scene: Scene, directory: str, options: Options) -> Harm | None:
    source = options.value("source") or ("HEAD" if options.has("staged") else None)
    if not options.all_operands or (source and not scene.commit_of(source)):
        raise InDoubt
    if source is None:
        return _from_the_index(scene, "restore", scene.matching(directory, options.all_operands))
    only_unstages = options.has("staged") and not options.has("worktree")
    flags = f"--with-tree={source}", *(_UNTRACKED_TOO if only_unstages else ())
    matched = scene.matching(directory, options.all_operands, *flags)
    if only_unstages:
        scene.changes.unstage(matched)
        return None
    instead = (
        f"restore --source={shlex.quote(source)}{' --staged' * options.has('staged')} --worktree"
    )
    return _discard(scene, "restore", matched & scene.changes.tracked, instead)


def clean(scene: Scene, directory: str, options: Options) -> Harm | None:
    if not options.has("force") or options.value("exclude") == UNKNOWN:
        raise InDoubt
    flags = [
        f"-{name}" if len(name) == 1 else f"--{name}={value}" if value else f"--{name}"
        for name, value in options.given
        if name != "quiet"
    ]
    removed = set(scene.checkout.cleaned(directory, [*flags, "--", *options.all_operands]))
    lost = {
        path
        for path in scene.changes.untracked
        if not removed.isdisjoint(upwards(os.path.normpath(scene.checkout.absolute(path))))
    }
    return _discard(scene, "clean", lost, "clean --force")


def add(scene: Scene, directory: str, options: Options) -> Harm | None:
    changes, only_tracked = scene.changes, options.has("update")
    paths = changes.unstaged | (set() if only_tracked else changes.untracked)
    if options.all_operands:
        paths &= scene.matching(
            directory, options.all_operands, *([] if only_tracked else _UNTRACKED_TOO)
        )
    elif not options.has("all", "update"):
        return None
    harm = scene.taking("stage", "add", paths, "add")
    changes.remove(paths)
    changes.staged |= paths
    return harm


def commit(scene: Scene, directory: str, options: Options) -> Harm | None:
    changes, named = scene.changes, options.all_operands
    if (named and options.has("all")) or (changes.has_conflicts and not options.has("all")):
        raise InDoubt
    paths = changes.tracked if options.has("all") else set()
    if named:
        paths = changes.tracked & scene.matching(
            directory, named, "--with-tree=HEAD", *_UNTRACKED_TOO
        )
    from_index = (
        set()
        if options.has("only") or (named and not options.has("include"))
        else changes.staged - paths
    )
    # The offer never amends, since the last commit may be a neighbour's.
    given = [(name, value) for name, value in options.given if name in _MESSAGE_OPTIONS]
    is_known = given and all(
        value not in (UNKNOWN, "-") and name != "file" for name, value in given
    )
    message = [f"--{name}={value}" for name, value in given] if is_known else ["-m", "MESSAGE"]
    harm = scene.taking("commit", "commit", paths | from_index, shlex.join(["commit", *message]))
    if harm and harm.instead and not is_known:
        harm = replace(harm, remark="own-message")
    changes.remove(paths)
    changes.staged -= from_index
    return harm


def stashed_by(scene: Scene, directory: str, options: Options, pathspecs: list[str]) -> set[str]:
    """Return the changes that `git stash push` would save."""
    changes, with_untracked = scene.changes, options.has("include-untracked", "all")
    if changes.has_conflicts:
        raise InDoubt
    paths = changes.staged if options.has("staged") else changes.tracked
    paths = paths | (changes.untracked if with_untracked else set())
    if pathspecs:
        paths &= scene.matching(directory, pathspecs, *(_UNTRACKED_TOO if with_untracked else ()))
    return paths


def _from_the_index(scene: Scene, verb: str, matched: set[str]) -> Harm | None:
    lost = matched & scene.changes.unstaged
    scene.changes.unstaged -= lost
    return scene.loss("discard", verb, lost, "restore")


def _discard(scene: Scene, verb: str, lost: set[str], instead: str) -> Harm | None:
    scene.changes.remove(lost)
    return scene.loss("discard", verb, lost, instead)
