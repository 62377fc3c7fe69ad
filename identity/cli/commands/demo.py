"""Start three agents in the worktrees of a scratch repository, and show what each one sees.

They are real MCP servers on a scratch registry; your own data is left alone.
"""

import subprocess
import sys
from argparse import ArgumentParser, Namespace

from identity.request import Request

EXAMPLES = "agent-id demo"


def add_arguments(parser: ArgumentParser) -> None:
    """It has none."""


def run(request: Request, args: Namespace) -> int:
    # A process of its own, since it needs the SDK. -P keeps the working directory off the path.
    python = [sys.executable, "-P", "-X", "utf8"]
    return subprocess.run([*python, "-m", "agent_id_entry", "demo"]).returncode
