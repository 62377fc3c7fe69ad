"""What a harness module declares for `setup`: its files, and our part in each.

A file's text is None when there is no such file.
"""

import difflib
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from identity import texts
from identity.model.errors import Refused
from identity.model.text import counted
from identity.settings import Environment
from identity.setup import disk
from identity.setup.diff import differences
from identity.setup.document import Document
from identity.setup.entries import Entry
from identity.setup.jsonc import JsonDocument
from identity.setup.toml import TomlDocument

MARK = "Written by `agent-id setup`, which replaces this file; `--remove` deletes it."
_BOM = "\ufeff"


@dataclass(frozen=True)
class SettingsFile:
    """The user's file, in which only our entries ever change."""

    path: str
    entries: Sequence[Entry]

    def wired(self, text: str | None) -> str:
        document = self._open(text)
        for entry in self.entries:
            entry.add(document)
        return _bom_of(text) + document.text

    def unwired(self, text: str | None) -> str | None:
        if text is None:
            return None
        document = self._open(text)
        for entry in self.entries:
            entry.remove(document)
        return _bom_of(text) + document.text

    def diff(self, old: str | None, new: str | None) -> list[str]:
        return list(differences(self._open(old).data, self._open(new).data))

    def essentials(self) -> "SettingsFile":
        return replace(self, entries=[entry for entry in self.entries if entry.essential])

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
    essential: bool = False

    def wired(self, text: str | None) -> str:
        if text and MARK not in text:
            raise Refused("was not written by agent-id setup")
        return self.text

    def unwired(self, text: str | None) -> str | None:
        return None if text and MARK in text else text

    def diff(self, old: str | None, new: str | None) -> list[str]:
        if old and new:
            return list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm=""))[2:]
        lines = counted(len((new or old or "").splitlines()), "line")
        return [f"{'+' if new else '-'} the whole file, {lines}"]

    def essentials(self) -> "OwnFile | None":
        return self if self.essential else None


File = SettingsFile | OwnFile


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

    def is_present(self, env: Environment) -> bool:
        on_path = self.program and shutil.which(self.program, path=env.get("PATH"))
        return bool(on_path) or os.path.isdir(self.directory)

    def is_wired(self) -> bool:
        """Whether any of its files holds something of ours."""
        for file in self.files:
            with suppress(Refused, OSError):
                if file.unwired(text := disk.read(file.path)) != text:
                    return True
        return False
