"""Profiles from the user's side: layers, history, review and the editor."""

import re
import shlex
from pathlib import Path

import pytest

from identity.model.errors import Refused
from identity.model.revisions import Edit
from tests.support.home import CLI

AGENT = {"AGENT_ID_SESSION_ID": "agent"}


def prompt(home, *args, **options):
    return home.json("config", "show", *args, **options)["system_prompt"]


def editor(script):
    return {"EDITOR": f"sh -c {shlex.quote(script)} editor"}


@pytest.fixture
def reviewing(home):
    home.run("register", "agent")
    home.run("config", "set", "Base.")
    home.settings('self_edit = "review"')
    return home


def test_layers_join_in_order_and_show_names_each(home):
    patch = "--extra-config"
    home.run("config", "set", "--role", "qa", "Role.", patch, '{"a": {"y": 3}}')
    home.run("config", "set", "Project.", patch, '{"a": {"x": 2}, "b": 1}')
    home.run("config", "set", "--scope", "user", "User.", patch, '{"a": {"x": 1, "z": 1}}')
    home.run("config", "set", patch, '{"b": null}')
    shown = home.json("config", "show", "--role", "qa")
    assert shown["system_prompt"] == "User.\n\nProject.\n\nRole."
    assert (shown["extra_config"], shown["revision"]) == ({"a": {"x": 2, "y": 3, "z": 1}}, 4)
    assert prompt(home) == "User.\n\nProject."
    assert prompt(home, "--role", "qa", cwd=home.path) == "User."
    text = home.out("config", "show", "--role", "qa")
    assert re.findall(r"== (\w+) layer.*\n(.*)", text) == [
        ("user", "User."),
        ("project", "Project."),
        ("role", "Role."),
    ]


def test_rollback_restores_the_exact_text_as_a_new_revision(home):
    exact = "  First,\r\n\twith space 👩‍💻 \n"
    home.run("config", "set", exact)
    home.run("config", "set", "Second.", "--extra-config", '{"k": 1}', "--reason", "why not")
    result = home.json("config", "rollback", "1")
    assert (result["revision"], result["current_config"]["extra_config"]) == (3, {})
    assert prompt(home) == exact
    history = home.json("config", "history")
    assert [each["system_prompt"] for each in history] == [exact, "Second.", exact]
    assert (history[1]["author"], history[1]["reason"]) == ("user", "why not")
    home.run("config", "rollback", "0")
    assert prompt(home) == ""
    assert "no revision 9" in home.error("config", "rollback", "9")


def test_a_profile_outlives_a_new_origin_and_its_author(home):
    author = home.out("register", "agent")
    home.run("config", "set", "Before git.")
    home.repository(home.project)
    home.run("config", "set", "--append", "Before an origin.", env=AGENT)
    home.git("remote", "add", "origin", "git@example.com:o/r.git")
    home.run("prune", "--before", "9999-01-01")
    assert prompt(home) == "Before git.\nBefore an origin."
    carried, *earlier = home.json("config", "history")
    assert "carried over" in carried["reason"]
    assert [each["author"] for each in earlier] == [author, "user"]
    home.run("config", "set", "--append", "After.")
    clone = home.repository(home.path / "clone", "https://example.com/o/r")
    assert prompt(home, cwd=clone) == "Before git.\nBefore an origin.\nAfter."


def test_a_reviewed_change_applies_only_once_the_user_approves(reviewing):
    home = reviewing
    assert home.json("config", "set", "Mine.", env=AGENT)["status"] == "pending"
    assert prompt(home) == "Base." and "Mine." not in home.out("prime", env=AGENT)
    assert "Awaiting review" in home.out("config", "show")
    assert home.out("statusline", env=AGENT).endswith("1 change to review")
    assert "an agent may not approve" in home.error("config", "approve", "2", env=AGENT)
    home.run("config", "approve", "2")
    assert prompt(home) == "Mine." and "review" not in home.out("statusline", env=AGENT)
    assert "already approved" in home.error("config", "reject", "2")


def test_approving_a_stale_proposal_loses_nothing_silently(reviewing):
    home = reviewing
    home.run("config", "set", "--append", "Appended.", env=AGENT)
    home.run("config", "set", "Replaced.", env=AGENT)
    home.run("config", "set", "--extra-config", '{"k": 1}', env=AGENT)
    home.run("config", "set", "The user's.", "--extra-config", '{"k": 2}')
    home.run("config", "approve", "2")
    assert prompt(home) == "The user's.\nAppended."
    for stale in ("3", "4"):
        assert "would overwrite" in home.error("config", "approve", stale)
    assert "-The user's." in home.out("config", "diff", "3")
    home.run("config", "reject", "4")
    home.run("config", "approve", "3", "--force")
    shown = home.json("config", "show")
    assert (shown["system_prompt"], shown["extra_config"]) == ("Replaced.", {"k": 2})


def test_the_variable_can_tighten_but_not_loosen(reviewing):
    home = reviewing
    loose, tight = ({"AGENT_ID_SELF_EDIT": mode} | AGENT for mode in ("open", "locked"))
    assert home.json("config", "set", "Mine.", env=loose)["status"] == "pending"
    for change in (["set", "Mine."], ["rollback", "0"], ["edit"]):
        assert "locked" in home.error("config", *change, env=tight)
    home.run("export", "out")
    assert "forbids an agent to import" in home.error("import", "out", env=AGENT)


@pytest.mark.posix("an editor written for sh")
def test_edit_saves_what_the_editor_wrote(home):
    home.run("config", "set", "One.")
    home.run("config", "edit", env=editor("true"))
    assert len(home.json("config", "history")) == 1
    home.run("config", "edit", env=editor('echo Two. >> "$1"'))
    assert prompt(home) == "One.\nTwo."


@pytest.mark.posix("an editor written for sh")
def test_edit_keeps_the_text_when_somebody_else_wrote_first(home):
    racing = editor(f'echo Mine. > "$1"; {shlex.quote(CLI)} config set Theirs.')
    error = home.error("config", "edit", env=racing | {"TMPDIR": str(home.path)})
    kept = re.search(r"kept in (\S+)", error)[1]
    assert "conflict" in error and Path(kept).read_text() == "Mine.\n" and prompt(home) == "Theirs."
    home.run("config", "set", "--file", kept)
    assert prompt(home) == "Mine."


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "nothing to change"),
        (["x" * 8001], "limit is 8,000"),
        (["--append", "x" * 7996], "limit is 8,000"),
        (["--extra-config", f'{{"b": "{"x" * 9000}"}}'], "16 KiB"),
        (["--extra-config", "[1]"], "must be a JSON object"),
        (["--scope", "role", "x"], "no role"),
        (["--clear", "all"], "use one of"),
        (["--file", "missing"], "no file missing"),
    ],
)
def test_a_bad_change_names_its_cause_and_changes_nothing(home, arguments, cause):
    home.run("config", "set", "Base.", "--extra-config", f'{{"a": "{"x" * 9000}"}}')
    assert cause in home.error("config", "set", *arguments)
    assert len(home.json("config", "history")) == 1


def test_true_is_a_change_from_one(home):
    for value in ("1", "true"):
        home.run("config", "set", "--extra-config", f'{{"a": {value}}}')
    assert home.json("config", "show")["extra_config"]["a"] is True


def test_a_profile_can_be_carried_to_a_renamed_checkout(home):
    home.run("config", "set", "Rule.")
    (renamed := home.path / "renamed").mkdir()
    told = home.out("config", "rollback", "1", cwd=renamed)
    assert told.startswith("Nothing changed") and "another project" in told
    home.run(*told.rpartition(": agent-id ")[2].split(), cwd=renamed)
    assert prompt(home, cwd=renamed) == "Rule."


def test_a_repeated_proposal_is_one_and_its_hidden_characters_show(reviewing):
    for _ in range(2):
        assert (
            reviewing.json("config", "set", "--append", "A\u202e\U000e0041", env=AGENT)["revision"]
            == 2
        )
    assert "+A\\u202e\\U000e0041" in reviewing.out("config", "diff")


def test_a_revision_from_the_future_is_a_conflict(machine):
    machine.shell().profiles().configure(Edit(system_prompt="One."))
    with pytest.raises(Refused, match="you expected revision 2"):
        machine.shell().profiles().configure(Edit(system_prompt="Two."), expected=2)


def test_a_stale_proposal_to_clear_needs_force(home, machine):
    home.settings('self_edit = "review"')
    machine.shell().profiles().configure(Edit(system_prompt="One."))
    machine.shell(session_id="agent").register()
    machine.shell(session_id="agent").profiles().configure(Edit(clear=("system_prompt",)))
    machine.shell().profiles().configure(Edit(append_prompt="Two."))
    with pytest.raises(Refused, match="--force"):
        machine.shell().profiles().approve(2, force=False)
    assert machine.shell().profiles().approve(2, force=True).profile.system_prompt == ""
