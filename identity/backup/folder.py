"""The folder that `export` writes and `import` reads.

`by-session/` and `by-name/` are the Rust agent-id's own layout. What that has no room for goes in
the files of `lines.py`, and `backup.json` says whether the last export got to its end.
"""

import os
import re
import sys
from binascii import crc32
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from identity.backup.lines import RECORD_BYTES, LinesFile
from identity.model.agent import Agent
from identity.model.edits import EditedFile
from identity.model.errors import Refused
from identity.model.frozen import Frozen
from identity.model.projects import KnownRepository
from identity.model.revisions import Revision
from identity.model.text import Json, pretty_json
from identity.rust_format.record import from_record, to_record
from identity.sources.files import (
    read_json,
    read_text,
    reason,
    write_private,
)
from identity.store.migrations import FORMAT

NOT_WHOLE = "is not a whole backup"
_MANIFEST = "backup.json"
_SIGNS_OF_A_BACKUP = ("by-session", "profiles.jsonl", _MANIFEST)
_DEVICE = r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)"


class Transfer(Frozen):
    """What an export or import did."""

    agents: int
    revisions: int
    problems: list[str]
    """What was skipped, and why."""
    replaced: tuple[Revision, ...] = ()
    """The revisions that were in force until the import brought later ones of their history."""
    joined: tuple[Revision, ...] = ()
    """The new revisions that join a layer's text here with another from the import."""


def version_in_folder(record: Agent, details: Agent | None) -> int:
    """Return `Agent.version` for a record's file, which has no room for it."""
    if details is None or details.name != record.name:
        return record.updated_at
    if details.updated_at == record.updated_at:
        return details.version
    return max(record.updated_at, details.version + 1)  # The Rust agent-id has written since.


class Folder:
    """A backup on disk. What cannot be read or written is skipped, and named in `problems`."""

    def __init__(self, directory: str) -> None:
        self._directory = directory
        self.problems: list[str] = []
        self.revisions = LinesFile(self._path("profiles.jsonl"), Revision, self.problems)
        self.repositories = LinesFile(
            self._path("repositories.jsonl"), KnownRepository, self.problems
        )
        self.edits = LinesFile(self._path("edits.jsonl"), EditedFile, self.problems)
        self.details = LinesFile(self._path("details.jsonl"), Agent, self.problems)
        self._files = (self.revisions, self.repositories, self.edits, self.details)

    def exists(self) -> bool:
        return any(os.path.exists(self._path(name)) for name in _SIGNS_OF_A_BACKUP)

    @cached_property
    def was_cut_short(self) -> bool:
        """Whether the last export here never got to its end."""
        if self._manifest:
            return self._manifest.get("finished") is not True
        # Format 1 had no manifest. It wrote the profiles first, and the details last.
        return os.path.exists(self.revisions.path) and not os.path.exists(self.details.path)

    def shortfall(self, records: int) -> str | None:
        """Say how the backup is not whole, once it has been read. `records` counts by-session."""
        if self.was_cut_short:
            return "the export that wrote it was cut short"
        for name, found in self._counts(records).items():
            if isinstance(written := self._manifest.get(name), int) and found < written:
                return f"{name} has {found:,} of its {written:,} records"
        return None

    def begin_export(self) -> None:
        self._write_manifest({"finished": False})

    def finish_export(self) -> None:
        self._write_manifest({"finished": True} | self._counts(self.count_records()))

    def count_records(self) -> int:
        return sum(1 for _ in self._record_paths())

    def read_records(self) -> Iterator[Agent]:
        for path in self._record_paths():
            try:
                yield _read_record(path)
            except Refused as error:
                self.problems.append(str(error))

    def is_behind(self, record: Agent, details: Agent) -> bool:
        """Return whether an export wrote these details, and ended before it wrote their record."""
        is_older = details.updated_at != record.updated_at < details.version
        return is_older and details.name == record.name and self.was_cut_short

    def may_write(self, agent: Agent, details: Agent | None) -> bool:
        """Return False, and say why, if the agent would replace something newer or another's."""
        try:
            path, there = self._place_of(agent.session_id)
            claimant = (read_text(self._path("by-name", agent.name.slug)) or "").strip()
            if details and (there is None or self.is_behind(there, details)):
                there = details
            if (there and there.name != agent.name) or claimant not in ("", agent.session_id):
                raise Refused(f"{path}: its session or its name belongs to another agent there")
            if there and _is_newer(there, details, agent):
                raise Refused(f"{path} is newer than the registry's record")
        except Refused as error:
            self.problems.append(f"{error} (left as it is; export to an empty directory)")
            return False
        return True

    def write_record(self, agent: Agent) -> None:
        write_private(self._place_of(agent.session_id)[0], pretty_json(to_record(agent)) + "\n")
        if not os.path.exists(claim := self._path("by-name", agent.name.slug)):
            write_private(claim, agent.session_id + "\n")

    def catch_up(self, details: Agent) -> None:
        """Write the record that an export which was cut short did not get to."""
        with suppress(Refused):
            there = self._place_of(details.session_id)[1]
            if there is None or self.is_behind(there, details):
                self.write_record(details)

    @cached_property
    def _manifest(self) -> Json:
        try:
            found = read_json(path := self._path(_MANIFEST))
        except Refused as error:
            raise Refused(f"{error}, or delete it to go on without it") from None
        if found is None:
            return {}
        if not isinstance(found, dict) or not isinstance(found.get("format"), int):
            raise Refused(f"{path} is not one that agent-id wrote; move it, or use another folder")
        if found["format"] > FORMAT:
            raise Refused(f"a newer agent-id wrote {self._directory}; upgrade agent-id")
        return found

    def _write_manifest(self, fields: Json) -> None:
        write_private(self._path(_MANIFEST), pretty_json({"format": FORMAT} | fields) + "\n")

    def _counts(self, records: int) -> dict[str, int]:
        return {each.name: each.count for each in self._files} | {"by-session": records}

    def _place_of(self, session_id: str) -> tuple[str, Agent | None]:
        """Return the file for a session's record, and the record that is there.

        Windows keeps names such as `nul` for devices, and like macOS it takes `s1` for `S1`.
        Those get a prefix. Readers go by what a file holds, not by its name.
        """
        usual = self._path("by-session", f"{session_id}.json")
        spare = self._path("by-session", f"{crc32(session_id.encode()):08x}~{session_id}.json")
        is_device = sys.platform == "win32" and re.match(_DEVICE, session_id)
        if not (is_device or os.path.exists(spare)):
            there = _read_record(usual) if os.path.exists(usual) else None
            other = there.session_id if there else session_id
            if other == session_id or other.lower() != session_id.lower():
                return usual, there
        return spare, _read_record(spare) if os.path.exists(spare) else None

    def _record_paths(self) -> Iterator[str]:
        if not os.path.isdir(directory := self._path("by-session")):
            return
        try:
            with os.scandir(directory) as files:
                for file in files:
                    # macOS leaves "._name" beside each file that it copies to another file system.
                    if file.name.endswith(".json") and not file.name.startswith("._"):
                        yield file.path
        except OSError as error:
            raise Refused(f"cannot read {directory}: {reason(error)}; check it") from None

    def _path(self, *names: str) -> str:
        return os.path.join(self._directory, *names)


def _is_newer(there: Agent, details: Agent | None, agent: Agent) -> bool:
    if there.updated_at == agent.updated_at != (details and details.updated_at):
        return False  # This very record is there, without its details.
    return version_in_folder(there, details) > agent.version


def _read_record(path: str) -> Agent:
    record = read_json(path, RECORD_BYTES)
    try:
        return from_record(record)
    except Refused as error:
        raise Refused(f"{path}: {error}") from None
