"""The arguments and output that the Rust agent-id's commands about one session share."""

from identity.caller import Caller, command_caller
from identity.cli.output import print_json
from identity.cli.quick import Options
from identity.enrolment import NO_SESSION
from identity.model.errors import Refused
from identity.model.records import Agent
from identity.presence import Presence
from identity.registry import Registry
from identity.standpoint import Standpoint
from identity.views import record_view


def add_session(parser: Options, name: str = "SESSION_ID", what: str = "session") -> None:
    either = parser.add_mutually_exclusive_group()
    either.add_argument(
        "session", nargs="?", metavar=name, help=f"the {what} (default: the caller)"
    )
    either.add_argument("--session-id", metavar="ID", help="the same, as an option")
    add_json(parser)


def add_json(parser: Options) -> None:
    parser.add_argument("--json", action="store_true", help="print the whole record")


def identified_caller(registry: Registry, argument: str | None = None) -> Caller:
    caller = command_caller(registry, argument)
    if caller.session_id is None:
        raise Refused(NO_SESSION)
    return caller


def own_record(registry: Registry) -> Agent:
    """By session id alone: as an alias, the same word may be somebody else's."""
    caller = command_caller(registry)
    if caller.session_id is None:
        raise Refused(
            "no session ID found; set AGENT_ID_SESSION_ID, or name an agent to `agent-id lookup`"
        )
    if agent := Standpoint(registry, caller).agent:
        return agent
    raise Refused(f"no identity found for session {caller.session_id}; run `agent-id register`")


def print_agent(registry: Registry, agent: Agent, as_json: bool) -> int:
    if as_json:
        print_json(record_view(Presence(registry), agent))
    else:
        print(agent.name)
    return 0
