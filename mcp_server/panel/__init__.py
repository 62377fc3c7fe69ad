"""The panel's side of the MCP Apps extension. It loads no SDK, since the warm start needs it."""

import os
from functools import cache

from identity.model.text import Json

EXTENSION = "io.modelcontextprotocol/ui"
MIME_TYPE = "text/html;profile=mcp-app"
URI = "ui://agent-id/panel"

FOR_THE_PAGE = "agent-id/panel"
"""A key in a result's `_meta`, which a host gives to the page and never to the model."""

TOOL_META: Json = {"ui": {"resourceUri": URI}}
PAGE_META: Json = {"ui": {"prefersBorder": False}}  # The page draws its own.
NOT_FOR_THE_PAGE: Json = {"ui": {"visibility": ["model"]}}
"""For every other tool: a page's calls may skip the approval that a model's calls need."""


def can_be_shown(extensions: object) -> bool:
    """Return whether a client with these `capabilities.extensions` can show the panel."""
    offer = extensions.get(EXTENSION) if isinstance(extensions, dict) else None
    mime_types = offer.get("mimeTypes") if isinstance(offer, dict) else None
    return isinstance(mime_types, list) and MIME_TYPE in mime_types


@cache
def page() -> str:
    with open(os.path.join(os.path.dirname(__file__), "panel.html"), encoding="utf-8") as file:
        return file.read()
