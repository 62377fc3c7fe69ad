"""The kinds of entry that agent-id keeps in a settings file. Each can find itself again."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol
from urllib.parse import unquote

from identity.model.text import Json, without_empty
from identity.setup import shell
from identity.setup.document import Document, Keys
from identity.setup.install import Install, own_arguments
from identity.setup.paths import Paths, Verdict


class Entry(Protocol):
    def add(self, document: Document) -> None:
        """Add it, or bring it up to date where it stands."""

    def remove(self, document: Document) -> None: ...

    def works(self, document: Document) -> bool:
        """Return whether agent-id works with it as it stands, though `add` might change it."""


@dataclass(frozen=True)
class NamingUs:
    """An entry that holds our path, which the user may spell in a way of their own."""

    paths: Paths = field(default_factory=Paths, kw_only=True)


@dataclass(frozen=True)
class Keyed:
    """An entry at a fixed place, where the user may have had one of their own before set-up."""

    keys: Keys

    def found(self, document: Document) -> object:
        return document.get(self.keys)

    def put_back(self, document: Document, found: Any) -> None:
        if document.get(self.keys) is None:
            document.set(self.keys, found)

    def works(self, document: Document) -> bool:
        return True


@dataclass(frozen=True)
class Server(Keyed, NamingUs):
    """Our table among the harness's MCP servers. Fields that the user added to it stay."""

    fields: Json

    def works(self, document: Document) -> bool:
        wanted = self.fields if self._verdict(document) == "foreign" else self._other_fields
        found = {name: document.get((*self.keys, name)) for name in wanted}
        return without_empty(found) == without_empty(wanted)

    def add(self, document: Document) -> None:
        if document.get(self.keys) is None:
            document.set(self.keys, self.fields)
        wanted = self._other_fields if self._verdict(document) == "sound" else self.fields
        for name, value in wanted.items():
            # Harnesses drop an empty list when they save the file.
            if value or document.get((*self.keys, name)):
                document.set((*self.keys, name), value)

    def remove(self, document: Document) -> None:
        document.delete(self.keys)

    @property
    def _other_fields(self) -> Json:
        return {name: v for name, v in self.fields.items() if name not in ("command", "args")}

    def _verdict(self, document: Document) -> Verdict:
        found, wanted = _argv(document.get(self.keys)), _argv(self.fields)
        return self.paths.judge_server(found, wanted[0]) if found and wanted else "foreign"


@dataclass(frozen=True)
class MovableServer(Server):
    """A server's table, which the user may have moved to a second place that the harness reads."""

    other_keys: Keys

    def works(self, document: Document) -> bool:
        return self._as_found(document).works(document)

    def add(self, document: Document) -> None:
        self._as_found(document).add(document)

    def remove(self, document: Document) -> None:
        document.delete(self.other_keys)
        document.delete(self.keys)

    def _as_found(self, document: Document) -> Server:
        keys = self.keys if document.get(self.other_keys) is None else self.other_keys
        return Server(keys, self.fields, paths=self.paths)


def _argv(server: object) -> list[str]:
    """Return a server's command line, which is one list or a command with `args`."""
    if not isinstance(server, dict):
        return []
    command, arguments = server.get("command"), server.get("args") or []
    if not isinstance(arguments, list):
        return []
    words = [*(command if isinstance(command, list) else [command]), *arguments]
    return words if all(isinstance(word, str) for word in words) else []


@dataclass(frozen=True)
class Default(Keyed):
    """A value that gives way to the user's own choice, whatever form that takes."""

    value: object

    def add(self, document: Document) -> None:
        if document.get(self.keys) is None and not isinstance(document.get(self.keys[:-1]), str):
            document.set(self.keys, self.value)

    def remove(self, document: Document) -> None:
        if document.get(self.keys) == self.value:
            document.delete(self.keys)

    def found(self, document: Document) -> object:
        return self.value if document.get(self.keys) == self.value else None


@dataclass(frozen=True)
class Items(Keyed):
    """Our members of a list that the user may add to."""

    values: Sequence[str]

    def add(self, document: Document) -> None:
        if document.get(self.keys) is None:
            document.set(self.keys, list(self.values))
        for value in self.values:
            if value not in document.items(self.keys):
                document.append(self.keys, value)

    def remove(self, document: Document) -> None:
        for index, value in reversed(list(enumerate(document.items(self.keys)))):
            if value in self.values:
                document.delete((*self.keys, index))

    def found(self, document: Document) -> object:
        return [value for value in document.items(self.keys) if value in self.values]

    def put_back(self, document: Document, found: Any) -> None:
        Items(self.keys, found).add(document)


@dataclass(frozen=True)
class Hooks(NamingUs):
    """One handler for each event, in the layout that all harnesses with hooks share."""

    handler: Json
    events: Mapping[str, Json]
    """Each event's `matcher`, and any further fields of its handler."""
    are_still_elsewhere: bool = False
    """Whether they work from another file, until `setup` has moved them to this one."""

    keys: ClassVar[Keys] = ("hooks",)

    def works(self, document: Document) -> bool:
        wired = {
            keys[1]
            for keys in _handlers(document)
            if self._verdict(_command_at(document, keys)) != "foreign"
        }
        return self.are_still_elsewhere or wired.issuperset(self.events)

    def add(self, document: Document) -> None:
        ours = [_command_at(document, keys) for keys in own_handlers(document)]
        for event, options in self.events.items():
            kept = self._keeper(document, event, options)
            if not kept and self._is_called_by_user(document, event):
                continue
            earlier = [_command_at(document, kept), *ours] if kept else ours
            handler = self.handler | options | {"command": self._keeping_path(earlier)}
            matcher = handler.pop("matcher", None)
            # In place if it can be: Codex ties its trust in every hook to that hook's position.
            if kept:
                if "args" not in handler and document.get((*kept, "args")) is not None:
                    document.delete((*kept, "args"))
                for name, value in handler.items():
                    document.set((*kept, name), value)
            else:
                group = {"matcher": matcher} if matcher else {}
                document.append(("hooks", event), group | {"hooks": [handler]})
        while stray := next(self._strays(document), None):
            _delete_handler(document, stray)

    def remove(self, document: Document) -> None:
        while ours := next(own_handlers(document), None):
            _delete_handler(document, ours)

    def _verdict(self, command: str) -> Verdict:
        """Judge a command that runs this hook, whatever else it does."""
        wanted = _command_of(self.handler)
        if command == wanted:
            return "sound"
        arguments = " ".join(own_arguments(wanted) or ())
        for word in shell.own_programs(command):
            if f"{word} {arguments}" in command:
                ours = shell.expand(shell.own_programs(wanted)[0], {})
                return self.paths.judge_word(word, ours or "")
        return "foreign"

    def _keeping_path(self, commands: Sequence[str]) -> str:
        """Return our command, with the path as the first sound one of these has it."""
        wanted: str = self.handler["command"]
        sound = next((each for each in commands if self._verdict(each) == "sound"), None)
        if sound is None or sound == _command_of(self.handler):
            return wanted
        word = shell.own_programs(sound)[0]
        if "args" in self.handler:  # No shell will expand it.
            return shell.expand(word, self.paths.env) or wanted
        return wanted.replace(shell.own_programs(wanted)[0], word, 1)

    def _is_called_by_user(self, document: Document, event: str) -> bool:
        """Return whether a command of the user's runs this hook, as a wrapper does."""
        theirs = other_handlers(document)
        commands = (_command_at(document, keys) for keys in theirs if keys[1] == event)
        return any(self._verdict(command) == "sound" for command in commands)

    def _keeper(self, document: Document, event: str, options: Json) -> Keys | None:
        """The first of our handlers that is on this event with the right matcher."""
        for keys in own_handlers(document):
            matcher = document.get((*keys[:3], "matcher")) or None
            if keys[1] == event and matcher == options.get("matcher"):
                return keys
        return None

    def _strays(self, document: Document) -> Iterator[Keys]:
        kept = [self._keeper(document, event, options) for event, options in self.events.items()]
        return (keys for keys in own_handlers(document) if keys not in kept)


def _handlers(document: Document) -> Iterator[Keys]:
    events = document.get(("hooks",))
    for event in events if isinstance(events, dict) else ():
        for group in range(len(document.items(("hooks", event)))):
            handlers = ("hooks", event, group, "hooks")
            for index in range(len(document.items(handlers))):
                yield (*handlers, index)


def _command_at(document: Document, keys: Keys) -> str:
    return _command_of(document.get(keys))


def _command_of(handler: object) -> str:
    """Return a handler's shell command, or the one that its program and `args` amount to."""
    words = _argv(handler)
    has_arguments = isinstance(handler, dict) and "args" in handler
    return shlex.join(words) if has_arguments else " ".join(words)


def own_handlers(document: Document) -> Iterator[Keys]:
    for keys in _handlers(document):
        arguments = own_arguments(_command_at(document, keys))
        if arguments and arguments[0] == "hook":
            yield keys


def other_handlers(document: Document) -> list[Keys]:
    ours = set(own_handlers(document))
    return [keys for keys in _handlers(document) if keys not in ours]


def _delete_handler(document: Document, keys: Keys) -> None:
    alone = len(document.items(keys[:-1])) == 1
    document.delete(keys[:-2] if alone else keys)


@dataclass(frozen=True)
class StatusLine(NamingUs):
    """Our status line. There is room for one command, so it carries the user's in `--wrap`."""

    keys: Keys
    install: Install

    _REFRESH_SECONDS: ClassVar[int] = 10  # neighbours come and go while this agent is idle

    @property
    def _command(self) -> Keys:
        return *self.keys, "command"

    def works(self, document: Document) -> bool:
        return True

    def add(self, document: Document) -> None:
        current = document.get(self._command)
        if not isinstance(current, str) or not current.strip():
            document.set((*self.keys, "type"), "command")
            document.set(self._command, self.install.command("statusline", "--color"))
            document.set((*self.keys, "refreshInterval"), self._REFRESH_SECONDS)
        elif self._arguments(document):
            # Only the path: quoting the rest anew would turn a variable into plain text.
            for word in shell.own_programs(current)[:1]:
                if self.paths.judge_word(word, self.install.cli) != "sound":
                    document.set(self._command, current.replace(word, self.install.command(), 1))
        elif not shell.calls_us(current):  # unless the user has built it in already
            wrapping = self.install.wrapping(current)
            document.set(self._command, self.install.command("statusline", "--color", *wrapping))

    def remove(self, document: Document) -> None:
        arguments = self._arguments(document)
        joined = [word.removeprefix("--wrap=") for word in arguments if word.startswith("--wrap=")]
        if "--wrap" in arguments[:-1]:
            document.set(self._command, arguments[arguments.index("--wrap") + 1])
        elif "--wrap-encoded" in arguments[:-1]:
            document.set(self._command, unquote(arguments[arguments.index("--wrap-encoded") + 1]))
        elif joined:
            document.set(self._command, joined[0])
        elif arguments:
            document.delete(self.keys)

    def _arguments(self, document: Document) -> list[str]:
        arguments = own_arguments(document.get(self._command)) or []
        return arguments if arguments[:1] == ["statusline"] else []
