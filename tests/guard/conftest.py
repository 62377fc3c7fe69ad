"""Each test here that uses the made-up machine runs against both stores."""

from tests.support.both_stores import *  # noqa: F403
from tests.support.shop import shop, worktree  # noqa: F401
