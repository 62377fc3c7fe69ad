"""Finding the agent that started another: from its shell, or as a teammate."""

from itertools import dropwhile, pairwise

from identity import harnesses
from identity.callers.bindings import Bindings
from identity.callers.caller import Caller
from identity.harnesses.programs import PROGRAMS
from identity.sources.launchers import command_name, is_interactive_shell, is_launcher
from identity.sources.processes import LocalProcess
from identity.sources.variables import SESSION_ID, variable
from identity.store.registry import Registry

_ADOPT_ORPHANS = ("init", "launchd", "systemd")


def find_starter(registry: Registry, caller: Caller) -> str | None:
    """Return the session id of the agent that started the caller's harness process, if one did.

    Variables alone are no proof: a terminal that an agent has opened passes them to the user's.
    """
    process, program = caller.process, harnesses.program_named(caller.harness)
    if process is None or program is None or caller.in_daemon or caller.parent_id:
        return None
    own, *above = dropwhile(lambda each: each.pid != process.pid, caller.sender.ancestors)
    if program.lead_flag and (lead := dict(pairwise(own.argv)).get(program.lead_flag)):
        return lead
    bindings = Bindings(registry.root)
    for below, ancestor in pairwise([own, *above]):
        if binding := bindings.get(registry.processes.identify(ancestor)):
            return None if binding.session_id == caller.session_id else binding.session_id
        outer = harnesses.program_running(ancestor.argv)
        if outer and harnesses.is_daemon(outer, ancestor.argv):
            env = registry.processes.environ(process)
            return outer.session_in(env) or variable(env, SESSION_ID)
        if is_interactive_shell(below.argv) and not _is_plumbing(ancestor):
            return None  # That is a terminal, and the user typed the command.
    if not all(_is_plumbing(each) and not is_interactive_shell(each.argv) for each in above):
        return None
    # It was left to run in the background, and has only its variables to show by whom.
    env = registry.processes.environ(process)
    named = (each.session_in(env) for each in PROGRAMS)
    return next((each for each in named if each and each != caller.session_id), None)


def _is_plumbing(process: LocalProcess) -> bool:
    """Return whether a process only passes a command on, or takes over those without a parent."""
    is_system = process.pid == 1 or command_name(process.argv[0]) in _ADOPT_ORPHANS
    return is_system or is_launcher(process.argv) or bool(harnesses.program_running(process.argv))
