"""The product as a user installs it, run far from the checkout."""

import os
import re
import shlex
import shutil
import subprocess
import zipfile

import pytest

from tests.support.home import BIN, REPOSITORY

pytestmark = pytest.mark.install


def run_installer(home, *argv):
    """With this machine's own index settings, but installing into the scratch home."""
    folders = ("UV_TOOL_DIR", "PIPX_HOME", "PIPX_MAN_DIR")
    places = {name: str(home.path / name) for name in folders}
    places |= dict.fromkeys(("UV_TOOL_BIN_DIR", "PIPX_BIN_DIR"), str(home.path / "bin"))
    env = os.environ | places | {"UV_PYTHON": str(BIN / "python")}
    subprocess.run([BIN / argv[0], *argv[1:]], env=env, cwd=REPOSITORY, check=True)


def shown_in(page):
    """Return the words of a page's line for uv, and of the alternative in its comment."""
    line = re.search(r"^uv .*", (REPOSITORY / page).read_text("utf-8"), re.MULTILINE)[0]
    return [shlex.split(each) for each in line.split("# or:")]


def wheel(home):
    run_installer(home, "uv", "build", "--out-dir", home.path / "dist")  # by way of the sources
    return next((home.path / "dist").glob("*.whl"))


def git_url(home):
    copy = home.path / "source"
    listed = subprocess.check_output(["git", "ls-files", "-z"], cwd=REPOSITORY, text=True)
    for name in filter(None, listed.split("\0")):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(REPOSITORY / name, copy / name)
    for command in (["init"], ["add", "."], ["commit", "-m", "copy"]):
        home.git(*command, cwd=copy)
    return f"git+{copy.as_uri()}"


@pytest.mark.parametrize(
    ("page", "choice", "source"),
    [
        ("README.md", 0, wheel),
        ("README.md", 0, git_url),
        ("README.md", 0, None),
        ("README.md", 1, None),
        ("docs/postgres.md", 0, None),
    ],
)
def test_the_installed_product_runs_its_demo_and_sets_itself_up(home, page, choice, source):
    *command, shown = shown_in(page)[choice]
    run_installer(home, *command, source(home) if source else shown)

    def run(*args):
        env = home.env | {"PATH": os.defpath}
        argv = [home.path / "bin/agent-id", *args]
        return subprocess.check_output(argv, env=env, cwd=home.project, text=True)

    assert "has finished" in run("demo")
    run("setup", "claude", "opencode", "omp", "pi", "--yes")
    assert str(home.path) in (home.path / ".claude.json").read_text()
    assert str(BIN) not in (home.path / ".claude/settings.json").read_text()
    run("doctor")
    run("setup", "--remove", "--yes")
    run_installer(home, *shown_in("docs/upkeep.md")[choice])
    assert not (home.path / "bin/agent-id").exists()


def test_the_wheel_holds_the_panel(home):
    with zipfile.ZipFile(wheel(home)) as archive:
        assert b"show_agents" in archive.read("mcp_server/panel/panel.html")
