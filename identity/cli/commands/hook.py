"""Handle one event from a harness, read as JSON on standard input.

`agent-id setup` wires this up. It always exits 0, within two seconds, and leaves
any problem for `agent-id doctor` to report.
"""

import os

from identity import harnesses, journal, lifecycle
from identity.cli.deadline import PATIENCE, Deadline
from identity.cli.output import read_stdin
from identity.cli.quick import Arguments, Options
from identity.model import lean_json
from identity.model.errors import AgentIdError, Refused
from identity.model.events import Outcome
from identity.model.files import MEBIBYTE, decode
from identity.model.text import Json, parse_json
from identity.registry import Registry

EXAMPLES = "AGENT_ID_HOME=scratch agent-id hook claude < event.json"

_PAYLOAD_BYTES = 32 * MEBIBYTE  # A payload can hold whole tool results.


def add_arguments(parser: Options) -> None:
    parser.add_argument("harness", metavar="HARNESS", help="claude, codex, gemini, opencode or omp")


def run(args: Arguments) -> int:
    return handle([args.harness])


def handle(argv: list[str]) -> int:
    _Hook(argv).run()
    return 0


class _Hook:
    def __init__(self, argv: list[str]) -> None:
        self._argv = argv
        self._name = next((word for word in argv if not word.startswith("-")), "")
        self._registry = Registry(os.environ, patience=PATIENCE, warn=lambda _: None)
        self._reply: Json | None = None

    def run(self) -> None:
        deadline = Deadline(self._conclude)
        problem = None
        try:
            self._handle()
        except AgentIdError as error:
            problem = str(error)
        except Exception as error:  # Not even a bug may get in the harness's way.
            problem = f"unexpected {error!r}"
        deadline.finish()
        self._conclude(problem)
        self._registry.close()

    def _handle(self) -> None:
        harness, registry = harnesses.load(self._name), self._registry
        payload = _payload()
        if event := harness.parse(payload, registry.env):
            # Ready before the registry is asked: a subagent's call must never pass as its parent's.
            self._reply = harness.reply(payload, event, Outcome(session_id=event.subject_id))
            outcome = lifecycle.apply(registry, self._name, event)
            self._reply = harness.reply(payload, event, outcome)
            if outcome.context:
                lifecycle.note_briefed(registry, outcome.session_id)
        journal.note_hook_ran(registry.root, self._name)
        if extra := [word for word in self._argv if word != self._name]:
            raise Refused(f"ignored {' '.join(extra)}; run `agent-id setup {self._name}` again")

    def _conclude(self, problem: str | None) -> None:
        if self._reply is not None:
            print(lean_json.dumps(self._reply))
        if problem:
            journal.note_problem(self._registry.root, f"hook {self._name}", problem)


def _payload() -> Json:
    data = read_stdin(_PAYLOAD_BYTES)
    if len(data) > _PAYLOAD_BYTES:
        raise Refused(f"the event is larger than the limit of {_PAYLOAD_BYTES:,} bytes")
    if not data.strip():
        raise Refused("no event came on standard input")
    payload = parse_json(decode(data, "the event"), "the event")
    if not isinstance(payload, dict):
        raise Refused("the event is not a JSON object")
    return payload
