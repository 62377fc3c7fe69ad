"""Who is calling. Every surface asks here, so they cannot disagree; no answer beats a guess."""

import os

from identity.model import rules
from identity.model.errors import Refused
from identity.model.frozen import Frozen, replace
from identity.model.records import Process
from identity.model.text import Json, one_line, text_at
from identity.registry import Registry
from identity.settings import Environment, variable
from identity.sources import compose, programs
from identity.sources.published import published, status_dir
from identity.store.bindings import Binding

SESSION_VARIABLE = "AGENT_ID_SESSION_ID"
ROLE_VARIABLE = "AGENT_ID_ROLE"

_PER_SESSION = (SESSION_VARIABLE, ROLE_VARIABLE, compose.BUNDLE, compose.LAYOUT, compose.SHORT_ID)


class Caller(Frozen):
    session_id: str | None = None
    source: str | None = None
    """`request`, `argument`, `binding`, `environment` or `connection`."""
    vouched: bool = False
    """The harness identified it, so a write may register it."""
    is_agent: bool = True
    """False for a command with no sign of a session, which is taken for the user's."""
    harness: str | None = None
    holder: Process | None = None
    """The process whose life it shares."""
    shared: bool = False
    """That process serves several terminals, and its per-session variables are not ours."""
    by_proxy: bool = False
    """Somebody else speaks for it, so this process and its variables are not its own."""
    parent_id: str | None = None
    directory: str | None = None
    """Where it is, if it knows better than its record."""


class Host(Frozen):
    """The harness process above this one."""

    process: Process | None = None
    argv: tuple[str, ...] = ()

    @property
    def program(self) -> programs.Program | None:
        return programs.running(list(self.argv)) if self.argv else None

    def is_daemon(self, harness: str | None) -> bool:
        """`harness` is what a hook or client says it is, should its command line not tell."""
        return programs.is_daemon(self.program or programs.named(harness), list(self.argv))


def find_host(registry: Registry) -> Host:
    """The nearest ancestor that is not a shell or launcher."""
    for ancestor in registry.processes.ancestors():
        if programs.is_interactive_shell(ancestor.argv):  # Typed by hand: a terminal is no harness.
            break
        if not programs.is_launcher(ancestor.argv):
            return Host(process=ancestor.process, argv=tuple(ancestor.argv))
    return Host()


def session_env(registry: Registry, *, shared: bool) -> Environment:
    """The variables that may be believed about one session."""
    if not shared:
        return registry.env
    return {name: value for name, value in registry.env.items() if name not in _PER_SESSION}


def working_directory() -> str | None:
    try:
        return os.getcwd()
    except OSError:  # It has been deleted.
        return None


def command_caller(registry: Registry, argument: str | None = None) -> Caller:
    """The caller of a command: an argument, our variable, or the innermost harness's word."""
    found, binding = _innermost_harness(registry)
    found = replace(found, directory=working_directory())
    chosen, source = (argument or "").strip() or None, "argument"
    if chosen is None:
        chosen, source = variable(registry.env, SESSION_VARIABLE), "environment"
        if chosen is None or _was_inherited(registry, chosen, found, binding):
            return found
    if chosen == found.session_id:
        return replace(found, source=source)
    return Caller(session_id=rules.session_id(chosen), source=source, directory=found.directory)


def _was_inherited(registry: Registry, value: str, found: Caller, binding: Binding | None) -> bool:
    """Whether the harness merely passed our variable on, from whatever started it."""
    if found.harness is None or found.session_id == value:
        return False
    if binding:
        return binding.inherited == value
    record = registry.store.get(found.session_id) if found.session_id else None
    if record and record.observed:
        return record.inherited == value
    # No hook has noted what the harness inherited. A sandbox cannot probe, so doubt counts.
    others = _other_holders(registry, value, found.holder)
    return found.shared or any(alive is not False for alive in others)


def _other_holders(registry: Registry, session_id: str, own: Process | None) -> list[bool | None]:
    """Whether each process that holds the session is alive, unless `own` is among them."""
    agent = registry.store.get(rules.session_id(session_id))
    holders = agent.processes if agent else ()
    return [] if own in holders else [registry.processes.alive(holder) for holder in holders]


def _innermost_harness(registry: Registry) -> tuple[Caller, Binding | None]:
    for ancestor in registry.processes.ancestors():
        binding = registry.bindings.get(ancestor.process)
        program = programs.named(binding.harness) if binding else programs.running(ancestor.argv)
        if program is None:
            continue
        shared = programs.is_daemon(program, ancestor.argv)
        caller = Caller(harness=program.name, holder=ancestor.process, shared=shared)
        if session_id := programs.session_in(registry.env, program):
            return _identified(caller, session_id, "environment"), binding
        if binding:
            return _identified(caller, binding.session_id, "binding"), binding
        if variable(registry.env, program.marker):  # Other variables belong to one further out.
            return caller, None
        break
    # A sandbox hides the ancestry, and then one harness's variable is all there is to go by.
    claims = {
        program.name: session_id
        for program in programs.PROGRAMS
        if (session_id := programs.session_in(registry.env, program))
    }
    if len(claims) != 1:
        return Caller(is_agent=bool(claims)), None
    ((harness, session_id),) = claims.items()
    return _identified(Caller(harness=harness), session_id, "environment"), None


class Connection:
    """One MCP client's connection. The caller is decided afresh for each request."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._host: Host | None = None
        self._minted: str | None = None

    @property
    def host(self) -> Host:
        self._host = self._host or find_host(self._registry)
        return self._host

    def caller(self, client: str | None, meta: Json, argument: str | None = None) -> Caller:
        found = self._unprompted(client, meta)
        if argument is None:
            return found
        session_id = rules.session_id(argument)
        if session_id == found.session_id:
            return found if found.source == "request" else replace(found, source="argument")
        if found.source == "request":
            raise Refused(
                f"session_id means you, and your harness says you are {found.session_id}. Leave "
                "it out; to read another agent, call lookup"
            )
        holder = self.host.process or found.holder
        return replace(
            found, session_id=session_id, source="argument", vouched=False, holder=holder
        )

    def registrant(self, client: str | None, meta: Json, argument: str | None) -> Caller:
        """Whom `register` names: the caller, a worker it is about to start, or a new identity."""
        found = self._unprompted(client, meta)
        if argument is None and found.session_id is None:
            self._minted = f"mcp-{os.urandom(12).hex()}"
            return self._unprompted(client, meta)
        if argument is None or found.session_id in (None, argument.strip()):
            return self.caller(client, meta, argument)
        return Caller(session_id=rules.session_id(argument), source="argument", by_proxy=True)

    def _unprompted(self, client: str | None, meta: Json) -> Caller:
        registry, host = self._registry, self.host
        program = programs.named(client)
        caller = Caller(
            harness=program.name if program else _client_label(client),
            holder=host.process or registry.processes.me,
            shared=host.is_daemon(client),
        )
        if thread := text_at(meta, "threadId"):
            parent = text_at(meta, "x-codex-turn-metadata", "parent_thread_id")
            caller = replace(caller, parent_id=parent and rules.session_id(parent))
            return _identified(caller, thread, "request")
        if host.process and (binding := registry.bindings.get(host.process)):
            caller = replace(caller, harness=binding.harness)
            return _identified(caller, binding.session_id, "binding")
        if not caller.shared and (session_id := self._from_environment(program)):
            return _identified(caller, session_id, "environment")
        if self._minted:
            # Nobody can be this identity once the connection closes, so it ends with the server.
            caller = replace(caller, holder=registry.processes.me)
            return _identified(caller, self._minted, "connection")
        return caller

    def _from_environment(self, program: programs.Program | None) -> str | None:
        registry, own = self._registry, self.host.process
        ours = variable(registry.env, SESSION_VARIABLE)
        if ours and not any(_other_holders(registry, ours, own)):
            return ours
        directory = status_dir(program and program.name, registry.env, registry.home)
        if own and directory and (session_id := published(directory, own.pid).session_id):
            return session_id
        return programs.session_in(registry.env, program)


def _identified(caller: Caller, session_id: str, source: str) -> Caller:
    return replace(caller, session_id=rules.session_id(session_id), source=source, vouched=True)


def _client_label(client: str | None) -> str | None:
    """An unknown client's name, made fit to stand as a harness's."""
    words = one_line(client or "").lower().encode("ascii", "ignore").decode()
    return "-".join(words.split())[: rules.OWNER_LIMIT] or None
