"""From a command line to the command that it names, in this process or in the session's server."""

import gc
import os
import sys
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from identity.callers.caller import own_sender
from identity.cli.commands import load
from identity.cli.output import OwnStreams, complain, report_failed_output
from identity.model.errors import AgentIdError, Refused, Unwritable
from identity.request import Request
from identity.sources.settings import database_url, load_settings, refuse_sudo
from identity.store.registry import Registry

if TYPE_CHECKING:
    from identity.hooks.deadline import Channel

_REPORT_ON_AGENTS = ("discover", "export", "log", "lookup", "prune", "show", "wait", "watch", "who")
_SHOW_FAULTS_THEMSELVES = ("doctor", "statusline", "watch", "whoami")


def run(argv: list[str], already_read: bytes = b"") -> int:
    """Run any command on this process's own streams. Return its exit status."""
    channel = OwnStreams(already_read)
    try:
        with closing(Registry(os.environ)) as registry:
            request = Request(registry, own_sender())
            if _is_hook(argv):
                load("hook").answer(request, argv[1:], channel)
                return 0
            try:
                return _parse_and_run(request, argv, channel)
            finally:  # Also when the parser exits, after printing help.
                sys.stdout.flush()
    except AgentIdError as error:
        advice = ". In a sandbox, use the agent-id MCP tool instead of this command"
        complain(f"{error}{advice if isinstance(error, Unwritable) else ''}")
        return 1
    except OSError as error:
        return report_failed_output(error)
    except KeyboardInterrupt:
        return 130


def _parse_and_run(request: Request, argv: list[str], channel: "Channel") -> int:
    if "_ARGCOMPLETE" in os.environ:
        from identity.cli.completer import complete

        complete(request)
    from identity.cli.parser import parse

    command, args = parse(argv)
    args.channel = channel
    refuse_sudo(request.registry.env)
    if argv[0] not in _SHOW_FAULTS_THEMSELVES:
        _warn_of_settings(request.registry)
    if argv[0] in _REPORT_ON_AGENTS:
        request.finish_abandoned_work()
    if not gc.isenabled():  # The imports are over, and some commands run for days.
        gc.freeze()
        gc.enable()
    return int(command.run(request, args))


def _warn_of_settings(registry: Registry) -> None:
    with suppress(Refused):  # The command itself fails on such a fault, and names it.
        database_url(registry.env)
        for fault in load_settings(registry.env).faults:
            registry.warn(fault)


def answer(request: Request, argv: list[str], channel: "Channel") -> None:
    """Answer a hook, the status line or `whoami` for another process.

    Help, bad usage and failures get no answer, so that process meets and reports them itself.
    """
    if _is_hook(argv):
        load("hook").answer(request, argv[1:], channel)
        return
    from identity.cli.parser import parse_silently

    if argv[0] in ("statusline", "whoami") and (args := parse_silently(argv)):
        with suppress(AgentIdError):
            load(argv[0]).answer(request, args, channel)


def _is_hook(argv: list[str]) -> bool:
    """Return whether this is a hook, which skips the parser: its exit 2 would mean "block"."""
    return argv[:1] == ["hook"] and not {"-h", "--help"} & set(argv)
