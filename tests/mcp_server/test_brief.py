"""Brief replies hold what a model acts on, in far fewer bytes."""

import re

from identity.agents.annotate import Annotation
from identity.agents.discover import Query
from identity.model.text import safe_json
from identity.views.for_agents.replies import brief_discovery, discovery
from tests.support import claude as cc


def test_a_brief_list_of_ten_is_at_most_two_fifths_of_the_full_one(home, machine, talk):
    home.repository(home.project, "git@example.com:team/shop.git")
    for number in range(10):
        (agent := talk(f"1459e5b0-78c7-416d-9122-711a87b219b{number}")).prompt()
        agent.shell.annotate(Annotation(summary="Fixing the rounding of prices in the basket"))
    brief, full = (
        view(machine.shell().discover(Query())).to_dict() for view in (brief_discovery, discovery)
    )
    assert len(brief["agents"]) == 10 and len(safe_json(brief)) <= 0.4 * len(safe_json(full))


def test_brief_tools_give_ages_and_the_default_keeps_every_field(harness):
    claude = harness()
    assert "whoami" not in cc.start(claude, "A")
    (listed,), me = claude.call("discover", brief=True)["agents"], claude.call("whoami", brief=True)
    assert re.fullmatch(r"\d+[sm]", listed["age"]) and "session_id" not in listed
    assert (me["identity"]["name"], me["identity"]["state_reason"]) == (listed["name"], "new")
    assert "current_config" not in me and "current_config" in claude.call("whoami")
