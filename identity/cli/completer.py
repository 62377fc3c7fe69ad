"""Answering a shell's Tab key. The script from `agent-id completion` asks, through argcomplete."""

from argparse import Action, ArgumentParser, _SubParsersAction
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import argcomplete
from argcomplete.completers import DirectoriesCompleter, FilesCompleter

from identity import harnesses
from identity.agents.discover import Query
from identity.cli.parser import top_parser
from identity.model.agent import LIST_SCOPES, SIGNALLED_STATES, STATES
from identity.model.errors import AgentIdError
from identity.model.revisions import SCOPES
from identity.model.text import one_line
from identity.profiles.edit import CLEARABLE
from identity.request import Request

_MOST_AGENTS = 200
_LOCK_TIMEOUT = 0.5  # Somebody is waiting at the keyboard.

_Completer = Callable[..., Iterable[str]]


def complete(request: Request) -> None:
    """Give the shell its choices, and exit."""
    request.registry.lock_timeout = _LOCK_TIMEOUT
    _attach_completers(request, parser := top_parser(with_commands=True), "")
    argcomplete.autocomplete(parser, always_complete_options=False)


def _attach_completers(request: Request, parser: ArgumentParser, command: str) -> None:
    for action in parser._actions:
        if isinstance(action, _SubParsersAction):
            for name, child in action.choices.items():
                _attach_completers(request, child, command or name)
        elif not action.choices:
            vars(action)["completer"] = _completer(request, command, action)


def _completer(request: Request, command: str, action: Action) -> _Completer:
    """Go by what the help calls the value."""
    match action.metavar or action.dest.upper():
        case "AGENT":
            return lambda prefix, **_: _agents(request, prefix, stopped=command == "resume")
        case "PATH":
            return FilesCompleter()
        case "DIR":
            return DirectoriesCompleter()
        case "HARNESS":
            return _words(harnesses.WITH_HOOKS if command == "hook" else harnesses.names())
        case "STATE":
            return _words(SIGNALLED_STATES if command == "annotate" else STATES)
        case "SCOPE":
            return _words(SCOPES if command == "config" else LIST_SCOPES)
        case "FIELD":
            return _words(CLEARABLE)
    return _words(())


def _words(words: Iterable[str]) -> _Completer:
    def offer(**_: Any) -> Iterable[str]:
        return words

    return offer


def _agents(request: Request, typed: str, *, stopped: bool) -> dict[str, str]:
    """Return each agent's shortest name without a space, and its alias, with what it is doing."""
    query = Query(scope="all", state="stopped" if stopped else None, limit=_MOST_AGENTS)
    try:
        listed = list(request.discover(query))
    except AgentIdError:
        return {}
    first_names = Counter(each.agent.name.first for each in listed)
    offered = {}
    for each in listed:
        name = each.agent.name
        # A running agent, or one beyond this list, may share a stopped one's first name.
        is_enough = not stopped and first_names[name.first] == 1 and "-" not in typed
        about = ": ".join(filter(None, (each.state.value, each.summary and each.summary.text)))
        for word in filter(None, (name.first if is_enough else name.slug, each.agent.alias)):
            # Any letter case finds the agent, but shells match only the one that was typed.
            if word.lower().startswith(typed.lower()):
                offered[typed + word[len(typed) :]] = one_line(about)
        if typed and each.agent.session_id.startswith(typed) and not each.agent.launch.harness:
            offered[each.agent.session_id] = one_line(about)  # A script chose it, to be typed.
    return offered
