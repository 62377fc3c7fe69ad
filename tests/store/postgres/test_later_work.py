"""Work that outlasts an outage: kept events, notifications, and commands that keep running."""

import json
import socket
import subprocess
from contextlib import contextmanager
from unittest import mock

import pytest

from identity.model.errors import Unavailable
from identity.store.store import Store
from tests.support import claude as cc
from tests.support.bell import Bell
from tests.support.conversation import Conversation
from tests.support.home import CLI, wait_for
from tests.support.postgres import PASSWORD, USER, running_postgres

pytestmark = pytest.mark.postgres


@pytest.mark.parametrize("is_served", [False, True])
def test_a_dialog_early_in_a_long_outage_rings_when_it_is_over(
    home, harness, url, postgres, is_served
):
    bell = Bell(home, f'database_url = "{url}"')
    home.run("register", "first")
    cc.start(claude := harness(), "A")
    if is_served:
        claude.serve()
        claude.call("whoami")
    claude.hook(cc.event(cc.PROMPT, "A"))
    postgres.stop()
    claude.hook(cc.event("PermissionRequest.mcp", "A"))
    with socket.create_server(("127.0.0.1", postgres.port)) as refusing:
        refusing.settimeout(60)
        for _ in range(12):  # Nobody gives up after a few attempts.
            refusing.accept()[0].close()
    postgres.start()
    wait_for(lambda: bell.reasons)
    assert (bell.reasons, cc.state(home, "A")) == (["permission"], "blocked")


def test_a_hundred_kept_events_take_one_hook_few_round_trips(laptop, machine, proxy):
    laptop.repository(laptop.project)
    (ada := Conversation(machine, "A")).prompt()
    with mock.patch.object(Store, "writing", side_effect=Unavailable("away")):
        for number in range(100):
            ada.edit(f"{number}.py")
    proxy.messages.clear()
    ada.finish()
    assert len(proxy.messages) < 25  # At 30 ms each, that is well within a hook's time.
    assert (ada.state, len(ada.snapshot.files)) == (("idle", "finished"), 100)


@contextmanager
def running(home, *args):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([CLI, *args], env=home.env, cwd=home.project, **options) as command:
        try:
            yield command
        finally:
            command.kill()


def test_commands_that_keep_running_survive_a_failover(home):
    with running_postgres() as first:
        database = first.create_database()
        home.settings(f'database_url = "{first.url(database)}"')
        for name in ("worker", "waiter"):
            home.run("register", name)
        with first.standby() as second:
            hosts = f"127.0.0.1:{first.port},127.0.0.1:{second.port}"
            home.settings(f'database_url = "postgresql://{USER}:{PASSWORD}@{hosts}/{database}"')
            home.env["AGENT_ID_SESSION_ID"] = "waiter"
            with (
                running(home, "log", "--follow", "--json") as log,
                running(home, "watch", "--json") as watch,
                running(home, "wait", "worker") as wait,
            ):
                assert json.loads(log.stdout.readline())["state"] == "waiting"
                watch.stdout.readline()
                first.stop()
                assert "cannot be reached" in log.stderr.readline()
                second.promote()
                first.demote()
                first.start()
                home.run("annotate", "worker", "--state", "idle")
                assert wait.wait(60) == 0
                assert any('"idle"' in line for line in log.stdout)
                assert any('"idle"' in line for line in watch.stdout)
