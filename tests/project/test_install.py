"""The product as a user installs it, run far from the checkout."""

import os
import shutil
import subprocess
import zipfile

import pytest

from tests.support.home import BIN, REPOSITORY

pytestmark = pytest.mark.install


def uv(home, *args):
    """With this machine's own index settings, but installing into the scratch home."""
    places = {"UV_TOOL_DIR": str(home.path / "tools"), "UV_TOOL_BIN_DIR": str(home.path / "bin")}
    subprocess.run([BIN / "uv", "--quiet", *args], env=os.environ | places, check=True)


def wheel(home):
    uv(home, "build", "--out-dir", home.path / "dist", REPOSITORY)  # by way of the source archive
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


def with_uv(home, source):
    uv(home, "tool", "install", "--compile-bytecode", "--python", BIN / "python", source)


def with_pipx(home, source):
    places = {f"PIPX_{name}": str(home.path / name) for name in ("HOME", "MAN_DIR")}
    env = os.environ | places | {"PIPX_BIN_DIR": str(home.path / "bin")}
    subprocess.run([BIN / "pipx", "install", "--quiet", source], env=env, check=True)


@pytest.mark.parametrize(
    ("install", "source"), [(with_uv, wheel), (with_uv, git_url), (with_pipx, lambda _: REPOSITORY)]
)
def test_the_installed_product_runs_its_demo_and_sets_itself_up(home, install, source):
    install(home, source(home))

    def run(*args):
        env = home.env | {"PATH": os.defpath}
        argv = [home.path / "bin/agent-id", *args]
        return subprocess.check_output(argv, env=env, cwd=home.project, text=True)

    assert "has finished" in run("demo")
    run("setup", "claude", "opencode", "omp", "pi", "--yes")
    assert str(home.path) in (home.path / ".claude.json").read_text()
    assert str(BIN) not in (home.path / ".claude/settings.json").read_text()
    run("doctor")


def test_the_wheel_holds_the_panel(home):
    with zipfile.ZipFile(wheel(home)) as archive:
        assert b"show_agents" in archive.read("mcp_server/panel/panel.html")
