"""A change that names a role reaches that role and nobody else."""

import pytest

from identity.model.revisions import Edit
from tests.support import claude as cc
from tests.support.home import Home


def prompt(machine, role, cwd=None):
    env = {"AGENT_ID_ROLE": role} if role else {}
    return machine.shell(env=env, cwd=cwd).whoami().current_config.system_prompt.split()


def test_layers_join_from_general_to_particular_and_a_role_everywhere_is_only_that_roles(
    home, machine
):
    home.run("config", "set", "--role", "reviewer", "--scope", "project", "role-here")
    home.run("config", "set", "project")
    home.run("config", "set", "--role", "reviewer", "--scope", "user", "role-everywhere")
    home.run("config", "set", "--scope", "user", "user")
    assert prompt(machine, "reviewer") == ["user", "role-everywhere", "project", "role-here"]
    assert prompt(machine, None) == prompt(machine, "tester") == ["user", "project"]
    for elsewhere in (home.path, home.repository(home.path / "other")):
        assert prompt(machine, "reviewer", elsewhere) == ["user", "role-everywhere"]
    home.run("config", "rollback", "0", "--role", "reviewer", "--scope", "user")
    assert prompt(machine, "reviewer") == ["user", "project", "role-here"]
    home.run("config", "rollback", "3")
    assert prompt(machine, "reviewer", home.path) == ["user", "role-everywhere"]


@pytest.mark.parametrize("scope", [{}, {"scope": "user"}, {"scope": "project"}])
def test_the_tool_takes_a_role(harness, machine, scope):
    cc.start(claude := harness(), "A")
    saved = claude.call("configure", role="reviewer", append_prompt="Doubt.", **scope)
    assert saved["role"] == "reviewer" and "ignored" not in saved
    assert (prompt(machine, "reviewer"), prompt(machine, None)) == (["Doubt."], [])


def test_an_agent_with_a_role_still_reaches_everyone_through_the_user_layer(machine):
    machine.shell(env={"AGENT_ID_ROLE": "qa"}).profiles("user").configure(
        Edit(append_prompt="All.")
    )
    assert prompt(machine, None) == ["All."]


def test_a_role_everywhere_travels_in_a_backup(home, tmp_path):
    home.run("config", "set", "--role", "reviewer", "--scope", "user", "Doubt.")
    home.run("export", tmp_path / "out")
    (other := Home(tmp_path / "other")).run("import", tmp_path / "out")
    assert other.json("config", "show", "--role", "reviewer")["system_prompt"] == "Doubt."
    assert other.json("config", "show")["system_prompt"] == ""


def test_a_named_role_is_shown_and_rolled_back_in_its_own_layer(home, machine):
    for text in ("one", "two"):
        home.run("config", "set", "--append", text)
    home.run("config", "rollback", "1", "--role", "qa")
    assert (prompt(machine, None), prompt(machine, "qa")) == (["one", "two"], ["one", "two", "one"])
    home.run("config", "set", "--scope", "project", "--role", "qa", "three")
    assert "three" in home.out("config", "show", "--scope", "project", "--role", "qa")
