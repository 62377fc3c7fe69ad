"""The arguments of each tool: plain schemas going out, tolerance for sloppy values coming in."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from identity.agents.discover import DEFAULT_LIMIT
from identity.model.agent import LIST_SCOPES, SIGNALLED_STATES, STATES
from identity.model.errors import Refused
from identity.model.revisions import SCOPES
from identity.model.text import Json, parse_json, quoted
from identity.sources.texts import has_passage, passage

PANEL_SCOPES = ("repo", "all")

_NOT_GIVEN: tuple[object, ...] = (None, "", [], {})
_PLAIN_KEYS = ("type", "enum", "items")
_TYPE_WORDS = {"string": "text", "integer": "a whole number", "array": "a list of text"}


def _decode(value: object) -> object:
    """Decode an object or list that arrived as JSON text."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[", "null")):
        return parse_json(value, "an argument sent as text") or None
    return value


def _as_list(value: object) -> object:
    value = _decode(value)
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value or []


def _as_paths(value: object) -> object:
    """A path may hold a comma, and may begin with a bracket."""
    if isinstance(value, str):
        return _decode(value) if value.lstrip().startswith('["') else [value]
    return value


def _one_of(values: tuple[str, ...]) -> Any:
    """Return a field that lists its values in the schema. The core checks them, in any case."""
    return Field(default=None, json_schema_extra={"enum": list(values)})


_Object = Annotated[dict[str, Any] | None, BeforeValidator(_decode)]
_Names = Annotated[list[str], BeforeValidator(_as_list)]
_Paths = Annotated[list[str], BeforeValidator(_as_paths)]


class Arguments(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    session_id: str | None = None

    @classmethod
    def read(cls, raw: Json) -> Self:
        given = {
            name: value
            for name, value in raw.items()
            if value not in _NOT_GIVEN and not (isinstance(value, str) and value.isspace())
        }
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            kind = _plain(cls.model_json_schema()["properties"][name])["type"]
            wanted = _TYPE_WORDS.get(kind, f"a JSON {kind}")
            if name not in given:
                raise Refused(f"{name} is required; give it as {wanted}") from None
            raise Refused(f"{name} must be {wanted}, not {quoted(given[name])}") from None

    @classmethod
    def input_schema(cls, tool: str) -> Json:
        generated = cls.model_json_schema()
        properties = {}
        for name, schema in sorted(generated["properties"].items(), key=_session_id_last):
            keys = [key for key in (f"{tool}.{name}", name) if has_passage("tools", key)]
            description = {"description": passage("tools", keys[0])} if keys else {}
            properties[name] = _plain(schema) | description
        required = {"required": generated["required"]} if "required" in generated else {}
        return {"type": "object", "properties": properties, **required}


def _session_id_last(item: tuple[str, Json]) -> bool:
    return item[0] == "session_id"


def _plain(schema: Json) -> Json:
    """Return the schema without the union with null and other keywords that some clients reject."""
    merged = schema.get("anyOf", [{}])[0] | schema
    return {key: merged[key] for key in _PLAIN_KEYS if key in merged}


class WhoAmI(Arguments):
    brief: bool = False


class Register(Arguments):
    family: str | None = None
    realm: str | None = None
    cwd: str | None = None


class Annotate(Arguments):
    summary: str | None = None
    state: str | None = _one_of(SIGNALLED_STATES)
    cwd: str | None = None
    alias: str | None = None
    waiting_on: str | None = None
    files: _Paths = []
    extensions: _Object = None
    clear: _Names = []
    brief: bool = False


class Discover(Arguments):
    scope: str | None = _one_of(LIST_SCOPES)
    state: str | None = _one_of(STATES)
    query: str | None = None
    file: str | None = None
    harness: str | None = None
    realm: str | None = None
    recent_hours: float | None = None
    include_stopped: bool = False
    limit: int = DEFAULT_LIMIT
    brief: bool = False


class ShowAgents(Arguments):
    scope: str | None = _one_of(PANEL_SCOPES)


class Lookup(Arguments):
    identifier: str


class Wait(Arguments):
    identifier: str
    next_turn: bool = False
    timeout_seconds: float | None = None
    brief: bool = False


class Prime(Arguments):
    prelude: bool = False


class Configure(Arguments):
    scope: str | None = _one_of(SCOPES)
    cwd: str | None = None
    role: str | None = None
    become: str | None = None
    system_prompt: str | None = None
    append_prompt: str | None = None
    extra_config: _Object = None
    clear: _Names = []
    undo: bool = False
    expected_revision: int | None = None
    reason: str | None = None
