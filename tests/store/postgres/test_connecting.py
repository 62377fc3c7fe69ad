"""Settings, secrets, and the database as its owner left it."""

import subprocess
import sys

import pytest

from tests.support.home import payload, wait_for
from tests.support.postgres import PASSWORD, USER, free_port

pytestmark = pytest.mark.postgres

HEAD, TAIL = PASSWORD.split("-")


def python(home, code):
    argv = [sys.executable, "-c", code]
    return subprocess.run(argv, env=home.env, cwd=home.project, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("template", "fault"),
    [
        ("postgresql://ada:{secret}@127.0.0.1:{closed}/x", "Connection refused"),
        ("postgresql://ada:{secret}!@127.0.0.1:{port}/x", "password authentication failed"),
        ("postgresql://ada@127.0.0.1:{port}/x?password={secret}", '"x" does not exist'),
        ("host=127.0.0.1 port={port} user=ada password={secret} dbname=x", "does not exist"),
        ("postgresql://ada:{secret}@127.0.0.1:{port}/x?sslmode=maybe", "sslmode"),
        ("postgresql://ada:{head}@{tail}@127.0.0.1:{port}/x", "not valid"),
        ("postgresql://127.0.0.1:{head}/{tail}@127.0.0.1:{port}/x", "not valid"),
        ("postgresql://ada:{head}%zz{tail}@127.0.0.1:{port}/x", "not valid"),
        ("postgresql://ada:{head}%ff{tail}@127.0.0.1:{port}/x", "not valid"),
        ("postgresql://127.0.0.1:{secret}", "not valid"),
        ("postgresql://ada%3A{secret}@127.0.0.1:{port}/x", "not valid"),
        ("postgresql://ada:{secret}@[::1/x", "not valid"),
        ("postgresql://127.0.0.1:{port}/x&password={secret}", "not valid"),
        ("mysql://ada:{secret}@127.0.0.1:{port}/x", "not valid"),
        ("host=127.0.0.1 port={port} password={head} {tail}", "not valid"),
        ("host=127.0.0.1 port={port} user= password={secret}", "not valid"),
    ],
)
def test_no_error_shows_the_password(home, postgres, template, fault):
    parts = {"secret": PASSWORD, "head": HEAD, "tail": TAIL}
    url = template.format(port=postgres.port, closed=free_port(), **parts)
    error = home.error("discover", env={"AGENT_ID_DATABASE_URL": url})
    assert fault in error
    assert HEAD not in error
    assert TAIL not in error


@pytest.mark.parametrize("line", ["database_url = {}", 'database_url = "{}', "{}", 'url = "{}"'])
def test_a_bad_settings_line_is_not_quoted_and_nothing_falls_back(home, url, line):
    home.settings(line.format(url))
    error = home.error("register", "a")
    assert "config.toml" in error
    assert PASSWORD not in error
    assert not list(home.path.rglob("*.db"))


def test_setup_and_doctor_keep_the_password_to_themselves(builder, postgres, database):
    harnesses = ("claude", "codex", "gemini", "opencode", "omp", "cursor")
    outputs = [builder.run("setup", *harnesses, "--yes")]
    outputs.append(builder.run("doctor", "--all", check=False))
    postgres.stop()
    outputs.append(builder.run("doctor", "--json", check=False))
    assert f" at 127.0.0.1:{postgres.port}/{database}" in outputs[1].stdout
    assert "cannot be reached" in outputs[2].stdout
    assert PASSWORD not in "".join(done.stdout + done.stderr for done in outputs)
    files = [path for path in builder.path.rglob("*") if path.is_file()]
    assert builder.path / ".codex/config.toml" in files
    assert [path for path in files if PASSWORD.encode() in path.read_bytes()] == []


def test_the_password_file_is_read(home, postgres, database):
    home.settings(f'database_url = "postgresql://{USER}@127.0.0.1:{postgres.port}/{database}"')
    assert "no password supplied" in home.error("discover")
    (home.path / ".pgpass").touch(mode=0o600)
    (home.path / ".pgpass").write_text(f"*:*:*:{USER}:{PASSWORD}\n")
    assert home.json("discover") == []


def test_the_certificate_is_verified_when_asked(laptop, postgres):
    strict = {"PGSSLMODE": "verify-full"}
    assert "root certificate" in laptop.error("discover", env=strict)
    assert laptop.json("discover", env=strict | {"PGSSLROOTCERT": str(postgres.certificate)}) == []


def test_a_missing_extra_is_named(laptop):
    without = "import sys; sys.modules['psycopg'] = None; sys.argv[1:] = ['discover']"
    done = python(laptop, f"{without}; from identity.cli import main; main()")
    assert done.returncode == 1
    assert "the extra `postgres` (psycopg) is not installed" in done.stderr


def test_knowing_the_site_needs_no_driver(laptop):
    code = (
        "import os, sys; from identity.store.registry import Registry;"
        "print(bool(Registry(os.environ).store.site), 'psycopg' in sys.modules)"
    )
    assert python(laptop, code).stdout == "True False\n"


def test_a_home_that_cannot_be_written_can_read_but_not_write(laptop, builder):
    name = builder.out("register", "b")
    (laptop.path / "file").touch()
    unwritable = {"AGENT_ID_HOME": str(laptop.path / "file/root")}
    assert laptop.json("lookup", "b", env=unwritable)["name"] == name
    assert "use the agent-id MCP tool" in laptop.error("register", "a", env=unwritable)


def test_a_damaged_site_file_is_named(laptop):
    laptop.run("discover")
    (laptop.root / "site").write_text("../other\n")
    assert f"{laptop.root}/site is damaged" in laptop.error("discover")


def test_the_users_own_tables_are_left_alone(laptop, postgres, database):
    for table in ("agents", "migrations"):
        postgres.sql(f"CREATE TABLE {table} AS SELECT 9 AS number", database)
    laptop.run("register", "a")
    assert postgres.sql("TABLE agents UNION ALL TABLE migrations", database) == [(9,), (9,)]


def test_a_schema_made_for_it_is_enough(laptop, postgres, database):
    postgres.sql(f"ALTER DATABASE {database} OWNER TO admin")
    assert "the owner of a schema named agent_id" in laptop.error("register", "a")
    postgres.sql(f"CREATE SCHEMA agent_id AUTHORIZATION {USER}", database)
    laptop.run("register", "a")


def test_a_read_only_server_is_read_and_says_why_it_cannot_be_written(laptop, postgres, database):
    laptop.run("register", "a")
    postgres.sql(f"ALTER DATABASE {database} SET default_transaction_read_only = on")
    assert len(laptop.json("discover")) == 1
    assert "a server that accepts writes" in laptop.error("register", "b")


def test_an_encoding_must_hold_every_character(home, postgres):
    home.settings(f'database_url = "{postgres.url(postgres.create_database("LATIN1"))}"')
    assert "--encoding UTF8" in home.error("register", "a")
    home.settings(f'database_url = "{postgres.url(postgres.create_database("SQL_ASCII"))}"')
    home.run("register", "a")
    home.run("annotate", "a", "--summary", "雪 🎉")
    assert len(home.json("discover", "--query", "雪")) == 1


@pytest.mark.parametrize("change", ["added", "removed", "replaced", "broken"])
def test_a_server_whose_database_changes_uses_neither(home, harness, postgres, url, change):
    setting = f'database_url = "{url}"'
    before, after = {
        "added": ("", setting),
        "removed": (setting, ""),
        "replaced": (setting, f'database_url = "{postgres.url("another")}"'),
        "broken": (setting, "database_url ="),
    }[change]
    home.settings(before)
    claude = harness()
    claude.serve()
    name = claude.call("register")["name"]
    home.settings(after)
    expected = "database_url must be text" if change == "broken" else "reconnect the MCP server"
    assert expected in claude.refusal("annotate", summary="Lost")
    home.settings(before)
    identity = claude.call("whoami")["identity"]
    assert (identity["name"], identity.get("summary")) == (name, None)


def test_a_conversation_is_still_known_after_a_move_to_another_database(home, harness, url):
    claude = harness()
    claude.hook(payload("claude/hook.SessionStart.startup", session_id="a"))
    home.settings(f'database_url = "{url}"')
    assert claude.call("annotate", summary="Moved")["session_id"] == "a"


@pytest.mark.anyio
@pytest.mark.filterwarnings("ignore:.*subscribe.*")
async def test_commands_and_servers_say_goodbye(laptop, postgres, database, tmp_path):
    commands = [
        "register a",
        "annotate a --state idle",
        "lookup nobody",
        "discover",
        "whoami --json",
    ]
    commands += ["prime", "config set Brief", "config rollback 9", f"export {tmp_path}/out"]
    for command in commands:
        laptop.run(*command.split(), check=False)
    async with laptop.client("legacy") as client:
        await client.subscribe_resource("agent-id://discover")
        wait_for(lambda: "LISTEN agent_id" in postgres.connections(database))
    wait_for(lambda: not postgres.connections(database))
    counts = "SELECT sessions, sessions_abandoned FROM pg_stat_database"
    assert postgres.sql(f"{counts} WHERE datname = '{database}'") == [(len(commands) + 2, 0)]
