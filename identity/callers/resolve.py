"""Working out the caller from a sender. Without evidence there is no identity, never a guess."""

from identity import harnesses
from identity.callers.bindings import Binding, Bindings
from identity.callers.caller import Caller, Client, Sender, made_up_id
from identity.harnesses.programs import PROGRAMS, Program
from identity.harnesses.protocol import agent_key
from identity.model import rules
from identity.model.agent import CallerSource, Process
from identity.model.errors import Refused
from identity.model.frozen import replace
from identity.model.text import one_line
from identity.sources.variables import SESSION_ID, Environment, variable
from identity.store.registry import Registry


def resolve(registry: Registry, sender: Sender, session_id: str | None = None) -> Caller:
    """Return the caller. `session_id` is what it says about itself, if anything."""
    if sender.client:
        found = _find_client(registry, sender, sender.client)
        is_another = found.source not in (None, "connection") and found.session_id != session_id
        if session_id and is_another and is_worker(registry, session_id):
            return _as_worker(sender, session_id)
        return _as_named(found, session_id)
    return _find_command_caller(registry, sender, (session_id or "").strip() or None)


def resolve_registrant(registry: Registry, sender: Sender, session_id: str | None) -> Caller:
    """Return whom `register` names: the caller, a worker it will start, or a new identity."""
    if sender.client is None:
        return resolve(registry, sender, session_id)
    found = _find_client(registry, sender, sender.client)
    if session_id is None and found.session_id is None and sender.shares_connection:
        return _identify(replace(found, is_chat=True), made_up_id(), "argument")
    if session_id is None and found.session_id is None:
        return _as_connection(registry, found, sender.client)
    if session_id is None or found.session_id in (None, session_id.strip()):
        return _as_named(found, session_id)
    return _as_worker(sender, session_id)


def is_worker(registry: Registry, session_id: str) -> bool:
    """Return whether a session was registered by name alone, so that no harness speaks for it."""
    agent = registry.store.agents.get_if_readable(session_id.strip())
    return agent is not None and not (agent.launch.harness or agent.has_hooks)


def _as_worker(sender: Sender, session_id: str) -> Caller:
    worker = rules.session_id(session_id)
    return Caller(sender=sender, session_id=worker, source="argument", is_reserved=True)


def harness_caller(
    registry: Registry, sender: Sender, harness: str | None, pid: int | None = None
) -> Caller:
    """Describe the harness above a hook or a server. `harness` and `pid` are what it says."""
    local = sender.process_of(harness, pid)
    argv = local.argv if local else ("",)
    program = harnesses.program_running(argv) or harnesses.program_named(harness)
    return Caller(
        sender=sender,
        harness=harness,
        process=local and registry.processes.identify(local),
        in_daemon=harnesses.is_daemon(program, argv),
    )


def _find_command_caller(registry: Registry, sender: Sender, argument: str | None) -> Caller:
    """Return a command's caller: by the argument, else our variable, else the innermost harness."""
    found, binding = _find_innermost_harness(registry, sender)
    source: CallerSource = "argument" if argument else "environment"
    chosen = argument or variable(sender.env, SESSION_ID)
    if chosen is None or (not argument and _was_inherited(registry, chosen, found, binding)):
        return found
    if chosen == found.session_id:
        return replace(found, source=source)
    return Caller(sender=sender, session_id=rules.session_id(chosen), source=source)


def _find_innermost_harness(registry: Registry, sender: Sender) -> tuple[Caller, Binding | None]:
    bindings = Bindings(registry.root)
    for ancestor in sender.ancestors:
        process = registry.processes.identify(ancestor)
        if binding := bindings.get(process):
            program = harnesses.program_named(binding.harness)
        else:
            program = harnesses.program_running(ancestor.argv)
        if program is None:
            continue
        in_daemon = harnesses.is_daemon(program, ancestor.argv)
        caller = Caller(sender=sender, harness=program.name, process=process, in_daemon=in_daemon)
        if session_id := _session_in_shell(registry, sender.env, program, binding):
            return _identify(caller, session_id, "environment"), binding
        if binding:
            return _identify(caller, binding.session_id, "binding"), binding
        if variable(sender.env, program.marker):  # Other variables belong to one further out.
            return caller, None
        break
    return _find_by_variables(registry, sender), None


def _session_in_shell(
    registry: Registry, env: Environment, program: Program, binding: Binding | None
) -> str | None:
    session_id = program.session_in(env)
    if session_id and (agent_id := variable(env, program.subagent_variable or "")):
        known = registry.store.agents.involved([], agent_key(program.name, agent_id), None)
        return next(iter(known), session_id)
    if session_id and binding and program.has_stray_session_ids:
        return session_id if registry.store.agents.get(session_id) else None
    return session_id


def _find_by_variables(registry: Registry, sender: Sender) -> Caller:
    """Return the caller that one harness's variable names. A sandbox leaves nothing else."""
    named = [each for each in PROGRAMS if each.session_in(sender.env)]
    left_over = [each for each in named if _has_ended(registry, sender, each)]
    claims = [each for each in named if each not in left_over]
    if len(claims) == 1 and (session_id := claims[0].session_in(sender.env)):
        return _identify(Caller(sender=sender, harness=claims[0].name), session_id, "environment")
    # A person's terminal may have inherited a marker, but an agent's shell is not a terminal.
    markers = harnesses.MARKERS - {each.marker for each in left_over}
    is_marked = not sender.has_terminal and any(variable(sender.env, each) for each in markers)
    return Caller(sender=sender, is_agent=bool(claims) or is_marked)


def _has_ended(registry: Registry, sender: Sender, program: Program) -> bool:
    """Return whether a terminal merely inherited the variables of a harness that has gone."""
    pid = variable(sender.env, program.pid_variable or "") or ""
    if not pid.isdecimal() or registry.processes.exists(int(pid)):
        return False
    # A sandbox hides a live process too, so the record has the last word.
    agent = registry.store.agents.get(program.session_in(sender.env) or "")
    if agent is None or not (agent.life.ended or agent.life.real_processes):
        return sender.has_terminal
    return all(registry.processes.alive(each) is False for each in agent.life.real_processes)


def _was_inherited(registry: Registry, value: str, found: Caller, binding: Binding | None) -> bool:
    """Return whether the harness merely passed our variable on, from whatever started it."""
    if found.harness is None or found.session_id == value:
        return False
    if binding:
        return binding.inherited == value
    record = registry.store.agents.get(found.session_id) if found.session_id else None
    if record and record.life.turn:
        return record.launch.inherited == value
    if found.in_daemon and found.session_id is None:  # Its plugin names one of its conversations.
        named = registry.store.agents.get(value)
        return not (named and found.process in named.life.processes)
    # No hook has noted what the harness inherited. Treat a process that we cannot see as running.
    others = _probe_other_processes(registry, value, found.process)
    return found.in_daemon or any(alive is not False for alive in others)


def _find_client(registry: Registry, sender: Sender, client: Client) -> Caller:
    """Return a tool's caller: by `_meta`, the binding, the variables or else the connection."""
    program = harnesses.program_named(client.name)
    known = program or harnesses.editor_named(client.name)
    caller = harness_caller(registry, sender, known.name if known else _label(client.name))
    harness_process = caller.process
    if harness_process is None:
        caller = _ending_with_server(registry, caller, client)
    if found := harnesses.caller_in_meta(client.meta):
        named, named_by = found
        caller = caller if named_by else _ending_with_server(registry, caller, client)
        parent_id = named.parent_id and _as_session_id(named.parent_id)
        caller = replace(caller, parent_id=parent_id, is_chat=True)
        return _identify(caller, _as_session_id(named.session_id), "request")
    if harness_process and (binding := Bindings(registry.root).get(harness_process)):
        return _identify(replace(caller, harness=binding.harness), binding.session_id, "binding")
    if not caller.in_daemon and (
        session_id := _find_in_server_environment(registry, sender.env, program, harness_process)
    ):
        return _identify(caller, session_id, "environment")
    if registry.store.agents.get(client.connection_id):
        return _as_connection(registry, caller, client)
    return caller if program else _ending_with_server(registry, caller, client)


def _find_in_server_environment(
    registry: Registry, env: Environment, program: Program | None, process: Process | None
) -> str | None:
    # A server's variables date from its start, so a switch of conversation leaves them stale.
    if process and Bindings(registry.root).is_lost(process):
        return _find_in_status_file(env, program, process)
    ours = variable(env, SESSION_ID)
    if ours and not any(_probe_other_processes(registry, ours, process)):
        return ours
    return _find_in_status_file(env, program, process) or (program and program.session_in(env))


def _find_in_status_file(
    env: Environment, program: Program | None, process: Process | None
) -> str | None:
    if not (process and program and (files := harnesses.status_files(program.name))):
        return None
    return files.read(files.directory(env), process.pid).session_id


def _as_named(found: Caller, argument: str | None) -> Caller:
    """Apply a tool's `session_id` argument, which may not contradict the request itself."""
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
    # A client that names nobody leaves it to each of its chats to say which it is.
    is_chat = found.source in (None, "connection") and not harnesses.program_named(found.harness)
    return replace(
        found, session_id=session_id, source="argument", may_register=False, is_chat=is_chat
    )


def _as_connection(registry: Registry, caller: Caller, client: Client) -> Caller:
    caller = _ending_with_server(registry, caller, client)
    return _identify(caller, client.connection_id, "connection")


def _ending_with_server(registry: Registry, caller: Caller, client: Client) -> Caller:
    """Return the caller, living as long as the server does. An editor outlives its windows."""
    return replace(caller, process=registry.processes.identify(client.server))


def _as_session_id(given: str) -> str:
    """Return a client's own id, or a digest of one that we cannot store. A model cannot mend it."""
    try:
        return rules.session_id(given)
    except Refused:
        from hashlib import blake2b

        return f"chat-{blake2b(given.encode(), digest_size=12).hexdigest()}"


def _identify(caller: Caller, session_id: str, source: CallerSource) -> Caller:
    return replace(
        caller, session_id=rules.session_id(session_id), source=source, may_register=True
    )


def _probe_other_processes(
    registry: Registry, session_id: str, own: Process | None
) -> list[bool | None]:
    """Return whether each of a session's processes is alive, or nothing if `own` is among them."""
    agent = registry.store.agents.get(rules.session_id(session_id))
    processes = agent.life.real_processes if agent else ()
    return [] if own in processes else [registry.processes.alive(each) for each in processes]


def _label(client: str | None) -> str | None:
    """Return an unknown client's name, made fit to stand as a harness's."""
    words = one_line(client or "").lower().encode("ascii", "ignore").decode()
    return "-".join(words.split())[: rules.OWNER_LIMIT] or None
