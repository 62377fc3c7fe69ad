import shutil
from pathlib import Path

import pytest

from tests.support.home import CLI, SERVER


@pytest.fixture
def put(home):
    """Writes a file in the scratch home, byte for byte."""

    def write(name, content):
        path = home.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def snapshot(home):
    """Everything in the scratch home, by default without agent-id's own data."""

    def take(own_data=False):
        return {
            str(name): path.read_bytes() if path.is_file() else None
            for path in home.path.rglob("*")
            if (name := path.relative_to(home.path))
            if own_data
            or not (name.parts[0] in (".local", ".cache") or path.is_relative_to(home.config))
        }

    return take


@pytest.fixture
def other_install(tmp_path):
    """A second copy of the commands, in a folder whose name is hard on a shell."""
    folder = tmp_path / 'it\'s $(my) `new` "bin" & é'
    folder.mkdir()
    for command in (CLI, SERVER):
        shutil.copy(command, folder)
    return Path(folder, "agent-id")
