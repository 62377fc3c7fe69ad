"""Each test here that uses the made-up machine runs against both stores."""

import pytest

from tests.support.both_stores import *  # noqa: F403
from tests.support.shop import shop, worktree  # noqa: F401


@pytest.fixture(autouse=True)
def no_guard(monkeypatch):
    """These tests are about what agents hear once harm has been done."""
    monkeypatch.setattr("identity.guard.judge.Judge.harm_in", lambda *_: None)
