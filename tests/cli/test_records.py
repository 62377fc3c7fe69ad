"""The Rust agent-id's commands: same flags, same output."""

import re

import pytest

from identity import __version__
from identity.cli.commands import COMMANDS
from tests.support import seeding


def test_register_is_idempotent_and_moves_updated_at(home):
    first = home.json("register", "s-1", "--family", "o'HARA", "--realm", "darkwood")
    again = home.json("register", "--session-id", " s-1 ", "--family", "Elm")
    assert re.fullmatch(r"[A-Z][a-z]+ O'hara of Darkwood", first["name"])
    assert first["slug"] == f"{first['first_name'].lower()}-o-hara-darkwood"
    assert (first["version"], first["summary"], first["cwd"]) == (1, None, None)
    assert first["state"]["value"] == "unknown" and "extensions" not in first
    assert (again["name"], again["created_at"]) == (first["name"], first["created_at"])
    assert again["updated_at"] != first["updated_at"]


def test_the_realm_comes_from_the_flag_then_the_variable_then_the_file(home):
    picked = home.json("register", "a")["realm"]
    assert (home.config / "realm").read_text() == picked + "\n"
    assert home.json("register", "b")["realm"] == picked
    variable = {"AGENT_REALM": "vale"}
    assert home.json("register", "c", env=variable)["realm"] == "Vale"
    assert home.json("register", "d", "--realm", "Moor", env=variable)["realm"] == "Moor"


@pytest.mark.posix("file modes")
def test_the_registry_is_private_and_follows_its_variables(home):
    home.run("register", "a", env={"XDG_DATA_HOME": str(home.path / "xdg")})
    home.run("register", "a", env={"AGENT_ID_HOME": "~/own", "XDG_DATA_HOME": "/nowhere"})
    for root in (home.path / "xdg/agent-id", home.path / "own"):
        assert root.stat().st_mode & 0o777 == 0o700
        assert (root / "registry.db").stat().st_mode & 0o777 == 0o600


def test_reading_creates_nothing(home):
    assert home.out("discover") == "(no identities)"
    assert home.out("whoami") == ""
    assert "no identity found" in home.error("current", env={"AGENT_ID_SESSION_ID": "s"})
    assert not home.root.exists() and not home.config.exists()


@pytest.mark.parametrize("command", ["register", "lookup", "current", "annotate"])
def test_without_a_session_the_error_says_how_to_give_one(home, command):
    assert "no session ID found" in home.error(command)


def test_lookup_reads_sloppy_names_like_clean_ones(home):
    agent = home.json("register", "s-1")
    sloppy = "  " + agent["name"].swapcase().replace(" ", "  ") + " "
    for identifier in ("s-1", agent["name"], sloppy, agent["slug"].upper()):
        assert home.out("lookup", identifier) == agent["name"]
    assert home.out("current", env={"AGENT_ID_SESSION_ID": "s-1"}) == agent["name"]
    assert "no identity found" in home.error("lookup", "Nobody At of All")


def test_fields_change_independently(home):
    home.run("register", "s")
    home.run("annotate", "s", "--summary", " two\n\twords ", "--cwd", "/srv")
    home.run("annotate", "s", "--extension", 'ci={"a":1}', "--extension", 'omp={"keep":true}')
    record = home.json("annotate", "s", "--state", "Working", "--extension", 'ci={"b":2}')
    assert (record["summary"]["text"], record["cwd"]) == ("two words", "/srv")
    assert record["extensions"]["ci"]["data"] == {"b": 2}
    assert record["extensions"]["omp"]["data"] == {"keep": True, "state": record["state"]}
    assert record["state"]["value"] == "working"
    clears = ("--clear-summary", "--clear-state", "--clear-cwd", "--clear-extension", "ci")
    record = home.json("annotate", "s", *clears)
    assert (record["summary"], record["cwd"], record["state"]["value"]) == (None, None, "unknown")
    assert {owner: each["data"] for owner, each in record["extensions"].items()} == {
        "omp": {"keep": True}
    }


def test_a_bare_state_in_the_omp_extension_counts_and_is_given_a_time(home):
    home.run("register", "s")
    record = home.json("annotate", "s", "--extension", 'omp={"state":"blocked"}')
    assert record["state"]["value"] == "blocked"
    assert record["extensions"]["omp"]["data"]["state"] == record["state"]
    assert home.json("annotate", "s", "--clear-extension", "omp")["state"]["value"] == "unknown"


BAD_ANNOTATIONS = {
    "nothing to change": [],
    "set and cleared together": ["--summary", "a", "--clear-summary"],
    "extensions.ci cannot be set and cleared": ["--extension", "ci=1", "--clear-extension", "ci"],
    "summary is empty": ["--summary", "  "],
    "limit is 240": ["--summary", "x" * 241],
    "use one of: working": ["--state", "unknown"],
    "control characters": ["--cwd", "/a\tb"],
    "limit is 4,096": ["--cwd", "/" + "a" * 4096],
    "OWNER=JSON": ["--extension", "ci"],
    "lower-case letter": ["--extension", "CI=1"],
    "limit is 64": ["--extension", "a" * 65 + "=1"],
    "not valid JSON": ["--extension", "ci={"],
    "NaN": ["--extension", "ci=NaN"],
    "Infinity": ["--extension", "ci=1e999"],
    "surrogate": ["--extension", 'ci="\\ud800"'],
    "16 KiB": ["--extension", f'ci="{"x" * 16383}"'],
    "32 levels": ["--extension", "ci=" + "[" * 33 + "]" * 33],
    "; flatten it": ["--extension", "ci=" + "[" * 50_000 + "]" * 50_000],
    "65 extension owners": [f"--extension=o{number}=1" for number in range(65)],
    "one word": ["--alias", "two words"],
    "no identity found": ["--summary", "valid", "--waiting-on", "nobody"],
    "is you": ["--waiting-on", "s"],
}


@pytest.mark.parametrize("cause", BAD_ANNOTATIONS)
def test_a_bad_annotation_names_its_cause_and_changes_nothing(home, cause):
    before = home.json("register", "s")
    assert cause in home.error("annotate", "s", *BAD_ANNOTATIONS[cause])
    assert home.json("lookup", "s") == before


def test_values_at_each_limit_are_accepted(home):
    session = "s" * 200
    home.run("register", session)
    deep, full = "a=" + "[" * 32 + "]" * 32, f'b="{"x" * 16382}"'
    others = [f"--extension=o{number}=1" for number in range(62)]
    extensions = ["--extension", deep, "--extension", full, *others]
    record = home.json("annotate", session, "--summary", "é" * 240, *extensions)
    assert len(record["extensions"]) == 64
    assert "65 extension owners" in home.error("annotate", session, "--extension", "more=1")


@pytest.mark.parametrize("session", ["../escape", "..", "a b", "é", "s" * 201])
def test_a_bad_session_id_is_refused(home, session):
    assert "session ID" in home.error("register", session)
    assert home.json("discover", "--all") == []


def test_annotate_does_not_register(home):
    assert "no identity registered" in home.error("annotate", "s", "--summary", "x")


@pytest.mark.parametrize(
    "env",
    [
        {"LC_ALL": "C"},
        {"PYTHONIOENCODING": "cp1252"},
        {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
    ],
)
def test_cjk_and_emoji_round_trip_in_any_locale(home, env):
    (directory := home.path / "项目").mkdir()
    options = {"env": env, "cwd": directory}
    home.run("register", "s", **options)
    home.run("annotate", "s", "--summary", "修复 👩‍💻", "--cwd", directory, **options)
    assert home.out("discover", **options).endswith(f"summary:修复 👩‍💻\tcwd:{directory}")
    assert home.json("lookup", "s", **options)["summary"]["text"] == "修复 👩‍💻"


def test_discover_in_a_pipe_is_one_tab_separated_line_each(home):
    old, new = home.out("register", "old"), home.out("register", "new")
    home.run("annotate", "new", "--summary", "Hi", "--cwd", "/srv", "--state", "idle")
    lines = [f"{new}\tnew\tstate:idle\tsummary:Hi\tcwd:/srv", f"{old}\told\tstate:unknown"]
    assert home.out("discover").splitlines() == lines
    home.run("annotate", "old", "--state", "stopped")
    assert home.out("discover") == lines[0]
    assert home.out("discover", "--all").startswith(f"{old}\told\tstate:stopped\n")


def test_filters_apply_before_the_limit_and_a_cut_list_says_so(home):
    oldest = [seeding.agent(number, realm="Rare", alias=f"Odd_{number}") for number in range(5)]
    live = [seeding.agent(number) for number in range(5, 25)]
    stopped = [seeding.agent(number, ended=seeding.STOPPED) for number in range(25, 525)]
    seeding.seed(home, oldest + live + stopped)
    expected = [f"seed-{number}" for number in range(4, -1, -1)]
    for only in (["--realm", "rare"], ["--query", "ODD_"], ["--realm", "Rare", "--all"]):
        assert [each["session_id"] for each in home.json("discover", *only)] == expected
    cut = home.run("discover")
    assert len(cut.stdout.splitlines()) == 20 and "--limit 0" in cut.stderr
    assert home.run("discover", "--limit", "25").stderr == ""
    assert len(home.json("discover", "--all", "--limit", "0")) == 525
    assert len(home.json("discover", "--state", "stopped", "--limit", "0")) == 500
    assert home.json("discover", "--query", "%") == home.json("discover", "--recent", "1") == []
    assert "non-negative" in home.error("discover", "--recent", "-1")
    assert (
        home.json("discover", "--recent", "15m") == [] != home.json("discover", "--recent", "9999w")
    )
    assert "90s, 15m, 2h or 7d" in home.run("discover", "--recent", "soon", check=False).stderr
    assert home.json("discover", "--scope", "project") == home.json("discover", "--scope", "repo")


@pytest.mark.parametrize(
    "cutoff",
    ["1970-01-02", "1970-01-02T00:00:00Z", "1970-01-02T02:00:00+02:00", "1970-01-02 00:00z"],
)
def test_prune_reads_each_form_of_a_moment(home, cutoff):
    seeding.seed(home, [seeding.agent(86398), seeding.agent(86399)])
    assert home.out("prune", "--before", cutoff, "--dry-run").splitlines() == [
        "would prune 1 identities before 1970-01-02 00:00:00 UTC",
        "Nigdji Seed of Test\tseed-86398\tupdated:1970-01-01 23:59:59 UTC",
    ]


def test_prune_reports_what_it_removed(home):
    agent = home.json("register", "s")
    assert home.json("prune", "--before", "9999-01-01", "--dry-run")["removed"] == []
    report = home.json("prune", "--before", "9999-01-01")
    brief = {key: agent[key] for key in ("session_id", "name", "slug", "updated_at")}
    assert report["removed"] == [brief | {"claim_removed": True}]
    assert (report["candidates"], report["errors"], report["dry_run"]) == ([agent], [], False)
    assert "no identity found" in home.error("lookup", agent["slug"])


@pytest.mark.parametrize(
    ("moment", "cause"),
    [
        ("01/02/2026", "ambiguous between day and month"),
        ("2026-08-01T10:00:00", "ambiguous without a time zone"),
        ("2026-02-30", "not a real date"),
        ("yesterday", "not a timestamp"),
    ],
)
def test_a_doubtful_moment_is_refused_by_name(home, moment, cause):
    error = home.error("prune", "--before", moment)
    assert cause in error and moment in error


def test_prime_has_a_prelude_and_a_json_form(home):
    whole, prelude = home.out("prime"), home.out("prime", "--prelude")
    assert whole.startswith(prelude) and "## Commands" in whole and "## Commands" not in prelude
    assert home.json("prime") == {"documentation": whole}


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_with_examples(home, command):
    assert f"agent-id {command}" in home.out(command, "--help").partition("examples:")[2]


def test_version_and_usage_errors(home):
    assert home.out("--version") == f"agent-id {__version__}"
    assert "examples:" in home.out("--help")
    assert "invalid choice" in home.error("dicsover")
    assert "agent-id discover --help" in home.error("discover", "--limit", "many")
