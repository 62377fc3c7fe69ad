"""One agent's whole life, through the commands that `setup` wrote. The gate runs it under Wine."""

import json

import psutil
import pytest

from tests.setup.helpers import settings
from tests.support import claude as cc
from tests.support.home import wait_for
from tests.support.portable import WINDOWS


@pytest.mark.processes("the installed commands")
def test_from_setup_to_removal(home, harness):
    (project := home.path / "José's café").mkdir()
    home.run("setup", "claude", "--yes")
    (hook,) = settings(home)["hooks"]["SessionStart"][0]["hooks"]
    argv = [hook["command"], *hook["args"]] if WINDOWS else ["sh", "-c", hook["command"]]

    claude = harness(cwd=project)
    claude.serve()
    _, reply, _ = claude.run(*argv, stdin=json.dumps(cc.event(cc.START, "A", cwd=str(project))))
    name = claude.shell("agent-id whoami")
    assert name and name in cc.context(json.loads(reply))
    assert name in claude.shell("agent-id statusline", stdin='{"session_id": "A"}')
    assert claude.call("whoami")["label"] == name
    claude.call("annotate", summary="Fixing 日付")
    (record,) = home.json("discover")
    assert (record["summary"]["text"], record["cwd"]) == ("Fixing 日付", str(project))

    started = psutil.Process(claude.process.pid).children(recursive=True)
    claude.kill()
    assert cc.state(home, "A") == "stopped"
    wait_for(lambda: all(map(has_ended, started)))
    home.run("doctor")
    home.run("setup", "--remove", "--yes")
    assert not (home.path / ".claude").exists()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
