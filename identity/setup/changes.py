"""Planning the changes to a harness's files, and carrying them out."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace

from identity.model.errors import Refused
from identity.model.tools import SERVER
from identity.setup import disk
from identity.setup.receipts import Receipt, Receipts
from identity.setup.wiring import File, OwnFile, SettingsFile, Wiring
from identity.sources.files import reason

_ATTEMPTS = 5


class Untouched(Refused):
    """A file that could not be changed, and is as it was."""

    def __init__(self, file: File, cause: Exception) -> None:
        why = cause if isinstance(cause, Refused) else f"is out of reach ({reason(cause)})"
        self.file, self.fault = file, f"{file.path} {why}"
        super().__init__(f"{self.fault}, so it was left as it is")


@dataclass(frozen=True)
class Change:
    file: File
    removing: bool
    old: str | None
    new: str | None
    diff: list[str]
    directories: list[str]
    """Those that exist, or will, only for this file's sake."""


class Job:
    """What must happen to one harness's files. Making one writes nothing."""

    def __init__(self, wiring: Wiring, receipts: Receipts, *, removing: bool = False) -> None:
        self.wiring, self.removing, self._receipts = wiring, removing, receipts
        self.changes: list[Change] = []
        self.failures: list[Untouched] = []
        for file in (*wiring.files, *wiring.former):
            try:
                if change := plan(file, receipts, removing=removing or file in wiring.former):
                    self.changes.append(change)
            except Untouched as failure:
                self.failures.append(failure)

    def carry_out(self) -> None:
        for file in (*self.wiring.files, *self.wiring.former):
            disk.remove_drafts(file.path)
        for change in self.changes:
            # Entries leave a former file only once they are in their new place.
            if self.failures and change.removing and not self.removing:
                continue
            try:
                apply(change, self._receipts, self.wiring.name)
            except Untouched as failure:
                self.failures.append(failure)


def plan(file: File, receipts: Receipts, *, removing: bool = False) -> Change | None:
    """What must happen to the file, or None if it is as it should be. Writes nothing."""
    try:
        old, receipt = disk.read(file.path), receipts.get(file.path)
        new = _without_us(file, old, receipt) if removing else file.wired(old)
        if (new or "") == (old or "") and (new is not None or old is None):
            return None
        disk.check_writable(file.path)
        directories = disk.missing_directories(file.path) or (
            receipt.directories if receipt else _own_directories(file)
        )
        return Change(file, removing, old, new, file.diff(old, new), directories)
    except (Refused, OSError) as error:
        raise Untouched(file, error) from None


def _own_directories(file: File) -> list[str]:
    """Without a receipt, only a folder that is named after us is known to be ours."""
    folder = os.path.dirname(file.path)
    return [folder] if isinstance(file, OwnFile) and SERVER in os.path.basename(folder) else []


def apply(shown: Change, receipts: Receipts, harness: str) -> None:
    """Make the change that the user saw, in the file as it is now."""
    try:
        for _ in range(_ATTEMPTS - 1):
            with suppress(disk.Overtaken):
                return _attempt(shown, receipts, harness)
        return _attempt(shown, receipts, harness)
    except Untouched:
        raise
    except (Refused, OSError) as error:
        raise Untouched(shown.file, error) from None


def _attempt(shown: Change, receipts: Receipts, harness: str) -> None:
    # A running harness rewrites its files at any time, and the question may have stood for long.
    change = plan(shown.file, receipts, removing=shown.removing)
    if change is None:
        return
    # Two harnesses may share a file, so the first may have made part of this change already.
    if change.diff != shown.diff and change.file.diff(change.new, shown.new):
        raise Refused("changed after the diff was shown")
    path = change.file.path
    receipt = None if change.removing else _receipt(change, shown.directories, receipts)
    disk.write(path, change.new, expected=change.old)
    target = os.path.realpath(path)
    receipts.put(path, receipt and replace(receipt, harness=harness, path=path, target=target))
    if change.new is None:
        for directory in change.directories:
            with suppress(OSError):  # it holds something else by now
                os.rmdir(directory)


def _receipt(change: Change, directories: list[str], receipts: Receipts) -> Receipt:
    earlier = receipts.get(change.file.path)
    # Entries of ours that no receipt accounts for were the user's doing, and come back on removal.
    if earlier is None and isinstance(change.file, SettingsFile):
        original, theirs = change.old, change.file.found(change.old)
    else:
        original = _without_us(change.file, change.old, earlier)
        theirs = earlier.theirs if earlier else {}
    return Receipt.of(original, change.new or "", directories, theirs)


def _without_us(file: File, text: str | None, receipt: Receipt | None) -> str | None:
    if text is not None and receipt and receipt.describes(text):
        return receipt.original(text)
    if receipt and isinstance(file, SettingsFile):
        rest = file.unwired(text, receipt.theirs)
    else:
        rest = file.unwired(text)
    we_created_it = receipt is not None and receipt.undo is None
    return None if we_created_it and (rest or "").strip() in ("", "{}") else rest
