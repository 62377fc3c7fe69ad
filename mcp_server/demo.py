"""`agent-id demo`: three real servers in the worktrees of a scratch repository."""

import asyncio
import os
import sys
import tempfile
from contextlib import AsyncExitStack, closing, suppress
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters
from mcp.types import Implementation
from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from identity.agents.discover import Query
from identity.callers.caller import Sender
from identity.cli.output import report_failed_output
from identity.cli.table import agent_table, console
from identity.git.run import Git, Unanswered
from identity.guard.judge import Judge
from identity.guard.reason import reason_for
from identity.model.results import OverlapInfo
from identity.model.text import Json
from identity.request import Request
from identity.sources.command_line import read_line
from identity.store.registry import Registry
from identity.views.roster import describe_overlaps

_BRANCHES = ("main", "fix-parser", "docs")
_GIT_SECONDS = 60
_FILE = "dates.py"


class _Story:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        # Every place that agent-id or git would write to or read from points into the scratch.
        self._env = {"PATH": os.environ.get("PATH", os.defpath)}
        self._env |= {name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ}
        folders = ("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "XDG_CACHE_HOME")
        self._env |= dict.fromkeys((*folders, "WIN_PD_OVERRIDE_LOCAL_APPDATA"), str(scratch))
        self._env |= {"AGENT_ID_HOME": str(scratch / "registry"), "GIT_CONFIG_NOSYSTEM": "1"}
        self._console, self.status = console(), 0

    async def tell(self) -> None:
        directories = self._worktrees()
        self._heading("Three agents start, each with its own MCP server, and ask whoami.")
        async with AsyncExitStack() as running:
            lead, writer = [
                await running.enter_async_context(self._agent(d)) for d in directories[::2]
            ]
            async with self._agent(directories[1]) as fixer:
                for agent in (lead, fixer, writer):
                    await _call(agent, "register")
                    me = await _call(agent, "whoami")
                    where = me["identity"].get("branch", "no branch")
                    self._say(me["label"], f", on {where}")
                await self._overlap(fixer, writer, directories[1:])
                await self._refusal(lead, *directories[:2])
                await _call(writer, "annotate", summary="Needs a decision", state="blocked")
                await self._wait(lead, fixer)
            self._heading("The second exits without a word. The very next list:")
            await self._show_list(lead)
        self._heading("That was a scratch registry. For your own agents: agent-id setup")

    async def _overlap(self, fixer: Client, writer: Client, folders: list[Path]) -> None:
        self._heading("Two of them edit one file. Each finds the other in whoami:")
        for folder, order in zip(folders, ("day, month", "month, day"), strict=True):
            (folder / _FILE).write_text(f"ORDER = {order!r}\n")
        task = {"summary": "Fixing dates", "state": "working", "alias": "parser"}
        await _call(fixer, "annotate", **task, files=[_FILE])
        await _call(writer, "annotate", files=[_FILE])
        for agent in (fixer, writer):
            me = await _call(agent, "whoami")
            overlaps = [OverlapInfo(**each) for each in me["overlaps"]]
            told = describe_overlaps(overlaps, me["identity"]["realm"])
            self._say(me["label"].partition(" ")[0], f": {told}")

    async def _refusal(self, lead: Client, own: Path, other: Path) -> None:
        command = f"git -C ../{other.name} clean -fd"
        session_id = (await _call(lead, "whoami"))["identity"]["session_id"]
        with closing(Registry(self._env)) as registry:
            harm = Judge(registry, session_id).harm_in(read_line(command, str(own), registry.home))
        if harm:
            self._heading(f"The first one tidies up with `{command}`. The guard answers:")
            self._print(Padding(Text(reason_for(harm)), (0, 0, 0, 2), expand=False))

    async def _wait(self, lead: Client, fixer: Client) -> None:
        self._heading("The first one calls wait for the second. Meanwhile, the list:")
        me = await _call(lead, "annotate", summary="Cutting a release", state="working")
        async with asyncio.TaskGroup() as calls:
            waiting = calls.create_task(_call(lead, "wait", identifier="parser"))
            while not (waiting.done() or "waited_on_by" in await _call(fixer, "whoami")):
                await asyncio.sleep(0.05)
            await self._show_list(lead)
            await _call(fixer, "annotate", summary="Fixed dates", state="idle")
        self._heading("The second says that it is done, and that one call returns:")
        outcome, agent = waiting.result()["outcome"], waiting.result()["agent"]
        self._say(me["name"].partition(" ")[0], f": {agent['name']} has {outcome}")

    def _worktrees(self) -> list[Path]:
        first = self._scratch / "shop"
        first.mkdir()
        others = {
            branch: self._scratch / f"shop-{branch.split('-')[-1]}" for branch in _BRANCHES[1:]
        }
        author = ("-c", "user.name=demo", "-c", "user.email=demo@example.com")
        for command in (
            ("init", "-b", _BRANCHES[0]),
            (*author, "commit", "--allow-empty", "-m", "Start"),
            *(("worktree", "add", "-b", branch, str(path)) for branch, path in others.items()),
        ):
            with suppress(Unanswered):
                Git(self._env, _GIT_SECONDS).run(str(first), *command)
        # Without git they are still neighbours, in one plain directory.
        return [first, *(path if path.exists() else first for path in others.values())]

    def _agent(self, directory: Path) -> Client:
        server = StdioServerParameters(
            command=sys.executable,
            args=["-P", "-m", "agent_id_entry"],
            env=self._env,
            cwd=directory,
        )
        return Client(server, client_info=Implementation(name="demo", version="1"))

    async def _show_list(self, agent: Client) -> None:
        """Print what `agent-id discover --scope repo` would in that agent's shell."""
        session_id = (await _call(agent, "whoami"))["identity"]["session_id"]
        with closing(Registry(self._env)) as registry:
            listing = Request(registry, Sender(env=self._env), session_id).discover(Query())
            self._print(agent_table(list(listing)))

    def _say(self, name: str, rest: str) -> None:
        self._print(Text.assemble("  ", (name, "bold"), rest))

    def _heading(self, text: str) -> None:
        self._print(Text(f"\n{text}", style="bold magenta"))

    def _print(self, shown: RenderableType) -> None:
        try:
            self._console.print(shown)
        except OSError as error:
            self.status = report_failed_output(error)
            self._console.on_broken_pipe()


async def _call(agent: Client, tool: str, **arguments: object) -> Json:
    result = await agent.call_tool(tool, arguments)
    if result.is_error:
        raise RuntimeError(f"{tool} failed: {result.content}")
    return dict(result.structured_content)


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="agent-id-demo-") as directory:
        story = _Story(Path(directory).resolve())
        try:
            anyio.run(story.tell)
        except* SystemExit:
            pass  # As in `agent-id demo | head`. Rich exits when it cannot print.
    sys.exit(story.status)
