"""What a shell command line would run, and where. This is slow to load."""

import glob
import os
import re
import shlex
from contextlib import suppress

from tree_sitter import Node

from identity.model.frozen import Frozen, replace
from identity.sources.files import native_path, upwards
from identity.sources.shell import parse

LONGEST_LINE = 64 * 1024

_SHELLS = ("sh", "bash", "zsh", "dash")
_WRAPPERS = ("time", "command", "builtin", "exec", "nohup", "env", "timeout", "nice")
_IN_A_SUBSHELL = ("subshell", "command_substitution", "process_substitution")
_KNOWN_IN_ADVANCE = ("command_name", "word", "number", "string", "string_content", "raw_string")
_BRANCHING = ("if_statement", "case_statement", "while_statement")
_TESTS = r"(!|\[|test|grep|rg|cmp|diff|command -v|which)\s|git .*--(quiet|exit-code|verify|is-)"
_PLAIN_VALUE = r"[\w./@:-]+"
_DEEPEST = 3

Word = str | None
"""None stands for a word that is known only once the line runs, such as `$FILE`."""


class Command(Frozen):
    words: tuple[Word, ...]
    """The program and its arguments, as it gets them."""
    directory: str | None
    variables: tuple[str, ...] = ()
    """The names of those that are set for it."""
    is_conditional: bool = False
    """Whether it runs depends on a test."""

    @property
    def program(self) -> str:
        return os.path.basename(self.words[0] or "").removesuffix(".exe")


class CommandLine(Frozen):
    commands: list[Command]
    written: list[Word]
    """The files that it redirects output to."""
    is_understood: bool
    directory: str | None
    """Where it begins."""


def read_line(line: str, directory: str | None, home: str) -> CommandLine:
    """Return each command that a line runs, in order. Quotes and here-documents are only text."""
    reader = _Reader(home)
    try:
        reader.read(line, directory, 0)
    except RecursionError:
        reader.is_understood = False
    return CommandLine(
        commands=reader.commands,
        written=reader.written,
        is_understood=reader.is_understood,
        directory=directory,
    )


def path_from(directory: str | None, word: Word) -> str | None:
    """Return the path that a word stands for in a directory, if that is known."""
    if word is None or not (directory or os.path.isabs(word)):
        return None
    return os.path.normpath(os.path.join(directory or "", native_path(word)))


class _Reader:
    def __init__(self, home: str) -> None:
        self.commands: list[Command] = []
        self.written: list[Word] = []
        self.is_understood = True
        self._home, self._is_conditional = home, False
        self._variables = {"HOME": home}
        """Those that the line has given a plain value."""

    def read(self, line: str, directory: str | None, depth: int) -> None:
        root = parse(line) if len(line) <= LONGEST_LINE and depth <= _DEEPEST else None
        self.is_understood &= root is not None and not root.has_error
        if root:
            self._walk(root, directory, depth)

    def _walk(self, node: Node, directory: str | None, depth: int) -> str | None:
        """Note what a part of the line runs, and return the directory that it ends in."""
        if node.type == "function_definition":
            self.is_understood = False
            return directory
        if node.type == "for_statement":
            self._variables[_text(node.child_by_field_name("variable"))] = ""
        after, was_conditional = directory, self._is_conditional
        for number, child in enumerate(node.named_children):
            self._is_conditional |= number > 0 and _depends_on_a_test(node)
            left = self._walk(child, after, depth)
            # Each part of a pipeline has a shell of its own, but the parser may put a list in one.
            after = left if node.type != "pipeline" or _is_a_list(child) else after
        self._is_conditional = was_conditional
        if node.type == "variable_assignment" and node.parent and node.parent.type != "command":
            self._note_assignment(node)
        elif node.type == "file_redirect":
            self._note_redirect(node, directory)
        elif node.type == "command":
            return self._note_command(node, directory, depth)
        elif node.type == "declaration_command":
            self.commands.append(
                Command(words=("export",), directory=directory, variables=_set_by(node))
            )
        return directory if node.type in _IN_A_SUBSHELL else after

    def _note_assignment(self, node: Node) -> None:
        name, value = _text(node.child_by_field_name("name")), node.child_by_field_name("value")
        words = self._expand(value, None) if value and f"{name}=" in _text(node) else []
        is_sure = name not in self._variables and words  # A second value may depend on a test.
        self._variables[name] = (is_sure and words[0]) or ""

    def _note_redirect(self, node: Node, directory: str | None) -> None:
        operator = next((each.type for each in node.children if not each.is_named), "")
        targets = node.children_by_field_name("destination")[:1]
        for word in self._words(targets, directory) if ">" in operator else ():
            if word is None or not (
                word.startswith("/dev/") or (operator == ">&" and word.isdigit())
            ):
                self.written.append(path_from(directory, word))

    def _note_command(self, node: Node, directory: str | None, depth: int) -> str | None:
        nodes = node.children_by_field_name("name") + node.children_by_field_name("argument")
        words = tuple(self._words(nodes + _after_redirects(node), directory))
        command = _unwrapped(Command(words=words, directory=directory, variables=_set_by(node)))
        if command is None:
            return directory
        command = replace(command, is_conditional=self._is_conditional)
        program, arguments = command.program, command.words[1:]
        if program in ("cd", "pushd", "popd"):
            folders = [each for each in arguments if each not in ("--", "-P", "-L")]
            target = folders[0] if folders else self._home if program == "cd" else None
            return None if target == "-" else path_from(directory, target)
        runs_text = program in _SHELLS and re.fullmatch(
            r"-[a-z]*c", (arguments[:1] and arguments[0]) or ""
        )
        if runs_text and arguments[1:] and arguments[1] is not None and not command.variables:
            self.read(arguments[1], command.directory, depth + 1)
        else:
            self.commands.append(command)
        return directory

    def _words(self, nodes: list[Node], directory: str | None) -> list[Word]:
        return [word for node in nodes for word in self._expand(node, directory)]

    def _value_of(self, node: Node, directory: str | None) -> str | None:
        """Return the value of a variable that the line has set, or of a usual way to a folder."""
        text = _text(node)
        if text in ("$PWD", "${PWD}", "$(pwd)"):
            return directory
        if text == "$(git rev-parse --show-toplevel)" and directory:
            return next(
                (each for each in upwards(directory) if os.path.exists(f"{each}/.git")), None
            )
        is_variable = node.type in ("simple_expansion", "expansion")
        return self._variables.get(text.strip("${}")) if is_variable else None

    def _expand(self, node: Node, directory: str | None) -> list[Word]:
        """Return a word without its quotes or, if it is a pattern, the files that it matches."""
        leaves, text = _leaves(node), _text(node)
        bare = "".join(_text(e) for e in leaves if e.type == "word")
        for leaf in (each for each in leaves if each.type not in _KNOWN_IN_ADVANCE):
            if not re.fullmatch(_PLAIN_VALUE, value := self._value_of(leaf, directory) or ""):
                return [None]
            text = text.replace(_text(leaf), value, 1)
        if re.search("{.*,", bare):
            return [None]
        with suppress(ValueError):
            (word,) = shlex.split(text)
            if text == "~" or text.startswith("~/"):
                word = self._home + word[1:]
            if not re.search(r"(?<!\\)[*?[]", bare):
                return [word]
            return [*sorted(glob.glob(word, root_dir=directory))] or [word] if directory else [None]
        return [None]


def _is_a_list(node: Node) -> bool:
    body = node.child_by_field_name("body") if node.type == "redirected_statement" else node
    return body is not None and body.type == "list"


def _depends_on_a_test(node: Node) -> bool:
    """Return whether the later parts of a compound command may well not run."""
    if node.type != "list":
        return node.type in _BRANCHING
    first, operator = node.children[0], node.children[1].type
    if operator == "||" and re.fullmatch(r"true|:|cd \S+", _text(first)):
        return True
    parts = re.split(r"\s*(?:&&|\|\|?)\s*", _text(first))
    return any(re.match(_TESTS + r"|\[\[", p) or (p, operator) == ("false", "&&") for p in parts)


def _text(node: Node | None) -> str:
    return ((node and node.text) or b"").decode(errors="surrogatepass")


def _leaves(node: Node) -> list[Node]:
    if node.type in ("command_name", "concatenation", "string") and node.named_children:
        return [leaf for child in node.named_children for leaf in _leaves(child)]
    return [node]


def _set_by(node: Node) -> tuple[str, ...]:
    assignments = (each for each in node.named_children if each.type == "variable_assignment")
    return tuple(_text(each).partition("=")[0] for each in assignments)


def _after_redirects(command: Node) -> list[Node]:
    """Return the arguments that follow a redirection, which the parser takes to be part of it."""
    node = command
    while node.parent and node.parent.type in ("list", "pipeline") and not node.next_named_sibling:
        node = node.parent
    if not (node.parent and node.parent.type == "redirected_statement"):
        return []
    redirects = node.parent.children_by_field_name("redirect")
    return [word for each in redirects for word in each.children_by_field_name("destination")[1:]]


def _unwrapped(command: Command) -> Command | None:
    """Return the command that `env`, `time` and their like run, or None if they run none."""
    while command.words and command.program in _WRAPPERS:
        wrapper, words = command.program, list(command.words[1:])
        if wrapper == "command" and words[:1] in (["-v"], ["-V"]):
            return None
        if wrapper == "timeout" and words and (words[0] or "")[:1].isdigit():
            del words[0]
        while wrapper == "env" and words and re.match(r"\w+=", words[0] or ""):
            name = (words.pop(0) or "").partition("=")[0]
            command = replace(command, variables=(*command.variables, name))
        if words and (words[0] or "").startswith("-"):
            return command  # Its options may change what the rest means.
        command = replace(command, words=tuple(words))
    return command if command.words else None
