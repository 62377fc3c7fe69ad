"""The public Python API, in this process."""

import inspect
import json
import os
import re
import subprocess
import sys
import typing
from pathlib import Path

import pytest

import identity
from identity.model.tools import TOOLS
from mcp_server import tools
from tests.support import claude as cc


@pytest.fixture
def at_home(home, monkeypatch):
    monkeypatch.setattr(os, "environ", home.env)
    monkeypatch.chdir(home.project)


def test_the_api_is_short_and_loads_on_first_use():
    assert identity.__all__ == ["Connection", "Refused", "Unavailable", "__version__", "connect"]
    assert all(hasattr(identity, name) for name in identity.__all__) and not hasattr(
        identity, "Request"
    )
    code = "import sys, identity; print([name for name in sys.modules if 'identity.' in name])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.parametrize("name", TOOLS)
def test_each_tool_has_a_method_with_its_arguments_and_defaults(name):
    _, *parameters = inspect.signature(getattr(identity.Connection, name)).parameters.values()
    fields = tools.TOOLS[name].arguments.model_fields
    assert {each.name for each in parameters} == fields.keys()
    for each in parameters:
        assert fields[each.name].is_required() or (each.default or None) == (
            fields[each.name].default or None
        )


def test_results_have_the_fields_of_the_tools_json(harness, at_home):
    cc.start(claude := harness(), "A")
    with identity.connect("A") as me:
        me.annotate(summary="Mending nets", extensions={"ci": [1]}, clear=["alias"])
        assert me.configure(append_prompt="Be brief.", extra_config={"a": 1}).revision == 1
        assert me.lookup("A").to_dict() == claude.call("lookup", identifier="A")
        assert me.discover().to_dict() == claude.call("discover")
        assert me.whoami().to_dict() == claude.call("whoami", session_id="A")
        assert me.prime() == claude.call("prime")
        (agent,) = me.discover(scope="all").agents
    assert (agent.summary, agent.self, agent.alias) == ("Mending nets", True, None)
    assert "blocked" in typing.get_args(typing.get_type_hints(type(agent))["state"])
    with pytest.raises(AttributeError, match="frozen"):
        agent.summary = "Changed"


def test_it_finds_its_caller_as_a_command_does(home, harness):
    cc.start(claude := harness(), "A")
    code = "import identity; print(identity.connect().whoami().label)"
    assert claude.run(sys.executable, "-c", code)[1] == home.out("lookup", "A") + "\n"


def test_failures_are_of_the_two_public_kinds(home, at_home):
    with identity.connect() as nobody:
        assert nobody.whoami().registered is False and not home.root.exists()
        with pytest.raises(identity.Refused, match="no session ID"):
            nobody.register()
        nobody.register(session_id="s")
        with pytest.raises(identity.Refused, match="is not JSON"):
            nobody.annotate(session_id="s", extensions={"x": {1, 2}})
    (home.root / "registry.db").write_text("garbage" * 99)
    with identity.connect("s") as me, pytest.raises(identity.Unavailable, match="move it aside"):
        me.whoami()


def test_a_directory_may_be_a_path(home, at_home):
    with identity.connect("me") as me:
        assert me.register(cwd=home.path).cwd == str(home.path)
        assert me.annotate(cwd=home.project).cwd == str(home.project)


@pytest.mark.parametrize(
    ("method", "arguments", "fault"),
    [
        ("discover", {"limit": "5"}, "limit: input should be a valid integer; got '5'"),
        ("discover", {"limit": True}, "limit: input should be a valid integer"),
        ("discover", {"state": "busy"}, "state 'busy' is not known; use one of: working"),
        ("discover", {"limt": 5}, "limt: unexpected keyword argument"),
        ("annotate", {"files": "a.py"}, "files: input should be a list; got 'a.py'"),
        ("annotate", {"files": Path("a.py")}, "files: input should be a list"),
        ("annotate", {"files": [1]}, "files: input should be a valid string; got 1"),
        ("annotate", {"summary": 1}, "summary: input should be a valid string"),
        ("whoami", {"brief": "no"}, "brief: input should be a valid boolean"),
        ("configure", {"extra_config": "{}"}, "extra_config: input should be"),
        ("wait", {"identifier": None}, "identifier: input should be a valid string"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named_and_changes_nothing(
    home, at_home, method, arguments, fault
):
    with identity.connect("worker") as me, pytest.raises(identity.Refused, match=re.escape(fault)):
        getattr(me, method)(**arguments)
    assert not home.root.exists()


def test_an_argument_without_a_keyword_is_named_too(at_home):
    with pytest.raises(identity.Refused, match=r"^session_id: "):
        identity.connect(7)
    with identity.connect() as me, pytest.raises(identity.Refused, match=r"^identifier: "):
        me.lookup(7)


def test_right_arguments_pass_in_all_their_forms(home, at_home):
    with identity.connect("worker") as me:
        me.register()
        after = me.annotate(files=("a.py", home.project / "b.py"), state="Working")
        assert (after.files, after.state) == (("b.py", "a.py"), "working")
        as_dict = me.discover(recent_hours=1, scope="ALL").to_dict()
    assert as_dict == json.loads(json.dumps(as_dict))
    assert as_dict["agents"][0]["files"] == ["b.py", "a.py"]
