"""One real call of each tool, for the reference. The clock, the names and the paths are fixed."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from unittest import mock

from identity.agents.annotate import Annotation
from identity.model.clock import parse_moment
from identity.store.store import Store
from identity.views.for_agents.replies import rust_record
from mcp_server import tools
from tests.support import seeding
from tests.support.conversation import Conversation
from tests.support.home import Home
from tests.support.machine import Machine

_NOW = parse_moment("2026-08-01T10:00:00Z", "the samples' clock")
_CALLS = (
    ("annotate", {"summary": "Rounding prices in the basket"}),
    ("register", {}),
    ("configure", {"append_prompt": "Prices are in cents.", "reason": "The user said so."}),
    ("whoami", {"brief": True}),
    ("whoami", {}),
    ("discover", {"brief": True}),
    ("discover", {"query": "review"}),
    ("lookup", {"identifier": "Levi"}),
    ("wait", {"identifier": "reviewer"}),
    ("show_agents", {}),
)


def sample_calls() -> list[tuple[str, dict, dict]]:
    """Return each tool's name with some arguments and its reply to them."""
    with _scene() as caller:
        calls = []
        for name, arguments in _CALLS:
            session = caller.machine.server(caller.process, cwd=caller.cwd)
            reply = tools.call(session, name, arguments, with_panel=True).structured_content
            calls.append((name, arguments, _with_fixed_paths(reply, caller.machine)))
        return calls


def sample_record() -> dict:
    """Return what `agent-id lookup --json` prints."""
    with _scene() as caller:
        return _with_fixed_paths(rust_record(caller.shell.lookup("reviewer")), caller.machine)


def _with_fixed_paths(reply: dict, machine: Machine) -> dict:
    return json.loads(json.dumps(reply).replace(str(machine.home.path), "/home/user"))


@contextmanager
def _scene() -> Iterator[Conversation]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        mock.patch.object(Store, "now", return_value=_NOW),
        closing((machine := Machine(Home(scratch))).registry),
    ):
        yield _set_the_scene(machine)


def _set_the_scene(machine: Machine) -> Conversation:
    home = machine.home
    shop = home.repository(home.path / "shop", "git@example.com:team/shop.git")
    home.git("worktree", "add", "-b", "review", review := home.path / "shop-review", cwd=shop)
    names = {"s-1": ("Rowan", "Oak"), "s-2": ("Levi", "Denim")}
    for session_id, (first, family) in names.items():
        name = {"first": first, "family": family, "realm": "Darkwood"}
        seeding.seed(home, [seeding.agent(0, session_id=session_id, created_at=_NOW, **name)])
    rowan, levi = Conversation(machine, "s-1", cwd=shop), Conversation(machine, "s-2", cwd=review)
    for each in (levi, rowan):
        each.prompt()
        each.edit("src/pay.py")
    levi.shell.annotate(Annotation(summary="Reviewing the checkout", alias="reviewer"))
    levi.finish()
    return rowan
