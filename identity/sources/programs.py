"""Finding another program, and starting it the same way on every system.

Windows by itself looks in the current folder and System32 before `PATH`, so a repository could
supply its own `git.exe`. It also overlooks the batch files that npm installs commands as.
"""

import errno
import os
import re
import sys
from collections.abc import Sequence

from identity.sources.variables import Environment, variable

TIMEOUT_SECONDS = 1.0
"""Within a hook's time limit."""

POWERSHELL_QUOTES = "'\u2018\u2019\u201a\u201b"
"""Each of these ends a text in single quotes."""

_RUNNABLE = (".exe", ".com", ".cmd", ".bat")
_SPECIAL_TO_CMD = r'[\s"&|<>^(),;=]|^$'


def find_program(name: str, search_path: str | None) -> str | None:
    """Return the file that a command's name or path stands for."""
    if sys.platform != "win32":
        import shutil

        return shutil.which(name, path=search_path)
    folders = (each.strip('"') for each in (search_path or "").split(os.pathsep))
    endings = ("",) if name.lower().endswith(_RUNNABLE) else _RUNNABLE
    for folder in [""] if os.path.dirname(name) else filter(os.path.isabs, folders):
        for ending in endings:
            if os.path.isfile(path := os.path.join(folder, name + ending)):
                return os.path.normpath(path)
    return None


def command_line(argv: Sequence[str], env: Environment) -> Sequence[str] | str:
    """Return what to give `subprocess` to run a program from this environment's `PATH`."""
    if sys.platform != "win32":
        return argv
    if (program := find_program(argv[0], env.get("PATH"))) is None:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), argv[0])
    words = [program, *argv[1:]]
    if not program.lower().endswith((".cmd", ".bat")):
        return words
    cmd = os.path.join(variable(env, "SYSTEMROOT") or r"C:\Windows", "System32", "cmd.exe")
    return f'"{cmd}" /d /s /c "{" ".join(map(_quote_for_cmd, words))}"'


def output_of(argv: Sequence[str], env: Environment, seconds: float | None = None) -> str:
    """Return what a program prints. Raise `OSError` if it is missing, fails or takes too long."""
    import subprocess

    limit, line = seconds or TIMEOUT_SECONDS, command_line(argv, env)
    try:
        done = subprocess.run(
            line, env=env, input=b"", capture_output=True, timeout=limit, check=True
        )
    except (subprocess.SubprocessError, ValueError) as error:
        raise OSError(f"{argv[0]} gave no answer") from error
    return done.stdout.decode(errors="replace").strip()


def _quote_for_cmd(word: str) -> str:
    """Quote an argument of a batch file. `subprocess` would leave an `&` in it bare."""
    return '"' + word.replace('"', '""') + '"' if re.search(_SPECIAL_TO_CMD, word) else word


def quote_for_powershell(word: str) -> str:
    return "'" + re.sub(f"[{POWERSHELL_QUOTES}]", r"\g<0>\g<0>", word) + "'"


def find_git_bash(env: Environment) -> str | None:
    """Look beside git on Windows, since the `bash` on `PATH` is usually the launcher of WSL."""
    folders = []
    if git := find_program("git", env.get("PATH")):  # In Git\cmd, Git\bin or Git\mingw64\bin.
        above = os.path.dirname(os.path.dirname(git))
        folders += [above, os.path.dirname(above)]
    if programs := variable(env, "PROGRAMFILES"):
        folders.append(os.path.join(programs, "Git"))
    candidates = (os.path.join(folder, "bin", "bash.exe") for folder in folders)
    return next(filter(os.path.isfile, candidates), None)
