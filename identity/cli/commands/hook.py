"""Handle one event from a harness, read as JSON on standard input.

`agent-id setup` wires this up. It always exits 0, gives up on a registry that does
not answer, and leaves any problem for `agent-id doctor` to report.
"""

from typing import TYPE_CHECKING

from identity import harnesses
from identity.hooks.deadline import HOOK_LOCK_TIMEOUT, Channel
from identity.request import Request
from identity.store.problem_log import note_problem

if TYPE_CHECKING:
    from argparse import ArgumentParser

EXAMPLES = "AGENT_ID_HOME=scratch agent-id hook claude < event.json"


def add_arguments(parser: "ArgumentParser") -> None:
    *others, last = harnesses.WITH_HOOKS
    parser.add_argument("harness", metavar="HARNESS", help=f"{', '.join(others)} or {last}")


def answer(request: Request, argv: list[str], channel: Channel) -> None:
    name = next((word for word in argv if not word.startswith("-")), "")
    request.registry.lock_timeout, request.registry.warn = HOOK_LOCK_TIMEOUT, lambda _: None
    request.hook(name, channel)
    if extra := [word for word in argv if word != name]:
        problem = f"ignored {' '.join(extra)}; run `agent-id setup {name}` again"
        note_problem(request.registry.root, f"hook {name}", problem)
