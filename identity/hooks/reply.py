"""What one hook's reply tells its agent: the start context if that is owed, and any notices.

Most hooks owe nothing, so the modules that word a message are loaded only when there is one.
"""

from contextlib import suppress
from typing import TYPE_CHECKING

from identity import harnesses
from identity.agents.location import locate, place_of
from identity.agents.presence import Presence
from identity.callers.launch import read_role_and_seat
from identity.git.project import Place
from identity.git.refs import current_branch, submodules
from identity.hooks.hook_event import HookEvent
from identity.hooks.record import storable_directory
from identity.hooks.work_notices import WorkNotices
from identity.model import rules
from identity.model.agent import Agent, Location
from identity.model.errors import Unavailable
from identity.model.events import KnownToAgent
from identity.model.frozen import replace
from identity.store.registry import Registry
from identity.store.store import PossibleNews

if TYPE_CHECKING:
    from identity.agents.discover import AgentLists
    from identity.profiles.layers import Profile

# Notices are left for a later hook unless a reply has this many bytes to spare for them.
_ROOM_FOR_NEIGHBOURS = 1200
_ROOM_FOR_OVERLAPS = 1000  # with each neighbour


class Reply:
    """The text for one hook's reply. `told` records what the agent knows once it has read it."""

    def __init__(
        self,
        registry: Registry,
        presence: Presence,
        received: HookEvent,
        told: KnownToAgent | None,
        has_followed: bool,
    ) -> None:
        """`has_followed` says that the project's data is under its present name already."""
        self._has_followed = has_followed
        self.told_before = self.told = told
        self.context = ""
        self.heard: tuple[int, ...] = ()
        """The part of the agent's `unheard` that this reply makes up for."""
        self.work = WorkNotices(registry, presence)
        self._notices: list[str] = []
        self._registry, self._received, self._presence = registry, received, presence
        self._program = harnesses.require_program(received.harness)

    @property
    def notice(self) -> str:
        return "\n".join(self._notices)

    def add_start_context(self, agent: Agent | None) -> None:
        """Add the name and instructions. An agent with no record still gets the latter."""
        from identity.views.for_agents.start import (
            describe_neighbours,
            introduce,
            settings_fault,
            start_context,
        )

        place, role = self._place_and_role(agent)
        is_instructed = self.told is not None and not self._program.holds_context
        profile = None if is_instructed else self._read_profile(agent)
        introduction = introduce(self._registry.store, agent) if agent else []
        # The model may read a start context only hours later, when a count would be stale.
        is_read_now = self._received.event.takes_notice or bool(agent and agent.launch.parent)
        has_count = is_read_now and not self._program.holds_context
        if agent and has_count:
            introduction.append(describe_neighbours(self._lists(), agent, place))
        if agent and not agent.launch.parent and not self._program.holds_context:
            introduction += settings_fault(self._received.caller.sender.env)
        self.context = start_context(introduction, profile, self._program.context_bytes)
        branch = current_branch(place.git_dir) if place.git_dir else None
        told = self.told or KnownToAgent(has_name=False, checkout=place.checkout, branch=branch)
        told = replace(told, has_name=bool(agent), is_owed_neighbours=not has_count)
        self.told = replace(_with_profile(told, profile), role=role) if profile else told
        if profile and agent:
            self.heard = agent.unheard

    def add_notices(self, agent: Agent) -> None:
        """Add what has changed since the agent was last told. What cannot be read stays owed."""
        event, location = self._received.event, agent.location
        is_prompt = event.kind == "prompt"
        is_sure_to_arrive = event.edited or not event.may_be_a_subagents
        checkout = location.checkout if location.git_dir and is_sure_to_arrive else None
        checkouts = [checkout, *submodules(checkout)] if checkout else []
        seen = self.told.edits_seen if self.told else 0
        with suppress(Unavailable):
            news = self._registry.store.news_for(agent.session_id, checkouts, seen)
            if told := self.told:
                if told.is_in_doubt and event.ends_a_subagent:
                    told = replace(told, revisions=(), instructions=0, checked=None)
                if told.is_in_doubt and (is_prompt or event.ends_a_subagent):
                    told = replace(told, is_in_doubt=False)
                checked = f"{news.latest_revision} {location.project} {agent.launch.role}"
                if checked != told.checked:
                    told = replace(self._add_instructions(agent, told), checked=checked)
                self.told, self.heard = told, agent.unheard
                if is_prompt and self._room >= _ROOM_FOR_NEIGHBOURS:
                    self.told = self._add_neighbours(agent, told, news)
            if is_sure_to_arrive:
                self._add_work_notices(agent, news)

    def _add_instructions(self, agent: Agent, told: KnownToAgent) -> KnownToAgent:
        profile, role = self._read_profile(agent), agent.launch.role
        updated = replace(_with_profile(told, profile), role=role)
        if updated == told:
            return told
        from identity.views.for_agents import notices
        from identity.views.for_agents.start import introduce, start_context

        store, choice, event = self._registry.store, agent.launch.role_choice, self._received.event
        if self._program.holds_context:
            limit = self._program.context_bytes
            self.context = start_context(introduce(store, agent), profile, limit)
        has_new_role = role != told.role
        if has_new_role and choice and choice.heard is not None:  # It chose it, and got a reply.
            told = replace(told, revisions=choice.heard_revisions, instructions=choice.heard)
        elif has_new_role:
            self._notices.append(notices.new_role(role))
        if notices.has_news_in(store, agent, told, profile):
            self._notices.append(
                notices.instructions_replaced()
                if self._program.holds_context
                else notices.changed_instructions(profile, self._room)
            )
        is_in_doubt = event.may_be_a_subagents and not event.ends_a_subagent
        return replace(updated, is_in_doubt=is_in_doubt and bool(self._notices))

    def _add_neighbours(self, agent: Agent, told: KnownToAgent, news: PossibleNews) -> KnownToAgent:
        if not (told.is_owed_neighbours or told.waiters or news.has_waiters):
            return told
        from identity.views.for_agents import notices
        from identity.views.for_agents.start import describe_neighbours, describe_no_neighbours

        lists, lines = self._lists(), []
        if told.is_owed_neighbours:
            place = self._place_and_role(agent)[0]
            if (now := describe_neighbours(lists, agent, place)) != describe_no_neighbours(place):
                lines.append(notices.neighbours_now(now))
        waiters = lists.waiters(agent) if news.has_waiters else []
        line, told = notices.about_waiters(waiters, told)
        self._notices += filter(None, (*lines, line))
        return replace(told, is_owed_neighbours=False)

    def _add_work_notices(self, agent: Agent, news: PossibleNews) -> None:
        has_news = self.told and (agent.work_news or self.told.was_switched)
        if self.told and has_news and self._room >= _ROOM_FOR_NEIGHBOURS:
            lines, self.told = self.work.about_own_work(
                agent, self.told, self._room // _ROOM_FOR_NEIGHBOURS
            )
            self._notices += lines
        if self.told and news.has_editors and self._room >= _ROOM_FOR_NEIGHBOURS:
            lines, self.told = self.work.about_editors(agent, self.told)
            self._notices += lines
        if news.is_owed_overlaps and self._room >= _ROOM_FOR_OVERLAPS:
            self._notices += self.work.about_overlaps(agent, self._room // _ROOM_FOR_OVERLAPS)

    @property
    def _room(self) -> int:
        """The bytes that the harness will still take from this hook."""
        context = "" if self._program.holds_context else self.context
        return self._program.context_bytes - len(f"{context}\n\n{self.notice}\n".encode())

    def _lists(self) -> "AgentLists":
        from identity.agents.discover import AgentLists

        return AgentLists(self._registry.store, self._presence)

    def _read_profile(self, agent: Agent | None) -> "Profile":
        from identity.model.revisions import Audience
        from identity.profiles.layers import profile_at

        (place, role), event = self._place_and_role(agent), self._received.event
        lineage = agent.lineage if agent else (event.subject_id, event.parent_session_id)
        audience = Audience(projects=place.projects, role=role, agents=tuple(filter(None, lineage)))
        unfollowed = replace(place, repositories=()) if self._has_followed else place
        return profile_at(self._registry, unfollowed, audience)

    def _place_and_role(self, agent: Agent | None) -> tuple[Place, str | None]:
        registry, event, caller = self._registry, self._received.event, self._received.caller
        if agent:
            return place_of(registry, agent, caller.sender.directory), agent.launch.role
        started = Location(site=registry.store.site, launch_dir=event.launch_dir)
        place = locate(registry, storable_directory(event.cwd) or caller.sender.directory, started)
        role = read_role_and_seat(caller.env, place.directory)[0]
        return place, rules.fit_role(event.role or "") or role


def _with_profile(told: KnownToAgent, profile: "Profile") -> KnownToAgent:
    revisions = tuple(head.number for head in profile.heads)
    return replace(told, revisions=revisions, instructions=profile.checksum)
