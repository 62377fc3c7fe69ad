"""JSON with comments and trailing commas, edited in place in the file's own style."""

import json
import re
from contextlib import suppress
from typing import NamedTuple

from identity.model.errors import Refused
from identity.model.text import Json
from identity.setup.document import Document, Keys

_SPACE = " \t\r\n"
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_COMMENTS = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*[\s\S]*?\*/)")
_TRAILING_COMMAS = re.compile(rf"{_STRING}|[\[{{]\s*,|(,)(?=\s*[\]}}])")
_GAP = re.compile(r"[\s,:]*")
_COMMA = re.compile(r"\s*,")
_LINE_END = re.compile(r"[ \t]*\r?\n")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


def _blank(pattern: re.Pattern[str], text: str) -> str:
    """Spaces in place of the pattern's group, so that every offset and line stays where it was."""
    return pattern.sub(lambda match: re.sub(".", " ", match[1]) if match[1] else match[0], text)


class JsonDocument(Document):
    def _parse(self, text: str) -> Json:
        try:
            data = self._load(text)
        except (ValueError, RecursionError) as error:
            raise Refused(f"is not valid JSON ({error})") from None
        if not isinstance(data, dict):
            raise Refused("does not hold a JSON object")
        return data

    def _load(self, text: str) -> object:
        self._uncommented = self._strict = text
        with suppress(ValueError):  # The large files are plain JSON, and spared the slow search.
            return json.loads(text)
        self._uncommented = _blank(_COMMENTS, text)
        self._strict = _blank(_TRAILING_COMMAS, self._uncommented)
        return json.loads(self._strict) if self._strict.strip(_SPACE) else {}

    def _with(self, keys: Keys, value: object) -> str:
        text, key = self.text, keys[-1]
        if not self._strict.strip(_SPACE):
            gap = self._newline if text and not text.endswith("\n") else ""
            return text + gap + self._render({key: value}, "") + self._newline
        container = self._locate(keys[:-1])
        members = self._members(container)
        if old := _last(members, key):
            rendered = self._render(value, self._own_line_indent(old.start))
            return text[: old.value_start] + rendered + text[old.end :]
        label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
        if members and self._own_line_indent(members[-1].start) is None:
            end = members[-1].end
            return f"{text[:end]}, {label}{self._render(value, None)}{text[end:]}"
        return self._with_new_line(container, members, label, value)

    def _with_new_line(
        self, container: _Member, members: list[_Member], label: str, value: object
    ) -> str:
        # After any comments, which belong to what came before.
        head = self.text[: container.end - 1].rstrip(_SPACE)
        tail = self.text[len(head) :]
        outer = self._line_indent(container.start)
        indent = self._line_indent(members[-1].start) if members else outer + self._indent_unit
        line = self._newline + indent + label + self._render(value, indent)
        if not members:
            if "\n" not in self.text[len(head) : container.end]:
                tail = self._newline + outer + tail.lstrip(_SPACE)
        elif _COMMA.match(self._uncommented, end := members[-1].end):
            line += ","
        else:
            head = f"{head[:end]},{head[end:]}"
        return head + line + tail

    def _without(self, keys: Keys) -> str:
        container, member = self._locate(keys[:-1]), self._locate(keys)
        members = self._members(container)
        head, tail = self.text[: member.start], self.text[member.end :]
        if comma := _COMMA.match(self._uncommented, member.end):
            tail = self.text[member.end : comma.end() - 1] + self.text[comma.end() :]
        elif len(members) > 1:
            position = self._uncommented.index(",", members[-2].end)
            head = head[:position] + head[position + 1 :]
        # Joining what follows to the line before could put it inside a comment.
        if _LINE_END.match(tail) or self._own_line_indent(member.start) is None:
            head = head.rstrip(_SPACE)
        if len(head) == container.value_start + 1 and tail.lstrip(_SPACE)[0] in "]}":
            tail = tail.lstrip(_SPACE)
        return head + tail

    def _has_comment(self, keys: Keys) -> bool:
        member = self._locate(keys)
        return self.text[member.start : member.end] != self._uncommented[member.start : member.end]

    def _locate(self, keys: Keys) -> _Member:
        start = self._strict.index("{")
        found = _Member("", start, start, self._strict.rindex("}") + 1)
        for key in keys:
            member = _last(self._members(found), key)
            assert member, "the caller has seen this path in the data"
            found = member
        return found

    def _members(self, container: _Member) -> list[_Member]:
        members: list[_Member] = []
        end = container.value_start + 1
        while (start := self._skip_gap(end)) < container.end - 1:
            key, value_start = len(members), start
            if self._strict[container.value_start] == "{":
                key, key_end = _DECODER.raw_decode(self._strict, start)
                value_start = self._skip_gap(key_end)
            end = _DECODER.raw_decode(self._strict, value_start)[1]
            members.append(_Member(key, start, value_start, end))
        return members

    def _skip_gap(self, position: int) -> int:
        gap = _GAP.match(self._strict, position)
        return gap.end() if gap else position

    def _render(self, value: object, indent: str | None) -> str:
        """On one line, or given an indent, on several."""
        if indent is None:
            return json.dumps(value, ensure_ascii=False)
        rendered = json.dumps(value, ensure_ascii=False, indent=self._indent_unit)
        return rendered.replace("\n", self._newline + indent)

    def _line_before(self, position: int) -> str:
        return self.text[self.text.rfind("\n", 0, position) + 1 : position]

    def _line_indent(self, position: int) -> str:
        line = self._line_before(position)
        return line.removesuffix(line.lstrip(" \t"))

    def _own_line_indent(self, position: int) -> str | None:
        """The indent of what starts here, or None if it does not start its line."""
        line = self._line_before(position)
        return None if line.strip(" \t") else line

    @property
    def _newline(self) -> str:
        return "\r\n" if "\r\n" in self.text else "\n"

    @property
    def _indent_unit(self) -> str:
        first = re.search(r'^([ \t]+)"', self.text, re.MULTILINE)
        return first[1] if first else "  "


def _last(members: list[_Member], key: str | int) -> _Member | None:
    """Of repeated keys, JSON readers keep the last."""
    return next((member for member in reversed(members) if member.key == key), None)
