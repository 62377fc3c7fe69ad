"""A repository for tests of edits and of the guard."""

import pytest

from tests.support.edits import LINES


@pytest.fixture
def shop(home):
    """The project, as a repository in which pay.py and long.py are committed."""
    home.repository(home.project, "git@example.com:team/shop.git")
    (home.project / "pay.py").write_text("pay\n")
    (home.project / "long.py").write_text(LINES)
    home.git("add", ".")
    home.git("commit", "-m", "Add pay.py")
    return home.project


@pytest.fixture
def worktree(home, shop):
    home.git("worktree", "add", "-b", "side", home.path / "side")
    return home.path / "side"
