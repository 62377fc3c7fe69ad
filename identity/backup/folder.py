"""The folder that `export` writes and `import` reads.

`by-session/` and `by-name/` are the Rust agent-id's own layout. What that has no room for goes in
`details.jsonl`, `edits.jsonl` and `profiles.jsonl`, one stored record a line.
"""

import io
import os
import re
import sys
from binascii import crc32
from collections.abc import Iterable, Iterator
from typing import TypeVar

from identity.backup.checked import fits
from identity.backup.scratch import BySession
from identity.model import rules
from identity.model.agent import Agent
from identity.model.edits import EditedFile
from identity.model.errors import Refused
from identity.model.frozen import Frozen, replace
from identity.model.revisions import Revision
from identity.model.text import Json, parse_json, pretty_json
from identity.rust_format.record import from_record, to_record
from identity.sources.files import (
    MEBIBYTE,
    encoding_of,
    read_json,
    read_text,
    reason,
    write_private,
)
from identity.store import codec
from identity.store.migrations import FORMAT

_RECORD_BYTES = 16 * MEBIBYTE
_LONGEST_COMMIT = 64
_DEVICE = r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)"

_Record = TypeVar("_Record", bound=Frozen)


class Transfer(Frozen):
    """What an export or import did."""

    agents: int
    revisions: int
    problems: list[str]
    """What was skipped, and why."""
    replaced: tuple[Revision, ...] = ()
    """The revisions that were in force until the import replaced them."""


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

    def exists(self) -> bool:
        return any(os.path.exists(self._path(name)) for name in ("by-session", "profiles.jsonl"))

    def count_records(self) -> int:
        return sum(1 for _ in self._record_paths())

    def read_records(self) -> Iterator[Agent]:
        for path in self._record_paths():
            try:
                yield _read_record(path)
            except Refused as error:
                self.problems.append(str(error))

    def read_details(self) -> BySession[Agent]:
        return BySession(Agent, self._read_lines("details.jsonl", Agent))

    def read_edits(self) -> BySession[EditedFile]:
        return BySession(EditedFile, self._read_lines("edits.jsonl", EditedFile))

    def read_revisions(self) -> list[Revision]:
        return list(self._read_lines("profiles.jsonl", Revision))

    def write_record(self, agent: Agent, details: BySession[Agent]) -> bool:
        """Write it, unless that would replace something newer or somebody else's."""
        claim = self._path("by-name", agent.name.slug)
        try:
            path, there = self._place_of(agent.session_id)
            claimant = (read_text(claim) or "").strip()
            if (there and there.name != agent.name) or claimant not in ("", agent.session_id):
                raise Refused(f"{path}: its session or its name belongs to another agent there")
            if there and _is_newer(there, details.last_of(agent.session_id), agent):
                raise Refused(f"{path} is newer than the registry's record")
        except Refused as error:
            self.problems.append(f"{error} (left as it is; export to an empty directory)")
            return False
        write_private(path, pretty_json(to_record(agent)) + "\n")
        if not claimant:
            write_private(claim, agent.session_id + "\n")
        return True

    def write_details(self, details: BySession[Agent]) -> None:
        self._write_lines("details.jsonl", details.documents())

    def write_edits(self, edits: BySession[EditedFile]) -> None:
        self._write_lines("edits.jsonl", edits.documents())

    def write_revisions(self, revisions: list[Revision]) -> None:
        if {there.uid for there in self.read_revisions()} - {each.uid for each in revisions}:
            raise Refused(
                f"{self._path('profiles.jsonl')} holds revisions that this registry lacks; import "
                "it first, or export to an empty directory"
            )
        self._write_lines("profiles.jsonl", map(codec.dumps, revisions))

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

    def _write_lines(self, name: str, documents: Iterable[str]) -> None:
        lines = (f'{{"format":{FORMAT},"record":{document}}}\n' for document in documents)
        write_private(self._path(name), lines)

    def _read_lines(self, name: str, kind: type[_Record]) -> Iterator[_Record]:
        path = self._path(name)
        for number, line in enumerate(_lines(path), 1):
            try:
                if line.strip():
                    yield _decode_entry(parse_json(line, "it"), kind)
            except Refused as error:
                self.problems.append(f"{path}, line {number}: {error}")

    def _path(self, *names: str) -> str:
        return os.path.join(self._directory, *names)


def _is_newer(there: Agent, details: Agent | None, agent: Agent) -> bool:
    if (
        there.updated_at == agent.updated_at
        and (details and details.updated_at) != there.updated_at
    ):
        return False  # An export wrote this very record, and ended before it wrote the details.
    return version_in_folder(there, details) > agent.version


def _lines(path: str) -> Iterator[str]:
    try:
        with open(path, "rb") as file:
            encoding = encoding_of(file.peek(2))
            with io.TextIOWrapper(file, encoding) as text:
                while line := text.readline(_RECORD_BYTES + 1):
                    if len(line) > _RECORD_BYTES:
                        raise Refused(f"{path} has a line past the limit of 16 MiB; export again")
                    yield line.lstrip("\ufeff")
    except (FileNotFoundError, NotADirectoryError):
        return
    except (OSError, UnicodeError) as error:
        raise Refused(f"cannot read {path}: {reason(error)}; export again") from None


def _read_record(path: str) -> Agent:
    record = read_json(path, _RECORD_BYTES)
    try:
        return from_record(record)
    except Refused as error:
        raise Refused(f"{path}: {error}") from None


def _decode_entry(entry: Json, kind: type[_Record]) -> _Record:
    try:
        if entry["format"] > FORMAT:
            raise Refused("a newer agent-id wrote it; upgrade agent-id")
        record = codec.build(kind, entry["record"], entry["format"])
        if fits(record, kind):
            _check_limits(record)
            return record
    except codec.DECODING_ERRORS:
        pass
    raise Refused("it is not a record that `agent-id export` wrote; export again")


def _check_limits(record: Frozen) -> None:
    if isinstance(record, Revision):
        rules.bounded(record.system_prompt or " ", "system_prompt", rules.PROMPT_LIMIT)
        rules.check_json(record.extra_config, "extra_config")
    elif isinstance(record, EditedFile):
        if not rules.is_file_path(record.path) or len(record.base or "") > _LONGEST_COMMIT:
            raise ValueError
        rules.session_id(record.session_id)
        rules.directory(record.checkout)
        rules.directory(record.project)


def move_revision(revision: Revision, old: str, new: str) -> Revision:
    return replace(revision, site=new) if revision.site == old else revision


def move_edits(edits: list[EditedFile], old: str, new: str) -> list[EditedFile]:
    return [replace(edit, site=new) if edit.site == old else edit for edit in edits]


def move_agent(agent: Agent, old: str, new: str) -> Agent:
    """Return the agent with one site in the place of another. In a backup, our own is empty."""
    life, location = agent.life, agent.location
    processes = tuple(replace(p, site=new) if p.site == old else p for p in life.processes)
    location = replace(location, site=new) if location.site == old else location
    return replace(agent, location=location, life=replace(life, processes=processes))
