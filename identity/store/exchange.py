"""The directory that `export` writes and `import` reads.

`by-session/` and `by-name/` are the Rust agent-id's own layout. What that has no room for goes in
`details.jsonl` and `profiles.jsonl`, one stored record a line.
"""

import io
import os
import types
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping

from identity.model import rules
from identity.model.clock import LATEST
from identity.model.errors import Refused
from identity.model.files import MEBIBYTE, encoding_of, read_text, reason, write_private
from identity.model.frozen import Frozen
from identity.model.records import Agent
from identity.model.revisions import SCOPES, STATUSES, Revision
from identity.model.text import Json, is_unicode, parse_json, pretty_json
from identity.store import codec
from identity.store.rust_record import from_record, to_record

_FORMAT = 1
_RECORD_BYTES = 16 * MEBIBYTE

_Record = typing.TypeVar("_Record", bound=Frozen)


class Exchange:
    """What cannot be read or written is skipped, and named in `problems`."""

    def __init__(self, directory: str) -> None:
        self._directory = directory
        self.problems: list[str] = []

    def exists(self) -> bool:
        return any(os.path.exists(self._path(name)) for name in ("by-session", "profiles.jsonl"))

    def read_records(self) -> Iterator[Agent]:
        directory = self._path("by-session")
        for name in sorted(os.listdir(directory)) if os.path.isdir(directory) else ():
            # macOS leaves "._name" beside each file that it copies to another file system.
            if name.endswith(".json") and not name.startswith("._"):
                try:
                    yield _read_record(os.path.join(directory, name))
                except Refused as error:
                    self.problems.append(str(error))

    def read_details(self) -> Iterator[Agent]:
        return self._read_lines("details.jsonl", codec.agent_from)

    def read_revisions(self) -> Iterator[Revision]:
        return self._read_lines("profiles.jsonl", _checked_revision)

    def write_record(self, agent: Agent) -> bool:
        """Unless that would replace something newer, or somebody else's."""
        path, claim = self._path(f"by-session/{agent.session_id}.json"), f"by-name/{agent.slug}"
        try:
            there = _read_record(path) if os.path.exists(path) else agent
            claimant = (read_text(self._path(claim)) or agent.session_id).strip()
            if (there.slug, claimant) != (agent.slug, agent.session_id):
                raise Refused(f"{path}: its session or its name belongs to another agent there")
            if there.updated_at > agent.updated_at:
                raise Refused(f"{path} is newer than the registry's record")
        except Refused as error:
            self.problems.append(f"{error} (left as it is; export to an empty directory)")
            return False
        write_private(path, pretty_json(to_record(agent)) + "\n")
        write_private(self._path(claim), agent.session_id + "\n")
        return True

    def write_details(self, agents: Iterable[Agent]) -> None:
        self._write_lines("details.jsonl", agents)

    def write_revisions(self, revisions: list[Revision]) -> None:
        if {there.uid for there in self.read_revisions()} - {each.uid for each in revisions}:
            raise Refused(
                f"{self._path('profiles.jsonl')} holds revisions that this registry lacks; import "
                "it first, or export to an empty directory"
            )
        self._write_lines("profiles.jsonl", revisions)

    def _write_lines(self, name: str, records: Iterable[Frozen]) -> None:
        lines = (codec.encode({"format": _FORMAT, "record": record}) + "\n" for record in records)
        write_private(self._path(name), "".join(lines))

    def _read_lines(self, name: str, decode: Callable[[Json], _Record]) -> Iterator[_Record]:
        path = self._path(name)
        for number, line in enumerate(_lines(path), 1):
            try:
                if line.strip():
                    yield _decoded(parse_json(line, "it"), decode)
            except Refused as error:
                self.problems.append(f"{path}, line {number}: {error}")

    def _path(self, name: str) -> str:
        return os.path.join(self._directory, *name.split("/"))


def _lines(path: str) -> Iterator[str]:
    """One at a time, since a history has no limit on its length."""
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
    record = parse_json(read_text(path, _RECORD_BYTES) or "", path)
    try:
        return from_record(record)
    except Refused as error:
        raise Refused(f"{path}: {error}") from None


def _decoded(entry: Json, decode: Callable[[Json], _Record]) -> _Record:
    try:
        if entry["format"] > _FORMAT:
            raise Refused("a newer agent-id wrote it; upgrade agent-id")
        record = decode(entry["record"])
        if _fits(record, type(record)):
            return record
    except (KeyError, TypeError, AttributeError, ValueError):
        pass
    raise Refused("it is not a record that `agent-id export` wrote; export again")


def _checked_revision(document: Json) -> Revision:
    revision = codec.revision_from(document)
    rules.choice(revision.scope, "scope", SCOPES)
    rules.choice(revision.status, "status", STATUSES)
    rules.bounded(revision.system_prompt or " ", "system_prompt", rules.PROMPT_LIMIT)
    rules.check_json(revision.extra_config, "extra_config")
    return revision


_HINTS: dict[type, dict[str, typing.Any]] = {}


def _fits(value: typing.Any, hint: typing.Any) -> bool:
    """Whether a decoded value has its declared type, so that no edited file poisons the store."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is types.UnionType:
        return any(_fits(value, option) for option in arguments)
    if origin is tuple:
        return all(_fits(item, arguments[0]) for item in value)
    if origin is Mapping:
        return isinstance(value, dict) and all(_fits(item, arguments[1]) for item in value.values())
    if not isinstance(value, hint):
        return False
    if isinstance(value, Frozen):
        hints = _HINTS.get(hint) or _HINTS.setdefault(hint, typing.get_type_hints(hint))
        return all(_fits(getattr(value, name), each) for name, each in hints.items())
    if hint is str:
        return is_unicode(value)
    return hint is not int or abs(value) <= LATEST
