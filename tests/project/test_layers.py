"""Imports run one way, each fact has one home, and everyday commands load nothing heavy."""

import ast
import graphlib
import json
import re
import subprocess
import sys

import pytest

from identity import harnesses
from identity.model.tools import TOOLS
from identity.sources import variables
from mcp_server import tools
from tests.support import claude as cc
from tests.support.home import REPOSITORY

LAYERS = [
    {"model", "agent_id_client"},
    {"turns"},
    {"sources", "rust_format"},
    {"git"},
    {"store", "setup"},
    {"harnesses"},
    {"callers"},
    {"agents"},
    {"edits"},
    {"projects"},
    {"profiles"},
    {"views"},
    {"guard"},
    {"hooks", "backup", "health"},
    {"desk"},
    {"request"},
    {"api", "cli"},
    {"__init__", "mcp_server"},
    {"agent_id_entry"},
]
"""A folder may import itself and those in earlier rows."""

LIBRARIES = {
    "mcp",
    "pydantic",
    "anyio",
    "rich",
    "tomlkit",
    "psycopg",
    "platformdirs",
    "tomllib",
    "tree_sitter",
}
SLOW_STANDARD = {"dataclasses", "pathlib", "subprocess", "socket"}

PATHS = list(REPOSITORY.glob("agent_id_*.py"))
PATHS += [path for name in ("identity", "mcp_server") for path in (REPOSITORY / name).rglob("*.py")]
MODULES = {
    ".".join(path.relative_to(REPOSITORY).with_suffix("").parts).removesuffix(
        ".__init__"
    ): ast.parse(path.read_text(encoding="utf-8"))
    for path in PATHS
}


def folder(module):
    package, _, rest = module.partition(".")
    return (rest.partition(".")[0] or "__init__") if package == "identity" else package


def imported_by(module):
    """Every import counts, also one inside a function or only for type checking."""
    for node in ast.walk(MODULES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{module} has a relative import"
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                if name != "identity.__version__":
                    yield name if name in MODULES else node.module


def strings_in(module):
    """The text in a module's code, without its docstrings and the examples in its help."""
    skipped = set()
    for node in ast.walk(MODULES[module]):
        is_examples = isinstance(node, ast.Assign) and "EXAMPLES" in ast.unparse(node.targets[0])
        if is_examples or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            skipped.add(node.value)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in skipped:
            yield node.value


def test_every_folder_is_known_and_imports_only_those_below_it():
    rank = {name: number for number, row in enumerate(LAYERS) for name in row}
    assert {folder(module) for module in MODULES} == rank.keys()
    upward = [
        (module, target)
        for module in MODULES
        for target in imported_by(module)
        if target in MODULES and folder(target) != folder(module)
        if rank[folder(target)] >= rank[folder(module)]
    ]
    assert upward == []


def test_no_modules_import_each_other():
    graph = {module: set(imported_by(module)) & MODULES.keys() for module in MODULES}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(MODULES)


def test_only_the_server_uses_the_sdk_and_the_model_does_no_io():
    def packages(wanted):
        found = (
            name for module in MODULES if wanted(folder(module)) for name in imported_by(module)
        )
        return {name.partition(".")[0] for name in found}

    assert packages(lambda name: name != "mcp_server").isdisjoint({"mcp", "anyio"})
    assert "pydantic" not in packages(lambda name: name not in ("mcp_server", "api"))
    drawing = {name for name in MODULES if any("textual" in each for each in imported_by(name))}
    assert {name.rpartition(".")[0] for name in drawing} == {"identity.cli.screen"}
    assert packages(lambda name: name == "model").isdisjoint({"os", "io", "pathlib", "sqlite3"})


def modules_with(pattern):
    return {module for module, tree in MODULES.items() if re.search(pattern, ast.unparse(tree))}


def test_turns_are_worked_out_from_the_model_alone():
    used = {name for module in MODULES if folder(module) == "turns" for name in imported_by(module)}
    assert {folder(name) for name in used} == {"model", "turns", "collections", "typing"}


def test_nothing_that_a_model_reads_is_made_of_what_only_people_see():
    using = {
        module
        for module in MODULES
        if not module.startswith("identity.views.for_people.")
        if any(name.startswith("identity.views.for_people.") for name in imported_by(module))
    }
    assert {folder(module) for module in using} == {"cli", "request", "desk", "hooks"}
    assert [module for module in using if folder(module) == "hooks"] == ["identity.hooks.later"]


def test_one_module_saves_agents_and_one_runs_git():
    restoring = "identity.backup.importing"
    assert modules_with(r"\b(agents|table)\.save\(") == {"identity.agents.saving", restoring}
    assert modules_with(r"\['git',") == {"identity.git.run"}


def test_the_core_never_asks_the_system_who_it_is():
    asking = modules_with(r"\bos\.(environ|getenv|getcwd|getppid)\b|\bown_sender\(")
    edges = {"agent_id_client", "agent_id_entry", "mcp_server", "cli", "api"}
    inside = {module for module in asking if folder(module) not in edges}
    assert inside == {"identity.callers.caller"}


def test_a_harness_is_named_only_in_its_own_folder():
    named = re.compile(
        rf"\b({'|'.join(harnesses.names())})\b|\b(CLAUDE|CODEX|GEMINI)_", re.IGNORECASE
    )
    found = {
        (module, text)
        for module in MODULES
        if folder(module) != "harnesses"
        for text in strings_in(module)
        if named.search(text)
    }
    assert found == {
        ("identity.rust_format.extensions", "omp")
    }  # The Rust agent-id's format has it.


def test_hooks_know_every_tool_that_the_server_has():
    assert tuple(tools.TOOLS) == TOOLS


def test_every_variable_of_ours_is_in_the_one_list():
    ours = re.compile(r"(AGENT|XDG|HERDR|AOS)_[A-Z_]+")
    used = {text for module in MODULES for text in strings_in(module) if ours.fullmatch(text)}
    assert used <= set(variables.ALL)


@pytest.mark.parametrize(
    "command",
    [
        "hook claude",
        "statusline",
        "whoami --json",
        "register",
        "annotate --summary x",
        "discover --json",
        "prune --before 2026-01-01",
        "prime",
        "config show",
    ],
)
def test_everyday_commands_load_nothing_heavy(home, command):
    # Not the installed script, whose own imports depend on the installer that wrote it.
    argv = [
        sys.executable,
        "-X",
        "importtime",
        "-c",
        "from agent_id_entry import command; command()",
    ]
    env = home.env | {"AGENT_ID_SESSION_ID": "A"}
    home.run("register", env=env)
    options = {"env": env, "cwd": home.project, "capture_output": True, "text": True, "check": True}
    stdin = json.dumps(cc.event(cc.START, "A"))
    report = subprocess.run([*argv, *command.split()], input=stdin, **options).stderr
    after_start_up = report.partition("| site\n")[2].splitlines()
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in after_start_up}
    slow = {"psutil", *SLOW_STANDARD} if sys.platform == "linux" else set()  # Others need psutil.
    assert "sqlite3" in loaded and loaded.isdisjoint(LIBRARIES | slow)


def loaded_by_hook(home, name):
    argv = [sys.executable, "-v", "-c", "from agent_id_entry import command; command()"]
    options = {"env": home.env, "cwd": home.project, "capture_output": True, "text": True}
    stdin = json.dumps(cc.event(name, "A"))
    report = subprocess.run([*argv, "hook", "claude"], input=stdin, **options).stderr
    return set(re.findall(r"^import 'identity\.([\w.]+)'", report, re.MULTILINE))


def test_a_hook_loads_the_adapter_of_its_own_harness_alone(home):
    adapters = {f"harnesses.{name}" for name in harnesses.WITH_HOOKS}
    assert loaded_by_hook(home, cc.START) & adapters == {"harnesses.claude"}


def test_a_hook_that_owes_nothing_loads_nothing_that_words_a_message(home):
    wording = {"views", "profiles", "agents.discover"}
    assert loaded_by_hook(home, cc.START) >= wording
    loaded_by_hook(home, cc.PROMPT)
    assert (loaded_by_hook(home, "Stop") | loaded_by_hook(home, cc.PROMPT)) & wording == set()
