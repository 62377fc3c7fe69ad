"""A disk that is slow, and a registry that another process has locked."""

import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager

import pytest

from tests.support.portable import needs_posix

_SLOW_SYNC = """
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
int fsync(int descriptor) {
    close(open(getenv("SYNC_MARKER"), O_CREAT | O_WRONLY, 0600));
    return usleep(atoi(getenv("SYNC_MILLISECONDS")) * 1000), 0;
}
int fdatasync(int descriptor) { return fsync(descriptor); }
"""


def slow_syncs(home, milliseconds):
    """Return variables under which each fsync takes so long, and creates `syncing` in the home."""
    needs_posix("LD_PRELOAD")
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    library = home.path / "slow-sync.so"
    argv = ["cc", "-shared", "-fPIC", "-x", "c", "-o", library, "-"]
    subprocess.run(argv, input=_SLOW_SYNC, text=True, check=True)
    return {
        "LD_PRELOAD": str(library),
        "SYNC_MILLISECONDS": str(milliseconds),
        "SYNC_MARKER": str(home.path / "syncing"),
    }


@contextmanager
def locked(home, mode="IMMEDIATE"):
    """`IMMEDIATE` keeps writers out, and `EXCLUSIVE` readers too."""
    with closing(sqlite3.connect(home.root / "registry.db", isolation_level=None)) as database:
        database.execute(f"BEGIN {mode}")
        yield


def sql(home, statement, *parameters):
    with closing(sqlite3.connect(home.root / "registry.db", isolation_level=None)) as database:
        return database.execute(statement, parameters).fetchall()
