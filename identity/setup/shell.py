"""Reading the shell commands in a settings file, so that a part can be replaced as it stands."""

import re
import shlex
import sys
from contextlib import suppress
from itertools import pairwise

from identity.sources.programs import output_of
from identity.sources.shell import simple_commands
from identity.sources.variables import Environment, home


def own_programs(command: str) -> list[str]:
    """Return each word, with its quotes, that starts a hook or a status line of agent-id."""
    commands = simple_commands(command.removeprefix("& "))  # That is PowerShell's call operator.
    return [
        word
        for each in commands
        for word, following in pairwise(each.words)
        if following in ("hook", "statusline") and re.search(r"(?i)agent-id(\.exe)?\W*$", word)
    ]


def calls_us(text: str) -> bool:
    """Return whether it runs a hook or a status line of agent-id, under any depth of quotes."""
    return bool(re.search(r"""(?i)agent-id(\.exe)?["'\\]* +(hook|statusline)\b""", text))


def expand(word: str, env: Environment) -> str | None:
    """Return the one word that a shell makes of this, without running any command in it."""
    if [c.words for c in simple_commands(f": {word}")] != [(":", word)]:
        return None
    literal = " ".join(shlex.split(word))
    if word == shlex.quote(literal) or not set(word) & set("$~*`"):
        return literal
    if "$(" in word or "`" in word:
        return None
    if sys.platform == "win32":
        return _expand_on_windows(word, env)
    with suppress(OSError):
        script = f'set -- {word}; [ $# = 1 ] && printf %s "$1"'
        return output_of(["/bin/sh", "-c", script], env, seconds=30)
    return None


def _expand_on_windows(word: str, env: Environment) -> str:
    """Expand a word for either PowerShell or Git Bash, without needing either."""

    def value(found: re.Match[str]) -> str:
        name = (found["name"] or "HOME").upper()
        return home(env) if name == "HOME" else env.get(name, "")

    pieces = re.findall(r"""'[^']*'|"[^"]*"|[^'"]+""", word)
    variable = r"(?i)^~|\$\{?(?:env:)?(?P<name>\w+)\}?"
    return "".join(
        piece[1:-1] if piece[0] == "'" else re.sub(variable, value, piece).strip('"')
        for piece in pieces
    )
