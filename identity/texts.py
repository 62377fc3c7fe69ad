"""The texts that agents read, from the Markdown files in `prompts/`."""

import os
from functools import cache

PROMPTS = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "prompts")


@cache
def document(name: str) -> str:
    """The whole of `prompts/NAME.md`."""
    with open(os.path.join(PROMPTS, f"{name}.md"), encoding="utf-8") as file:
        return file.read().strip()


@cache
def _passages(name: str) -> dict[str, str]:
    marked = (part.partition(" -->\n") for part in document(name).split("<!-- ")[1:])
    return {key: body.strip() for key, _, body in marked}


def passage(name: str, key: str, /, **values: object) -> str:
    """The text under `<!-- KEY -->` in `prompts/NAME.md`, with its `{placeholders}` filled in."""
    return _passages(name)[key].format(**values)


def has_passage(name: str, key: str) -> bool:
    return key in _passages(name)
