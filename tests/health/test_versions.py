"""The versions of harnesses: those installed, those tried, and the newest there are."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from identity import harnesses
from identity.harnesses.programs import PROGRAMS
from identity.health.programs import check_versions
from identity.setup.install import Install
from scripts import newest
from tests.support.home import REPOSITORY
from tests.support.portable import write_program

NEWEST_TRIED = {program.name: program.newest_tried for program in PROGRAMS}
PINS = newest.pins(newest.INSTALLER.read_text())


@pytest.fixture
def program(home):
    """Puts a Python script on the scratch home's PATH."""
    home.env["PATH"] = f"{home.path / 'bin'}{os.pathsep}{home.env['PATH']}"
    return lambda name, script: write_program(home.path / "bin" / name, script)


def test_the_newest_versions_tried_are_those_that_the_lab_pins():
    def newest_pin(harness):
        versions = [pins[0][1] for name, pins in PINS.items() if name.startswith(harness)]
        return max(versions, key=lambda version: [int(part) for part in version.split(".")])

    assert {name: newest_pin(name) for name in harnesses.WITH_HOOKS} == NEWEST_TRIED


@pytest.mark.parametrize(
    ("name", "script", "status", "version"),
    [
        ("claude", "print('2.99.0 (Claude Code)')", "ok", "2.99.0"),
        ("codex", "print('codex-cli 0.1.0-alpha.2')", "ok", "0.1.0-alpha.2"),
        ("omp", "print('omp/999.1.21')", "warning", "999.1.21"),
        ("gemini", "print('no such flag')", "warning", "unknown"),
        ("gemini", "print('needs node 22.1'); sys.exit(1)", "warning", "unknown"),
    ],
)
def test_only_an_unknown_or_new_major_version_is_a_warning(
    home, program, name, script, status, version
):
    program(name, script)
    wiring = harnesses.wirings(home.env, Install("agent-id", "agent-id-mcp"))[name]
    check = check_versions([wiring], home.env)[name]
    assert (check.status, bool(check.remedy)) == (status, status == "warning")
    assert check.detail == f"{version}; the newest tried is {NEWEST_TRIED[name]}"


def test_doctor_shows_the_version_of_a_harness_on_path(home, program):
    program("claude", "sys.argv[1] == '--version' and print('1.2.3')")
    home.run("setup", "claude", "gemini", "--yes")
    details = {check["name"]: check["detail"] for check in home.json("doctor")["checks"]}
    assert details["claude version"].startswith("1.2.3; ")
    assert "gemini" in details and "gemini version" not in details


@pytest.mark.posix("the lab's shell scripts")
def test_the_newest_release_is_asked_for_at_every_run(home, put, program):
    ((package, pinned),) = PINS["gemini"]
    program("npm", f"print(*sys.argv[1:], file=open('{home.path}/asked', 'a'), flush=True)")
    put("lab/gemini/node_modules/.bin/gemini", "").chmod(0o755)
    put(f"lab/gemini/node_modules/{package}/package.json", json.dumps({"version": "9.9.9"}))
    argv = [sys.executable, "-m", "scripts.newest", home.path / "lab", "gemini"]
    for _ in range(2):
        printed = subprocess.check_output(argv, env=home.env, cwd=REPOSITORY, text=True)
    assert printed == f"gemini: 9.9.9 (pinned: {pinned})\n"
    assert (home.path / "asked").read_text().count(f" {package}@latest\n") == 2


@pytest.mark.parametrize(
    ("name", "version", "cut_at", "fault"),
    [
        ("opencode", "1.19.5", "export default", "it lacks `export default`"),
        ("opencode", "2.2.5", "export default", "it lacks `export default`"),
        ("omp", "18.1.21", "export default", "it lacks `export default`"),
        ("omp", "18.1.21", "let summarising", "it is not valid JavaScript"),
    ],
)
def test_a_plugin_that_cannot_load_is_broken(home, program, name, version, cut_at, fault):
    if "JavaScript" in fault:
        node = shutil.which("node") or pytest.skip("needs Node.js")
        home.env["PATH"] += os.pathsep + os.path.dirname(node)
    program(name, f"print({version!r})")
    home.run("setup", name, "--yes")
    (plugin,) = home.path.rglob("agent-id.js")
    plugin.write_text(plugin.read_text("utf-8").partition(cut_at)[0], "utf-8")
    done = home.run("doctor", "--json", check=False)
    (check,) = (each for each in json.loads(done.stdout)["checks"] if each["name"] == name)
    assert (check["status"], done.returncode) == ("broken", 1)
    assert fault in check["detail"]
    assert f"agent-id setup {name}" in check["remedy"]
