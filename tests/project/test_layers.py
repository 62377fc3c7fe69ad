"""Imports run one way, and the commands that run on every turn load nothing heavy."""

import ast
import json
import subprocess
import sys

import pytest

from identity.harnesses import WITH_HOOKS
from tests.support import claude as cc
from tests.support.home import REPOSITORY

_BASE = {"model", "sources", "store"}
MAY_IMPORT = {
    "model": set(),
    "sources": {"model"},
    "store": {"model"},
    "core": _BASE,
    "harnesses": {*_BASE, "core", "setup"},
    "setup": {*_BASE, "core"},
    "cli": {*_BASE, "core", "harnesses", "setup"},
    "mcp_server": {"model", "core", "sdk"},
}
EXCEPTIONS = {("mcp_server/demo.py", "identity.cli.table")}  # It shows the table that users get.
LIBRARIES = {"mcp", "pydantic", "anyio", "rich", "tomlkit", "psycopg", "platformdirs", "tomllib"}
SLOW_STANDARD = {"typing", "dataclasses", "pathlib", "subprocess", "threading", "argparse", "re"}


def layer(module):
    package, _, rest = module.partition(".")
    if package == "identity":
        return folder if (folder := rest.partition(".")[0]) in MAY_IMPORT else "core"
    return {"mcp_server": "mcp_server", "mcp": "sdk", "pydantic": "sdk"}.get(package)


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            whole = node.module in ("identity", "identity.cli")
            yield from (f"{node.module}.{a.name}" if whole else node.module for a in node.names)


def test_imports_run_one_way():
    paths = [
        path for name in ("identity", "mcp_server") for path in (REPOSITORY / name).rglob("*.py")
    ]
    wrong = set()
    for path in paths:
        name = path.relative_to(REPOSITORY).as_posix()
        own = layer(name.removesuffix(".py").replace("/", "."))
        allowed = {None, own, *MAY_IMPORT[own]}
        wrong |= {(name, module) for module in imports(path) if layer(module) not in allowed}
    assert wrong == EXCEPTIONS


@pytest.mark.parametrize(
    "command",
    [
        *(f"hook {name}" for name in WITH_HOOKS),
        "statusline",
        "whoami",
        "whoami --json",
        "register",
        "lookup",
        "current --json",
        "annotate --summary x",
        "discover",
        "prune --before 2026-01-01",
        "prime",
        "export out",
        "--version",
    ],
)
def test_everyday_commands_load_nothing_heavy(home, command):
    home.settings('auto_summary = "off"  # a settings file costs no TOML parser')
    env = {"AGENT_ID_SESSION_ID": "A"}
    home.run("register", env=env)
    stdin = json.dumps(cc.event(cc.START, "A"))
    # Not the installed script, whose own imports depend on the installer that wrote it.
    argv = [sys.executable, "-X", "importtime", "-c", "from identity.cli import main; main()"]
    options = {"env": home.env | env, "cwd": home.project, "capture_output": True, "text": True}
    report = subprocess.run([*argv, *command.split()], input=stdin, check=True, **options).stderr
    after_start_up = report.partition("| site\n")[2]
    loaded = {
        line.rpartition("|")[2].strip().partition(".")[0] for line in after_start_up.splitlines()
    }
    allowed = {"typing", "argparse", "re"} if command in ("export out", "--version") else set()
    allowed |= {"re"} if "--json" in command or "--before" in command else set()
    assert "identity" in loaded and loaded & (LIBRARIES | SLOW_STANDARD) <= allowed
