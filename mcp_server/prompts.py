"""The MCP prompts, which clients offer to the user as commands."""

from mcp import types

from identity.model.errors import Refused
from identity.model.text import quoted
from identity.request import Request
from identity.sources.texts import passage
from mcp_server import resources

_ARGUMENTS = {"prime": (), "neighbors": (), "remember": ("preference",)}


def definitions() -> list[types.Prompt]:
    return [
        types.Prompt(
            name=name,
            description=_text(f"prompt.{name}"),
            arguments=[
                types.PromptArgument(
                    name=argument, description=_text(f"prompt.{name}.{argument}"), required=False
                )
                for argument in arguments
            ],
        )
        for name, arguments in _ARGUMENTS.items()
    ]


def get(request: Request, name: str, given: dict[str, str]) -> types.GetPromptResult:
    match name:
        case "prime":
            text = resources.read(request, resources.SCHEME + "prime").text
        case "neighbors":
            text = _text(name, agents=resources.read(request, resources.SCHEME + "discover").text)
        case "remember":
            preference = given.get("preference", "").strip() or _text("remember.unstated")
            text = _text(name, preference=preference)
        case _:
            raise Refused(f"there is no prompt {quoted(name)}; use one of: {', '.join(_ARGUMENTS)}")
    message = types.PromptMessage(role="user", content=types.TextContent(type="text", text=text))
    return types.GetPromptResult(description=_text(f"prompt.{name}"), messages=[message])


def _text(key: str, **values: object) -> str:
    return passage("catalogue", key, **values)
