"""A real PostgreSQL server on loopback, in a scratch directory."""

import copy
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

USER, PASSWORD = "ada", "hunter2-swordfish"

_SETTINGS = """
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
port = {port}
ssl = on
"""
_POOLER = """
[databases]
* = host=127.0.0.1 port={server_port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 1
log_connections = 0
log_disconnections = 0
"""
_CERTIFICATE = (
    "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -days 2 -subj /CN=127.0.0.1 "
    "-addext subjectAltName=IP:127.0.0.1 -keyout server.key -out server.crt"
)


def _programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = shutil.which("initdb") or (debian and debian[-1])
    assert initdb, "these tests need PostgreSQL's server programs: apt-get install postgresql"
    return Path(initdb).resolve().parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postgres:
    """Stock settings, with passwords and TLS. `USER` owns each database and has no other rights."""

    def __init__(self, directory):
        self.port = free_port()
        self.directory, self._data = directory, directory / "data"
        self.certificate = self._data / "server.crt"
        self._programs = _programs()
        self._names = (f"registry{number}" for number in itertools.count())
        self.account = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            self.account = {"user": "nobody", "extra_groups": []}
            shutil.chown(directory, "nobody")
        (directory / "password").write_text(PASSWORD)
        options = "-U admin --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync data"
        self._run(self._programs / "initdb", *options.split())
        self._run(shutil.which("openssl"), *_CERTIFICATE.split(), cwd=self._data)
        with open(self._data / "postgresql.conf", "a") as file:
            file.write(_SETTINGS.format(port=self.port))

    def _run(self, *argv, cwd=None):
        env = {"PATH": os.defpath, "LC_ALL": "C"}
        done = subprocess.run(
            argv, cwd=cwd or self.directory, env=env, capture_output=True, **self.account
        )
        assert done.returncode == 0, done.stdout + done.stderr

    @property
    def running(self):
        return (self._data / "postmaster.pid").exists()

    def start(self):
        if not self.running:
            self._run(self._programs / "pg_ctl", "-D", "data", "-l", "log", "--wait", "start")

    def stop(self, mode="fast"):
        """`immediate` is a crash: the next start recovers from the write-ahead log."""
        if self.running:
            self._run(self._programs / "pg_ctl", "-D", "data", "-m", mode, "--wait", "stop")

    @contextmanager
    def standby(self):
        """Yields a running copy that follows this server."""
        with tempfile.TemporaryDirectory(prefix="agent-id-postgres-") as directory:
            other = copy.copy(self)
            other.port, other.directory = free_port(), Path(directory)
            other._data = other.directory / "data"
            if self.account:
                shutil.chown(directory, "nobody")
            source = self.url("postgres", user="admin")
            other._run(
                self._programs / "pg_basebackup",
                "-d",
                source,
                *["-D", "data", "-R", "-c", "fast", "-N"],
            )
            with open(other._data / "postgresql.conf", "a") as file:
                file.write(f"port = {other.port}\n")
            try:
                other.start()
                yield other
            finally:
                other.stop("immediate")

    def promote(self):
        self._run(self._programs / "pg_ctl", "-D", "data", "--wait", "promote")

    def demote(self):
        """Have it come back as a standby at its next start."""
        self._run(shutil.which("touch"), "data/standby.signal")

    def sql(self, statement, database="postgres"):
        """Run a statement as the administrator, and return its rows."""
        import psycopg

        with psycopg.connect(self.url(database, user="admin"), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def url(self, database, *, user=USER, port=None):
        return f"postgresql://{user}:{PASSWORD}@127.0.0.1:{port or self.port}/{database}"

    def create_database(self, encoding="UTF8"):
        name = next(self._names)
        self.sql(f"CREATE DATABASE {name} OWNER {USER} ENCODING '{encoding}' TEMPLATE template0")
        return name

    def connections(self, database):
        """The last statement of each connection that `USER` has open."""
        where = f"datname = '{database}' AND usename = '{USER}'"
        return [query for (query,) in self.sql(f"SELECT query FROM pg_stat_activity WHERE {where}")]


@contextmanager
def running_postgres():
    # Not under pytest's own directory, which the server's account may not enter.
    with tempfile.TemporaryDirectory(prefix="agent-id-postgres-") as directory:
        server = Postgres(Path(directory))
        try:
            server.start()
            server.sql(f"CREATE ROLE {USER} LOGIN PASSWORD '{PASSWORD}'")
            yield server
        finally:
            server.stop("immediate")


@contextmanager
def running_pooler(postgres):
    """Yields the port of a PgBouncer in transaction mode, with one connection to the server."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    assert program, "these tests need PgBouncer: apt-get install pgbouncer"
    port, directory = free_port(), postgres.directory
    (directory / "users").write_text(f'"{USER}" "{PASSWORD}"\n')
    (directory / "pooler.ini").write_text(_POOLER.format(port=port, server_port=postgres.port))
    options = {"cwd": directory, "env": {}, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([program, "pooler.ini"], **options, **postgres.account) as pooler:
        try:
            assert any("process up" in line for line in pooler.stderr)
            yield port
        finally:
            pooler.kill()


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture
def database(postgres):
    """The name of a new, empty database."""
    name = postgres.create_database()
    yield name
    postgres.start()
    postgres.sql(f"DROP DATABASE {name} WITH (FORCE)")
