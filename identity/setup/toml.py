"""TOML, edited through tomlkit and checked by the standard library's stricter reader."""

import re
import tomllib
from collections.abc import Iterator
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from identity.model.errors import Refused
from identity.model.text import Json
from identity.setup.document import Document, Keys

_LONGEST_INLINE_LIST = 4


class TomlDocument(Document):
    def _parse(self, text: str) -> Json:
        try:
            return tomllib.loads(text, parse_float=str)  # NaN would never equal itself
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise Refused(f"is not valid TOML ({error})") from None

    def _with(self, keys: Keys, value: object) -> str:
        if isinstance(value, dict) and self.get(keys) is None:
            # At the end, a table cannot capture keys or comments that belong to another.
            appended = self._with_tables_appended(keys, value)
            if _is_valid(appended):
                return appended
        root, parent = self._open(keys[:-1])
        if isinstance(parent, list) and keys[-1] == len(parent):
            parent.append(value)
        else:
            parent[keys[-1]] = _inline(value, one_line=isinstance(parent, InlineTable))
        return self._in_own_line_ends(root.as_string())

    def _with_tables_appended(self, keys: Keys, table: Json) -> str:
        gap = "" if not self.text else "\n" if self.text.endswith("\n") else "\n\n"
        return self.text + self._in_own_line_ends(gap + "\n".join(_tables(keys, table)))

    def _without(self, keys: Keys) -> str:
        root, parent = self._open(keys[:-1])
        del parent[keys[-1]]
        return self._with_comments_kept(root.as_string())

    def _with_comments_kept(self, shorter: str) -> str:
        """tomlkit counts the comments above a table as part of the one before, and drops them."""
        kept, lines = shorter.splitlines(keepends=True), []
        position = 0
        for line in self.text.splitlines(keepends=True):
            if position < len(kept) and line == kept[position]:
                position += 1
            elif not re.match(r"\s*#", line):
                continue
            lines.append(line)
        text = "".join(lines) if position == len(kept) else shorter
        # The blank line that set a last table apart goes with it.
        return text if self.text.endswith(text[-4:]) else re.sub(r"(\r?\n)\r?\n\Z", r"\1", text)

    def _has_comment(self, keys: Keys) -> bool:
        return False  # `_without` keeps them

    def _open(self, keys: Keys) -> tuple[tomlkit.TOMLDocument, Any]:
        try:
            root = tomlkit.parse(self.text)
        except TOMLKitError as error:
            raise Refused(f"cannot be edited safely ({error})") from None
        container: Any = root
        for key in keys:
            container = container[key]
        return root, container

    def _in_own_line_ends(self, text: str) -> str:
        only_crlf = 0 < self.text.count("\r\n") == self.text.count("\n")
        return re.sub(r"\r?\n", "\r\n", text) if only_crlf else text


def _is_valid(text: str) -> bool:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return False
    return True


def _tables(keys: Keys, table: Json) -> Iterator[str]:
    """A section for this table's plain values, then one for each table within it."""
    plain = {name: _inline(value) for name, value in table.items() if not isinstance(value, dict)}
    if plain or not table:
        yield f"[{tomlkit.key(map(str, keys)).as_string()}]\n{tomlkit.dumps(plain)}"
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _tables((*keys, name), value)


def _inline(value: Any, *, one_line: bool = False) -> Any:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({name: _inline(item, one_line=True) for name, item in value.items()})
        return table
    if isinstance(value, list) and len(value) > _LONGEST_INLINE_LIST and not one_line:
        array = tomlkit.array()
        array.extend(value)
        return array.multiline(True)
    return value
