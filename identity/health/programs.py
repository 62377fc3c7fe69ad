"""Checks that run other programs: each harness's version, and whether our plugin loads."""

import re
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from identity import harnesses
from identity.health import Check
from identity.setup import disk
from identity.setup.wiring import OwnFile, Wiring
from identity.sources.programs import find_program, output_of
from identity.sources.variables import Environment

_TIMEOUT_SECONDS = 20


def check_versions(wirings: Sequence[Wiring], env: Environment) -> dict[str, Check]:
    """Return a check for each harness on `PATH`, by name. Some take seconds, so all run at once."""
    with ThreadPoolExecutor() as pool:
        running = {
            wiring.name: pool.submit(_check, wiring, program, env)
            for wiring in wirings
            if wiring.program
            if (program := find_program(wiring.program, env.get("PATH")))
        }
    return {name: future.result() for name, future in running.items()}


def find_plugin_fault(wiring: Wiring, env: Environment) -> str | None:
    """Return why a plugin that has been changed does not load. A harness would skip it silently."""
    for file in wiring.files:
        if isinstance(file, OwnFile) and file.hook_command:
            text = disk.read(file.path) or ""
            if "export default" not in text:
                return f"{wiring.title} cannot load {file.path}: it lacks `export default`"
            if text != file.text and not _is_javascript(text, env):
                return f"{wiring.title} cannot load {file.path}: it is not valid JavaScript"
    return None


def _is_javascript(text: str, env: Environment) -> bool:
    """Return False only if Node.js is here, and finds a syntax error."""
    argv = [find_program("node", env.get("PATH")) or "", "--input-type=module", "--check"]
    try:
        done = subprocess.run(
            argv, env=env, input=text.encode(), capture_output=True, timeout=_TIMEOUT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return True
    return b"SyntaxError" not in done.stderr


def _check(wiring: Wiring, program: str, env: Environment) -> Check:
    name, tried = f"{wiring.name} version", harnesses.require_program(wiring.name).newest_tried
    version = _version_of(program, env)
    detail = f"{version or 'unknown'}; the newest tried is {tried}"
    if version is None:
        return Check(name, "warning", detail, f"See why `{program} --version` gives none.")
    # Harnesses are released almost daily, so a warning for each release would never go away.
    if _major(version) > _major(tried):
        remedy = "A new major version may need a newer agent-id. Upgrade, then run setup again."
        return Check(name, "warning", detail, remedy)
    return Check(name, "ok", detail)


def _version_of(program: str, env: Environment) -> str | None:
    try:
        printed = output_of([program, "--version"], env, _TIMEOUT_SECONDS)
    except OSError:
        return None
    found = re.search(r"\d{1,9}(\.\d+)+(-[\w.]*\w)?", printed, re.ASCII)
    return found[0] if found else None


def _major(version: str) -> int:
    return int(version.partition(".")[0])
