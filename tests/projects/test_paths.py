"""A path is the file system's bytes, whatever the locale and however it is shown."""
# ruff: noqa: F811

import os
import re
import subprocess
import sys

import pytest

from identity.agents.discover import Query
from identity.model.revisions import Edit
from tests.support import claude as cc
from tests.support.both_stores import connect, database, machine, postgres  # noqa: F401
from tests.support.home import Home

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows any bytes")

LATIN_1 = os.fsdecode(b"caf\xe9")
LOOK_ALIKE = [
    (LATIN_1, os.fsdecode(b"caf\xe8")),
    ("app ", "app"),
    ("app\u200f", "app"),
    ("a\x1b[2J\nb", "ab"),
]


@pytest.mark.parametrize(("name", "twin"), LOOK_ALIKE, ids=ascii)
def test_an_odd_folder_is_its_own_project_and_its_edits_are_seen(home, machine, talk, name, twin):
    odd, other = home.repository(home.path / name), home.repository(home.path / twin)
    machine.shell(cwd=odd).profiles().configure(Edit(append_prompt="Deploy to staging."))
    assert "Deploy" not in talk("eve", cwd=other).start_context
    ada, bob = talk("ada", cwd=odd), talk("bob", cwd=odd)
    assert "Deploy" in ada.start_context
    ada.edit(f"{name}/{name}")
    notice = bob.edit(f"{name}/{name}")
    assert ada.name in notice and all(map(str.isprintable, notice.split("\nagent-id: ")))
    for command in (["lookup", "ada"], ["lookup", "ada", "--json"], ["who", name], ["discover"]):
        assert re.sub("[\t\n]", "", home.out(*command, cwd=odd)).isprintable()
    for wanted, editors in ((name, {"ada", "bob"}), (twin, set())):
        found = machine.shell(cwd=odd).discover(Query(file=f"{odd / wanted}/"))
        assert {each.agent.session_id for each in found} == editors


def test_a_folder_is_found_although_the_harness_could_not_spell_it(home, machine):
    folder = home.repository(home.path / LATIN_1)
    machine.shell(cwd=folder).profiles().configure(Edit(append_prompt="Deploy to staging."))
    start = cc.event(cc.START, "ada", cwd=str(home.path / "caf\ufffd"))
    assert "Deploy" in cc.context(machine.hook(machine.start("claude"), start, cwd=folder))


@pytest.mark.parametrize("name", [LATIN_1, "app\u200f", "app "], ids=ascii)
def test_a_record_in_an_odd_folder_comes_back_whole_from_a_backup(home, machine, talk, name):
    folder = home.repository(home.path / name)
    talk("ada", cwd=folder).edit(name)
    home.run("config", "set", "Deploy to staging.", cwd=folder)
    home.run("export", backup := home.path / "backup")
    other = Home(home.path / "other", starts_processes=False)
    other.run("import", backup)
    other.run("export", again := home.path / "again")
    for file in ("details.jsonl", "edits.jsonl", "profiles.jsonl", "by-session/ada.json"):
        assert (again / file).read_bytes() == (backup / file).read_bytes()
    assert "\\ud" not in (backup / "by-session/ada.json").read_text()  # Rust would refuse it.
    assert other.json("config", "show", cwd=folder)["system_prompt"] == "Deploy to staging."


@pytest.mark.processes
@pytest.mark.anyio
async def test_a_client_in_a_latin_1_folder_saves_for_that_project_alone(home):
    folder = home.repository(home.path / LATIN_1)
    async with home.client(cwd=folder) as client:
        for tool, arguments in (
            ("register", {}),
            ("configure", {"append_prompt": "Deploy to staging."}),
            ("whoami", {}),
            ("discover", {}),
            ("prime", {}),
        ):
            assert not (await client.call_tool(tool, arguments)).is_error
        assert "caf\ufffd" in home.out("discover", cwd=folder)
    assert "Deploy" in home.out("config", "show", cwd=folder)
    assert "Deploy" not in home.out("config", "show")


@pytest.mark.processes
def test_a_folder_is_the_same_project_under_any_locale(home):
    folder, ascii_only = home.repository(home.path / "café"), {"LC_ALL": "C", "PYTHONUTF8": "0"}
    home.run("config", "set", "Déployer.", cwd=folder, env=ascii_only)
    assert "Déployer." in home.out("config", "show", cwd=folder)


def test_the_printed_way_back_leads_to_the_very_folder(home, machine, talk):
    (folder := home.path / f"{LATIN_1}\u200f").mkdir()
    talk("ada", cwd=folder).send("SessionEnd.clear", reason="prompt_input_exit")
    change_folder = str(machine.shell().desk.plan_resumption("ada").command).partition(" && ")[0]
    there = subprocess.check_output(["bash", "-c", f"{change_folder} && pwd"], env=home.env)
    assert there == os.fsencode(folder) + b"\n"
