import shutil

import pytest

from identity.setup.install import Install
from tests.support.home import CLI
from tests.support.portable import EXE, write_program


@pytest.fixture
def snapshot(home):
    """Everything in the scratch home, by default without agent-id's own data."""

    def take(own_data=False):
        return {
            str(name): path.read_bytes() if path.is_file() else None
            for path in home.path.rglob("*")
            if (name := path.relative_to(home.path))
            if own_data
            or not (
                name.parts[0] in (".local", ".cache")
                or path.is_relative_to(home.config)
                or path == home.config.parent
            )
        }

    return take


@pytest.fixture
def install(tmp_path, monkeypatch):
    """The real command beside a failing server, which spares each test three server starts."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setattr("tests.support.home.CLI", shutil.copy(CLI, folder))
    note = "print(*sys.argv[1:], file=open(sys.argv[0] + '.called', 'w'), flush=True); sys.exit(1)"
    server = write_program(folder / "agent-id-mcp", note)
    return Install(str(folder / f"agent-id{EXE}"), str(server))
