import json
import subprocess
from contextlib import closing

import pytest

from identity.agents.discover import Query
from identity.callers.caller import Sender
from identity.request import Request
from identity.store.registry import Registry
from tests.lab.harnesses import HARNESSES, Codex
from tests.support.home import CLI


@pytest.fixture
def real(home, warm_cache):
    """Makes a real harness in the scratch home, wired by `agent-id setup` and nothing else."""

    made = []

    def make(name, *, project=home.project, setup=True, trust=True, env=None, cli=CLI):
        agent = HARNESSES[name](home.path, project)
        made.append(agent)
        agent.env |= env or {}
        if setup:
            subprocess.run(
                [cli, "setup", agent.name, "--yes"],
                env=agent.env,
                check=True,
                stdout=subprocess.DEVNULL,
            )
        if trust and isinstance(agent, Codex):
            agent.trust_hooks()
        return agent

    yield make
    for agent in made:
        agent.close()
    log = home.root / "problems.log"
    assert not log.exists(), log.read_text()


@pytest.fixture
def listed(home):
    """The registry's records, oldest first: the live ones, or with `--all` every one."""

    def records(*flags, env=None):
        found = json.loads(home.out("discover", "--json", *flags, env=env))
        return sorted(found, key=lambda record: record["created_at"])

    return records


@pytest.fixture
def standing(home):
    """Each agent's state and its reason, oldest first. It is cheap enough to poll."""

    def read():
        with closing(Registry(home.env)) as registry:
            session = Request(registry, Sender(env=home.env))
            found = session.discover(Query(scope="all", include_stopped=True))
            found = sorted(found, key=lambda each: each.agent.created_at)
        return [" ".join(filter(None, (each.state.value, each.state.reason))) for each in found]

    return read
