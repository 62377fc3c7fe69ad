"""The table gives its width to what matters most."""

import io
import time

import pytest
from rich.cells import cell_len
from rich.console import Console

from identity.agents.discover import Query
from identity.cli.table import agent_table
from identity.model.agent import Dialog, Summary
from tests.support import seeding

BRANCH = "feature/keep-the-basket-on-decline"
TASK = "Rewrite the checkout form, so that a declined card no longer empties the 買い物かご"


def asking(number=0, **fields):
    now = time.time_ns()
    usual = {
        "dialogs": (Dialog(reason="permission", at=now),),
        "summary": Summary(text=TASK, at=now),
        "first": "Maximilian",
        "family": "Nightingale",
        "branch": BRANCH,
        "harness": "claude",
        "cwd": "/code/shop",
    }
    return seeding.agent(number, **usual | fields)


def table(home, width, *agents):
    seeding.seed(home, agents)
    console = Console(width=width, file=io.StringIO())
    with seeding.opened(home) as registry:
        console.print(agent_table(list(seeding.request(registry).discover(Query()))))
    return console.file.getvalue()


@pytest.mark.parametrize("width", [40, 60, 80, 130])
def test_state_reason_and_task_are_whole_at_any_width(home, width):
    shown = table(home, width, asking(), asking(1, first="Al", alias="pay"))
    assert max(map(cell_len, shown.splitlines())) <= width
    assert shown.count("blocked: permission") == 2 == " ".join(shown.split()).count(TASK)
    assert all(fact in shown for fact in ("pay", "claude", "shop/"))


@pytest.mark.parametrize("width", [60, 90, 130])
def test_a_branch_is_whole_in_its_column_or_under_its_row(home, width):
    header, first, *rest = table(home, width, asking()).splitlines()
    assert ("BRANCH" in header) is (width > 60)
    assert BRANCH in (first if width > 60 else "".join(rest))


def test_a_branch_is_cut_only_at_the_edge(home):
    _, row, *_ = table(home, 80, asking()).splitlines()
    assert len(row) == 80 and row.endswith(BRANCH[:29] + "…")


def test_a_realm_is_shown_only_where_realms_differ(home):
    assert "Test" not in table(home, 80, asking(), asking(1, first="Al", waiting_on="seed-0"))
    mixed = table(home, 80, asking(2, realm="Fen"))
    assert "Al Nightingale of Test" in mixed and "Maximilian Nightingale of Fen" in mixed


def test_a_subagent_repeats_nothing_of_its_parents_row(home):
    same = asking(1, first="Al", parent="seed-0", role="Explore")
    away = asking(2, first="Bo", parent="seed-0", branch="spike", cwd="/code/spike")
    shown = table(home, 130, asking(), same, away)
    assert [shown.count(each) for each in (BRANCH, "claude", "shop/", "Explore")] == [1] * 4
    assert shown.count("spike") == 2
