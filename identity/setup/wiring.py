"""What a harness module declares for `setup`: its files, and our part in each.

A file's text is None when there is no such file.
"""

import difflib
import json
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from identity.model.errors import Refused
from identity.model.text import Json, counted, without_empty
from identity.setup import disk, shell
from identity.setup.diff import differences
from identity.setup.document import Document, Keys, dotted
from identity.setup.entries import Entry, Hooks, Keyed, NamingUs, StatusLine
from identity.setup.jsonc import JsonDocument
from identity.setup.paths import Paths, Verdict
from identity.setup.toml import TomlDocument
from identity.sources import texts
from identity.sources.programs import find_program
from identity.sources.variables import Environment

MARK = "Written by `agent-id setup`, which replaces this file; `--remove` deletes it."
_BOM = "\ufeff"
_QUOTED_PROGRAM = r'(?i)"[^"\n]*(?:\\"[^"\n]*)*[/\\]agent-id(?:\.exe)?"'

Vetoes = Mapping[Keys, Callable[[object], bool]]
"""Settings of the user's own that switch agent-id off, each with the test of its value."""


@dataclass(frozen=True)
class SettingsFile:
    """The user's file, in which only our entries ever change."""

    path: str
    entries: Sequence[Entry]
    vetoes: Vetoes = field(default_factory=dict)

    def judging_by(self, paths: Paths) -> "SettingsFile":
        entries = [replace(e, paths=paths) if isinstance(e, NamingUs) else e for e in self.entries]
        return replace(self, entries=entries)

    def wired(self, text: str | None) -> str:
        document = self._open(text)
        for entry in self.entries:
            entry.add(document)
        return _bom_of(text) + document.text

    def unwired(self, text: str | None, theirs: Json | None = None) -> str | None:
        """`theirs` is what `found` gave before the first set-up, and is put back."""
        if text is None:
            return None
        document = self._open(text)
        for entry in self.entries:
            entry.remove(document)
        for name, keyed in self._keyed().items():
            if theirs and name in theirs:
                keyed.put_back(document, theirs[name])
        return _bom_of(text) + document.text

    def found(self, text: str | None) -> Json:
        """What stands already where our entries go."""
        document = self._open(text)
        return without_empty({name: each.found(document) for name, each in self._keyed().items()})

    def vetoed_by(self, text: str | None) -> list[str]:
        document = self._open(text)
        return [dotted(keys) for keys, is_off in self.vetoes.items() if is_off(document.get(keys))]

    def calls_us(self, text: str | None) -> bool:
        """Only where commands are kept: elsewhere, the words may be a prompt's or a rule's."""
        document = self._open(text)
        places = (entry.keys for entry in self.entries if isinstance(entry, Hooks | StatusLine))
        return any(shell.calls_us(json.dumps(document.get(keys), default=str)) for keys in places)

    def _keyed(self) -> dict[str, Keyed]:
        return {dotted(entry.keys): entry for entry in self.entries if isinstance(entry, Keyed)}

    def diff(self, old: str | None, new: str | None) -> list[str]:
        return list(differences(self._open(old).data, self._open(new).data))

    def works(self) -> bool:
        document = self.read()
        return all(entry.works(document) for entry in self.entries)

    def read(self) -> Document:
        return self._open(disk.read(self.path))

    def _open(self, text: str | None) -> Document:
        kind = TomlDocument if self.path.endswith(".toml") else JsonDocument
        return kind((text or "").removeprefix(_BOM))


def _bom_of(text: str | None) -> str:
    return _BOM if text and text.startswith(_BOM) else ""


@dataclass(frozen=True)
class OwnFile:
    """A file that is ours as a whole, and says so with `MARK`."""

    path: str
    text: str
    hook_command: str | None = None
    """For a plugin, the command that it must hold in order to work."""
    paths: Paths = field(default_factory=Paths)

    def judging_by(self, paths: Paths) -> "OwnFile":
        return replace(self, paths=paths)

    def wired(self, text: str | None) -> str:
        if text and MARK not in text:
            raise Refused("was not written by agent-id setup")
        return self._keeping_path(text or "", self.text, ("sound",))

    def unwired(self, text: str | None) -> str | None:
        return None if text and MARK in text else text

    def diff(self, old: str | None, new: str | None) -> list[str]:
        if old and new:
            return list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm=""))[2:]
        lines = counted(len((new or old or "").splitlines()), "line")
        return [f"{'+' if new else '-'} the whole file, {lines}"]

    def works(self) -> bool:
        if not self.hook_command:
            return True
        text = disk.read(self.path) or ""
        return self._keeping_path(text, self.hook_command, ("sound", "fragile")) in text

    def _keeping_path(self, found: str, wanted: str, accepted: Sequence[Verdict]) -> str:
        """Return the wanted text, with the found one's path to agent-id if that will do."""
        theirs, ours = (re.search(_QUOTED_PROGRAM, text) for text in (found, wanted))
        with suppress(ValueError):
            if theirs and ours:
                verdict = self.paths.judge(json.loads(theirs[0]), json.loads(ours[0]))
                return wanted.replace(ours[0], theirs[0]) if verdict in accepted else wanted
        return wanted


File = SettingsFile | OwnFile


def holds_ours(file: File) -> bool:
    with suppress(Refused, OSError):
        return file.unwired(text := disk.read(file.path)) != text
    return False


def skill(directory: str) -> OwnFile:
    path = os.path.join(directory, "skills", "agent-id", "SKILL.md")
    return OwnFile(path, f"{texts.document('skill')}\n\n<!-- {MARK} -->\n")


@dataclass(frozen=True)
class Wiring:
    name: str
    title: str
    directory: str
    """The harness's own folder, which shows that it has been used here."""
    files: Sequence[File]
    program: str | None = None
    next_step: str = "Restart it and begin a conversation."
    """What the user must do before the wiring takes effect."""
    former: Sequence[File] = ()
    """Files where our entries may be from an earlier set-up, and no longer belong."""
    placeholders: Sequence[str] = ()
    """See `Paths.placeholders`."""
    find_vetoes: Callable[[str | None], list[str]] = lambda _: []
    """For a harness that merges several files: the vetoes that hold in a directory."""
    shared: Collection[str] = ()
    """The paths among `files` that another harness reads too."""

    @property
    def own_files(self) -> list[File]:
        return [file for file in self.files if file.path not in self.shared]

    def expanding(self, env: Environment) -> "Wiring":
        """Return a wiring that reads the paths in its files as the harness would."""
        paths = Paths(env, self.placeholders)
        return replace(self, files=[file.judging_by(paths) for file in self.files])

    def is_present(self, env: Environment) -> bool:
        on_path = self.program and find_program(self.program, env.get("PATH"))
        return bool(on_path) or os.path.isdir(self.directory)

    def vetoes(self, directory: str | None) -> list[str]:
        """Return the settings that switch agent-id off, for an agent in this directory."""
        found = self.find_vetoes(directory)
        for file in self.files:
            with suppress(Refused, OSError):
                if isinstance(file, SettingsFile) and file.vetoes:
                    found += [
                        f"{key} in {file.path}" for key in file.vetoed_by(disk.read(file.path))
                    ]
        return list(dict.fromkeys(found))

    def is_wired(self) -> bool:
        """Whether any file that it alone reads holds something of ours."""
        return any(map(holds_ours, (*self.own_files, *self.former)))

    def calls_left(self) -> list[str]:
        """Return the files in which some command still runs agent-id."""
        found = []
        for file in (*self.files, *self.former):
            with suppress(Refused, OSError):
                if isinstance(file, SettingsFile) and file.calls_us(disk.read(file.path)):
                    found.append(file.path)
        return found
