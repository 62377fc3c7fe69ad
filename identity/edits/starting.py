"""Noting a shell command before it runs."""

import os
from collections import defaultdict
from functools import cache
from itertools import islice

from identity.edits.calls import Call, Calls, checksum
from identity.edits.commands import reach_of
from identity.git import project
from identity.git.refs import head_commit, reflog_size
from identity.sources.command_line import CommandLine
from identity.sources.files import resolved_path, upwards
from identity.store.registry import Registry

_FILES_KEPT = 20


def begin_call(
    registry: Registry,
    subject_id: str,
    process: str | None,
    key: str,
    line: CommandLine,
    cwd: str | None,
) -> None:
    """Note a command in each checkout where it runs or names a file, unless it only reads."""
    if (reach := reach_of(line)) is None:
        return

    @cache
    def checkout_of(folder: str) -> tuple[str, str] | None:
        if not (top := next((f for f in upwards(folder) if os.path.exists(f"{f}/.git")), None)):
            return None
        start = folder if top == resolved_path(registry.home) else top
        place = project.locate(start, start, registry.home, registry.env)
        return (place.checkout, place.git_dir) if place.checkout and place.git_dir else None

    named: dict[tuple[str, str], list[str]] = defaultdict(list)
    for folder in filter(None, map(resolved_path, {cwd, *reach.directories})):
        if checkout := checkout_of(folder):
            named.setdefault(checkout, [])
    for path in filter(None, map(resolved_path, reach.named)):
        if checkout := checkout_of(path if os.path.isdir(path) else os.path.dirname(path)):
            named[checkout].append(path[len(checkout[0]) :].replace(os.sep, "/").lstrip("/"))
    for (root, git_dir), paths in named.items():
        call = Call(
            session_id=subject_id,
            process=process,
            checkout=root,
            git_dir=git_dir,
            log_size=reflog_size(git_dir),
            base=head_commit(git_dir),
            named=tuple(map(checksum, paths)),
            files=tuple(islice((p for p in paths if os.path.isfile(f"{root}/{p}")), _FILES_KEPT)),
            runs_git=reach.runs_git,
            put_by_git=reach.put_by_git,
        )
        Calls(registry.root).begin(key, call)
