"""One module per harness: its events in, its settings out.

Hooks import these modules on every turn, so each imports the set-up machinery only inside `wiring`.
"""

from __future__ import annotations

import sys

from identity.model.errors import Refused
from identity.model.text import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    from identity.model.events import Event, Outcome
    from identity.model.text import Json
    from identity.settings import Environment
    from identity.setup.install import Install
    from identity.setup.wiring import Wiring

    class Harness(Protocol):
        def parse(self, payload: Json, env: Environment) -> Event | None:
            """The neutral form of a hook's payload, or None if it is of no interest."""

        def reply(self, payload: Json, event: Event, outcome: Outcome) -> Json | None:
            """What the hook prints for the harness, if anything."""

        def wiring(self, env: Environment, install: Install) -> Wiring:
            """What `setup` writes."""


SERVER = "agent-id"
WITH_HOOKS = ("claude", "codex", "gemini", "opencode", "omp")
NAMES = (*WITH_HOOKS, "cursor", "vscode", "zed", "claude-desktop")


def load(name: str) -> Harness:
    if name not in WITH_HOOKS:
        raise Refused(f"{quoted(name)} is not a harness with hooks; use {', '.join(WITH_HOOKS)}")
    module = f"{__name__}.{name}"
    __import__(module)  # importlib would cost every hook an import of its own
    return sys.modules[module]


def wirings(env: Environment, install: Install) -> dict[str, Wiring]:
    """Everything that `setup` can wire, by name."""
    from identity.harnesses import editors

    every = [load(name).wiring(env, install) for name in WITH_HOOKS] + editors.wirings(env, install)
    return {wiring.name: wiring for wiring in every}
