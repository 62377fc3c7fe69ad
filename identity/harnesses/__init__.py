"""Everything that is true of one harness. No other folder names any of them."""

import os
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib import import_module
from itertools import pairwise
from typing import TYPE_CHECKING

from identity.harnesses.programs import PROGRAMS, NamedCaller, Program
from identity.model.errors import Refused
from identity.model.text import Json, quoted
from identity.sources.launchers import command_name, script_of
from identity.sources.variables import Environment

if TYPE_CHECKING:
    from identity.harnesses import claude, codex, copilot, gemini, omp, opencode, pi, qwen
    from identity.harnesses.editors import Editor
    from identity.harnesses.protocol import Harness, StatusFiles
    from identity.setup.install import Install
    from identity.setup.wiring import Wiring

    # Each is loaded by its name when it is needed. Listing them here has mypy check them.
    _ADAPTERS: tuple[Harness, ...] = (claude, codex, gemini, opencode, omp, copilot, qwen, pi)

WITH_HOOKS = tuple(program.name for program in PROGRAMS)

MARKERS = frozenset(
    (
        *(program.marker for program in PROGRAMS),
        *("AI_AGENT", "CLINE_ACTIVE", "CODEX_SANDBOX", "COPILOT_AGENT"),
        *("CURSOR_AGENT", "GOOSE_TERMINAL"),
    )
)
"""Variables that coding agents set for their shell commands, whether or not we have an adapter."""

ALWAYS_LOADED = {"anthropic/alwaysLoad": True}
"""A tool's `_meta` that keeps Claude Code from hiding it behind a tool search."""

_BY_NAME = {name: program for program in PROGRAMS for name in (program.name, program.client)}


def require_program(name: str) -> Program:
    if name not in WITH_HOOKS:
        raise Refused(f"{quoted(name)} is not a harness with hooks; use {', '.join(WITH_HOOKS)}")
    return _BY_NAME[name]


@cache
def adapter(name: str) -> "Harness":
    return import_module(f"{__name__}.{require_program(name).name}")


def program_named(name: str | None) -> Program | None:
    """Find a harness by its name here or its MCP client's."""
    return _BY_NAME.get(name or "")


def program_running(argv: Sequence[str]) -> Program | None:
    """Find a harness by a process's command line."""
    return _program_at(script_of(argv))


@lru_cache(maxsize=64)  # A server is asked about the same ancestors at every request.
def _program_at(path: str) -> Program | None:
    command, path = command_name(path), path.replace(os.sep, "/")
    for program in PROGRAMS:
        if command == program.name or any(part in path for part in program.installed_under):
            return program
    return None


@lru_cache(maxsize=1)  # A connection has one client, and each of its requests asks.
def editor_named(client: str | None) -> "Editor | None":
    """Find an editor by its MCP client's name."""
    from identity.harnesses import editors

    return editors.editor_named(client or "")


def caller_in_meta(meta: Json) -> tuple[NamedCaller, Program | None] | None:
    """Return whom a request's `_meta` names, and whose key that is. An editor has no `Program`."""
    for program in PROGRAMS:
        if named := program.caller_in_meta and program.caller_in_meta(meta):
            return named, program
    from identity.harnesses import editors

    return (named, None) if (named := editors.caller_in_meta(meta)) else None


def harness_of_hook(named: str, argv: Sequence[str], env: Environment) -> str | None:
    """Return the harness that runs a hook, which is not the named one if it has copied the hook.

    Only Codex copies hooks. Return None if it has hooks of its own too, so the copy is ignored.
    """
    program = program_running(argv)
    if program is None or program.copies_hooks_of != named:
        return named
    from identity.harnesses.codex import has_own_hooks

    return None if has_own_hooks(env) else program.name


def is_daemon(program: Program | None, argv: Sequence[str]) -> bool:
    """Return whether the first subcommand is a daemon's. A later word may be part of a prompt."""
    if program is None:
        return False
    words = (word for before, word in pairwise(argv) if before not in program.flags_with_a_value)
    known = program.daemon_commands + program.other_commands
    return next((word for word in words if word in known), None) in program.daemon_commands


@lru_cache(maxsize=32)  # A list asks for each of its agents.
def status_files(name: str | None) -> "StatusFiles | None":
    program = program_named(name)
    return adapter(program.name).STATUS_FILES if program else None


def status_dir(name: str | None, env: Environment) -> str | None:
    files = status_files(name)
    return files.directory(env) if files else None


def names() -> tuple[str, ...]:
    """Return the name of everything that `setup` can wire."""
    from identity.harnesses import editors

    return *WITH_HOOKS, *editors.NAMES


def wirings(env: Environment, install: "Install") -> dict[str, "Wiring"]:
    """Return everything that `setup` can wire, by name."""
    from collections import Counter
    from dataclasses import replace

    from identity.harnesses import editors

    every = [adapter(name).wiring(env, install) for name in WITH_HOOKS]
    every += editors.wirings(env, install)
    readers = Counter(file.path for each in every for file in each.files)
    shared = {path for path, count in readers.items() if count > 1}
    return {each.name: replace(each.expanding(env), shared=shared) for each in every}
