"""One request, with a method for each verb.

Every surface parses its input, calls one of these methods, and renders the result. A verb imports
what only it needs when it is called, so that each command loads little more than it runs.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from identity import harnesses
from identity.agents.find import (
    find_agent,
    require_agent,
    require_latest,
)
from identity.agents.location import absolute_directory, place_of
from identity.agents.me import Me
from identity.agents.presence import RECHECK_SECONDS, Presence
from identity.agents.register import begin_write, note_call, register, require_session
from identity.agents.saving import record_deaths, save
from identity.callers.caller import Caller, Sender
from identity.callers.launch import Label
from identity.callers.resolve import harness_caller, is_worker, resolve, resolve_registrant
from identity.git.project import Place
from identity.harnesses.protocol import call_key
from identity.model.agent import Agent
from identity.model.clock import LATEST
from identity.model.errors import AgentIdError, Damaged, Refused, Unavailable
from identity.model.frozen import replace
from identity.model.revisions import Revision
from identity.model.rules import FILES_IN_A_LOOKUP
from identity.model.text import quoted
from identity.sources.files import resolved_path
from identity.sources.settings import backlogs_folder, load_settings
from identity.sources.texts import passage
from identity.store.registry import Registry
from identity.store.store import Store

if TYPE_CHECKING:
    from identity.agents.annotate import Annotation
    from identity.agents.discover import Query
    from identity.agents.prune import Verdict
    from identity.agents.snapshot import Listing, Snapshot
    from identity.agents.wait import Ending, Wait
    from identity.backup.folder import Transfer
    from identity.desk import Desk
    from identity.harnesses.status_line import StatusLineInput
    from identity.hooks.deadline import Channel
    from identity.model.results import BriefWhoAmI, WhoAmI
    from identity.profiles.verbs import Profiles
    from identity.store.batches import Progress
    from identity.views.for_people.overview import Overview
    from identity.views.for_people.status_line import StatusLine, SubagentLine
    from identity.views.roster import Roster

_Result = TypeVar("_Result")


class Request:
    """One caller's request. It remembers what it has read, so make a new one each time."""

    def __init__(
        self,
        registry: Registry,
        sender: Sender,
        session_id: str | None = None,
        *,
        is_about_directory: bool = False,
    ) -> None:
        """`session_id` is who the caller says it is.

        Verbs concern the caller's own project, or with `is_about_directory` the sender's.
        """
        self.registry, self.sender = registry, sender
        self._session_id, self._is_about_directory = session_id, is_about_directory
        registry.on_first_use = self._adopt_rust_records

    def acting_as(self, session_id: str | None) -> "Request":
        return Request(self.registry, self.sender, session_id)

    def about_directory(self) -> "Request":
        return Request(self.registry, self.sender, self._session_id, is_about_directory=True)

    def for_call(self, tool: str, arguments: object, session_id: str | None) -> "Request":
        """Return the request for one tool call. A hook's word on its caller beats the model's."""
        program = harnesses.program_named(self.sender.client and self.sender.client.name)
        if program and program.announces_calls:
            from identity.hooks.notes import Notes, claim_call

            process = harness_caller(self.registry, self.sender, program.name).process
            notes = Notes(self.registry.root, process)
            announced = claim_call(notes, call_key(tool, arguments))
            if announced and not (session_id and is_worker(self.registry, session_id)):
                session_id = announced
        return self.acting_as(session_id)

    # The caller

    def note_call(self) -> None:
        """Take a tool call as word from its caller. Call this before the tool's own verb."""
        # Either fault is the verb's to report, if the verb needs the caller at all.
        with suppress(Refused, Damaged):
            if note_call(self.registry, self._presence, self._me):
                del self._me, self._presence

    def whoami(self, *, brief: bool = False) -> "WhoAmI | BriefWhoAmI":
        from identity.views.for_agents.whoami import describe_briefly, describe_caller

        describe = describe_briefly if brief else describe_caller
        answer = describe(self.registry, self._presence, self._me)
        self._record_deaths()
        return answer

    def label(self, *, seat_only: bool = False, target: str | None = None) -> Label:
        """Return the caller's label or, with a `target`, the seat set for that directory."""
        return self._me.label(seat_only=seat_only, target=target)

    def current(self) -> "Snapshot":
        """Return the caller's own record, and refuse if it has none."""
        return self._with_all_files(self._me.require_agent())

    def prime(self, *, prelude: bool = False) -> str:
        """Return the guide, with what is known of the caller. A broken registry shortens it."""
        from identity.views.for_agents.whoami import personal_guide, write_guide

        try:
            personal = personal_guide(self.registry, presence := Presence(self.registry), self._me)
            record_deaths(self._store, presence)
        except AgentIdError as error:
            personal = [passage("replies", "unavailable", fault=error)]
        return write_guide(personal, prelude=prelude)

    def register(
        self, *, family: str | None = None, realm: str | None = None, cwd: str | None = None
    ) -> "Snapshot":
        caller = resolve_registrant(self.registry, self.sender, self._session_id)
        cwd = self._absolute(cwd, Me(self.registry, caller))
        agent = register(self.registry, caller, family=family, realm=realm, cwd=cwd)
        if agent.location.git_dir:
            self._follow_repository(place_of(self.registry, agent, None))
        return self._snapshot(agent)

    def annotate(self, annotation: "Annotation") -> "Snapshot":
        from identity.agents.annotate import apply_annotation, check_annotation
        from identity.edits.overlaps import review_overlaps
        from identity.edits.recording import add_edits, require_edits

        me, registry = self._me, self.registry
        require_session(me.caller)
        change = check_annotation(replace(annotation, cwd=self._absolute(annotation.cwd, me)))
        directory = (change.cwd or me.directory) if change.files else None
        with self._store.writing():
            presence = Presence(registry)
            agent, before = begin_write(registry, presence, me.caller)
            agent = apply_annotation(registry, presence, agent, me.caller, change)
            if edits := require_edits(registry, agent, change.files, directory, presence.now):
                agent, edits = add_edits(self._store, agent, edits)
            agent = save(self._store, presence, agent, before)
        if agent.life.own_signal != (before and before.life.own_signal):
            self._announce_later(agent)
        if agent.location.git_dir and (edits or change.cwd or not before):
            self._follow_repository(place_of(registry, agent, None))
        if edits:
            review_overlaps(registry, edits)
        return self._snapshot(agent)

    def profiles(
        self,
        scope: str | None = None,
        role: str | None = None,
        *,
        cwd: str | None = None,
        agent: str | None = None,
    ) -> "Profiles":
        """Return the verbs about standing instructions, in the caller's project or in `cwd`.

        With `agent` they are about that one's profile, and change its own layer.
        """
        from identity.profiles.verbs import Profiles

        me = self._me
        if (directory := self._absolute(cwd, me)) is not None:
            if not os.path.isdir(resolved_path(directory) or ""):
                raise Refused(f"cwd {quoted(directory)} is not a folder; give its absolute path")
            me = Me(self.registry, me.caller, about=directory)
        about = None
        if agent is not None:
            session_id = require_latest(self._store, self._presence, agent).session_id
            about = Me(self.registry, Caller(sender=self.sender, session_id=session_id))
        self._follow_repository((about or me).place)
        return Profiles(self.registry, me, scope, role, self._notify_of_revision, about)

    def set_role(self, identifier: str, role: str | None) -> "Snapshot":
        """Give an agent a role, or with None the one that it was launched with."""
        from identity.profiles.roles import choose_role

        session_id = require_latest(self._store, self._presence, identifier).session_id
        agent = choose_role(self.registry, self._me.caller, session_id, role, is_shown=False)
        return self._snapshot(agent)

    # Other agents

    def lookup(self, identifier: str) -> "Snapshot":
        return self._with_all_files(require_agent(self._store, self._presence, identifier))

    def session_id_of(self, identifier: str) -> str | None:
        agent = find_agent(self._store, self._presence, identifier)
        return agent and agent.session_id

    def discover(self, query: "Query") -> "Listing":
        from identity.agents.discover import AgentLists, choose_scope
        from identity.agents.snapshot import Listing, take_snapshot

        store, presence, me = self._store, self._presence, self._me
        if query.file is not None:
            from identity.edits.recording import locate_wanted

            self._follow_repository(me.place)
            wanted = locate_wanted(self.registry, query.file, me.directory, me.place)
            query = replace(query, edited=wanted)
        agents = AgentLists(store, presence).discover(me.place, query)

        def snapshots() -> Iterator["Snapshot"]:
            for agent in agents:
                is_caller = agent.session_id == me.caller.session_id
                snapshot = take_snapshot(store, presence, agent, is_caller=is_caller)
                if query.edited:
                    from identity.edits.owners import edit_of

                    snapshot = replace(snapshot, edit=edit_of(self.registry, agent, query.edited))
                yield snapshot
            self._record_deaths()

        return Listing(choose_scope(me.place, query), snapshots(), query.limit)

    def roster(self, query: "Query") -> "Roster":
        """Return the list with those who need the user first."""
        from identity.views.roster import build_roster

        listing, agents = self.with_the_blocked(query)
        return build_roster(self.registry, self._presence, self._me, listing, agents)

    def with_the_blocked(self, query: "Query") -> tuple["Listing", list["Snapshot"]]:
        """Return the most recently active agents, and any others that need the user."""
        from identity.agents.discover import COUNTED_UP_TO

        agents = list(listing := self.discover(replace(query, limit=COUNTED_UP_TO)))
        if listing.truncated and query.state in (None, "blocked"):
            agents = _joined(agents, self.discover(replace(query, state="blocked", limit=0)))
        return listing, agents

    def overview(self, query: "Query") -> "Overview":
        from identity.agents.instruction_log import describe, unseen
        from identity.views.for_people.overview import Overview, interrupted_query
        from identity.views.roster import build_roster

        me, presence = self._me, self._presence
        listing, agents = self.with_the_blocked(query)
        if interrupted := interrupted_query(self._store, presence, query):
            agents = _joined(agents, self.discover(interrupted))
        audience = None if listing.scope == "all" else me.audience
        roster = build_roster(self.registry, presence, me, listing, agents)
        may_have_lost = not agents or any(each.state.value == "stopped" for each in agents)
        return Overview(
            roster=replace(roster, asking={}) if me.caller.is_agent else roster,
            proposals=self._store.revisions.history(audience, "pending", any_role=True),
            unseen=[describe(self._store, each) for each in unseen(self._store)],
            faults=load_settings(self.sender.env).faults,
            lost=len(self.desk.lost()) if may_have_lost else 0,
        )

    @property
    def desk(self) -> "Desk":
        """The verbs of `show`, `log`, `go` and `resume`."""
        from identity.desk import Desk

        return Desk(self.registry, self.sender, self._presence, lambda: self._me)

    def watch(
        self,
        read: Callable[["Request"], _Result],
        agents_in: Callable[[_Result], list["Snapshot"]],
    ) -> Iterator[_Result | Unavailable]:
        """Yield what `read` finds, or why it cannot, again whenever that may have changed."""
        from identity.agents.changes import await_change

        with closing(self.registry.watcher()) as watcher:
            while True:
                self.registry.recheck_settings()
                try:
                    yield (found := read(self.about_directory()))
                    await_change(self.registry, watcher, agents_in(found))
                except Unavailable as error:
                    yield error
                    watcher.wait(RECHECK_SECONDS)

    def wait(self, awaited: "Wait") -> list["Ending"]:
        from identity.agents.wait import wait

        return wait(self.registry, self._me.agent, awaited)

    # What harnesses run

    def hook(self, harness: str, channel: "Channel") -> None:
        """Read one event from the channel, and answer it there in time. This never fails."""
        from identity.hooks.pipeline import Hook

        Hook(self.registry, self.sender, harness, channel).run()

    def finish_abandoned_work(self) -> None:
        """Store the events that harnesses had to leave unstored before they exited."""
        if os.path.exists(backlogs_folder(self.registry.root)):
            from identity.hooks.later import finish_abandoned

            finish_abandoned(self.registry)

    def status_line(self, given: "StatusLineInput", *, target: str | None) -> "StatusLine":
        from identity.agents.readings import note_reading
        from identity.views.for_people.status_line import read_status

        line = read_status(self.registry, self._presence, me := self._me_in(given), target)
        if me.agent and me.agent.session_id == given.session_id:
            note_reading(self._store, me.agent, given.reading)
        self._record_deaths()
        return line

    def subagent_lines(self, given: "StatusLineInput") -> list["SubagentLine"]:
        from identity.views.for_people.status_line import read_subagents

        return read_subagents(self.registry, self._me_in(given), given.subagent_ids)

    def renew_leases(self) -> None:
        """Show other machines that the agents of this server and its harness are still running."""
        registry, client = self.registry, self.sender.client
        server = client and registry.processes.identify(client.server)
        for process in filter(None, (harness_caller(registry, self.sender, None).process, server)):
            registry.store.agents.renew(process)

    # The registry as a whole

    def prune(self, before: int, *, dry_run: bool, progress: "Progress") -> Iterator["Verdict"]:
        from identity.agents.prune import prune
        from identity.hooks.notes import sweep

        presence, cutoff = Presence(self.registry), min(max(before, 0), LATEST)
        yield from prune(self._store, presence, cutoff, dry_run, progress)
        if not dry_run:
            sweep(self.registry, presence, cutoff)

    def export_to(self, directory: str, progress: "Progress") -> "Transfer":
        from identity.backup.exporting import export_to

        return export_to(self._store, Presence(self.registry), directory, progress)

    def import_from(self, directory: str, progress: "Progress") -> "Transfer":
        from identity.backup.importing import import_from

        return import_from(
            self._store, Presence(self.registry), self._me.caller, directory, progress
        )

    @property
    def _store(self) -> Store:
        return self.registry.store

    @cached_property
    def _presence(self) -> Presence:
        return Presence(self.registry, ask_herdr=True)

    @cached_property
    def _me(self) -> Me:
        caller = resolve(self.registry, self.sender, self._session_id)
        about = self.sender.directory if self._is_about_directory else None
        return Me(self.registry, caller, about=about)

    def _record_deaths(self) -> None:
        if self._presence.found_dead:
            record_deaths(self._store, self._presence)

    def _follow_repository(self, place: Place) -> None:
        """Bring a repository's data to its present name, if the registry can be written now."""
        from identity.projects.following import follow_repository

        with suppress(Unavailable):
            if place.repositories and not self._store.is_empty():
                follow_repository(self.registry, place, wait=False)

    def _announce_later(self, agent: Agent) -> None:
        if load_settings(self.registry.env).notify_command:
            from identity.hooks.jobs import leave_job, needs_a_look, terminal_env
            from identity.model.jobs import Job

            if needs_a_look(self.registry, agent, agent.updated_at):
                process = next(reversed(agent.life.real_processes), None)
                env = terminal_env(self.registry, self.sender.env, process)
                job = Job(process=process, session_ids=(agent.session_id,), env=env)
                leave_job(self.registry, job)

    def _notify_of_revision(self, revision: Revision) -> None:
        if load_settings(self.registry.env).notify_command:
            from identity.hooks.jobs import terminal_env
            from identity.views.for_people.notify import describe_revision, notify

            env = terminal_env(self.registry, self.sender.env, self._me.caller.process)
            notify(self.registry, describe_revision(self.registry, revision), env)

    def _snapshot(self, agent: Agent) -> "Snapshot":
        from identity.agents.snapshot import take_snapshot

        return take_snapshot(self._store, self._presence, agent)

    def _with_all_files(self, agent: Agent) -> "Snapshot":
        from identity.edits.recording import openable_path

        edits = self._store.edits.of(agent.session_id, FILES_IN_A_LOOKUP) if agent.files else ()
        files = tuple(dict.fromkeys(openable_path(edit, agent) for edit in edits))
        return replace(self._snapshot(agent), files=files or agent.files)

    def _me_in(self, given: "StatusLineInput") -> Me:
        sender = replace(self.sender, directory=given.directory or self.sender.directory)
        return Me(self.registry, resolve(self.registry, sender, given.session_id))

    def _absolute(self, cwd: str | None, me: Me) -> str | None:
        return None if cwd is None else absolute_directory(cwd, me.directory, self.sender.env)

    def _adopt_rust_records(self, store: Store) -> None:
        root = self.registry.root
        has_records = os.path.isdir(os.path.join(root, "by-session"))
        if has_records and store.site not in store.memos.names("adopted"):
            from identity.backup.importing import adopt

            adopt(store, root, self.registry.warn)


def _joined(agents: list["Snapshot"], more: Iterable["Snapshot"]) -> list["Snapshot"]:
    listed = {each.agent.session_id for each in agents}
    return agents + [each for each in more if each.agent.session_id not in listed]
