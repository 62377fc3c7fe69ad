"""One request, with a method for each verb.

Every surface parses its input, calls one of these methods, and renders the result. A verb imports
what only it needs when it is called, so that each command loads little more than it runs.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import cached_property

from identity import harnesses
from identity.agents.location import absolute_directory
from identity.agents.me import Me
from identity.agents.presence import RECHECK_SECONDS, Presence
from identity.callers.label import Label
from identity.callers.origin import Origin
from identity.callers.resolve import harness_caller, resolve, resolve_registrant
from identity.model.agent import Agent
from identity.model.clock import LATEST
from identity.model.errors import Damaged, Refused, Unavailable
from identity.model.frozen import replace
from identity.model.hints import TYPE_CHECKING, TypeVar
from identity.model.revisions import Edit, Revision
from identity.store.registry import Registry
from identity.store.store import Store

if TYPE_CHECKING:
    from identity.agents.annotate import Annotation
    from identity.agents.discover import Query, Span
    from identity.agents.prune import Verdict
    from identity.agents.reach import Route
    from identity.agents.snapshot import Listing, Snapshot
    from identity.agents.wait import Ending, Wait
    from identity.backup.folder import Transfer
    from identity.briefing.overview import Overview
    from identity.briefing.roster import Roster
    from identity.briefing.status_line import StatusLine, SubagentLine
    from identity.harnesses.status_line import StatusLineInput
    from identity.health.check import Check
    from identity.hooks.deadline import Channel
    from identity.model.activity import StateChange
    from identity.model.results import BriefWhoAmI, WhoAmI
    from identity.profiles.request import ProfileReport, ProfileRequest
    from identity.profiles.views import ProfileUpdate
    from identity.store.batches import Progress

_Look = TypeVar("_Look")


class Session:
    """It remembers what it has read, so make a new one for each request."""

    def __init__(
        self,
        registry: Registry,
        origin: Origin,
        session_id: str | None = None,
        *,
        is_about_directory: bool = False,
    ) -> None:
        """`session_id` is who the caller says it is.

        Verbs concern the caller's own project, or with `is_about_directory` the origin's.
        """
        self.registry, self.origin = registry, origin
        self._session_id, self._is_about_directory = session_id, is_about_directory
        self.has_left_work = False
        """Whether `hook` had to leave its event for `catch_up`."""
        registry.on_first_use = self._adopt_rust_records

    def acting_as(self, session_id: str | None) -> "Session":
        return Session(self.registry, self.origin, session_id)

    def for_call(self, tool: str, arguments: object, session_id: str | None) -> "Session":
        """Return the session for one tool call. A hook's word on its caller beats the model's."""
        program = harnesses.program_named(self.origin.client and self.origin.client.name)
        if program and program.announces_calls:
            from identity.harnesses.protocol import call_key
            from identity.hooks.calls import claim_call
            from identity.hooks.notes import Notes

            process = harness_caller(self.registry, self.origin, program.name).process
            notes = Notes(self.registry.root, process)
            session_id = claim_call(notes, call_key(tool, arguments)) or session_id
        return self.acting_as(session_id)

    def about_directory(self) -> "Session":
        return Session(self.registry, self.origin, self._session_id, is_about_directory=True)

    # The caller

    def note_call(self) -> None:
        """Take a tool call as word from its caller. Call this before the tool's own verb."""
        from identity.agents.chats import note_call

        # Either fault is the verb's to report, if the verb needs the caller at all.
        with suppress(Refused, Damaged):
            if note_call(self._presence, self._me):
                del self._me, self._presence

    def whoami(self) -> "WhoAmI":
        from identity.briefing.whoami import describe_caller

        return describe_caller(self._presence, self._me)

    def whoami_briefly(self) -> "BriefWhoAmI":
        from identity.briefing.whoami import describe_briefly

        return describe_briefly(self._presence, self._me)

    def label(self, *, seat_only: bool = False, target: str | None = None) -> Label:
        """With a `target`, inspect that directory: only the seat projected there counts."""
        return self._me.label(seat_only=seat_only, target=target)

    def current(self) -> "Snapshot":
        """Return the caller's own record, and refuse if it has none."""
        return self._in_full(self._me.require_agent())

    def prime(self, *, prelude: bool = False) -> str:
        """Return the guide, with what is known of the caller. A broken registry shortens it."""
        from identity.briefing.guide import write_guide

        return write_guide(Presence(self.registry), lambda: self._me, prelude=prelude)

    def register(
        self, *, family: str | None = None, realm: str | None = None, cwd: str | None = None
    ) -> "Snapshot":
        from identity.agents.register import register

        caller = resolve_registrant(self.registry, self.origin, self._session_id)
        cwd = self._absolute(cwd, Me(self.registry, caller))
        agent = register(self.registry, caller, family=family, realm=realm, cwd=cwd)
        return self._snapshot(agent)

    def annotate(self, annotation: "Annotation") -> "Snapshot":
        from identity.activity.notify import has_news, notify
        from identity.agents.annotate import annotate

        me, registry = self._me, self.registry
        annotation = replace(annotation, cwd=self._absolute(annotation.cwd, me))
        done = annotate(registry, me.caller, annotation, me.directory if annotation.files else None)
        if done.has_changed_state and has_news(done.agent):
            notify(registry, done.agent)
        if done.edits:
            from identity.activity.overlaps import find_new_overlaps

            find_new_overlaps(self._presence, done.agent, done.edits)
        return self._snapshot(done.agent)

    # Other agents

    def lookup(self, identifier: str) -> "Snapshot":
        return self._in_full(self._find(identifier))

    def session_id_of(self, identifier: str) -> str | None:
        from identity.agents.find import find_agent

        agent = find_agent(self._presence, identifier)
        return agent and agent.session_id

    def discover(self, query: "Query") -> "Listing":
        from identity.agents.discover import choose_scope, discover
        from identity.agents.snapshot import Listing, take_snapshot

        query = self._with_file_located(query)
        presence, place, me = self._presence, self._me.place, self._me.caller.session_id
        snapshots = (
            take_snapshot(presence, agent, is_caller=agent.session_id == me)
            for agent in discover(presence, place, query)
        )
        return Listing(choose_scope(place, query), snapshots, query.limit)

    def cut_into_spans(self, query: "Query") -> list["Span"]:
        from identity.agents.discover import cut_into_spans

        return cut_into_spans(self._presence, self._me.place, self._with_file_located(query))

    def file_deaths(self) -> None:
        """For a caller that has listed spans, which leave this undone."""
        from identity.agents.deaths import file_deaths

        file_deaths(self._presence)

    def roster(self, query: "Query") -> "Roster":
        """Return the list as a person is shown it, with those who need the user first."""
        from identity.agents.discover import COUNTED_UP_TO
        from identity.briefing.roster import draw_up, read_with_the_blocked

        query = self._with_file_located(replace(query, limit=COUNTED_UP_TO))
        listing = self.discover(query)
        agents = read_with_the_blocked(self._presence, self._me, query, listing)
        return draw_up(self._presence, self._me, listing.scope, agents, listing.truncated)

    def overview(self, query: "Query") -> "Overview":
        from identity.briefing.overview import survey

        query = self._with_file_located(query)
        return survey(self._presence, self._me, query, self.discover(query))

    def watch(self, look: Callable[["Session"], _Look]) -> Iterator[_Look | Unavailable]:
        """Yield what `look` finds, or why it cannot, again whenever that may have changed."""
        with closing(self.registry.watcher()) as watcher:
            while True:
                self.registry.recheck_settings()
                try:
                    yield look(self.about_directory())
                except Unavailable as error:
                    yield error
                watcher.wait(RECHECK_SECONDS)

    def wait(self, request: "Wait") -> "Ending":
        from identity.agents.wait import wait

        return wait(self.registry, self._me.agent, request)

    def log(
        self, identifier: str | None = None, *, span: int = LATEST, follow: bool = False
    ) -> Iterator["StateChange"]:
        """Yield one agent's changes of state or everyone's, over the last `span` nanoseconds."""
        from identity.activity.log import follow_log, read_log

        session_id = None if identifier is None else self._find(identifier).session_id
        since = self._presence.now - span
        if follow:
            return follow_log(self.registry, session_id, since)
        return read_log(self._presence, session_id, since)

    def route_to_pane(self, identifier: str | None) -> "Route":
        """Return the command that shows an agent, by default the one blocked longest."""
        from identity.agents.reach import blocked_longest, route_to_pane

        agent = blocked_longest(self._presence) if identifier is None else self._find(identifier)
        return route_to_pane(self._presence, self.origin, agent)

    def route_to_resume(self, identifier: str) -> "Route":
        from identity.agents.reach import route_to_resume

        return route_to_resume(self._presence, self._find(identifier))

    def prune(self, before: int, *, dry_run: bool, progress: "Progress") -> Iterator["Verdict"]:
        from identity.agents.prune import prune
        from identity.hooks.sweep import sweep

        presence, cutoff = Presence(self.registry), min(max(before, 0), LATEST)
        yield from prune(presence, cutoff, dry_run, progress)
        if not dry_run:
            sweep(presence, cutoff)

    # Standing instructions. `role` names a role other than the caller's, and `scope` one layer.

    def configure(
        self,
        edit: Edit,
        *,
        scope: str | None = None,
        role: str | None = None,
        expected_revision: int | None = None,
        reason: str | None = None,
        undo: bool = False,
    ) -> "ProfileUpdate":
        if not undo:
            return self._profiles(scope, role).configure(edit, expected_revision, reason)
        if edit != Edit():
            raise Refused("undo takes no text and nothing to clear; make that change separately")
        return self._profiles(scope, role).undo(expected_revision, reason)

    def remove_line(
        self, text: str, *, scope: str | None, role: str | None, reason: str | None
    ) -> "ProfileUpdate":
        return self._profiles(scope, role).remove(text, reason)

    def profile(self, *, scope: str | None = None, role: str | None = None) -> "ProfileReport":
        return self._profiles(scope, role).report()

    def text_to_edit(self, *, scope: str | None, role: str | None) -> tuple[str, int]:
        """Return one layer's prompt, and the revision to expect when saving a change to it."""
        return self._profiles(scope, role).text_to_edit()

    def history(self, *, scope: str | None, role: str | None, everyone: bool) -> list[Revision]:
        return self._profiles(scope, role).history(everyone=everyone)

    def diff(
        self, number: int | None, other: int | None, *, scope: str | None, role: str | None
    ) -> tuple[Revision | None, Revision]:
        return self._profiles(scope, role).diff(number, other)

    def rollback(
        self, number: int, *, scope: str | None, role: str | None, reason: str | None
    ) -> "ProfileUpdate":
        return self._profiles(scope, role).rollback(number, reason)

    def approve(self, number: int, *, force: bool, role: str | None = None) -> "ProfileUpdate":
        return self._profiles(None, role).approve(number, force=force)

    def reject(self, number: int, *, role: str | None = None) -> "ProfileUpdate":
        return self._profiles(None, role).reject(number)

    # What harnesses run

    def hook(self, harness: str, channel: "Channel") -> None:
        """Read one event from the channel, and answer it there in time. This never fails."""
        from identity.hooks.pipeline import Hook

        self.has_left_work = not Hook(self.registry, self.origin, harness, channel).run()

    def catch_up(self) -> None:
        """Store the events that the hooks of the origin's harness had to leave unstored."""
        from identity.hooks.pipeline import catch_up

        catch_up(self.registry, self.origin)

    def status_line(self, given: "StatusLineInput", *, target: str | None) -> "StatusLine":
        from identity.briefing.status_line import read_status

        return read_status(self._presence, self._me_in(given), target)

    def subagent_lines(self, given: "StatusLineInput") -> list["SubagentLine"]:
        from identity.briefing.status_line import read_subagents

        return read_subagents(self._me_in(given), given.subagent_ids)

    def renew_leases(self) -> None:
        """Show other machines that the agents of this server and its harness are still running."""
        registry, client = self.registry, self.origin.client
        harness = harness_caller(registry, self.origin, None).process
        for process in filter(
            None, (harness, client and registry.processes.identify(client.server))
        ):
            registry.store.agents.renew(process)

    # The installation

    def export_to(self, directory: str, progress: "Progress") -> "Transfer":
        from identity.backup.exporting import export_to

        return export_to(Presence(self.registry), directory, progress)

    def import_from(self, directory: str, progress: "Progress") -> "Transfer":
        from identity.backup.importing import import_from

        return import_from(self.registry.store, self._me.caller, directory, progress)

    def doctor(self) -> list["Check"]:
        from identity.health.doctor import examine

        return list(examine(self.registry))

    @cached_property
    def _presence(self) -> Presence:
        return Presence(self.registry, ask_herdr=True)

    @cached_property
    def _me(self) -> Me:
        caller = resolve(self.registry, self.origin, self._session_id)
        return Me(self.registry, caller, is_about_directory=self._is_about_directory)

    def _find(self, identifier: str) -> Agent:
        from identity.agents.find import require_agent

        return require_agent(self._presence, identifier)

    def _snapshot(self, agent: Agent) -> "Snapshot":
        from identity.agents.snapshot import take_snapshot

        return take_snapshot(self._presence, agent)

    def _in_full(self, agent: Agent) -> "Snapshot":
        """Return it with every file that is kept for it."""
        edits = self.registry.store.edits.of(agent.session_id) if agent.files else ()
        files = tuple(dict.fromkeys(edit.path for edit in edits))
        return replace(self._snapshot(agent), files=files or agent.files)

    def _with_file_located(self, query: "Query") -> "Query":
        if query.file is None or query.edited:
            return query
        from identity.agents.files import locate_wanted

        me = self._me
        return replace(
            query, edited=locate_wanted(self.registry, query.file, me.directory, me.place)
        )

    def _me_in(self, given: "StatusLineInput") -> Me:
        origin = replace(self.origin, directory=given.directory or self.origin.directory)
        return Me(self.registry, resolve(self.registry, origin, given.session_id))

    def _profiles(self, scope: str | None, role: str | None) -> "ProfileRequest":
        from identity.profiles.request import ProfileRequest

        return ProfileRequest(self._me, scope, role)

    def _absolute(self, cwd: str | None, me: Me) -> str | None:
        return None if cwd is None else absolute_directory(cwd, me.directory, self.origin.env)

    def _adopt_rust_records(self, store: Store) -> None:
        root = self.registry.root
        if os.path.isdir(os.path.join(root, "by-session")) and not store.is_marked("adopted"):
            from identity.backup.importing import adopt

            adopt(store, root, self.registry.warn)
