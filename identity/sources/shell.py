"""Finding the commands in a shell command line. Few requests need this, and it is slow to load."""

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from identity.model.frozen import Frozen

_BASH = Language(tree_sitter_bash.language())


class SimpleCommand(Frozen):
    start: int
    """Where its first word is, in characters."""
    words: tuple[str, ...]
    """Its program and arguments as they are written, with their quotes."""


def parse(line: str) -> Node:
    return Parser(_BASH).parse(line.encode(errors="surrogatepass")).root_node


def simple_commands(line: str) -> list[SimpleCommand]:
    """Return each command that the line runs, in order. Quotes and here-documents are only text."""
    source = line.encode(errors="surrogatepass")

    def text(start: int, end: int) -> str:
        return source[start:end].decode(errors="surrogatepass")

    found, nodes = [], [parse(line)]
    while nodes:
        nodes += reversed((node := nodes.pop()).children)
        if words := _words(node):
            written = tuple(text(each.start_byte, each.end_byte) for each in words)
            found.append(SimpleCommand(start=len(text(0, words[0].start_byte)), words=written))
    return found


def _words(node: Node) -> list[Node]:
    if node.type != "command":
        return []
    words = node.children_by_field_name("name") + node.children_by_field_name("argument")
    return words[1:] if words and words[0].text == b"time" else words  # Bash's own keyword.
