"""The screen that people keep open: what it shows when, and what its keys do."""

import asyncio
import os
import signal
from collections.abc import Iterator
from contextlib import suppress
from threading import Thread
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from identity.cli.details import details_page
from identity.cli.handoff import resume_command, resume_in_tmux
from identity.cli.screen import texts
from identity.cli.screen.agent_list import AgentList
from identity.cli.screen.feed import Feed, Look
from identity.model.errors import AgentIdError, Unavailable
from identity.model.text import one_line
from identity.sources import panes
from identity.turns.facts import HOLD

_REMARK_SECONDS = 8


def keep_watch(feed: Feed, *, is_filtered: bool, rings: bool) -> int:
    """Show the screen until the user leaves it. Return the exit status."""
    looks = feed.looks()
    first = next(looks)  # A bad filter is refused here, like any other command's.
    screen = WatchScreen(feed, first, looks, is_filtered=is_filtered, rings=rings)
    try:
        failure = screen.run()
    finally:
        feed.lock.acquire()  # For good: the registry is about to be closed under the threads.
    if failure:
        raise failure
    return screen.return_code or 0


def _leave_a_closed_terminal() -> None:
    """A terminal can close without a signal to us, and Textual would then spin on its input."""
    if not os.isatty(0):
        os._exit(0)  # An orderly exit would write to the terminal.


class WatchScreen(App[Exception]):
    """It uses the terminal's own colours, so that it suits a light one as well as a dark one."""

    CSS = """
    Static { text-wrap: nowrap; text-overflow: ellipsis; padding: 0 1 0 2; }
    #heading { margin-bottom: 1; }
    #columns { padding: 0; }
    #nobody { height: 1fr; content-align: center middle; text-align: center; }
    #nobody, #facts, #remark, #problem { text-wrap: wrap; text-overflow: fold; }
    #proposals { margin-top: 1; }
    AgentList, #details {
        height: 1fr;
        overflow: hidden auto;
        scrollbar-size-vertical: 1;
        scrollbar-color: ansi_bright_black;
        scrollbar-background: ansi_default;
    }
    """
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "go"),
        Binding("d,space", "details"),
        Binding("escape", "close_details"),
        Binding("q,ctrl+c", "quit", priority=True),
        Binding("ctrl+z", "suspend_process"),
    ]

    def __init__(
        self,
        feed: Feed,
        first: Look | Unavailable,
        looks: Iterator[Look | Unavailable],
        *,
        is_filtered: bool,
        rings: bool,
    ) -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self._feed, self._first, self._looks = feed, first, looks
        self._is_filtered, self._rings = is_filtered, rings
        self._list, self._details = AgentList(), VerticalScroll(Static(id="facts"), id="details")
        self._known_calls: set[str] = set()
        self._look: Look | None = None
        self._opened: str | None = None
        """The session id of the agent whose details are open."""
        self._said: dict[str, Text] = {}

    def compose(self) -> ComposeResult:
        yield from (Static(id=part) for part in ("heading", "columns", "nobody"))
        yield from (self._list, self._details)
        yield from (Static(id=part) for part in ("proposals", "problem", "remark", "keys"))

    def on_mount(self) -> None:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):  # Leave the terminal as it was found.
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(self.exit))
        self.app_resume_signal.subscribe(self, lambda _: self.screen.refresh())  # as after `fg`
        self.set_interval(1, _leave_a_closed_terminal)
        self._say("remark", Text())
        self._show(self._first)
        Thread(target=self._follow, daemon=True).start()

    def on_key(self) -> None:
        self._say("remark", Text())
        self.call_after_refresh(self._choose_view)  # What Enter does depends on the chosen agent.

    def on_agent_list_arranged(self, message: AgentList.Arranged) -> None:
        self.query_one("#columns", Static).update(message.header, layout=False)

    def action_details(self) -> None:
        chosen = self._list.chosen
        if self._opened or chosen is None:
            self.action_close_details()
        else:
            self._opened = chosen.agent.session_id
            self.query_one("#facts", Static).update()
            self._details.scroll_home(animate=False)
            self._choose_view()
            self._load_details(self._opened)

    def action_close_details(self) -> None:
        self._opened = None
        self._choose_view()

    def action_go(self) -> None:
        chosen = self._list.chosen
        if session_id := self._opened or (chosen and chosen.agent.session_id):
            self._go(session_id)

    def action_suspend_process(self) -> None:
        with self._feed.lock:  # A stopped process must not keep hooks from the database.
            super().action_suspend_process()

    def _follow(self) -> None:
        """Runs in a thread. It waits for each look to be shown, so that none pile up."""
        try:
            for look in self._looks:
                self.call_from_thread(self._show, look)
        except Exception as error:
            with suppress(RuntimeError):  # The user has left already.
                self.call_from_thread(self.exit, error)

    def _show(self, look: Look | Unavailable) -> None:
        if isinstance(look, Unavailable):
            lead = "This list may be out of date" if self._look else "Cannot list the agents"
            self._say("problem", Text(one_line(f"{lead}: {look}"), "red"))
        else:
            before, self._look, overview = self._look, look, look.overview
            blocked = overview.roster.blocked_families
            calls = overview.roster.families_blocked_for(HOLD) if before else blocked
            has_new_call = bool(calls - self._known_calls)
            self._known_calls = calls | (self._known_calls & blocked)
            if has_new_call and before and self._rings:
                self.bell()
            self._list.show(look, to_urgent=has_new_call and not self._opened)
            self._say("heading", texts.heading(overview))
            self._say("problem", Text(one_line(self._feed.warning or ""), "yellow"))
            if self._opened:
                self._load_details(self._opened)
        self._say("proposals", texts.to_look_at(self._look.overview) if self._look else Text())
        self._choose_view()

    def _choose_view(self) -> None:
        has_agents, in_details = self._list.chosen is not None, self._opened is not None
        self._list.display = self.query_one("#columns").display = has_agents and not in_details
        self._details.display = in_details
        empty = None if has_agents or in_details else self._look
        nobody = texts.nobody(empty.overview, is_filtered=self._is_filtered) if empty else Text()
        self._say("nobody", nobody)
        self._say("keys", texts.keys(self._list.chosen, in_details=in_details))
        self.set_focus(self._details if in_details else self._list, scroll_visible=False)

    def _say(self, part: str, text: Text) -> None:
        """Put a text in one part of the screen, which is hidden while it has none."""
        if self._said.get(part) != text:
            self._said[part] = text
            widget = self.query_one(f"#{part}", Static)
            widget.update(Text.assemble(text))  # As a whole text's style, "red" would be CSS's.
            widget.display = bool(text)

    def _remark(self, message: str, style: str) -> None:
        """Say something that goes at the next key, or once there has been time to read it."""
        self._say("remark", Text(one_line(message), style))
        self._fade_remark()

    @work(exclusive=True, group="remark")
    async def _fade_remark(self) -> None:
        await asyncio.sleep(_REMARK_SECONDS)
        self._say("remark", Text())

    @work
    async def _load_details(self, session_id: str) -> None:
        try:
            found = await asyncio.to_thread(self._feed.details, session_id)
        except AgentIdError as error:
            self.action_close_details()
            self._remark(str(error), "red")
            return
        if self._look and self._opened == session_id:
            shown = details_page(found, self._look.panes.get(session_id))
            self.query_one("#facts", Static).update(shown)

    @work(exclusive=True, group="go")
    async def _go(self, session_id: str) -> None:
        try:
            caveat = await self._go_or_resume(session_id)
        except AgentIdError as error:
            self._remark(str(error), "red")
        else:
            self.action_close_details()
            self._remark(caveat or "", "yellow")

    async def _go_or_resume(self, session_id: str) -> str | None:
        """Return what is left for the user to do."""
        feed = self._feed
        if agent := await asyncio.to_thread(feed.to_resume, session_id):
            if not await asyncio.to_thread(resume_in_tmux, agent, feed.env, shows=True):
                self._lend_terminal(resume_command(agent))
            return None
        route = await asyncio.to_thread(feed.route, session_id)
        if route.command.takes_terminal:
            feed.note_visit(route)
            self._lend_terminal(route.command)
        else:
            await asyncio.to_thread(panes.run, route.command, feed.env)
            await asyncio.to_thread(feed.note_visit, route)
        return route.command.caveat

    def _lend_terminal(self, command: panes.Command) -> None:
        """The screen returns when the command ends, as when the user detaches from tmux."""
        failure = None
        with self.suspend():  # It does not resume after an exception.
            try:
                panes.run(command, self._feed.env)
            except AgentIdError as error:
                failure = error
        if failure:
            raise failure
