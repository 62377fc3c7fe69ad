"""A backup's files of one stored record a line."""

import io
import os
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Generic, TypeVar

from identity.backup.checked import fits
from identity.model import rules
from identity.model.edits import EditedFile
from identity.model.errors import Refused
from identity.model.frozen import Frozen
from identity.model.revisions import Revision
from identity.model.text import Json, parse_json
from identity.sources.files import MEBIBYTE, encoding_of, reason, write_private
from identity.store import codec
from identity.store.migrations import FORMAT

RECORD_BYTES = 16 * MEBIBYTE
_LONGEST_COMMIT = 64

_Record = TypeVar("_Record", bound=Frozen)


class LinesFile(Generic[_Record]):
    """Read it before writing it: a line that cannot be read is then kept as it is."""

    def __init__(self, path: str, kind: type[_Record], problems: list[str]) -> None:
        self.path, self.name = path, os.path.basename(path)
        self.count = 0
        """How many lines were last read, or how many records were written."""
        self._kind, self._problems = kind, problems
        self._unread: list[str] = []

    def read(self) -> Iterator[_Record]:
        for number, line in enumerate(_lines(self.path), 1):
            if line.strip():
                self.count += 1
                try:
                    yield _decode_entry(parse_json(line, "it"), self._kind)
                except Refused as error:
                    self._problems.append(f"{self.path}, line {number}: {error}")
                    self._unread.append(line.rstrip("\n") + "\n")

    def write(self, documents: Iterable[str]) -> None:
        def lines() -> Iterator[str]:
            for document in documents:
                self.count += 1
                yield f'{{"format":{FORMAT},"record":{document}}}\n'

        self.count = 0
        write_private(self.path, chain(self._unread, lines()))


def _lines(path: str) -> Iterator[str]:
    try:
        with open(path, "rb") as file:
            encoding = encoding_of(file.peek(2))
            with io.TextIOWrapper(file, encoding) as text:
                while line := text.readline(RECORD_BYTES + 1):
                    if len(line) > RECORD_BYTES:
                        raise Refused(f"{path} has a line past the limit of 16 MiB; export again")
                    yield line.lstrip("\ufeff")
    except (FileNotFoundError, NotADirectoryError):
        return
    except (OSError, UnicodeError) as error:
        raise Refused(f"cannot read {path}: {reason(error)}; export again") from None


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
    raise Refused("it is not a record that `agent-id export` wrote; mend it or delete it")


def _check_limits(record: Frozen) -> None:
    if isinstance(record, Revision):
        # Joining two texts may have taken a layer past the usual limits.
        rules.check_json(record.extra_config, "extra_config", slack=RECORD_BYTES)
    elif isinstance(record, EditedFile):
        if not rules.is_file_path(record.path) or len(record.base or "") > _LONGEST_COMMIT:
            raise ValueError
        rules.session_id(record.session_id)
        rules.directory(record.checkout)
        rules.directory(record.project)
